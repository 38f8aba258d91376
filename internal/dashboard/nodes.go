package dashboard

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// node is one place on the map.
type node struct {
	Name   string  `json:"name"`
	Pods   int     `json:"pods"`
	Closed closure `json:"closed,omitempty"`
	Use    uses    `json:"use"`
	// FreeGPUs counts the cards that a new job could have whole.
	FreeGPUs      int64 `json:"freeGPUs,omitempty"`
	UnhealthyGPUs int64 `json:"unhealthyGPUs,omitempty"`
}

// closure is why a node takes no new pods.
type closure string

const (
	cordoned      closure = "cordoned"
	notReady      closure = "not ready"
	inMaintenance closure = "in maintenance"
)

// uses has a node's resources, and also [allGPUs] and [pinnedCPUs].
type uses map[corev1.ResourceName]use

// use divides a capacity. Once it is balanced, its parts come to no more than that.
type use struct {
	Capacity  int64 `json:"capacity,omitempty"`
	Requested int64 `json:"requested,omitempty"`
	// Reserved is what the owners of Reservations have left, and what is booked. Held is kept for waiting jobs.
	Reserved int64 `json:"reserved,omitempty"`
	Held     int64 `json:"held,omitempty"`
	// Free is zero on a closed node.
	Free int64 `json:"free,omitempty"`
	// Excess is requested beyond the capacity, as when a card fails under its pod.
	Excess int64 `json:"excess,omitempty"`
	// Measured is absent without a fresh report.
	Measured *int64 `json:"measured,omitempty"`
}

func (u *use) take(amount int64, state roomState) {
	switch state {
	case running:
		u.Requested += amount
	case reserved, booked:
		u.Reserved += amount
	default:
		u.Held += amount
	}
}

// balance gives each part what those before it have left. A hold also covers room that is still in use.
func (u *use) balance(closed closure) {
	u.Excess += max(u.Requested-u.Capacity, 0)
	left := u.Capacity
	for _, part := range []*int64{&u.Requested, &u.Reserved, &u.Held} {
		*part = min(*part, left)
		left -= *part
	}
	if closed == "" {
		u.Free = left
	}
}

func (u uses) take(name corev1.ResourceName, amount int64, state roomState) {
	if amount > 0 {
		taken := u[name]
		taken.take(amount, state)
		u[name] = taken
	}
}

// nodeDetail is sent for one node at a time.
type nodeDetail struct {
	node
	Labels    map[string]string `json:"labels,omitempty"`
	Taints    []corev1.Taint    `json:"taints,omitempty"`
	Occupants []occupant        `json:"occupants"`
	// Hidden counts the occupants that the reader may not see.
	Hidden int `json:"hidden,omitempty"`
	// GPUs is empty unless the node has a Device.
	GPUs  []card `json:"gpus,omitempty"`
	CPUs  []cpu  `json:"cpus,omitempty"`
	Spans []span `json:"spans,omitempty"`
	// Reported is the time of its last report of load, fresh or not.
	Reported time.Time `json:"reported,omitzero"`

	// maintenance is the zero Window unless one has yet to end.
	maintenance model.Window
	// claimsOnly says that resource claims are the only way to its GPUs.
	claimsOnly bool
}

// roomState is how a pod or a Reservation has its room. Each is also a class in the page's style sheet.
type roomState string

const (
	running  roomState = "running"
	reserved roomState = "reserved"
	booked   roomState = "booked"
	held     roomState = "held"
)

// roomStateOf is for a pod or a Reservation that has its node.
func roomStateOf(pod *model.Pod) roomState {
	switch {
	case pod.BookedOn() != "":
		return booked
	case pod.Reservation != nil:
		return reserved
	}
	return running
}

