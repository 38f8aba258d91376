package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/api/keys"
)

// MaxGangsPerGroup bounds the work that one member's update can cause.
const MaxGangsPerGroup = 256

// GangSpec defines a gang. It comes from a PodGroup or from one member.
type GangSpec struct {
	// Min is how many members must start together.
	Min int
	// Total is the gang's full size, at least Min. It only helps to choose a domain of the network.
	Total int
	Mode  keys.GangMode
	// WaitTime and Policy are zero where [GangSettings] apply.
	WaitTime time.Duration
	Policy   MatchPolicy
	// Group is sorted and lists the gangs that start together, this one too.
	Group []GangID
	// Network covers its whole group, and may be nil. Domains are required of this gang alone.
	Network *NetworkRequest
	Domains []Level
	// Roles says how many of Min must have each role. Its counts are positive.
	Roles map[string]int
	// MinResources is the room that the job needs, with the pods that are created later.
	MinResources Resources
	Disruption   Disruption
	// Blocking holds the faults that keep the whole gang from being tried.
	Blocking Faults
}

// Disruption says how a gang is evicted.
type Disruption uint8

const (
	// DisruptAsConfigured leaves it to [PreemptionSettings.Gangs].
	DisruptAsConfigured Disruption = iota
	// DisruptSingly evicts no member for the sake of another.
	DisruptSingly
	// DisruptAll evicts all members or none.
	DisruptAll
)

// GoesWhole reports whether a gang that would fall below its floor loses all its members.
func (d Disruption) GoesWhole(settings *PreemptionSettings) bool {
	return d == DisruptAll || d == DisruptAsConfigured && settings.Gangs
}

// gangReader reads the settings of one object and collects its faults. Faults
// quote at most 64 characters of a value.
type gangReader struct {
	id          GangID
	annotations map[string]string
	faults      Faults
}

func (r *gangReader) warn(field, problem string) {
	r.faults = append(r.faults, Fault{Field: field, Problem: problem})
}

func (r *gangReader) block(field, problem string) {
	r.faults = append(r.faults, Fault{Field: field, Problem: problem, Blocking: true})
}

func (r *gangReader) value(key string) string { return strings.TrimSpace(r.annotations[key]) }

// memberSpec returns a member's definition of its gang, or else the fault in
// its minimum if it has one. That fault does not block the member, since
// another member or a PodGroup may define the gang.
func (r *gangReader) memberSpec(labels map[string]string) (*GangSpec, *Fault) {
	minimum, found := r.minimum(labels, keys.LabelPodGroupMinAvailable, LabelField)
	if !found {
		minimum, found = r.minimum(r.annotations, keys.AnnotationGangMinAvailable, AnnotationField)
	}
	var badMin *Fault
	if !found && len(r.faults) > 0 {
		badMin = new(r.faults[0])
	}
	spec := r.spec(minimum, r.waitTime())
	if !found {
		return nil, badMin
	}
	return spec, nil
}

func (r *gangReader) minimum(values map[string]string, key string, field func(string) string) (int, bool) {
	text, found := values[key]
	if !found {
		return 0, false
	}
	minimum, ok := parseGangCount(text)
	if !ok {
		r.warn(field(key), fmt.Sprintf("%.64q is not a whole number from 0 to 2147483647", text))
	}
	return minimum, ok
}

func parseGangCount(text string) (int, bool) {
	count, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || count < 0 {
		return 0, false
	}
	return int(count), true
}

func (r *gangReader) waitTime() time.Duration {
	text := r.value(keys.AnnotationGangWaitingTime)
	if text == "" {
		return 0
	}
	waitTime, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || waitTime <= 0 {
		r.warn(AnnotationField(keys.AnnotationGangWaitingTime),
			fmt.Sprintf("%.64q is not a positive duration such as 90s; the scheduler's default applies", text))
		return 0
	}
	return waitTime
}

// spec reads the annotations that PodGroups and members have in common.
func (r *gangReader) spec(minimum int, waitTime time.Duration) *GangSpec {
	spec := &GangSpec{Min: minimum, Total: r.total(minimum), Mode: r.mode(), WaitTime: waitTime, Policy: r.policy(), Group: r.group()}
	spec.Network = r.network()
	spec.Blocking = r.faults.Blocking()
	return spec
}

func (r *gangReader) total(minimum int) int {
	text := r.value(keys.AnnotationGangTotalNumber)
	if text == "" {
		return minimum
	}
	total, ok := parseGangCount(text)
	if !ok || total < minimum {
		r.warn(AnnotationField(keys.AnnotationGangTotalNumber),
			fmt.Sprintf("%.64q is not a whole number of at least %d; the minimum applies", text, minimum))
		return minimum
	}
	return total
}

func (r *gangReader) mode() keys.GangMode {
	switch text := r.value(keys.AnnotationGangMode); {
	case strings.EqualFold(text, string(keys.GangModeNonStrict)):
		return keys.GangModeNonStrict
	case text != "" && !strings.EqualFold(text, string(keys.GangModeStrict)):
		r.warn(AnnotationField(keys.AnnotationGangMode), fmt.Sprintf("%.64q is neither Strict nor NonStrict; Strict applies", text))
	}
	return keys.GangModeStrict
}

func (r *gangReader) policy() MatchPolicy {
	key := keys.AnnotationGangMatchPolicy
	if r.value(key) == "" {
		key = keys.AnnotationPodGroupMatchPolicy
	}
	switch policy := MatchPolicy(strings.ToLower(r.value(key))); policy {
	case "", MatchOnceSatisfied, MatchOnlyWaiting, MatchWaitingAndRunning:
		return policy
	default:
		r.warn(AnnotationField(key), fmt.Sprintf("%.64q is not %s, %s or %s; the scheduler's default applies",
			r.value(key), MatchOnceSatisfied, MatchOnlyWaiting, MatchWaitingAndRunning))
		return ""
	}
}

func (r *gangReader) group() []GangID {
	alone := []GangID{r.id}
	text := r.value(keys.AnnotationGangGroups)
	if text == "" {
		return alone
	}
	field := AnnotationField(keys.AnnotationGangGroups)
	var listed keys.GangGroups
	if json.Unmarshal([]byte(text), &listed) != nil {
		r.warn(field, fmt.Sprintf(`%.64q is not a JSON list such as ["team/ps","team/worker"]; the gang starts on its own`, text))
		return alone
	}
	group := []GangID{r.id}
	for _, entry := range listed {
		entry = strings.TrimSpace(entry)
		namespace, name, _ := strings.Cut(entry, "/")
		if !validGangName(namespace) || !validGangName(name) {
			r.warn(field, fmt.Sprintf("%.64q is not of the form namespace/name; the gang starts on its own", entry))
			return alone
		}
		group = append(group, GangID(entry))
	}
	slices.Sort(group)
	if group = slices.Compact(group); len(group) > MaxGangsPerGroup {
		r.block(field, fmt.Sprintf("ties %d gangs together; the limit is %d", len(group), MaxGangsPerGroup))
		return alone
	}
	return group
}
