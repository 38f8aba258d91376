package quota

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// TakeFaults returns all current faults of each quota or profile whose faults changed
// since the last call. A quota that is now clean, or gone, has none.
func (b *Books) TakeFaults() map[model.Ref]model.Faults {
	t := b.current()
	changed := map[model.Ref]model.Faults{}
	nodes := t.strict
	if !t.faultsTaken {
		nodes, t.faultsTaken = t.nodes, true
		for ref := range b.faults {
			if !b.has(ref) {
				changed[ref] = nil
			}
		}
		for _, p := range b.profiles {
			if faults := b.profileFaults(p); !slices.Equal(faults, b.faults[p.Ref]) {
				changed[p.Ref] = faults
			}
		}
	}
	for _, n := range nodes {
		if faults := n.currentFaults(); n.stored && !slices.Equal(faults, b.faults[n.quota.Ref]) {
			changed[n.quota.Ref] = faults
		}
	}
	for ref, faults := range changed {
		if len(faults) == 0 {
			delete(b.faults, ref)
		} else {
			b.faults[ref] = faults
		}
	}
	return changed
}

func (b *Books) has(ref model.Ref) bool {
	q, p := b.objects[keyOf(ref)], b.profiles[keyOf(ref)]
	return q != nil && q.Ref == ref || p != nil && p.Ref == ref
}

// currentFaults adds the faults that come and go with nodes and pods. They
// give no figure that moves, since every new wording is a new event.
func (n *node) currentFaults() model.Faults {
	faults := slices.Clone(n.faults)
	for _, a := range n.accounts {
		if a.min > 0 && !a.builtIn && a.parent != nil && a.parent.overcommitted() {
			whole := "the cluster"
			switch {
			case len(a.tree.pools) > 0 && n.top == a.tree.root:
				whole = "the part of the cluster outside any pool"
			case n.top.pool != nil:
				whole = n.poolName().Nodes()
			case n.top != a.tree.root:
				whole = "tree " + n.top.quota.TreeID
			}
			faults = append(faults, model.Fault{
				Field:   specField("min", a.resource),
				Problem: "the mins of the top-level quotas add up to more than " + whole + " has, so they cannot all be met at once",
			})
		}
	}
	for _, resource := range n.quota.StrictMax {
		if _, listed := n.quota.Max[resource]; !listed {
			faults = append(faults, model.Fault{Field: specField("max", resource), Problem: "is missing, but marked for a strict check"})
		} else if a := n.account(resource); a != nil && a.used.exceeds(a.max) {
			faults = append(faults, model.Fault{Field: specField("max", resource), Problem: "is below what the quota uses"})
		}
	}
	return faults
}

func (a *account) overcommitted() bool {
	if a.node.isPoolRoot() {
		return a.parent.supply.offered && a.mins.exceeds(a.min)
	}
	return a.supply != nil && a.supply.offered && a.mins.exceeds(a.supply.total.clamped())
}

// checkMins warns each parent whose children's mins add up to more than its own.
func (t *tree) checkMins() {
	forced := func(a *account) bool { return a.node.quota.ForceMins }
	for _, n := range t.nodes {
		for _, a := range n.accounts {
			if a.supply != nil || !a.mins.exceeds(a.min) || forced(a) || n.quota.IsTreeRoot || n.isPoolRoot() || slices.ContainsFunc(a.children, forced) {
				continue
			}
			own, sum := model.Quantity(a.resource, a.min/a.unit), model.Quantity(a.resource, a.mins.clamped()/a.unit)
			n.warn(specField("min", a.resource), "is %s, but the children's mins add up to %s, so they cannot all be met at once", &own, &sum)
		}
	}
}

func (n *node) warn(field, format string, args ...any) {
	n.faults = append(n.faults, model.Fault{Field: field, Problem: fmt.Sprintf(format, args...)})
}

// block records a fault that stops the pods of the quota and its descendants.
func (n *node) block(field, format string, args ...any) {
	n.faults = append(n.faults, model.Fault{Field: field, Problem: fmt.Sprintf(format, args...), Blocking: true})
}

func specField(bound string, resource corev1.ResourceName) string {
	return "spec." + bound + "[" + string(resource) + "]"
}
