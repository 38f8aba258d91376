package quota

import (
	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// maxDepth bounds the work of one decision.
const maxDepth = 32

type linkState uint8

const (
	unlinked linkState = iota
	linking
	linked
)

// findTreeRoots gives a top to each separate tree that is no pool.
func (t *tree) findTreeRoots() {
	if !t.settings.MultiTree {
		return
	}
	for _, n := range t.nodes {
		q := n.quota
		if !q.IsTreeRoot || q.TreeID == "" || t.poolsByTreeID[q.TreeID] != nil || n.builtIn || t.byName[q.Name] != n {
			continue
		}
		switch first := t.tops[q.TreeID]; {
		case q.Parent != "":
			n.warn(model.LabelField(keys.LabelQuotaIsRoot), "is ignored, because the quota has a parent")
		case first != nil:
			n.warn(model.LabelField(keys.LabelQuotaIsRoot), "is ignored, because %s is the root of tree %s", first.quota.Name, q.TreeID)
		case q.TreeTotal == nil:
			n.block(model.AnnotationField(keys.AnnotationQuotaTotalResource), "the root of a tree must say what the tree shares")
		default:
			top := &node{quota: q, link: linked}
			top.top, t.tops[q.TreeID] = top, top
		}
	}
}

// link puts a quota in its place, after its ancestors.
func (t *tree) link(n *node) {
	if n.link != unlinked {
		return
	}
	n.link = linking
	parent := t.parentOf(n)
	if parent != nil {
		t.link(parent)
	}
	switch {
	case parent == nil || n.link == linked: // a cycle through n has been cut
	case parent.link == linking:
		t.cutCycle(n)
	case parent.depth == maxDepth:
		n.block(model.LabelField(keys.LabelQuotaParent), "the tree is more than %d quotas deep", maxDepth)
	default:
		n.parent, n.top, n.depth, n.broken = parent, parent.top, parent.depth+1, parent.broken
		t.checkParent(n)
	}
	if len(n.faults.Blocking()) > 0 {
		n.broken = n
	}
	n.link = linked
	t.openAccounts(n)
}

// cutCycle leaves each quota of the cycle through n without a parent.
func (t *tree) cutCycle(n *node) {
	for ; n.link == linking; n = t.byName[n.quota.Parent] {
		n.link = linked
		n.block(model.LabelField(keys.LabelQuotaParent), "parent %s leads back to this quota in a cycle", n.quota.Parent)
	}
}

// parentOf returns nil, and leaves a blocking fault, if the quota has no place.
func (t *tree) parentOf(n *node) *node {
	q, field := n.quota, model.LabelField(keys.LabelQuotaParent)
	switch parent := t.byName[q.Parent]; {
	case t.byName[q.Name] != n:
	case n.builtIn:
		if q.Parent != "" {
			n.warn(field, "is ignored on a built-in quota")
		}
		return t.root
	case n.isPoolRoot():
		return n.pool.parentOfRoot()
	case q.Parent == "" && t.poolsByTreeID[q.TreeID] != nil:
		return t.poolsByTreeID[q.TreeID].root
	case q.Parent == "":
		return t.topOf(n)
	case parent == nil:
		n.block(field, "parent %s does not exist", q.Parent)
	case parent.builtIn:
		n.block(field, "%s cannot have children", q.Parent)
	default:
		return parent
	}
	return nil
}

func (t *tree) topOf(n *node) *node {
	id := n.quota.TreeID
	if !t.settings.MultiTree || id == "" {
		return t.root
	}
	if t.tops[id] == nil && !n.quota.IsTreeRoot {
		n.block(model.LabelField(keys.LabelQuotaTreeID), "tree %s has no valid root quota", id)
	}
	return t.tops[id]
}

// checkParent warns of a link that is unusual but safe to follow.
func (t *tree) checkParent(n *node) {
	parent := n.parent
	if parent == n.top {
		return
	}
	if !parent.quota.IsParent && !parent.isPoolRoot() {
		n.warn(model.LabelField(keys.LabelQuotaParent), "parent %s lacks the label %s=true; its limits apply all the same",
			parent.quota.Name, keys.LabelQuotaIsParent)
	}
	named := t.tops[n.quota.TreeID]
	if p := t.poolsByTreeID[n.quota.TreeID]; p != nil {
		named = p.top
	}
	if n.quota.TreeID != "" && (t.settings.MultiTree || named != nil) && n.top != nil && named != n.top {
		n.warn(model.LabelField(keys.LabelQuotaTreeID), "is ignored, because parent %s is in another tree", parent.quota.Name)
	}
}

// reconcileResources compares the resources of a quota with its parent's. It
// adds to limits those left out, which would otherwise escape the parent's max.
func (t *tree) reconcileResources(n *node, limits model.Resources) {
	parent := n.parent.quota.Name
	for _, resource := range limits.Names() {
		switch above := n.parent.account(resource); {
		case n.parent.isPoolRoot(): // It counts whatever is listed below it.
		case above == nil:
			n.warn(specField("max", resource), "parent %s does not list this resource, and so does not limit it", parent)
		case n.quota.Min[resource] > 0 && !above.hasMin:
			n.warn(specField("min", resource), "parent %s has no min of this resource to pass on", parent)
		}
	}
	for _, above := range n.parent.accounts {
		if n.parent.isPoolRoot() && !n.parent.limitsPool(above.resource) {
			continue
		}
		if _, listed := limits[above.resource]; !listed && !t.settings.AllowMaxKeySubset {
			limits[above.resource] = above.max / above.unit
			n.warn(specField("max", above.resource), "is missing; the max of parent %s is used", parent)
		}
	}
}
