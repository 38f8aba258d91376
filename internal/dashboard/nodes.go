package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// node is one place on the map.
type node struct {
	Name     string `json:"name"`
	Pods     int    `json:"pods"`
	Cordoned bool   `json:"cordoned,omitempty"`
	NotReady bool   `json:"notReady,omitempty"`
	Use      uses   `json:"use"`
	// GPUs is empty unless the node has a Device.
	GPUs []card `json:"gpus,omitempty"`
}

// uses has a node's resources, and also [allGPUs] and [pinnedCPUs].
type uses map[corev1.ResourceName]use

type use struct {
	Capacity  int64 `json:"capacity"`
	Requested int64 `json:"requested"`
	// Reserved is what is held for pods that are not there yet.
	Reserved int64 `json:"reserved"`
	// Measured is absent without a fresh report.
	Measured *int64 `json:"measured,omitempty"`
}

func (u *use) take(amount int64, reserved bool) {
	if reserved {
		u.Reserved += amount
	} else {
		u.Requested += amount
	}
}

// nodeDetail is sent for one node at a time.
type nodeDetail struct {
	node
	Labels  map[string]string `json:"labels,omitempty"`
	Taints  []corev1.Taint    `json:"taints,omitempty"`
	Tenants []tenant          `json:"tenants"`
	CPUs    []cpu             `json:"cpus,omitempty"`
	// Reported is the time of its last report of load, fresh or not.
	Reported time.Time `json:"reported,omitzero"`
}

// tenant is a pod or a Reservation that takes room on a node.
type tenant struct {
	Kind model.Kind `json:"kind"`
	Name string     `json:"name"`
	// Held is, of a Reservation, what its owners have left.
	Held model.Resources `json:"held,omitempty"`
	// Nominated is set if the room is only kept for it.
	Nominated bool `json:"nominated,omitempty"`
	// GPUs has its percentage of each card, by minor.
	GPUs map[int32]int64 `json:"gpus,omitempty"`
	CPUs string          `json:"cpus,omitempty"`
}

// reserves reports whether its room is held and not yet used.
func (t tenant) reserves() bool { return t.Nominated || t.Kind == model.KindReservation }

// describeNodes returns them in order of name.
func describeNodes(e *engine.Engine) []*nodeDetail {
	var details []*nodeDetail
	for entry := range e.Ledger().Nodes() {
		view, _ := e.ViewNode(entry.Name)
		d := describeNode(view)
		d.addLoad(e.Ledger(), entry.Slot)
		d.addGPUs(e.Ledger().Devices)
		d.addCPUs(e.Ledger().CPUs)
		details = append(details, d)
	}
	slices.SortFunc(details, func(x, y *nodeDetail) int { return cmp.Compare(x.Name, y.Name) })
	return details
}

func describeNode(view engine.NodeView) *nodeDetail {
	object := view.Node.Object
	d := &nodeDetail{
		node: node{
			Name: object.Name, Cordoned: object.Spec.Unschedulable, Use: uses{},
			NotReady: slices.ContainsFunc(object.Spec.Taints, func(taint corev1.Taint) bool {
				return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
			}),
		},
		Labels: object.Labels, Taints: object.Spec.Taints, Tenants: make([]tenant, len(view.Claims)),
	}
	for name, amount := range view.Node.Allocatable {
		if amount > 0 {
			d.Use[name] = use{Capacity: amount}
		}
	}
	for i, claim := range view.Claims {
		t := tenant{Kind: claim.Pod.Kind, Name: claim.Pod.String(), Held: maps.Clone(claim.Held), Nominated: claim.Kept}
		take := func(name corev1.ResourceName, amount int64) {
			u := d.Use[name]
			u.take(amount, t.reserves())
			d.Use[name] = u
		}
		for name, amount := range claim.Held {
			take(name, amount)
		}
		take(corev1.ResourcePods, claim.PodSlots)
		if d.Tenants[i] = t; !t.reserves() {
			d.Pods++
		}
	}
	return d
}

func (d *nodeDetail) addLoad(books *ledger.Ledger, slot int) {
	report, fresh := books.Load.Report(slot)
	if report == nil {
		return
	}
	d.Reported = report.Updated
	for _, measured := range report.Usage {
		if u, offered := d.Use[measured.Name]; offered && fresh {
			u.Measured = &measured.Amount
			d.Use[measured.Name] = u
		}
	}
}
