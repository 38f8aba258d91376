package reservation

import (
	"slices"

	"github.com/berth/berth/internal/model"
)

const (
	// maxKept bounds the memory of all match sets, in Reservations. A match set itself counts as matchSetOverhead.
	maxKept, matchSetOverhead = 1 << 19, 256
	// maxChanges is how many changes are kept for match sets to follow.
	maxChanges = 4096
)

// matchCache keeps the match sets of recent pods, so that one more of their like visits no Reservation.
type matchCache struct {
	// byKey is keyed by [index.matchSetKey].
	byKey map[string]*MatchSet
	size  int
	// changed has the latest Available Reservations that came, went, or gained or lost
	// their single owner. forgotten counts those before them.
	changed   []*Info
	forgotten int
	// last is the match set of lastPod, which one decision asks for many times.
	last    *MatchSet
	lastPod *model.Pod
}

func (ps *matchCache) noteChange(info *Info) {
	if len(ps.changed) == maxChanges {
		ps.changed = slices.Delete(ps.changed, 0, maxChanges/2)
		ps.forgotten += maxChanges / 2
	}
	ps.changed, ps.lastPod = append(ps.changed, info), nil
}

func (ps *matchCache) keep(key string, p *MatchSet) {
	if ps.byKey == nil || ps.size > maxKept {
		ps.byKey, ps.size = map[string]*MatchSet{}, 0
	}
	ps.byKey[key] = p
	ps.size += matchSetOverhead + len(p.infos)
}

// MatchSet returns the Reservations that pod owns and may use. A pod that ignores
// Reservations gets all that are Available, but no placeholder, whose room is in use.
func (b *Books) MatchSet(pod *model.Pod) *MatchSet {
	if len(b.index.all) == 0 || pod.Reserves() {
		return nil
	}
	ps := &b.matchCache
	if pod == ps.lastPod {
		return ps.last
	}
	key, changes := b.index.matchSetKey(pod), ps.forgotten+len(ps.changed)
	p := ps.byKey[string(key)]
	// Starting anew costs about as much as following this many changes more than it has Reservations.
	const worthFollowing = 16
	if p != nil && p.seen >= ps.forgotten && changes-p.seen <= len(p.infos)+worthFollowing {
		p.follow(ps.changed[p.seen-ps.forgotten:], func(info *Info) bool { return b.infos[info.StandIn.UID] == info })
	} else {
		p = b.index.newMatchSet(pod)
		ps.keep(string(key), p)
	}
	p.seen, ps.last, ps.lastPod = changes, p, pod
	return p
}

// Matching returns the Reservations of the pod's [MatchSet].
func (b *Books) Matching(pod *model.Pod) []*Info { return b.MatchSet(pod).All() }
