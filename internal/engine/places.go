package engine

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
)

// placeKeptFor is how long after a move the place waits for the controller, which may back off first.
const placeKeptFor = 10 * time.Minute

// places has what stands for the replacements of moved pods, by controller. Each has a nominated
// claim, which the first new pod of that controller and size takes over.
type places map[controller][]*model.Pod

// keepPlaces follows the places that a decision has kept.
func (e *Engine) keepPlaces(victims []planner.Victim) {
	for _, victim := range victims {
		if standIn := victim.Replacement; standIn != nil {
			c, _ := controllerOf(standIn)
			e.places[c] = append(e.places[c], standIn)
			e.timers.Set(timer{dropPlace, standIn.UID}, e.clock.Now().Add(placeKeptFor))
		}
	}
}

// dropPlace does nothing unless uid is that of a place.
func (e *Engine) dropPlace(uid types.UID) {
	claim := e.ledger.Claim(uid)
	if claim == nil || e.members[uid] != nil {
		return
	}
	c, _ := controllerOf(claim.Pod)
	if e.places[c] = slices.DeleteFunc(e.places[c], func(standIn *model.Pod) bool { return standIn.UID == uid }); len(e.places[c]) == 0 {
		delete(e.places, c)
	}
	e.timers.Stop(timer{dropPlace, uid})
	e.ledger.Remove(uid)
	e.noteLeft(claim)
	e.noteProgress(claim.Node)
}

// takePlace nominates a new pod for the place that is kept for it, if there is one.
func (e *Engine) takePlace(m *member) {
	if len(e.places) == 0 || e.keepOf(m.pod.UID) != nil {
		return
	}
	c, _ := controllerOf(m.pod)
	at := slices.IndexFunc(e.places[c], func(standIn *model.Pod) bool { return maps.Equal(standIn.Requests, m.pod.Requests) })
	if at < 0 {
		return
	}
	place := e.ledger.Claim(e.places[c][at].UID)
	e.dropPlace(place.Pod.UID)
	e.ledger.Nominate(m.pod, place.Node.Name)
	m.replaces = true
}
