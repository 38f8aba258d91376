package reservation

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/model"
)

// index narrows the Available Reservations to those worth testing against a pod.
// It may offer too many, but never too few.
type index struct {
	all     shelf
	byOwner ownerTree
	// bySubject files each Reservation under its name and under every label that
	// reservation affinity sees.
	bySubject map[fact]shelf
	// rules is keyed by [ownerRule.key].
	rules map[string]*ownerRule
	reads reads
	// lookUps counts the calls of owned.
	lookUps uint64

	// These are buffers, so that a look-up does not allocate.
	facts []fact
	found shelves
	key   []byte
}

func newIndex() index {
	return index{bySubject: map[fact]shelf{}, rules: map[string]*ownerRule{}, reads: newReads()}
}

// ownerRule is shared by the Reservations whose owners are written alike, so that a
// look-up asks it once.
type ownerRule struct {
	key    string
	owners model.ReservationOwners
	infos  int
	// matched is its answer in look-up number askedIn.
	askedIn uint64
	matched bool
}

func (x *index) add(info *Info) {
	written, _ := json.Marshal(info.StandIn.Reservation.Object.Spec.Owners) // It was read from JSON.
	if info.rule = x.rules[string(written)]; info.rule == nil {
		info.rule = &ownerRule{key: string(written), owners: info.StandIn.Reservation.Owners}
		x.rules[info.rule.key] = info.rule
		x.reads.count(info.rule, +1)
	}
	info.rule.infos++
	x.edit(info, shelf.with)
}

func (x *index) remove(info *Info) {
	if info.rule.infos--; info.rule.infos == 0 {
		delete(x.rules, info.rule.key)
		x.reads.count(info.rule, -1)
	}
	x.edit(info, shelf.without)
}

// owns is for the pod of the latest look-up.
func (x *index) owns(pod *model.Pod, info *Info) bool {
	if info.rule.askedIn != x.lookUps {
		info.rule.askedIn, info.rule.matched = x.lookUps, info.rule.owners.Match(pod)
	}
	return info.rule.matched
}

// edit applies change to every shelf on which info belongs.
func (x *index) edit(info *Info, change func(shelf, *Info) shelf) {
	x.all = change(x.all, info)
	for _, owner := range info.StandIn.Reservation.Owners {
		for _, path := range pathsOf(owner) {
			x.byOwner.edit(path, info, change)
		}
	}
	file := func(f fact) {
		if s := change(x.bySubject[f], info); len(s) > 0 {
			x.bySubject[f] = s
		} else {
			delete(x.bySubject, f)
		}
	}
	file(fact{kind: hasName, value: info.subject.Name})
	for key, value := range info.subject.Labels {
		file(fact{kind: hasLabel, key: key, value: value})
	}
}

// owned returns the Reservations that pod may own, until the next look-up.
func (x *index) owned(pod *model.Pod) shelves {
	x.lookUps++
	x.facts = appendFacts(x.facts[:0], pod)
	x.found = x.byOwner.find(x.found[:0], x.facts)
	return x.found
}

// candidates returns the fewest Reservations that any one of pod's demands allows. If that
// is one name or label of its affinity, it returns that too.
func (x *index) candidates(pod *model.Pod) (best shelves, shared fact) {
	best, affinity := x.owned(pod), pod.Reservations.Affinity
	if affinity == nil {
		return best, shared
	}
	size := best.size()
	narrow := func(f fact) {
		if s := x.bySubject[f]; len(s) <= size {
			best, size, shared = append(best[:0], s), len(s), f
		}
	}
	if affinity.Name != "" {
		narrow(fact{kind: hasName, value: affinity.Name})
	}
	for key, value := range affinity.Labels {
		narrow(fact{kind: hasLabel, key: key, value: value})
	}
	if affinity.Selector != nil {
		var anyTerm shelves
		for _, term := range affinity.Terms {
			anyTerm = append(anyTerm, x.allowedBy(term)...)
		}
		if anyTerm.size() < size {
			return anyTerm, fact{}
		}
	}
	return best, shared
}

// allowedBy returns the fewest Reservations that any one In of term allows.
func (x *index) allowedBy(term corev1.NodeSelectorTerm) shelves {
	best := shelves{x.all}
	narrow := func(kind factKind, key string, requirement corev1.NodeSelectorRequirement) {
		if requirement.Operator != corev1.NodeSelectorOpIn {
			return
		}
		var anyValue shelves
		for _, value := range requirement.Values {
			anyValue = append(anyValue, x.bySubject[fact{kind: kind, key: key, value: value}])
		}
		if anyValue.size() < best.size() {
			best = anyValue
		}
	}
	for _, requirement := range term.MatchExpressions {
		narrow(hasLabel, requirement.Key, requirement)
	}
	for _, requirement := range term.MatchFields {
		if requirement.Key == metav1.ObjectNameField {
			narrow(hasName, "", requirement)
		}
	}
	return best
}
