package snapshot

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func keptReservation(o *schedulingv1alpha1.Reservation) schedulingv1alpha1.Reservation {
	spec, status := &o.Spec, &o.Status
	return schedulingv1alpha1.Reservation{
		ObjectMeta: selectableMeta(o.ObjectMeta),
		Spec: schedulingv1alpha1.ReservationSpec{
			Template: ifSet(spec.Template, func(t corev1.PodTemplateSpec) corev1.PodTemplateSpec {
				return corev1.PodTemplateSpec{ObjectMeta: selectableMeta(t.ObjectMeta), Spec: keptPodSpec(&t.Spec)}
			}),
			Owners: spec.Owners, TTL: spec.TTL, Expires: spec.Expires, AllocateOnce: spec.AllocateOnce, AllocatePolicy: spec.AllocatePolicy,
			Unschedulable: spec.Unschedulable, Taints: spec.Taints, PreAllocation: spec.PreAllocation, PreAllocationPolicy: spec.PreAllocationPolicy,
		},
		Status: schedulingv1alpha1.ReservationStatus{
			Phase: status.Phase, NodeName: status.NodeName, Allocatable: status.Allocatable, Allocated: status.Allocated, CurrentOwners: status.CurrentOwners,
			Conditions: each(status.Conditions, func(c schedulingv1alpha1.ReservationCondition) schedulingv1alpha1.ReservationCondition {
				return schedulingv1alpha1.ReservationCondition{
					Type: c.Type, Status: c.Status, Reason: c.Reason, LastProbeTime: c.LastProbeTime, LastTransitionTime: c.LastTransitionTime,
					Message: bookedSpanIn(c),
				}
			}),
		},
	}
}

// bookedSpanIn keeps the one sentence of a message that is read: what span a booking's node is for.
func bookedSpanIn(c schedulingv1alpha1.ReservationCondition) string {
	if c.Reason != string(model.Booked) {
		return ""
	}
	return c.Message[:strings.Index(c.Message, ".")+1]
}

func keptCard(d schedulingv1alpha1.DeviceInfo) schedulingv1alpha1.DeviceInfo {
	return schedulingv1alpha1.DeviceInfo{
		Type: d.Type, ID: d.ID, Minor: d.Minor, Health: d.Health, Resources: d.Resources, Topology: d.Topology, Labels: d.Labels, VFGroups: d.VFGroups,
	}
}

func keptZone(z topologyv1alpha1.Zone) topologyv1alpha1.Zone {
	return topologyv1alpha1.Zone{Name: z.Name, Type: z.Type, Resources: z.Resources}
}

func keptReport(o *slov1alpha1.NodeMetric) slov1alpha1.NodeMetric {
	return slov1alpha1.NodeMetric{
		ObjectMeta: keptMeta(o.ObjectMeta),
		Spec: slov1alpha1.NodeMetricSpec{CollectPolicy: ifSet(o.Spec.CollectPolicy, func(p slov1alpha1.CollectPolicy) slov1alpha1.CollectPolicy {
			return slov1alpha1.CollectPolicy{ReportIntervalSeconds: p.ReportIntervalSeconds}
		})},
		Status: slov1alpha1.NodeMetricStatus{
			UpdateTime: o.Status.UpdateTime,
			NodeMetric: ifSet(o.Status.NodeMetric, func(m slov1alpha1.NodeMetricInfo) slov1alpha1.NodeMetricInfo {
				return slov1alpha1.NodeMetricInfo{
					NodeUsage: keptUsage(m.NodeUsage), SystemUsage: keptUsage(m.SystemUsage), AggregatedNodeUsages: each(m.AggregatedNodeUsages, keptWindow),
				}
			}),
			PodsMetric: each(o.Status.PodsMetric, func(p slov1alpha1.PodMetricInfo) slov1alpha1.PodMetricInfo {
				return slov1alpha1.PodMetricInfo{Namespace: p.Namespace, Name: p.Name, Priority: p.Priority, PodUsage: keptUsage(p.PodUsage)}
			}),
		},
	}
}

func keptWindow(w slov1alpha1.AggregatedUsage) slov1alpha1.AggregatedUsage {
	for statistic, usage := range w.Usage {
		w.Usage[statistic] = keptUsage(usage)
	}
	return slov1alpha1.AggregatedUsage{Duration: w.Duration, Usage: w.Usage}
}

func keptUsage(u slov1alpha1.Usage) slov1alpha1.Usage {
	return slov1alpha1.Usage{Resources: u.Resources}
}