// occupant is a pod or a Reservation that takes room on a node.
type occupant struct {
	Object advice.Object `json:"object"`
	State  roomState     `json:"state"`
	// Takes is, of a Reservation, what its owners have left.
	Takes model.Resources `json:"takes,omitempty"`
	// GPUs has its percentage of each card, by minor.
	GPUs map[int32]int64 `json:"gpus,omitempty"`
	CPUs string          `json:"cpus,omitempty"`

	pod *model.Pod
}

// describeNodes returns them in order of name, without the room that is held or booked. They are not balanced yet.
func describeNodes(e *engine.Engine, now time.Time) []*nodeDetail {
	var details []*nodeDetail
	for entry := range e.Ledger().Nodes() {
		view, _ := e.ViewNode(entry.Name)
		d := describeNode(view, now)
		d.addLoad(e.Ledger(), entry.Slot)
		d.addGPUs(e.Ledger().Devices, view)
		d.addCPUs(e.Ledger().CPUs)
		details = append(details, d)
	}
	slices.SortFunc(details, func(x, y *nodeDetail) int { return cmp.Compare(x.Name, y.Name) })
	return details
}

func describeNode(view engine.NodeView, now time.Time) *nodeDetail {
	object := view.Node.Object
	d := &nodeDetail{node: node{Name: object.Name, Closed: closureOf(view.Node, now), Use: uses{}}, Labels: object.Labels, Taints: object.Spec.Taints}
	if view.Node.Maintenance.Until.After(now) {
		d.maintenance = view.Node.Maintenance
	}
	for name, amount := range view.Node.Allocatable {
		if amount > 0 {
			d.Use[name] = use{Capacity: amount}
		}
	}
	for _, claim := range view.Claims {
		if claim.Kept || claim.Pod.BookedOn() != "" {
			continue
		}
		if d.addOccupant(claim.Pod, roomStateOf(claim.Pod), claim.Held, claim.PodSlots); claim.Pod.Reservation == nil {
			d.Pods++
		}
	}
	return d
}

func closureOf(facts *model.Node, now time.Time) closure {
	node := facts.Object
	unready := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
	}) || slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
	switch {
	case unready:
		return notReady
	case facts.Maintenance.Covers(now):
		return inMaintenance
	case node.Spec.Unschedulable:
		return cordoned
	}
	return ""
}

func (d *nodeDetail) addOccupant(pod *model.Pod, state roomState, takes model.Resources, podSlots int64) {
	d.Occupants = append(d.Occupants, occupant{Object: replica.KeyFor(pod.Ref), State: state, Takes: maps.Clone(takes), pod: pod})
	for name, amount := range takes {
		d.Use.take(name, amount, state)
	}
	d.Use.take(corev1.ResourcePods, podSlots, state)
}

// keep is for room that is held or booked, and may still be in use.
func (d *nodeDetail) keep(pod *model.Pod, state roomState) {
	d.addOccupant(pod, state, pod.Requests, 1)
	d.keepGPUs(pod, state)
}

func (d *nodeDetail) balance() {
	for name, u := range d.Use {
		u.balance(d.Closed)
		d.Use[name] = u
	}
	d.countFreeGPUs()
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

func nodeObject(name string) advice.Object { return advice.Object{Kind: model.KindNode, Name: name} }

func (e *edition) nodeNamed(name string) *nodeDetail {
	if i, found := slices.BinarySearchFunc(e.nodes, name, func(d *nodeDetail, name string) int { return cmp.Compare(d.Name, name) }); found {
		return e.nodes[i]
	}
	return nil
}

func serveNode(v view, req *http.Request) (nodeDetail, error) {
	whole := v.nodeNamed(req.FormValue("name"))
	if whole == nil || !v.seesNodes() {
		return nodeDetail{}, notShown(nodeObject(req.FormValue("name")))
	}
	d := *whole
	d.Occupants = slices.DeleteFunc(append([]occupant{}, whole.Occupants...), func(o occupant) bool { return !v.sees(o.Object) })
	d.Hidden, d.Spans = len(whole.Occupants)-len(d.Occupants), v.spansOn(&d)
	return d, nil
}
