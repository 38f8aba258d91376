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
}

// Views returns every quota, oldest first.
func (b *Books) Views() []View {
	t := b.current()
	views := make([]View, len(t.nodes))
	for i, n := range t.nodes {
		views[i] = t.viewOf(n)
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
	if view.Parent == "" && n != t.root {
		view.Parent = keys.RootQuota
	}
	if n.top != nil && n.top != t.root {
		view.Tree = n.top.quota.TreeID
	}
	for _, a := range n.accounts {
		if a.pool != nil {
			continue
		}
		view.Max[a.resource], view.Weight[a.resource] = a.max/a.unit, a.weight
		if a.hasMin {
			view.Min[a.resource], view.ScaledMin[a.resource] = a.min/a.unit, a.minInForce()/a.unit
		}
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
		if position.node == nil {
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
