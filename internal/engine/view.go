package engine

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

// Views are taken through [Inbox.Ask]. They share only immutable facts with the
// engine, so they may be read on any goroutine.

// NodeView is a node and what takes room on it, in order of name.
type NodeView struct {
	Node   *model.Node
	Claims []ClaimView
}

// ClaimView is the room that a pod or a Reservation takes.
type ClaimView struct {
	Pod      *model.Pod
	Held     model.Resources
	PodSlots int64
	Weight   model.Weight
	// Reservation is the one that a pod draws on, if any.
	Reservation types.UID
	// Kept is set if the room is only kept for it.
	Kept bool
}

// ViewNode returns false for an unknown node.
func (e *Engine) ViewNode(name string) (NodeView, bool) {
	node := e.ledger.Node(name)
	if node == nil {
		return NodeView{}, false
	}
	view := NodeView{Node: node.Facts}
	for claim := range node.Claims() {
		view.Claims = append(view.Claims, ClaimView{
			Pod: claim.Pod, Held: claim.Held, PodSlots: claim.PodSlots, Weight: claim.Weight(),
			Reservation: claim.Reservation, Kept: claim.Keep != nil,
		})
	}
	slices.SortFunc(view.Claims, func(a, b ClaimView) int {
		return cmp.Or(cmp.Compare(a.Pod.Namespace, b.Pod.Namespace), cmp.Compare(a.Pod.Name, b.Pod.Name))
	})
	return view, true
}

// GangView is a gang, and those of its members that are being bound.
type GangView struct {
	gang.View
	Binding sets.Set[types.UID]
}

// ViewGang returns false for an unknown gang.
func (e *Engine) ViewGang(id model.GangID) (GangView, bool) {
	facts, known := e.gangs.View(id)
	view := GangView{View: facts, Binding: sets.New[types.UID]()}
	for _, pod := range facts.Members {
		if e.isBinding(pod.UID) {
			view.Binding.Insert(pod.UID)
		}
	}
	return view, known
}

// ViewGangs returns every gang.
func (e *Engine) ViewGangs() []GangView {
	var views []GangView
	for _, id := range e.gangs.IDs() {
		view, _ := e.ViewGang(id)
		views = append(views, view)
	}
	return views
}

// QuotaView is a quota with the figures that its status has, or soon will.
type QuotaView struct {
	quota.View
	// Pods leaves out those of descendants.
	Pods map[model.Ref]quota.PodView
}

// ViewQuotas returns every quota. Listing their pods takes time for each pod.
func (e *Engine) ViewQuotas(withPods bool) (views []QuotaView) {
	e.withoutKeptRoom(func() { views = e.viewQuotas(withPods) })
	return views
}

func (e *Engine) viewQuotas(withPods bool) []QuotaView {
	var views []QuotaView
	pods := map[string]map[model.Ref]quota.PodView{}
	for _, view := range e.ledger.Quotas.Views() {
		pods[view.Name] = map[model.Ref]quota.PodView{}
		views = append(views, QuotaView{View: view, Pods: pods[view.Name]})
	}
	if withPods {
		for _, pod := range e.ledger.Quotas.PodViews() {
			pods[pod.Quota][e.members[pod.UID].pod.Ref] = pod
		}
	}
	return views
}

// ViewReservations returns every Reservation, in no order.
func (e *Engine) ViewReservations() []*model.Reservation {
	views := []*model.Reservation{}
	for standIn := range e.status.StandIns() {
		views = append(views, standIn.Reservation)
	}
	return views
}

// WaitingView sums up what has been given a reason to wait.
type WaitingView struct {
	ByReason map[model.ReasonCode]Waiters
	// Groups counts the gang groups with such a member, and BrokenGroups those of
	// them that run in part.
	Groups, BrokenGroups int
}

// Waiters is the pods and Reservations that wait for one reason.
type Waiters struct {
	Count int
	// Oldest is the time since the first of them was created.
	Oldest time.Duration
}

// ViewWaiting takes time for each waiting pod.
func (e *Engine) ViewWaiting() WaitingView {
	view := WaitingView{ByReason: map[model.ReasonCode]Waiters{}}
	now, gangs := e.clock.Now(), sets.New[model.GangID]()
	for _, m := range e.pending {
		if m.reason == nil || m.reason.Code() == model.Booked {
			continue
		}
		code := m.reason.Code()
		waiters := view.ByReason[code]
		view.ByReason[code] = Waiters{Count: waiters.Count + 1, Oldest: max(waiters.Oldest, now.Sub(m.pod.Created))}
		if e.inGang(m.pod) {
			gangs.Insert(m.pod.Gang.ID)
		}
	}
	for id := range gangs {
		group := e.gangs.Group(id)
		for _, part := range group.Gangs {
			gangs.Delete(part.ID)
		}
		view.Groups++
		if group.Broken {
			view.BrokenGroups++
		}
	}
	return view
}
