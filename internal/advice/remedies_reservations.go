package advice

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// raisePriority tries, for a Reservation, the priorities that would just outrank some running pod.
func (s *search) raisePriority(_ changeSet, run *dryRun) []adjustment {
	first := s.members[0]
	if first.Reservation == nil || run.obstacle.Kind != ByNodes && run.obstacle.Kind != ByQuota {
		return nil
	}
	candidates := sets.New[int32]()
	if !first.Ranked() {
		// With any priority at all, it may take back what its quota has lent.
		candidates.Insert(0)
	}
	for _, pod := range s.advisor.members {
		if runs(pod) && pod.Reservation == nil && !pod.Critical() && (!first.Ranked() || pod.Priority >= first.Priority) {
			candidates.Insert(max(pod.Priority+1, 0))
		}
	}
	priorities := sets.List(candidates)
	return []adjustment{{steps: int64(len(priorities)), parameter: parameter{
		name: "priority", most: int64(len(priorities)), stride: 1,
		change: func(steps int64) Change { return Change{Action: SetPriority, Priority: &priorities[steps-1]} },
	}}}
}

// chargedElsewhere returns a Reservation that the pod owns, and whose charge it cannot
// draw on because that is in another quota. It is nil if there is none.
func (a *Advisor) chargedElsewhere(pod *model.Pod) *model.Pod {
	books := a.engine.Ledger()
	if pod.Reservation != nil || pod.Reservations.Ignored || !a.config.Settings.Quotas.ChargeReservations {
		return nil
	}
	for _, booking := range books.Usable(pod) {
		if home := books.Quotas.HomeOf(booking.StandIn); home.Real() && home != books.Quotas.HomeOf(pod) {
			return booking.StandIn
		}
	}
	return nil
}

// joinReservationsQuota is for an owner whose own quota refuses it.
func (s *search) joinReservationsQuota(_ changeSet, run *dryRun) []adjustment {
	if run.obstacle.Kind != ByQuota {
		return nil
	}
	standIn := s.advisor.chargedElsewhere(s.members[0])
	if standIn == nil {
		return nil
	}
	name := s.advisor.engine.Ledger().Quotas.HomeOf(standIn).String()
	return []adjustment{toggle("quota", Change{Action: SetQuota, Name: name, Object: new(replica.KeyFor(standIn.Ref))})}
}

// notesOnReservations says what about a Reservation, or an owner of one, is easy to miss.
func (a *Advisor) notesOnReservations(pod *model.Pod, kind ObstacleKind) []string {
	if kind == ByNodes && !pod.Ranked() {
		return []string{"It was given no priority, so nobody is evicted for it."}
	}
	if kind != ByQuota {
		return nil
	}
	standIn := a.chargedElsewhere(pod)
	if standIn == nil {
		return nil
	}
	return []string{fmt.Sprintf("It owns Reservation %s, which is charged to quota %s. Only an owner in that quota can draw on that charge.",
		standIn.Name, a.engine.Ledger().Quotas.HomeOf(standIn))}
}
