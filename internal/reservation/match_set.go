package reservation

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/model"
)

// MatchSet is the Reservations that some pods own and may use, whether or not they fit. It
// is current until the books next change. A nil match set is empty.
type MatchSet struct {
	// pod stands for all pods of the match set. See [index.essence].
	pod   *model.Pod
	infos shelf
	// nodes only grows, so that callers can keep something for each.
	nodes  []MatchesOnNode
	bySlot map[int]int
	// expires is no later than the first expiry, and zero only if there is none.
	expires time.Time
	// seen is how many changes the books had had when it was last current.
	seen int
}

// MatchesOnNode is a match set's Reservations on one node, in order of name. There may be none left.
type MatchesOnNode struct {
	Slot         int
	Reservations []*Info
}

func (x *index) newMatchSet(pod *model.Pod) *MatchSet {
	p := &MatchSet{pod: x.essence(pod), bySlot: map[int]int{}}
	if pod.Reservations.Ignored {
		p.infos = slices.DeleteFunc(slices.Clone(x.all), (*Info).Placeholder)
	} else {
		candidates, shared := x.candidates(pod)
		p.infos = candidates.collect(nil, func(info *Info) bool { return x.owns(pod, info) && info.judge(pod, shared) == matched })
	}
	for _, info := range p.infos {
		node := p.nodeOf(info)
		node.Reservations = append(node.Reservations, info)
		p.noteExpiry(info)
	}
	return p
}

func (p *MatchSet) nodeOf(info *Info) *MatchesOnNode {
	i, found := p.bySlot[info.Slot]
	if !found {
		i = len(p.nodes)
		p.bySlot[info.Slot], p.nodes = i, append(p.nodes, MatchesOnNode{Slot: info.Slot})
	}
	return &p.nodes[i]
}

func (p *MatchSet) noteExpiry(info *Info) {
	if !info.expires.IsZero() && (p.expires.IsZero() || info.expires.Before(p.expires)) {
		p.expires = info.expires
	}
}

// follow takes in the Reservations that have changed, oldest change first.
func (p *MatchSet) follow(changed []*Info, booked func(*Info) bool) {
	copied := false
	for _, info := range changed {
		_, had := slices.BinarySearchFunc(p.infos, info, byName)
		if had == (booked(info) && p.takes(info)) {
			continue
		}
		// Callers keep the old list.
		if !copied {
			p.infos, copied = slices.Clone(p.infos), true
		}
		change := shelf.without
		if !had {
			change = shelf.with
			p.noteExpiry(info)
		}
		node := p.nodeOf(info)
		p.infos, node.Reservations = change(p.infos, info), change(node.Reservations, info)
	}
}

func (p *MatchSet) takes(info *Info) bool {
	if p.pod.Reservations.Ignored {
		return !info.Placeholder()
	}
	return info.rule.owners.Match(p.pod) && info.judge(p.pod, fact{}) == matched
}

// All returns them in order of name. The list never changes, so the caller may
// keep it, but must not modify it.
func (p *MatchSet) All() []*Info {
	if p == nil {
		return nil
	}
	return p.infos
}

// Unexpired is [MatchSet.All] without those whose time is up, whatever their status says.
func (p *MatchSet) Unexpired(now time.Time) []*Info {
	if p == nil || p.expires.IsZero() || p.expires.After(now) {
		return p.All()
	}
	p.expires = time.Time{}
	for _, info := range p.infos {
		p.noteExpiry(info)
	}
	return slices.DeleteFunc(slices.Clone(p.infos), func(info *Info) bool { return info.ExpiredBy(now) })
}

// Is reports whether infos is the very list that [MatchSet.All] returns now, and not empty.
func (p *MatchSet) Is(infos []*Info) bool {
	return len(infos) > 0 && len(infos) == len(p.All()) && &infos[0] == &p.infos[0]
}

// Nodes returns the Reservations by node. A node keeps its place for as long as the match set lasts.
func (p *MatchSet) Nodes() []MatchesOnNode { return p.nodes }

// On returns the Reservations on one node.
func (p *MatchSet) On(slot int) []*Info {
	if i, found := p.bySlot[slot]; found {
		return p.nodes[i].Reservations
	}
	return nil
}
