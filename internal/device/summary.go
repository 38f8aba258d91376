package device

import (
	corev1 "k8s.io/api/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// ByMinor has amounts for each of some cards.
type ByMinor map[int32]corev1.ResourceList

// Detail has amounts for each card of each type.
type Detail map[schedulingv1alpha1.DeviceType]ByMinor

// Summary is one node's cards, in the shape of the debug route. An unhealthy card
// has no total and nothing free.
type Summary struct {
	Total       corev1.ResourceList `json:"deviceTotal"`
	Free        corev1.ResourceList `json:"deviceFree"`
	Used        corev1.ResourceList `json:"deviceUsed"`
	TotalDetail Detail              `json:"deviceTotalDetail"`
	FreeDetail  Detail              `json:"deviceFreeDetail"`
	UsedDetail  Detail              `json:"deviceUsedDetail"`
	// Holders is keyed by type, and then by a pod's namespace/name or a Reservation's name.
	Holders map[schedulingv1alpha1.DeviceType]map[string]ByMinor `json:"allocateSet"`
}

// Summaries describes every node that has an inventory, by name.
func (b *Books) Summaries() map[string]Summary {
	summaries := make(map[string]Summary, len(b.inventories))
	for name := range b.inventories {
		if summary, found := b.Summary(name); found {
			summaries[name] = summary
		}
	}
	return summaries
}

// Summary describes a node, if it exists and has an inventory.
func (b *Books) Summary(name string) (Summary, bool) {
	slot, found := b.slots[name]
	if !found || !b.nodes[slot].equipped {
		return Summary{}, false
	}
	n := b.nodes[slot]
	n.settle()
	s := Summary{Holders: n.holdings()}
	s.Total, s.TotalDetail = n.tabulate(func(card *model.Card, _ model.CardAmounts) (model.CardAmounts, bool) {
		return ifHealthy(card, card.Capacity), true
	})
	s.Free, s.FreeDetail = n.tabulate(func(card *model.Card, free model.CardAmounts) (model.CardAmounts, bool) {
		return ifHealthy(card, free.Beyond(model.CardAmounts{})), true
	})
	s.Used, s.UsedDetail = n.tabulate(func(card *model.Card, free model.CardAmounts) (model.CardAmounts, bool) {
		return card.Capacity.Minus(free), free != card.Capacity
	})
	return s, true
}

func ifHealthy(card *model.Card, amounts model.CardAmounts) model.CardAmounts {
	if !card.Healthy {
		return model.CardAmounts{}
	}
	return amounts
}

func (n *node) tabulate(figure func(card *model.Card, free model.CardAmounts) (amounts model.CardAmounts, listed bool)) (corev1.ResourceList, Detail) {
	sums, detail := model.Resources{}, Detail{}
	for kind := range model.DeviceKinds {
		r, byMinor := &n.byKind[kind], ByMinor{}
		for i := range r.cards {
			if amounts, listed := figure(&r.cards[i], r.free[i]); listed {
				list := amounts.List(kind)
				byMinor[r.cards[i].Minor], detail[kind.Type()] = list, byMinor
				for name, amount := range model.ResourcesOf(list) {
					sums[name] += amount
				}
			}
		}
	}
	return sums.List(), detail
}

func (n *node) holdings() map[schedulingv1alpha1.DeviceType]map[string]ByMinor {
	holdings := map[schedulingv1alpha1.DeviceType]map[string]ByMinor{}
	note := func(pod *model.Pod, kind model.DeviceKind, minor int32, amounts model.CardAmounts) {
		name, holder := kind.Type(), pod.String()
		if holdings[name] == nil {
			holdings[name] = map[string]ByMinor{}
		}
		if holdings[name][holder] == nil {
			holdings[name][holder] = ByMinor{}
		}
		holdings[name][holder][minor] = amounts.List(kind)
	}
	for _, t := range n.holders {
		for _, card := range t.pod.Devices.Granted {
			if _, amounts, found := n.byKind[card.Kind].locate(&card); found {
				card.Amounts = amounts
			}
			note(t.pod, card.Kind, card.Minor, card.Amounts)
		}
	}
	for _, g := range n.guesses {
		note(g.pod, g.kind, n.byKind[g.kind].cards[g.index].Minor, g.amounts)
	}
	return holdings
}
