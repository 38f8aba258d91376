package gang

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

func (r *Registry) startAwaiting(gs *groupState) {
	for _, id := range gs.awaited {
		if r.awaiting[id] == nil {
			r.awaiting[id] = sets.New[*groupState]()
		}
		r.awaiting[id].Insert(gs)
	}
}

func (r *Registry) stopAwaiting(gs *groupState) {
	for _, id := range gs.awaited {
		if r.awaiting[id].Delete(gs).Len() == 0 {
			delete(r.awaiting, id)
		}
	}
}

// whyAwaited says why a gang that lister lists is not linked with it.
func (r *Registry) whyAwaited(lister *gang, id model.GangID) model.Reason {
	switch g, known := r.gangs[id]; {
	case !known:
		return missingGang{id}
	case g.missing != nil:
		return g.missing
	}
	return oneSidedList{lister: lister.id, listed: id}
}
