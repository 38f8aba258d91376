package model

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

// parseLoadClass takes the class from the label, else from the priority, else
// from the quality of service. A wrong label rules the priority out too, as it
// does for the node agent, whose reports must agree.
func (p *Pod) parseLoadClass() slov1alpha1.PriorityClass {
	if value, labelled := p.Object.Labels[keys.LabelPriorityClass]; labelled {
		class, valid := findWord(value,
			slov1alpha1.PriorityProd, slov1alpha1.PriorityMid, slov1alpha1.PriorityBatch, slov1alpha1.PriorityFree)
		if valid {
			return class
		}
		p.Faults = append(p.Faults, Fault{
			Field: LabelField(keys.LabelPriorityClass),
			Problem: fmt.Sprintf("%q is not koord-prod, koord-mid, koord-batch or koord-free; "+
				"the pod's quality of service decides its class", value),
		})
	} else if class, banded := loadClassOfPriority(p.Priority); banded {
		return class
	}
	if p.parseLoadBestEffort() {
		return slov1alpha1.PriorityBatch
	}
	return slov1alpha1.PriorityProd
}

func loadClassOfPriority(priority int32) (slov1alpha1.PriorityClass, bool) {
	switch priority / 1000 {
	case 9:
		return slov1alpha1.PriorityProd, true
	case 7:
		return slov1alpha1.PriorityMid, true
	case 5:
		return slov1alpha1.PriorityBatch, true
	case 3:
		return slov1alpha1.PriorityFree, true
	}
	return "", false
}

func (p *Pod) parseLoadBestEffort() bool {
	if value, labelled := p.Object.Labels[keys.LabelQoSClass]; labelled {
		qos, valid := findWord(value, slov1alpha1.QoSExclusive, slov1alpha1.QoSReserved,
			slov1alpha1.QoSShared, slov1alpha1.QoSBestEffort, slov1alpha1.QoSSystem)
		if valid {
			return qos == slov1alpha1.QoSBestEffort
		}
		p.Faults = append(p.Faults, Fault{
			Field:   LabelField(keys.LabelQoSClass),
			Problem: fmt.Sprintf("%q is not LSE, LSR, LS, BE or SYSTEM; the pod's Kubernetes QoS class applies", value),
		})
	}
	return !anyRequirements(p.Object, func(r *corev1.ResourceRequirements) bool {
		return loadHasCompute(r.Requests) || loadHasCompute(r.Limits)
	})
}

func loadHasCompute(list corev1.ResourceList) bool {
	cpu, memory := list[corev1.ResourceCPU], list[corev1.ResourceMemory]
	return !cpu.IsZero() || !memory.IsZero()
}
