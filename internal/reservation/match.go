package reservation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/model"
)

// verdict is the first rule that keeps an owner from a Reservation.
type verdict int

const (
	matched verdict = iota
	wrongName
	wrongLabels
	unsound
	claimed
	cordoned
	tainted
	inexact
	unrelated
)

// judge takes known, unless it is zero, to be true of the Reservation.
func (info *Info) judge(pod *model.Pod, known fact) verdict {
	use := &pod.Reservations
	named := use.Affinity != nil && use.Affinity.Name != ""
	switch {
	case named && use.Affinity.Name != info.StandIn.Name:
		return wrongName
	case use.Required && !info.selectedBy(use.Affinity, known):
		return wrongLabels
	case !info.sound:
		return unsound
	case info.claimed():
		return claimed
	case info.guarded && !named && info.cordonedFor(use.Affinity):
		return cordoned
	case info.guarded && !named && info.taintedFor(pod):
		return tainted
	case !info.holdsExactly(pod):
		return inexact
	case !use.Required && !info.sharesResource(pod):
		return unrelated
	}
	return matched
}

// selectedBy is false for an affinity that could not be read.
func (info *Info) selectedBy(affinity *model.ReservationAffinity, known fact) bool {
	if affinity == nil {
		return false
	}
	if onlyKnown := known.kind == hasLabel && len(affinity.Labels) == 1; !onlyKnown {
		for key, want := range affinity.Labels {
			if have, found := info.subject.Labels[key]; !found || have != want {
				return false
			}
		}
	}
	return affinity.Selector == nil || affinity.Selector.Match(info.subject)
}

// cordonedFor does not heed the pod's own tolerations: every DaemonSet pod has
// one for cordoned nodes.
func (info *Info) cordonedFor(affinity *model.ReservationAffinity) bool {
	if !info.StandIn.Reservation.Object.Spec.Unschedulable {
		return false
	}
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return affinity == nil || !tolerates(affinity.Tolerations, &cordon)
}

func (info *Info) taintedFor(pod *model.Pod) bool {
	tolerations := pod.Object.Spec.Tolerations
	if affinity := pod.Reservations.Affinity; affinity != nil {
		tolerations = affinity.Tolerations
	}
	taints := info.StandIn.Reservation.Taints
	for i := range taints {
		if !tolerates(tolerations, &taints[i]) {
			return true
		}
	}
	return false
}

func tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	// Only the numeric operators log, and they are off.
	return slices.ContainsFunc(tolerations, func(toleration corev1.Toleration) bool {
		return toleration.ToleratesTaint(klog.Logger{}, taint, false)
	})
}

func (info *Info) holdsExactly(pod *model.Pod) bool {
	return !slices.ContainsFunc(pod.Reservations.ExactMatch, func(name corev1.ResourceName) bool {
		return pod.Requests[name] != info.StandIn.Reservation.Allocatable[name]
	})
}

func (info *Info) sharesResource(pod *model.Pod) bool {
	return slices.ContainsFunc(info.amounts, func(a amount) bool { return a.reserved > 0 && pod.Requests[a.name] > 0 })
}
