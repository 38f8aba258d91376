package engine

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

func (c NodeSeen) applyTo(e *Engine) {
	var before *model.Node
	if node := e.ledger.Node(c.Node.Name); node != nil {
		before = node.Facts
	}
	e.ledger.SetNode(c.Node)
	e.warnings.note(c.Node.Ref, ownFaults, c.Node.Faults)

	switch {
	case before == nil || !maps.Equal(before.Allocatable, c.Node.Allocatable):
		e.stale.demand = true
		e.waking.changes.Topics |= placement.Nodes
	case !sameRules(before, c.Node):
		e.stale.demand = e.stale.demand || !e.ledger.Quotas.OnlyBuiltIn()
		e.waking.changes.Topics |= placement.Nodes
	case !maps.Equal(before.Object.Annotations, c.Node.Object.Annotations):
		e.waking.changes.Topics |= placement.Anything
	}
}

// sameRules is true of a heartbeat, which must wake nobody.
func sameRules(before, after *model.Node) bool {
	a, b := before.Object, after.Object
	return a.Spec.Unschedulable == b.Spec.Unschedulable && maps.Equal(a.Labels, b.Labels) &&
		slices.Equal(a.Status.DeclaredFeatures, b.Status.DeclaredFeatures) &&
		equality.Semantic.DeepEqual(a.Spec.Taints, b.Spec.Taints) &&
		reflect.DeepEqual(before.Load, after.Load) && reflect.DeepEqual(before.CPUs, after.CPUs)
}

func (c NodeGone) applyTo(e *Engine) {
	node := e.ledger.Node(c.Name)
	if node == nil {
		return
	}
	for claim := range node.Claims() {
		if m := e.pending[claim.Pod.UID]; m != nil {
			m.withdrawFlight()
			e.markStale(m)
		}
	}
	e.warnings.forget(node.Facts.UID)
	e.ledger.RemoveNode(c.Name)
	for uid := range e.reservations {
		if standIn := e.members[uid].pod; standIn.Reservation.Object.Status.NodeName == c.Name {
			e.planUpkeep(standIn)
		}
	}
	e.stale.demand = true
	e.waking.changes.Topics |= placement.Nodes
}

func (c QuotaSeen) applyTo(e *Engine) {
	e.writer.Forget(c.Quota.UID)
	if e.ledger.Quotas.SetQuota(c.Quota) {
		e.stale.demand = true
		// More nodes may no longer help the jobs that wait for them, and autoscalers must know.
		e.waking.changes.Topics |= placement.Nodes
	}
}

func (c QuotaGone) applyTo(e *Engine) {
	e.ledger.Quotas.RemoveQuota(c.Quota)
	e.waking.changes.Topics |= placement.Nodes
	e.stale.demand = true
	e.warnings.forget(c.Quota.UID)
	e.writer.Forget(c.Quota.UID)
}

func (c ReportSeen) applyTo(e *Engine) { e.ledger.Load.SetReport(c.Report, e.clock.Now()) }

func (c ReportGone) applyTo(e *Engine) {
	e.ledger.Load.RemoveReport(c.Report.Name)
	e.warnings.forget(c.Report.UID)
}

func (c UsagePolled) applyTo(e *Engine) { e.ledger.Load.SetFallbackReports(c.Reports, e.clock.Now()) }

func (c BudgetSeen) applyTo(e *Engine) {
	e.evictions.SetBudget(c.Budget)
	e.planSecondLook()
}

func (c BudgetGone) applyTo(e *Engine) {
	e.evictions.RemoveBudget(c.Budget)
	e.planSecondLook()
}

func (c Stirred) applyTo(e *Engine) { e.waking.changes.Topics |= c.Topics }
