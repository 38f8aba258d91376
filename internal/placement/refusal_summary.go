package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/model"
)

// predicate is what is said of one node, and of several.
type predicate struct{ one, many string }

func is(what string) predicate  { return predicate{"is " + what, "are " + what} }
func has(what string) predicate { return predicate{"has " + what, "have " + what} }

func (p predicate) of(nodes int) string {
	if nodes == 1 {
		return p.one
	}
	return p.many
}

var predicates = [numCauses]predicate{
	causeTaint:        has("a taint that it does not tolerate"),
	causeCordon:       is("cordoned"),
	causeVolumeReach:  is("out of reach of its volumes"),
	causeReservation:  has("no Reservation with room for it"),
	causePorts:        has("a host port in use that it needs"),
	causeVolumes:      is("unable to attach its volumes"),
	causeSpread:       is("ruled out by its topology spread constraints"),
	causeAffinity:     is("ruled out by its pod affinity"),
	causeAntiAffinity: is("ruled out by pod anti-affinity"),
	causeClaims:       has("no devices for its resource claims"),
	causeFeatures:     is("without a feature that it needs"),
	causeMaintenance:  is("closed to it for maintenance"),
	causePolicy:       has("a Reservation with another allocate policy"),
	causeCards:        has("no suitable devices free"),
	causeCPUs:         has("no suitable CPUs or NUMA zones free"),
	causeLoad:         is("ruled out by measured load"),
	causeExtender:     is("ruled out by an extender"),
	causeOther:        is("ruled out by a scheduler plugin"),
}

// Summary implements [model.Detailed]. It tells of the nodes that came nearest, however
// many others the pod may not use.
func (r *Refusal) Summary() string {
	switch {
	case r.nodes == 0:
		return "the cluster has no nodes"
	case r.Domains != nil:
		return r.Domains.Summary()
	case r.verdict != "":
		return strings.TrimSuffix(r.verdict, ".")
	case r.nodesWith(causeRoom, causeOther) > 0:
		return r.describe(r.usable(), causeRoom, causeOther)
	case r.causes[causeSize] > 0:
		text := r.describe("that it may use"+r.scope(), causeSize, causeSize)
		if r.nodesWith(causeTaint, causeVolumeReach) > 0 {
			text += "; " + r.list(" more", causeTaint, causeVolumeReach)
		}
		return text
	case r.nodesWith(causeTaint, causeVolumeReach) > 0:
		return r.describe("that it could use"+r.scope(), causeTaint, causeVolumeReach)
	case r.causes[causeSelector] > 0:
		return r.noneSelected()
	case r.causes[causeNoReservation] > 0:
		return "it must use a Reservation, and none is available to it"
	case r.causes[causeHint] > 0:
		return "no node matches its scheduling hint"
	}
	return "no node will do"
}

// usable says what sets apart the nodes that could take the pod at some time.
func (r *Refusal) usable() string {
	allowed, large := "that it may use"+r.scope(), "that "+is("large enough").of(r.nodesWith(causeRoom, causeOther))
	switch {
	case r.causes[causeSize] == 0:
		return allowed
	case r.nodesWith(causeHint, causeVolumeReach) == 0:
		return large
	}
	return allowed + " and " + large
}

func (r *Refusal) nodesWith(first, last cause) (nodes int) {
	for _, count := range r.causes[first : last+1] {
		nodes += count
	}
	return nodes
}

// describe says what is wrong with the nodes that have some causes.
func (r *Refusal) describe(which string, first, last cause) string {
	nodes := r.nodesWith(first, last)
	only := slices.Index(r.causes[first:last+1], nodes)
	switch {
	case only < 0:
		return fmt.Sprintf("of the %d nodes %s, %s", nodes, which, r.list("", first, last))
	case nodes == 1:
		return fmt.Sprintf("the only node %s %s", which, r.predicate(first+cause(only)).one)
	}
	return fmt.Sprintf("the %d nodes %s %s", nodes, which, r.predicate(first+cause(only)).many)
}

// list counts the nodes of each cause, nearest first.
func (r *Refusal) list(suffix string, first, last cause) string {
	var parts []string
	for why := last; why >= first; why-- {
		if nodes := r.causes[why]; nodes > 0 {
			parts = append(parts, fmt.Sprintf("%d%s %s", nodes, suffix, r.predicate(why).of(nodes)))
		}
	}
	return joinWith("and", parts)
}

func joinWith(conjunction string, parts []string) string {
	last := len(parts) - 1
	if last < 1 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:last], ", ") + " " + conjunction + " " + parts[last]
}

func (r *Refusal) predicate(why cause) predicate {
	if why != causeRoom && why != causeSize {
		return predicates[why]
	}
	lacks := r.lacking(why)
	var resources []string
	for _, l := range lacks {
		resources = append(resources, string(l.name))
	}
	switch named := joinWith("or", resources); {
	case len(lacks) == 0:
		return has("too little room")
	case why == causeSize:
		return has("less " + named + " than it asks for, even when empty")
	case named == string(corev1.ResourcePods):
		return has("no room for another pod")
	case len(lacks) == 1 && lacks[0].exhausted == r.causes[causeRoom]:
		return has("no " + named + " free")
	default:
		return has("too little " + named + " free")
	}
}

// lacking returns a resource that all the nodes of causeRoom or causeSize lack, or else
// each that some do. Devices come first: whoever waits for a GPU waits for its CPUs too.
func (r *Refusal) lacking(why cause) []lack {
	nodes := func(l lack) int {
		if why == causeSize {
			return l.tooSmall
		}
		return l.short
	}
	rank := func(l lack) int {
		return slices.Index([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, corev1.ResourcePods}, l.name)
	}
	lacks := slices.DeleteFunc(slices.Clone(r.lacks), func(l lack) bool { return nodes(l) == 0 })
	slices.SortFunc(lacks, func(x, y lack) int { return cmp.Or(nodes(y)-nodes(x), rank(x)-rank(y), cmp.Compare(x.name, y.name)) })
	if len(lacks) > 0 && nodes(lacks[0]) == r.causes[why] {
		return lacks[:1]
	}
	return lacks
}

// selector prints the pod's node selector, unless it would crowd out the rest.
func (r *Refusal) selector() string {
	const longest = 80
	if text := labels.Set(r.pod.Spec.NodeSelector).String(); text != "" && len(text) <= longest {
		return " (" + text + ")"
	}
	return ""
}

// scope names what keeps the pod to some nodes.
func (r *Refusal) scope() string {
	if r.pool == "" || r.pool == model.Unpooled {
		return r.selector()
	}
	return " in " + r.pool.Nodes() + r.selector()
}

func (r *Refusal) noneSelected() string {
	subject, spec := "no node", &r.pod.Spec
	if r.pool == model.Unpooled {
		subject += " outside the pools"
	} else if r.pool != "" {
		subject += " of " + r.pool.Nodes()
	}
	hasAffinity := spec.Affinity != nil && spec.Affinity.NodeAffinity != nil && spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil
	switch {
	case len(spec.NodeSelector) > 0 && hasAffinity:
		return subject + " matches both its node selector" + r.selector() + " and its node affinity"
	case len(spec.NodeSelector) > 0:
		return subject + " matches its node selector" + r.selector()
	case hasAffinity:
		return subject + " matches its node affinity"
	}
	return subject + " is open to it"
}
