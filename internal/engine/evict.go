package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
)

// evicting is what the engine keeps for the sake of evictions.
type evicting struct {
	// priorities counts the bound pods of each priority.
	priorities map[int32]int
	// recent has the time of each eviction of the last minute, if there is a limit.
	recent []time.Time
}

func (e *Engine) countTenant(claim *ledger.Claim, delta int) {
	if claim == nil || claim.Pod.NodeName == "" || claim.Pod.Reservation != nil {
		return
	}
	priority := claim.Pod.Priority
	if e.evicting.priorities[priority] += delta; e.evicting.priorities[priority] == 0 {
		delete(e.evicting.priorities, priority)
	}
}

// withinEvictionLimit admits a plan whole, or says when it will.
func (e *Engine) withinEvictionLimit(victims int, o *outcome) bool {
	limit := e.settings.Preemption.MaxEvictionsPerMinute
	if limit == nil {
		return true
	}
	now := e.clock.Now()
	e.evicting.recent = slices.DeleteFunc(e.evicting.recent, func(at time.Time) bool { return now.Sub(at) >= time.Minute })
	over := len(e.evicting.recent) + victims - *limit
	if over <= 0 {
		return true
	}
	o.note = limitNote{victims: victims, limit: *limit}
	if victims <= *limit {
		o.retryNoLaterThan(e.evicting.recent[over-1].Add(time.Minute))
	}
	return false
}

func (e *Engine) evict(j *job, o outcome) {
	if len(o.victims) == 0 {
		return
	}
	first := j.members[0].pod
	eviction := &Eviction{Victims: o.victims, Profile: first.Profile, Members: len(o.seats), withdrawal: make(withdrawal), promise: o.promise}
	if eviction.For = fmt.Sprintf("%s %s", first.Kind, first.Ref); j.whole() {
		eviction.For = fmt.Sprintf("gang %s", j.group)
	}
	for _, victim := range o.victims {
		e.planner.Order(victim.Pod)
		if e.settings.Preemption.MaxEvictionsPerMinute != nil {
			e.evicting.recent = append(e.evicting.recent, e.clock.Now())
		}
	}
	o.promise.eviction = eviction
	e.writer.Evict(eviction)
}

// If some victims stay, the job keeps its room and plans again around them.
func (c EvictionEnded) applyTo(e *Engine) {
	for _, victim := range c.Eviction.Victims {
		if slices.Contains(c.Stay, victim.Pod.UID) {
			e.planner.Recall(victim.Pod, victim.Pod.UID == c.Refused)
		} else {
			e.monitor.Evicted(victim.Cause)
		}
	}
	p := c.Eviction.promise
	p.eviction, p.thwarted = nil, len(c.Stay) > 0
	if !p.thwarted {
		return
	}
	e.planSecondLook()
	for _, m := range p.members {
		e.rest(m)
		e.markStale(m)
	}
}
