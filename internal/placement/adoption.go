package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/model"
)

// adoptionTopics can change which pods there are to adopt, or the room beside them.
const adoptionTopics = Nodes | Reservations | Room

// HasCandidates returns a test of slots, which passes every node with a pod that a
// Reservation may adopt, and visits no pod. It is valid until the next query.
func (p *Placer) HasCandidates(standIn *model.Pod) func(slot int) bool {
	var counts []perNode
	for _, selector := range p.ledger.Reservations.CandidateSelectors(standIn) {
		counts = append(counts, p.mirror.neighbours.tally(withTerminating, podSelector{labels: selector}).counts)
	}
	return func(slot int) bool {
		return slices.ContainsFunc(counts, func(on perNode) bool { return on[int32(slot)] > 0 })
	}
}

// easedBesideCandidates reports whether a node has changed on which a Reservation may adopt.
func (p *Placer) easedBesideCandidates(changes *Changes, standIn *model.Pod) bool {
	return slices.ContainsFunc(changes.eased.UnsortedList(), p.HasCandidates(standIn))
}

// Unadopted collects why a Reservation could adopt no pods. Its zero value has seen no candidate.
type Unadopted struct {
	topics     Topics
	nodes      int
	objections map[string]int
}

// Note counts a node whose candidates will not do.
func (u *Unadopted) Note(objections []string) {
	if len(objections) == 0 {
		return
	}
	if u.nodes++; u.objections == nil {
		u.objections = map[string]int{}
	}
	for _, objection := range objections {
		u.objections[objection]++
	}
}

// NoteRefusal takes the refusal of one node without some candidates. It reports whether
// others are worth trying there, and counts the node if not, or if these were the last.
func (u *Unadopted) NoteRefusal(r *Refusal, last bool) (tryOthers bool) {
	u.topics |= r.Topics
	if !last && r.Topics&^(Nodes|Reservations) != 0 {
		return true
	}
	if r.verdict != "" {
		u.Note([]string{r.verdict})
	} else {
		u.Note(slices.Collect(maps.Keys(r.objections)))
	}
	return false
}

// Refusal is the reason of a Reservation that must adopt, and has looked at so many of all nodes.
func (u *Unadopted) Refusal(visited, all int) *Refusal {
	r := &Refusal{Topics: u.topics | adoptionTopics, nodes: all, unvisited: all - visited, objections: map[string]int{}}
	if u.nodes == 0 {
		r.count(0, visited, "node(s) no pod match reservation with pre allocation required")
		return r
	}
	maps.Copy(r.objections, u.objections)
	r.count(0, visited-u.nodes, "node(s) no pod(s) to meet the pre-allocation requirements")
	return r
}

// Beside returns a refusal of free room that also says why adopting did not help.
func (u *Unadopted) Beside(free *Refusal) *Refusal {
	r := *free
	r.Topics |= u.topics | adoptionTopics
	r.reservations = "there is no running pod that it may adopt"
	if u.nodes > 0 {
		var counted []string
		for _, objection := range slices.Sorted(maps.Keys(u.objections)) {
			counted = append(counted, fmt.Sprintf("%d %s", u.objections[objection], objection))
		}
		r.reservations = "adopting running pods does not help: " + strings.Join(counted, ", ")
	}
	return &r
}
