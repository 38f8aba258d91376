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
	e.status.Warn(c.Node.Ref, c.Node.Faults)
	e.awaitEndOfMaintenance(before, c.Node)
	if before == nil || !maps.Equal(before.Object.Labels, c.Node.Object.Labels) {
		e.publishNetworkSoon()
	}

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

// awaitEndOfMaintenance has the jobs that a node is closed to tried again when it opens.
func (e *Engine) awaitEndOfMaintenance(before, node *model.Node) {
	if before != nil {
		if before.UID == node.UID && before.Maintenance.Equal(node.Maintenance) {
			return
		}
		e.timers.Stop(timer{endMaintenance, before.UID})
	}
	if node.Maintenance.Exists() {
		e.timers.Set(timer{endMaintenance, node.UID}, node.Maintenance.Until)
	}
}

// sameRules reports whether nothing that a filter reads has changed, as in a heartbeat.
func sameRules(before, after *model.Node) bool {
	a, b := before.Object, after.Object
	return a.Spec.Unschedulable == b.Spec.Unschedulable && maps.Equal(a.Labels, b.Labels) && before.Maintenance.Equal(after.Maintenance) &&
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
			m.withdrawBinding()
			e.markStale(m)
		}
	}
	e.status.ForgetWarnings(node.Facts.UID)
	e.timers.Stop(timer{endMaintenance, node.Facts.UID})
	e.ledger.RemoveNode(c.Name)
	e.status.NodeRemoved(c.Name)
	e.publishNetworkSoon()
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
	e.status.ForgetWarnings(c.Quota.UID)
	e.writer.Forget(c.Quota.UID)
}

func (c ReportSeen) applyTo(e *Engine) { e.ledger.Load.SetReport(c.Report, e.clock.Now()) }

func (c ReportGone) applyTo(e *Engine) {
	e.ledger.Load.RemoveReport(c.Report.Name)
	e.status.ForgetWarnings(c.Report.UID)
}

func (c UsagePolled) applyTo(e *Engine) { e.ledger.Load.SetFallbackReports(c.Reports, e.clock.Now()) }

func (c BudgetSeen) applyTo(e *Engine) {
	e.evictions.SetBudget(c.Budget)
	e.searchAgainSoon()
}

func (c BudgetGone) applyTo(e *Engine) {
	e.evictions.RemoveBudget(c.Budget)
	e.searchAgainSoon()
}

func (c PluginObjectsChanged) applyTo(e *Engine) {
	e.placer.CatchUp()
	e.waking.changes.Topics |= c.Topics
}
