package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// controller is equal for the pods that may be planned together.
type controller struct {
	namespace, name, profile string
	uid                      types.UID
}

func controllerOf(pod *model.Pod) (c controller, controlled bool) {
	owner := pod.Controller
	if owner == nil || pod.Reservation != nil {
		return c, false
	}
	return controller{namespace: pod.Namespace, name: owner.Name, profile: pod.Profile, uid: owner.UID}, true
}

// peers has the pods of each controller that are jobs by themselves.
type peers map[controller]sets.Set[types.UID]

func (p peers) add(pod *model.Pod) {
	if c, controlled := controllerOf(pod); controlled {
		if p[c] == nil {
			p[c] = sets.New[types.UID]()
		}
		p[c].Insert(pod.UID)
	}
}

func (p peers) remove(pod *model.Pod) {
	if c, controlled := controllerOf(pod); controlled && p[c].Delete(pod.UID).Len() == 0 {
		delete(p, c)
	}
}

// peersOf returns, oldest first, the other pods of a member's controller that have no room yet.
func (e *Engine) peersOf(first *member, c controller) []*placement.Subject {
	now := e.clock.Now()
	var others []*member
	for uid := range e.peers[c] {
		if m := e.pending[uid]; m != first && e.ledger.Claim(uid) == nil && !m.backoffUntil.After(now) {
			others = append(others, m)
		}
	}
	slices.SortFunc(others, byArrival)
	subjects := make([]*placement.Subject, len(others))
	for i, m := range others {
		subjects[i] = e.subjectOf(m)
	}
	return subjects
}
