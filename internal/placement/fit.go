package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// fit is one pod's requests, lined up with the ledger's columns.
type fit struct {
	// needs must all be free on a node.
	needs []term
	// wantsDevices says that a request was left out, because devices may meet it.
	wantsDevices bool
	resourceScorer
}

// term is the pod's request for one resource.
type term struct {
	name   corev1.ResourceName
	amount int64
	weight int64
	// credit is what a Reservation on the node at hand would give the pod.
	credit int64
	ledger.Column
}

func newFit(books *ledger.Ledger, s *Subject, devices *devices) *fit {
	f := &fit{needs: s.lineUp(books, devices), resourceScorer: newResourceScorer(books, s)}
	f.wantsDevices = slices.ContainsFunc(s.extended, devices.backs)
	return f
}

// lineUp pairs what the pod needs with the ledger's columns as they are now.
func (s *Subject) lineUp(books *ledger.Ledger, devices *devices) []term {
	needs := make([]term, 0, len(s.needs))
	for _, name := range s.needs {
		if !slices.Contains(s.extended, name) || !devices.backs(name) {
			needs = append(needs, term{name: name, amount: max(s.Pod.Requests[name], 1), Column: books.Column(name)})
		}
	}
	return needs
}

// listNeeds sorts the pod's requests into those that must fit, and those that
// devices could meet.
func (s *Subject) listNeeds() {
	filters := s.profile.filters[names.NodeResourcesFit] != nil
	if filters {
		s.needs = append(s.needs, corev1.ResourcePods)
	}
	for _, name := range s.Pod.Requests.Names() {
		if filters && s.profile.fitsResource(name) {
			s.needs = append(s.needs, name)
		}
		if schedulerutil.IsDRAExtendedResourceName(name) {
			s.extended = append(s.extended, name)
		}
	}
}

func (pr *profile) fitsResource(name corev1.ResourceName) bool {
	switch {
	case name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage:
		return true
	case v1helper.IsExtendedResourceName(name):
		group, _, _ := strings.Cut(string(name), "/")
		return !slices.Contains(pr.fitArgs.IgnoredResources, string(name)) && !slices.Contains(pr.fitArgs.IgnoredResourceGroups, group)
	}
	return schedulerutil.IsScalarResourceName(name)
}

// credit makes the offer's room count as free. A nil offer takes that back.
func (f *fit) credit(o *offer) {
	for _, terms := range [][]term{f.needs, f.packing, f.balance} {
		for i := range terms {
			terms[i].credit = o.gives(terms[i].name)
		}
	}
}

func (t *term) shortfall(slot int) int64 { return t.amount - t.credit - t.Free(slot) }

func (t *term) objection() string {
	if t.name == corev1.ResourcePods {
		return "Too many pods"
	}
	return "Insufficient " + string(t.name)
}

func (f *fit) fits(slot int) bool {
	for i := range f.needs {
		if f.needs[i].shortfall(slot) > 0 {
			return false
		}
	}
	return true
}

// tooSmall is the distance of a node that could not hold the pod even when empty.
const tooSmall = 1000

// distance is how far the node is from fitting, in multiples of the requests.
func (f *fit) distance(slot int) float64 {
	distance := 0.0
	for i := range f.needs {
		need := &f.needs[i]
		if short := need.shortfall(slot); short > 0 {
			distance += float64(short) / float64(need.amount)
			if need.amount > need.Allocatable[slot] {
				distance += tooSmall
			}
		}
	}
	return distance
}

func (f *fit) shortage(slot int) model.Resources {
	shortage := model.Resources{}
	for i := range f.needs {
		if short := f.needs[i].shortfall(slot); short > 0 {
			shortage[f.needs[i].name] = short
		}
	}
	return shortage
}

// fullness is higher the fewer further copies of the pod the node could take.
func (f *fit) fullness(slot int) int64 {
	const scale = 1000
	copies := float64(scale)
	for i := range f.needs {
		copies = min(copies, float64(f.needs[i].Free(slot))/float64(f.needs[i].amount))
	}
	return int64(scale / max(copies, 1))
}
