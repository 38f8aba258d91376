package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// ParsePod reads a pod as a scheduler with these settings sees it: after the
// rewrites, and with the hint and the faults that its profile heeds.
func (s *Settings) ParsePod(object *corev1.Pod) *Pod {
	object, faults := s.Rewrites.apply(object)
	pod := ParsePod(object)
	s.readOtherGang(pod)
	s.Quotas.confineIgnoring(pod)
	s.Quotas.confinePlaceholder(pod)
	if s.takesHint(pod) {
		var hintFaults Faults
		pod.Hint, hintFaults = parseHint(object.Annotations)
		faults = append(faults, hintFaults...)
		pod.demandHardware()
	}
	pod.Faults = slices.Concat(pod.Faults, faults, s.hardwareFaults(pod), s.ignoredKeyFaults(pod))
	return pod
}

// ParseReservation is the same for a Reservation, which is never rewritten.
func (s *Settings) ParseReservation(object *schedulingv1alpha1.Reservation, classPriority func(name string) (int32, bool)) *Pod {
	standIn := ParseReservation(object, classPriority)
	standIn.Faults = append(standIn.Faults, s.ignoredKeyFaults(standIn)...)
	standIn.Faults = append(standIn.Faults, s.Reservations.Adoption.faults(standIn)...)
	if s.takesHint(standIn) {
		var faults Faults
		standIn.Hint, faults = parseHint(standIn.Object.Annotations)
		parser := reservationParser{object: object}
		for _, fault := range faults {
			fault.Field = parser.fieldOf(fault.Field)
			standIn.Faults = append(standIn.Faults, fault)
		}
		standIn.demandHardware()
	}
	standIn.Faults = append(standIn.Faults, s.hardwareFaults(standIn)...)
	return standIn
}

func (s *Settings) takesHint(pod *Pod) bool {
	return len(pod.Object.Annotations) > 0 && pod.Pending() && s.Profiles[pod.Profile].MaxHintNodes > 0
}
