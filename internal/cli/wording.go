package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// sentence leaves a first word that is a field's path as it is.
func sentence(text string) string {
	if word, _, _ := strings.Cut(text, " "); !strings.ContainsAny(word, ".[:") {
		first, size := utf8.DecodeRuneInString(text)
		text = strings.ToUpper(string(first)) + text[size:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

// some lists the first few of many.
func some(names []string) string {
	const few = 5
	if len(names) <= few+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

// tally lists each name once, with how often it comes if that is more than once.
func tally(names []string) string {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(names)))
	for i, name := range distinct {
		if counts[name] > 1 {
			distinct[i] = fmt.Sprintf("%s ×%d", name, counts[name])
		}
	}
	return some(distinct)
}

func nameOf(object advice.Object) string {
	return model.Ref{Namespace: object.Namespace, Name: object.Name}.String()
}

func requestsOf(requests corev1.ResourceList) string {
	if len(requests) == 0 {
		return "no resources"
	}
	return advice.Amounts(requests)
}

func causeOf(eviction advice.Eviction) string {
	switch eviction.Cause {
	case policy.ByPriority:
		return fmt.Sprint("priority ", eviction.Priority)
	case policy.ByReclaim:
		return "borrowed room"
	case policy.ByInterruption:
		return "interruptible"
	case policy.ByOverrun:
		return "past its run time"
	case policy.ByMove:
		return "moved elsewhere"
	case policy.ByBrokenGang:
		return "broken gang"
	}
	return string(eviction.Cause)
}

func nodesOf(outcome advice.Outcome) string {
	var nodes []string
	for _, placement := range outcome.Placements {
		nodes = append(nodes, placeOf(placement.Node, placement.Reservation, placement.Adopts))
	}
	return tally(nodes)
}

func placeOf(node, reservation string, adopts []advice.Object) string {
	if len(adopts) > 0 {
		names := make([]string, len(adopts))
		for i, pod := range adopts {
			names[i] = nameOf(pod)
		}
		return fmt.Sprintf("%s (adopting %s)", node, some(names))
	}
	if reservation == "" {
		return node
	}
	return fmt.Sprintf("%s (Reservation %s)", node, reservation)
}

// describePools says where a job may run.
func describePools(pools []model.PoolName) string {
	places := make([]string, len(pools))
	for i, pool := range pools {
		places[i] = pool.Nodes()
	}
	return "for " + strings.Join(places, " or ")
}

// between is how long it is from one time to a later one, as kubectl prints an age.
func between(from, to time.Time) string { return duration.HumanDuration(max(to.Sub(from), 0)) }

func ago(then, now time.Time) string { return between(then, now) + " ago" }
