package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/model"
)

// A report of a large cluster is cut to these sizes; kubectl has the rest.
const (
	maxGroups        = 30
	maxNamesPerGroup = 6
)

// groups lists names under headings: pods by node, or by reason.
type groups map[string][]string

func (g groups) add(heading, name string) { g[heading] = append(g[heading], name) }

// progress counts the pods in each state.
func progress(c cluster) string {
	pods := map[podState]int{}
	for _, pod := range c.pods {
		pods[stateOf(pod)]++
	}
	line := fmt.Sprintf("%s, %s: %d running, %d finished, %d waiting",
		model.Count(len(c.nodes), "node"), model.Count(len(c.pods), "pod"), pods[podRunning], pods[podFinished], pods[podWaiting])
	if pods[podUnsettled] > 0 {
		line += fmt.Sprintf(", %d in progress", pods[podUnsettled])
	}
	return line
}

// report says where pods landed, why the rest wait, and how Berth's own objects stand.
func report(c cluster) string {
	placed, waiting := groups{}, groups{}
	for _, pod := range c.pods {
		switch stateOf(pod) {
		case podRunning:
			placed.add(pod.Spec.NodeName, displayName(pod))
		case podFinished:
			placed.add(cmp.Or(pod.Spec.NodeName, "(no node)"), fmt.Sprintf("%s (%s)", displayName(pod), pod.Status.Phase))
		case podWaiting, podUnsettled:
			waiting.add(whyNotRunning(pod), displayName(pod))
		}
	}
	for _, workload := range c.shortWorkloads() {
		waiting.add(cmp.Or(workload.refusal, "its pods have not been created"), workload.name)
	}
	for _, r := range c.pendingReservations() {
		waiting.add(cmp.Or(r.refusal, "no answer from a scheduler"), r.name)
	}

	width := 0
	for node := range placed {
		width = max(width, len(node))
	}
	return section("Placed", "node", placed, func(node, pods string) string {
		return fmt.Sprintf("  %-*s  %s\n", width, node, pods)
	}) + section("Waiting", "reason", waiting, namesAndReason) +
		evictionReport(c) + jobReport(c) + reservationReport(c) + podGroupReport(c) + quotaReport(c)
}

func namesAndReason(reason, names string) string {
	return fmt.Sprintf("  %s\n      %s\n", names, reason)
}

func section(title, unit string, g groups, row func(heading, names string) string) string {
	if len(g) == 0 {
		return title + ": nothing\n\n"
	}
	var text strings.Builder
	text.WriteString(title + ":\n")
	headings := slices.Sorted(maps.Keys(g))
	for _, heading := range headings[:min(len(headings), maxGroups)] {
		text.WriteString(row(document.Escape(heading), document.Escape(joinNames(g[heading]))))
	}
	if more := len(headings) - maxGroups; more > 0 {
		text.WriteString("  and " + model.Count(more, "more "+unit) + "\n")
	}
	return text.String() + "\n"
}

func joinNames(names []string) string {
	slices.Sort(names)
	if more := len(names) - maxNamesPerGroup; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamesPerGroup], ", "), more)
	}
	return strings.Join(names, ", ")
}
