package engine

import "github.com/berth/berth/internal/model"

// Pending lists, in no order, the pods and Reservations of any scheduler that need a node.
func (e *Engine) Pending() []model.Ref {
	refs := make([]model.Ref, 0, len(e.pending))
	for _, m := range e.pending {
		refs = append(refs, m.pod.Ref)
	}
	return refs
}

// ForgetEffort drops the counts by which the engine paces its searches and
// evictions, so that one trial on a copy of a cluster does not slow the next.
func (e *Engine) ForgetEffort() { e.evicting.recent, e.waking.debt, e.waking.lastLook = nil, 0, 0 }
