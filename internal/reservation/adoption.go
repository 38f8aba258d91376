package reservation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// maxAdoptions bounds the sets of pods that are tried on one node. All of them free enough
// room, so only a port, a card or a neighbour can make one fail.
const maxAdoptions = 16

// Adoption is running pods of one node that a Reservation could take as its owners.
type Adoption struct {
	Pods []*model.Pod
	// Score compares nodes, from 0 to 100.
	Score int64
}

// MayAdopt reports whether a bound pod is a candidate, as far as its node has no say.
func (b *Books) MayAdopt(standIn, pod *model.Pod) bool {
	r, use := standIn.Reservation, &pod.Reservations
	// An attempt that a crash cut short may have left this Reservation's own name.
	if pod.Reserves() || use.Allocated != "" && use.Allocated != standIn.UID || use.Charged != "" || use.Ignored {
		return false
	}
	if r.Adoption.Cluster {
		return strings.EqualFold(pod.Object.Labels[b.offerLabel()], "true")
	}
	return r.Owners.Match(pod) && slices.ContainsFunc(r.Owners, func(owner model.ReservationOwner) bool {
		return owner.Selector != nil && owner.Selector.Matches(labels.Set(pod.Object.Labels))
	})
}

// CandidateSelectors returns selectors of which at least one matches each pod that [Books.MayAdopt] allows.
func (b *Books) CandidateSelectors(standIn *model.Pod) (selectors []labels.Selector) {
	if standIn.Reservation.Adoption.Cluster {
		offered, _ := labels.NewRequirement(b.offerLabel(), selection.Exists, nil) // The configuration has checked the key.
		return []labels.Selector{labels.NewSelector().Add(*offered)}
	}
	for _, owner := range standIn.Reservation.Owners {
		if owner.Selector != nil {
			selectors = append(selectors, owner.Selector)
		}
	}
	return selectors
}

func (b *Books) offerLabel() string {
	return cmp.Or(b.settings.Adoption.OfferLabel, keys.LabelIsPreAllocatable)
}

// Adoptions returns, best first, what a Reservation could adopt of some pods of one node
// that [Books.MayAdopt] allows. short is what the node lacks without them. If there is
// nothing, the objections say why, unless none of the pods is a candidate.
func (b *Books) Adoptions(standIn *model.Pod, node *model.Node, pods []*model.Pod, short model.Resources) (found []Adoption, objections []string) {
	placed := *standIn
	placed.NodeName = node.Name
	info := b.newInfo(&placed, node, 0)
	info.settle()
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *model.Pod) bool { return !info.acceptedBy(pod) })
	b.rankCandidates(info, pods)

	multiple, adopted := standIn.Reservation.Adoption.Multiple, []*model.Pod(nil)
	var unfit, lacking []string
	for _, pod := range pods {
		if !info.Holds(pod) {
			unfit = append(unfit, info.Admits(pod)...)
			continue
		}
		adoption := Adoption{Pods: []*model.Pod{pod}, Score: info.Fill(pod)}
		if multiple {
			adopted = append(adopted, pod)
			adoption = Adoption{Pods: slices.Clip(adopted), Score: 100 / int64(1+len(adopted))}
			info.owners++
			info.use(pod.Requests, +1)
			info.settle()
		}
		if still := stillShort(short, adoption.Pods); still == nil {
			if found = append(found, adoption); len(found) == maxAdoptions {
				break
			}
		} else if multiple || lacking == nil {
			lacking = still
		}
	}
	switch {
	case found != nil:
		return found, nil
	case lacking != nil:
		return nil, lacking
	}
	slices.Sort(unfit)
	return nil, slices.Compact(unfit)
}

// acceptedBy is [Info.judge] for a pod that runs already, which a cordon does not concern.
func (info *Info) acceptedBy(pod *model.Pod) bool {
	use := &pod.Reservations
	if !info.sharesResource(pod) || !info.holdsExactly(pod) {
		return false
	}
	if use.Affinity != nil && use.Affinity.Name != "" {
		return use.Affinity.Name == info.StandIn.Name
	}
	return (!use.Required || info.selectedBy(use.Affinity, fact{})) && !info.taintedFor(pod)
}

func (b *Books) rankCandidates(info *Info, pods []*model.Pod) {
	rules, key := info.StandIn.Reservation.Adoption, cmp.Or(b.settings.Adoption.PriorityAnnotation, keys.AnnotationPreAllocatablePriority)
	priority := func(pod *model.Pod) int64 {
		value, err := strconv.ParseInt(strings.TrimSpace(pod.Object.Annotations[key]), 10, 64)
		if err != nil {
			return 0
		}
		return value
	}
	slices.SortFunc(pods, func(x, y *model.Pod) int {
		var byPriority, byFill int
		if rules.Cluster {
			byPriority = cmp.Compare(priority(y), priority(x))
		}
		if !rules.Cluster || !rules.Multiple {
			byFill = cmp.Compare(info.Fill(y), info.Fill(x))
		}
		return cmp.Or(byPriority, byFill, cmp.Compare(x.UID, y.UID))
	})
}

// stillShort words what a node would lack even with the room of some of its pods.
func stillShort(short model.Resources, pods []*model.Pod) (objections []string) {
	for _, name := range short.Names() {
		left := short[name]
		for _, pod := range pods {
			left -= pod.Requests[name]
		}
		switch {
		case name == corev1.ResourcePods && left > int64(len(pods)):
			objections = append(objections, "Too many pods by node")
		case name != corev1.ResourcePods && left > 0:
			objections = append(objections, "Insufficient "+string(name)+" by node")
		}
	}
	return objections
}
