package quota

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// View is a quota as it is shown to operators. Later changes leave it as it is.
type View struct {
	Quota *model.ElasticQuota
	// Name is namespace/name if another quota has taken the name.
	Name string
	// BuiltIn marks the root, system and default quotas.
	BuiltIn bool
	// Parent is empty for the root, and Tree for the main tree.
	Parent, Tree string
	// Min, Max and Weight are those in force. ScaledMin is less than Min while
	// the parent has too little for the mins of all its children.
	Min, ScaledMin, Max, Weight model.Resources
	Summary
	// FairShare is empty while that is off. Weight is from before it.
	FairShare map[corev1.ResourceName]*FairShare
	// Pool is set on the root of a pool.
	Pool *PoolView
}

// PoolView is the nodes that a pool's tree shares.
type PoolView struct {
	Profile  model.Ref
	Selector string
	Nodes    int
	// Size is what the tree shares. Others is what pods that are not of the tree use of that.
	Size, Others model.Resources
}

// Views returns every quota, oldest first.
func (b *Books) Views() []View {
	t := b.current()
	views := make([]View, 0, len(t.nodes))
	for _, n := range t.nodes {
		if !n.isStrays() {
			views = append(views, t.viewOf(n))
		}
	}
	return views
}

func (t *tree) viewOf(n *node) View {
	view := View{
		Quota: n.quota, Name: n.quota.Name, BuiltIn: n.builtIn, Parent: n.quota.Parent, Summary: n.summary(),
		Min: model.Resources{}, ScaledMin: model.Resources{}, Max: model.Resources{}, Weight: model.Resources{},
	}
	if t.byName[view.Name] != n {
		view.Name = n.quota.String()
	}
	if n.isPoolRoot() {
		view.Parent, view.Pool = "", n.pool.view()
	} else if n.parent != nil && n.parent.isPoolRoot() {
		view.Parent = n.parent.quota.Name
	}
	if view.Parent == "" && n != t.root {
		view.Parent = keys.RootQuota
	}
	if n.top != nil && n.top != t.root {
		view.Tree = n.top.quota.TreeID
	}
	for _, a := range n.accounts {
		if a.supply != nil {
			continue
		}
		view.Max[a.resource], view.Weight[a.resource] = a.max/a.unit, a.listedWeight
		if fair := a.fairShare(); fair != nil {
			if view.FairShare == nil {
				view.FairShare = map[corev1.ResourceName]*FairShare{}
			}
			view.FairShare[a.resource] = fair
		}
		if a.hasMin {
			view.Min[a.resource], view.ScaledMin[a.resource] = a.min/a.unit, a.minInForce()/a.unit
		}
	}
	return view
}

func (p *poolTree) view() *PoolView {
	view := &PoolView{Profile: p.Ref, Selector: p.Selector.String(), Nodes: p.nodes, Size: model.Resources{}, Others: model.Resources{}}
	for _, a := range p.root.accounts {
		view.Size[a.resource] = a.parent.supply.total.clamped() / a.unit
		view.Others[a.resource] = roundedUp(a.parent.used.minus(a.used).clamped(), a.unit)
	}
	return view
}

func (a *account) minInForce() int64 {
	if a.parent == nil || a.builtIn || !a.parent.scalesMins(a.parent.share()) {
		return a.min
	}
	return a.scaledMin(a.parent.share())
}

// PodView is what one pod or Reservation asks of its quota.
type PodView struct {
	UID     types.UID
	Quota   string
	Amounts model.Resources
	// Used is false while it is only demand.
	Used bool
}

// PodViews returns all that some quota counts, in no order.
func (b *Books) PodViews() []PodView {
	t := b.current()
	var views []PodView
	for uid, e := range b.entries {
		c, uses := e.counted()
		if c == nil || len(c.amounts) == 0 {
			continue
		}
		position := t.positionOf(c.member)
		if position.node == nil || position.node.isStrays() {
			continue
		}
		view := PodView{UID: uid, Quota: position.node.quota.Name, Amounts: model.Resources{}, Used: uses > 0}
		for _, a := range c.amounts {
			implied := a.resource == corev1.ResourcePods || c.gpus != nil && isGPU(a.resource) && c.gpus[a.resource] == 0
			if !implied || position.account(a.resource) != nil {
				view.Amounts[a.resource] = roundedUp(a.value, unitOf(&t.settings, a.resource))
			}
		}
		if len(view.Amounts) > 0 {
			views = append(views, view)
		}
	}
	return views
}
