package preempt

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/gang"
)

// spare gives back every victim that the job turns out to fit without. Each
// member chose its own, so a later one's may have made an earlier one's needless.
func (s *search) spare(ctx context.Context) {
	s.joinGroups()
	slices.SortStableFunc(s.units, func(a, b unit) int { return lessImportant(a.victims[0].tenant, b.victims[0].tenant) })
	s.spareEach(workLimit, func(u unit) (bool, bool) { return s.restore(ctx, u) })
	// Members that differ may also trade places. That is costly, and seldom helps a large gang.
	if slices.ContainsFunc(s.Members, func(m Member) bool { return !m.Alike(s.Members[0].Subject) }) {
		s.spareEach(min(s.work+workLimit/10, workLimit), func(u unit) (bool, bool) { return s.reshuffle(ctx, u), true })
	}
	s.setback.GaveUp = false
}

// spareEach goes round again after a member has moved, since that may have made
// room for a victim that was tried before.
func (s *search) spareEach(untilWork int, restore func(unit) (restored, moved bool)) {
	for again := true; again; {
		again = false
		for i := len(s.units) - 1; i >= 0 && s.work < untilWork; i-- {
			if s.units[i].victims[0].free || s.agreedWithExtenders(s.units[i]) {
				continue
			}
			if restored, moved := restore(s.units[i]); restored {
				s.units = slices.Delete(s.units, i, i+1)
				again = again || moved
			}
		}
	}
}

// joinGroups makes one unit of a group that lost some members singly, and then went whole.
func (s *search) joinGroups() {
	whole := map[gang.GroupID]int{}
	for i, u := range s.units {
		if u.group != "" {
			whole[u.group] = i
		}
	}
	if len(whole) == 0 {
		return
	}
	for i, u := range s.units {
		if id := u.victims[0].Pod.Gang.ID; id != "" && u.group == "" && !u.victims[0].free {
			if at, found := whole[s.crewOf(id).group]; found {
				s.units[at].victims, s.units[i].victims = append(s.units[at].victims, u.victims...), nil
			}
		}
	}
	s.units = slices.DeleteFunc(s.units, func(u unit) bool { return len(u.victims) == 0 })
}

// restore puts a unit back if all members still have a place, if need be another.
func (s *search) restore(ctx context.Context, u unit) (restored, moved bool) {
	mark := s.tx.Checkpoint()
	seats := slices.Clone(s.seats)
	var disturbed []int
	for i, seat := range seats {
		if seat.DependsOnNeighbours() || slices.ContainsFunc(u.victims, func(victim candidate) bool {
			return victim.Node == seat.Node || victim.Pod.Object.Spec.Affinity != nil && victim.Pod.Object.Spec.Affinity.PodAntiAffinity != nil
		}) {
			disturbed = append(disturbed, i)
			s.tx.Remove(s.ledger.Claim(seat.Pod.UID))
		}
	}
	s.putBack(u)

	for _, i := range disturbed {
		choice, fits := s.fit(ctx, seats[i].Member, seats[i].Node)
		if !fits {
			if choice, fits = s.fit(ctx, seats[i].Member, nil); !fits {
				s.tx.Rollback(mark)
				return false, false
			}
			moved = true
		}
		seats[i] = s.place(seats[i].Member, choice)
	}
	if !s.admitted(seats) {
		s.tx.Rollback(mark)
		return false, false
	}
	s.seats = seats
	return true, moved
}

// reshuffle puts a unit back if the job can be seated afresh beside it.
func (s *search) reshuffle(ctx context.Context, u unit) bool {
	mark := s.tx.Checkpoint()
	for _, seat := range s.seats {
		s.tx.Remove(s.ledger.Claim(seat.Pod.UID))
	}
	s.putBack(u)

	reversed := slices.Clone(s.Members)
	slices.Reverse(reversed)
	unseated := s.tx.Checkpoint()
	for _, order := range [][]Member{s.Members, reversed} {
		for _, pack := range []bool{true, false} {
			var seats []Seat
			if s.seatAll(order, func(m Member) bool {
				request := s.request(m, nil)
				request.Pack = pack
				choice, fits := s.choose(ctx, request)
				if fits = fits && s.refusal(m.Pod, choice.DrawsOn()) == nil; fits {
					seats = append(seats, s.place(m, choice))
				}
				return fits
			}) {
				s.seats = seats
				return true
			}
			s.tx.Rollback(unseated)
		}
	}
	s.tx.Rollback(mark)
	return false
}

func (s *search) putBack(u unit) {
	for _, victim := range u.victims {
		s.tx.Place(victim.Pod, victim.Node, victim.Reservation)
	}
}

// admitted reports whether each member would pass its quota as the last to come.
func (s *search) admitted(seats []Seat) bool {
	return !slices.ContainsFunc(seats, func(seat Seat) bool {
		defer s.tx.Rollback(s.tx.Checkpoint())
		s.work += workPerTrial / 4
		if seat.Reservation != "" {
			s.tx.Remove(s.ledger.Claim(seat.Pod.UID))
		} else {
			s.tx.Release(seat.Pod.UID)
		}
		return s.refusal(seat.Pod, seat.Reservation) != nil
	})
}
