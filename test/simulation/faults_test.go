package simulation

import (
	"time"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/test/crowd"
)

func (s *simulation) faults() []crowd.Fault {
	return []crowd.Fault{
		{Name: "leader replaced", Begin: crowd.Once(func() bool { return s.replaceLeader(0) })},
		{Name: "leader replaced by one whose clock is behind", Begin: crowd.Once(func() bool { return s.replaceLeader(pick(s, time.Second, 3*tick)) })},
		{Name: "leader killed amid its binds or evictions", Begin: func() func() bool { return s.stall(s.killAmidWrites) }},
		{Name: "binds and evictions slow", Begin: func() func() bool { return s.stall(func() {}) }},
		{Name: "binds refused", Begin: s.refuseBinds},
		{Name: "evictions refused", Begin: s.refuseEvictions},
		{Name: "replies lost", Begin: func() func() bool { return s.delay(replies) }},
		{Name: "news of pods delayed", Begin: func() func() bool { return s.delay(model.KindPod) }},
		{Name: "news of another kind delayed", Begin: func() func() bool {
			return s.delay(pick(s, model.KindNode, model.KindReservation, model.KindReservation, model.KindPodGroup, model.KindElasticQuota, model.KindJob, model.KindBudget))
		}},
		{Name: "clock jumped ahead", Begin: crowd.Once(func() bool {
			s.clock.Step(pick(s, time.Minute, time.Minute, 11*time.Minute, 2*time.Hour, 25*time.Hour))
			return true
		})},
	}
}

func (s *simulation) replaceLeader(behind time.Duration) bool {
	s.clock.Step(-behind)
	s.restart()
	return true
}

// stall keeps binds and evictions in flight, and then calls before.
func (s *simulation) stall(before func()) (end func() bool) {
	s.stalled++
	return func() bool {
		s.stalled--
		struck := len(s.binds)+len(s.evictions) > 0
		if struck {
			before()
		}
		return struck
	}
}

// killAmidWrites lets about half of them through.
func (s *simulation) killAmidWrites() {
	refusesBind, refusesEviction := s.refusesBind, s.refusesEviction
	s.refusesBind = func(engine.Binding) bool { return s.crowd.IntN(2) == 0 }
	s.refusesEviction = func(*engine.Eviction) bool { return s.crowd.IntN(2) == 0 }
	for _, eviction := range s.evictions {
		// Its nomination may not have been written.
		s.crowd.Excuse(eviction.For)
	}
	s.answer()
	s.refusesBind, s.refusesEviction = refusesBind, refusesEviction
	s.restart()
}

// refuseBinds takes every other, so that gangs are cut in two.
func (s *simulation) refuseBinds() (end func() bool) {
	seen := 0
	s.refusesBind = func(b engine.Binding) bool {
		if seen++; seen%2 == 0 {
			return false
		}
		s.crowd.Excuse(b.Pod.Name)
		return true
	}
	return func() bool {
		s.refusesBind = nil
		return seen > 0
	}
}

func (s *simulation) refuseEvictions() (end func() bool) {
	seen, struck := s.crowd.IntN(2), false
	s.refusesEviction = func(eviction *engine.Eviction) bool {
		if seen++; seen%2 == 0 {
			return false
		}
		s.crowd.Excuse(eviction.For)
		struck = true
		return true
	}
	return func() bool {
		s.refusesEviction = nil
		return struck
	}
}

// delay lets all other news overtake that of one kind. The writer finds out in the end
// what came of a request whose reply was lost, so to the engine that too is a delay.
func (s *simulation) delay(kind model.Kind) (end func() bool) {
	s.delays[kind]++
	return func() bool {
		late := s.late[kind]
		if s.delays[kind]--; s.delays[kind] == 0 {
			delete(s.late, kind)
			for _, arrive := range late {
				arrive()
			}
		}
		return len(late) > 0
	}
}
