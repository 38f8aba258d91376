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
	// byDevices are the requests that a device class may meet.
	byDevices []corev1.ResourceName
	resourceScorer
}

// term is the pod's request for one resource.
type term struct {
	name   corev1.ResourceName
	amount int64
	weight int64
	// credit is what a Reservation on the node at hand would give the pod.
	credit int64
	// orDevices says that devices may meet it, on a node that has none of the resource.
	orDevices bool
	ledger.Column
}

func newFit(books *ledger.Ledger, s *Subject, devices *devices) *fit {
	f := &fit{needs: s.lineUp(books, devices), resourceScorer: newResourceScorer(books, s)}
	for _, name := range s.extended {
		if s.Pod.Requests[name] > 0 && devices.backs(name) {
			f.byDevices = append(f.byDevices, name)
			if slices.Contains(s.needs, name) {
				f.needs = append(f.needs, term{name: name, amount: s.Pod.Requests[name], orDevices: true, Column: books.Column(name)})
			}
		}
	}
	return f
}

func (f *fit) wantsDevices() bool { return len(f.byDevices) > 0 }

// lineUp pairs what the pod needs of every node with the ledger's columns as they are now.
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

func (t *term) leftToDevices(slot int) bool { return t.orDevices && t.Allocatable[slot] == 0 }

func (t *term) shortfall(slot int) int64 {
	if t.leftToDevices(slot) {
		return 0
	}
	return t.amount - t.credit - t.Free(slot)
}

func (t *term) objection() string {
	if t.name == corev1.ResourcePods {
		return "Too many pods"
	}
	return "Insufficient " + string(t.name)
}

func (f *fit) fits(slot int) bool {
	for i := range f.needs {
		// It is shortfall, spelled out for the sake of the many nodes that pass.
		if t := &f.needs[i]; t.amount-t.credit > t.Allocatable[slot]-t.Requested[slot] && !t.leftToDevices(slot) {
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
			if beyond := need.amount - need.Allocatable[slot]; beyond > 0 {
				distance += tooSmall + float64(beyond)/float64(need.amount)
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

// lacksKeptRoom reports whether the node is short of a resource of which some is idle, but kept.
func (f *fit) lacksKeptRoom(node *ledger.Node) bool {
	for i := range f.needs {
		need, kept := &f.needs[i], int64(0)
		for _, claim := range node.Kept {
			kept += claim.Held[need.name] - claim.Lent[need.name]
		}
		if kept > 0 && need.shortfall(node.Slot) > 0 && need.Requested[node.Slot]-kept < need.Allocatable[node.Slot] {
			return true
		}
	}
	return false
}

// setFullness scores a node higher the fewer further copies of the pod it could take.
func (f *fit) setFullness(nodes *feasibleNodes, copies []float64) {
	const scale = 1000
	for i := range copies {
		copies[i] = scale
	}
	for _, need := range f.needs {
		for i, slot := range nodes.slots {
			if fewer := float64(need.Free(int(slot))) / float64(need.amount); fewer < copies[i] && !need.leftToDevices(int(slot)) {
				copies[i] = fewer
			}
		}
	}
	for i, count := range copies {
		nodes.totals[i] = point * int64(scale/max(count, 1))
	}
}
