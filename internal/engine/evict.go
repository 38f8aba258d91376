package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/planner"
)

// evict hands a decision's victims to the writer, and calls off those that the job no longer needs.
func (e *Engine) evict(j *job, decision *planner.Decision) {
	if len(decision.Victims) == 0 && decision.Keep != nil && decision.Keep.State != ledger.Held {
		return
	}
	first := !slices.ContainsFunc(j.members, func(m *member) bool { return m.eviction != nil })
	for _, m := range j.members {
		// A pod that starts where it was nominated leaves its peers their victims.
		if m.eviction != nil && m.eviction.shared && len(decision.Placed) > 0 && len(decision.Released) == 0 {
			m.eviction = nil
		}
		m.callOffEviction()
	}
	if len(decision.Victims) == 0 {
		return
	}

	eviction := &Eviction{
		Victims: decision.Victims, For: j.asked.String(), Profile: j.members[0].pod.Profile,
		withdrawal: make(withdrawal), Nominees: slices.Clone(decision.Keep.Members), shared: len(decision.Peers) > 0, first: first,
	}
	for _, peer := range decision.Peers {
		eviction.Nominees = append(eviction.Nominees, peer.UID)
	}
	for _, uid := range eviction.Nominees {
		e.pending[uid].eviction = eviction
	}
	for _, victim := range decision.Victims {
		e.evictions.Requested(victim.Pod)
	}
	e.keepPlaces(decision.Victims)
	e.writer.Evict(eviction)
}

// callOffEviction spares the victims whose eviction has not begun.
func (m *member) callOffEviction() {
	if m.eviction != nil {
		m.eviction.withdraw()
		m.eviction = nil
	}
}

// If some victims stay, the nominees keep their room and plan again around them.
func (c EvictionEnded) applyTo(e *Engine) {
	for _, victim := range c.Eviction.Victims {
		if slices.Contains(c.Stay, victim.Pod.UID) {
			e.evictions.Withdrawn(victim.Pod)
			if victim.Replacement != nil {
				e.dropPlace(victim.Replacement.UID)
			}
		} else {
			e.monitor.Evicted(victim.Cause)
		}
	}
	e.evictions.Refused(c.Refused)
	if c.Eviction.failed = len(c.Stay) > 0; !c.Eviction.failed {
		return
	}
	e.searchAgainSoon()
	for _, uid := range c.Eviction.Nominees {
		if m := e.pending[uid]; m != nil && m.eviction == c.Eviction {
			e.backOff(m)
			e.markStale(m)
			// Nobody has left for this job, and its claim would now crowd out one for which pods have.
			if keep := e.keepOf(uid); c.Eviction.first && len(c.Stay) == len(c.Eviction.Victims) && keep != nil && e.sharesNodeWithNominee(uid, keep) {
				e.giveUp(keep)
			}
		}
	}
}

func (e *Engine) sharesNodeWithNominee(uid types.UID, keep *ledger.Keep) bool {
	return slices.ContainsFunc(e.ledger.Claim(uid).Node.Kept, func(other *ledger.Claim) bool {
		return other.Keep != keep && other.State() == ledger.Nominated
	})
}
