package model

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/api/keys"
)

// ReservationUse is what a pod says about Reservations.
type ReservationUse struct {
	// Allocated is the Reservation that the pod is recorded to use.
	Allocated types.UID
	// Charged is the one whose quota charge it has taken over from outside, once it has a node.
	Charged types.UID
	// Required pods run only in a Reservation.
	Required bool
	// Ignored pods may use any reserved room, and become nobody's owner.
	Ignored bool
	// Affinity is set for a Required pod, unless it cannot be read.
	Affinity *ReservationAffinity
	// ExactMatch lists the resources of which a Reservation must hold just
	// what the pod requests.
	ExactMatch []corev1.ResourceName
}

// ReservationAffinity narrows the Reservations that a pod may use. Pods share it: never modify it.
type ReservationAffinity struct {
	// Name picks one Reservation. If it is set, the other fields are empty.
	Name string
	// Labels must all be present.
	Labels map[string]string
	// Selector, if set, must match too. It was compiled from Terms.
	Selector *nodeaffinity.NodeSelector
	Terms    []corev1.NodeSelectorTerm
	// Tolerations apply to the Reservation's taints, in place of the pod's own.
	Tolerations []corev1.Toleration
}

// The pods of one job, or of one Reservation, all have the same of these annotations.
var (
	affinities  = newMemo(parseReservationAffinity)
	allocations = newMemo(parseReservationAllocated)
)

func (p *Pod) parseReservationUse() {
	use, annotations := &p.Reservations, p.Object.Annotations
	block := func(key, problem string) {
		p.Faults = append(p.Faults, Fault{Field: AnnotationField(key), Problem: problem, Blocking: true})
	}
	placeholder := p.parseReservationLabels()
	if p.NodeName != "" {
		use.Charged = types.UID(annotations[keys.AnnotationReservationCharged])
	}

	if value, found := annotations[keys.AnnotationReservationAllocated]; found {
		if allocated, err := allocations.parse(value); err != nil {
			p.Faults = append(p.Faults, Fault{
				Field:   AnnotationField(keys.AnnotationReservationAllocated),
				Problem: err.Error() + "; it is ignored",
			})
		} else {
			use.Allocated = allocated
		}
	}
	if value, found := annotations[keys.AnnotationReservationAffinity]; found {
		affinity, err := affinities.parse(value)
		use.Required, use.Affinity = true, affinity
		if err != nil {
			block(keys.AnnotationReservationAffinity, err.Error())
		} else if use.Ignored {
			block(keys.AnnotationReservationAffinity, "cannot be combined with the label "+keys.LabelReservationIgnored)
		}
	}
	if value, found := annotations[keys.AnnotationExactMatchReservation]; found {
		var exact keys.ExactMatchReservation
		if err := decodeAnnotation(value, &exact); err != nil {
			block(keys.AnnotationExactMatchReservation, err.Error())
		}
		use.ExactMatch = exact.ResourceNames
	}
	if placeholder {
		p.parsePlaceholder()
	}
}

func (p *Pod) parseReservationLabels() (placeholder bool) {
	ignored, known := optionalWord(p.Object.Labels[keys.LabelReservationIgnored], "true", "false")
	p.Reservations.Ignored = ignored == "true"
	if !known {
		p.Faults = append(p.Faults, Fault{Field: LabelField(keys.LabelReservationIgnored), Problem: "must be true or false; false is used"})
	}

	mode, known := optionalWord(keys.OperatingMode(p.Object.Labels[keys.LabelOperatingMode]), keys.OperatingModeRunnable, keys.OperatingModeReservation)
	if !known {
		p.Faults = append(p.Faults, Fault{Field: LabelField(keys.LabelOperatingMode), Problem: "must be Runnable or Reservation; Runnable is used"})
	}
	return mode == keys.OperatingModeReservation
}

// ChargedTo returns a pod on its way to a node, where it takes over the charge of a
// Reservation that it is not in. Once it is bound, an annotation says so.
func (p *Pod) ChargedTo(reservation types.UID) *Pod {
	if p.Reservations.Charged == reservation {
		return p
	}
	charged := *p
	charged.Reservations.Charged = reservation
	return &charged
}

// confineIgnoring takes the label that ignores Reservations from a tenant's pod.
func (s *QuotaSettings) confineIgnoring(pod *Pod) {
	if pod.Reservations.Ignored && s.IsolateTenants && !s.IsSystem(pod) {
		pod.Reservations.Ignored = false
		pod.Faults = append(pod.Faults, Fault{
			Field:   LabelField(keys.LabelReservationIgnored),
			Problem: "serves only system-critical pods and the system namespaces; false is used",
		})
	}
}

func parseReservationAllocated(value string) (types.UID, error) {
	var allocated keys.ReservationAllocated
	err := decodeAnnotation(value, &allocated)
	return allocated.UID, err
}

func parseReservationAffinity(value string) (*ReservationAffinity, error) {
	var written keys.ReservationAffinity
	if err := decodeAnnotation(value, &written); err != nil {
		return nil, err
	}
	if name := strings.TrimSpace(written.Name); name != "" {
		return &ReservationAffinity{Name: name}, nil
	}
	if err := reservationLabelsError(written.ReservationSelector); err != nil {
		return nil, fmt.Errorf("reservationSelector: %w", err)
	}
	affinity := &ReservationAffinity{Labels: written.ReservationSelector, Tolerations: written.Tolerations}
	if written.Required != nil {
		selector, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: written.Required.Terms})
		if err != nil {
			return nil, fmt.Errorf("reservationSelectorTerms: %w", err)
		}
		affinity.Selector, affinity.Terms = selector, written.Required.Terms
	}
	for i := range affinity.Tolerations {
		toleration := &affinity.Tolerations[i]
		operator, known := optionalWord(toleration.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
		if !known {
			return nil, fmt.Errorf("tolerations[%d].operator: must be Equal or Exists", i)
		}
		effect, known := reservationEffect(toleration.Effect)
		if !known && toleration.Effect != "" {
			return nil, fmt.Errorf("tolerations[%d].effect: must be NoSchedule, PreferNoSchedule or NoExecute", i)
		}
		toleration.Operator, toleration.Effect = operator, effect
	}
	return affinity, nil
}
