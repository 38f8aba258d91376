package ledger

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

// An owner that cannot use its Reservation's room runs elsewhere, and takes over
// its quota charge all the same. The Reservation keeps the room.

// PayerElsewhere returns the Reservation, among a pod's usable ones, whose charge it
// takes over if it runs outside them all, or nil. One whose room other owners could
// still use pays only if the pod's quota has nothing else left.
func (l *Ledger) PayerElsewhere(pod *model.Pod, reservations []*reservation.Info, quotaIsFull bool) *reservation.Info {
	if !l.quotaSettings.ChargeReservations || pod.Reservations.Required || pod.Reservations.Ignored || !l.Quotas.HomeOf(pod).Real() {
		return nil
	}
	for _, info := range reservations {
		claim := l.claims[info.StandIn.UID]
		if info.Placeholder() || !sameQuota(pod, info.StandIn) || !l.waitsInPoolOf(pod, claim) || !quotaIsFull && !stranded(claim) {
			continue
		}
		charged, _ := l.splitCharge(claim)
		for name := range charged {
			if pod.Requests[name] > 0 {
				return info
			}
		}
	}
	return nil
}

// sameQuota is true whatever the quotas are, so that no edit of one changes a charge.
func sameQuota(pod, standIn *model.Pod) bool {
	return pod.Quota.Name == standIn.Quota.Name &&
		(pod.Object.Namespace == standIn.Object.Namespace || standIn.Quota.AnyNamespace && standIn.Quota.Name != "")
}

// Stranded reports whether nobody can use a Reservation's room.
func (l *Ledger) Stranded(info *reservation.Info) bool {
	return stranded(l.claims[info.StandIn.UID])
}

// stranded reports whether a Reservation's node has been closed to pods like its template.
func stranded(claim *Claim) bool {
	if claim.Node.Facts == nil {
		return true
	}
	spec := &claim.Node.Facts.Object.Spec
	return spec.Unschedulable || slices.ContainsFunc(spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(claim.Pod.Object.Spec.Tolerations, func(toleration corev1.Toleration) bool {
				return toleration.ToleratesTaint(klog.Logger{}, &taint, false)
			})
	})
}

// splitCharge divides what a Reservation holds into what it is charged for, and what
// its owners on other nodes are.
func (l *Ledger) splitCharge(claim *Claim) (charged, waived model.Resources) {
	standIn := claim.Pod
	if len(l.elsewhere[standIn.UID]) == 0 {
		return claim.Held, nil
	}
	charged, waived = maps.Clone(claim.Held), model.Resources{}
	for _, pod := range l.elsewhere[standIn.UID] {
		if sameQuota(pod, standIn) && l.runsInPoolOf(pod, claim) && standIn.Reservation.Owners.Match(pod) {
			taken := model.Resources{}
			for name, amount := range charged {
				taken[name] = min(amount, pod.Requests[name])
			}
			charged.Sub(taken)
			waived.Add(taken)
		}
	}
	return charged, waived
}

// chargeReservation lets reclaim see the room that is held twice, unless nobody could use it.
func (l *Ledger) chargeReservation(claim *Claim) {
	charged, waived := l.splitCharge(claim)
	if len(waived) > 0 && stranded(claim) {
		waived = nil
	}
	l.Quotas.ChargeIn(claim.Node.Pool, claim.Pod, charged)
	l.Quotas.Waive(claim.Pod, waived)
}

func (l *Ledger) recharge(payer types.UID) {
	if claim := l.claims[payer]; claim != nil && claim.Pod.Reservation != nil && !claim.released {
		l.charge(claim)
	}
}

func (l *Ledger) addElsewhere(claim *Claim) {
	if payer := claim.Pod.Reservations.Charged; payer != "" {
		if l.elsewhere[payer] == nil {
			l.elsewhere[payer] = map[types.UID]*model.Pod{}
		}
		l.elsewhere[payer][claim.Pod.UID] = claim.Pod
		l.recharge(payer)
	}
}

func (l *Ledger) removeElsewhere(claim *Claim) {
	if claim.Pod.Reservation != nil {
		l.Quotas.Waive(claim.Pod, nil)
	}
	if payer := claim.Pod.Reservations.Charged; payer != "" {
		if delete(l.elsewhere[payer], claim.Pod.UID); len(l.elsewhere[payer]) == 0 {
			delete(l.elsewhere, payer)
		}
		l.recharge(payer)
	}
}
