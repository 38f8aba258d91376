package workload

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

const (
	gangSize           = 100
	podsPerReservation = 10
	parentQuotas       = 10
	childrenPerQuota   = 10
	// quotaShares divides the cluster so that one share is a leaf quota's min.
	quotaShares = 50 * parentQuotas * childrenPerQuota
)

// addGangs groups consecutive pods, so each gang has members of every shape.
func (g *generator) addGangs() {
	for members := range slices.Chunk(g.Pods, gangSize) {
		group := &sigsv1alpha1.PodGroup{
			ObjectMeta: g.meta(Namespace, fmt.Sprintf("gang-%04d", len(g.PodGroups))),
			Spec:       sigsv1alpha1.PodGroupSpec{MinMember: int32(len(members))},
		}
		g.PodGroups = append(g.PodGroups, group)
		for _, pod := range members {
			pod.Labels[keys.LabelPodGroup] = group.Name
		}
	}
}

// addReservedPods books room for the pods of so many shapes. A pod may use any of its shape's Reservations.
func (g *generator) addReservedPods(shapes int) {
	templates := g.shapes(shapeCount)
	for i, template := range templates[:shapes] {
		for range divideUp(g.podsOfTemplate(i, len(templates)), podsPerReservation) {
			g.addReservation(template)
		}
		template.Annotations[keys.AnnotationReservationAffinity] =
			fmt.Sprintf(`{"reservationSelector":{%q:%q}}`, labelApp, template.Labels[labelApp])
	}
	g.addPods(templates)
}

func (g *generator) addReservation(owner *corev1.PodTemplateSpec) {
	template := &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace}, Spec: *owner.Spec.DeepCopy()}
	one := resourcesOf(&owner.Spec).Requests
	template.Spec.Containers[0].Resources = corev1.ResourceRequirements{
		Requests: cpuAndMemory(podsPerReservation*one.Cpu().MilliValue(), podsPerReservation*one.Memory().Value()),
	}
	reservation := &schedulingv1alpha1.Reservation{
		ObjectMeta: g.meta("", fmt.Sprintf("reservation-%05d", len(g.Reservations))),
		Spec: schedulingv1alpha1.ReservationSpec{
			Template:       template,
			Owners:         []schedulingv1alpha1.ReservationOwner{{LabelSelector: &metav1.LabelSelector{MatchLabels: appSelector(owner)}}},
			TTL:            &metav1.Duration{Duration: 24 * time.Hour},
			AllocateOnce:   ptr.To(false),
			AllocatePolicy: schedulingv1alpha1.AllocatePolicyRestricted,
		},
		Status: schedulingv1alpha1.ReservationStatus{Phase: schedulingv1alpha1.ReservationPending},
	}
	reservation.Labels = appSelector(owner)
	g.Reservations = append(g.Reservations, reservation)
}

// addQuotas deals runs of pods to the leaf quotas at random. Every quota's max is the
// whole cluster and the mins add up to a fiftieth of it, so that quotas borrow.
func (g *generator) addQuotas(run int) {
	var milliCPU, memory int64
	for _, node := range g.Nodes {
		milliCPU += node.Status.Allocatable.Cpu().MilliValue()
		memory += node.Status.Allocatable.Memory().Value()
	}
	add := func(name, parent string, minShares int64) *sigsv1alpha1.ElasticQuota {
		quota := &sigsv1alpha1.ElasticQuota{
			ObjectMeta: g.meta(Namespace, name),
			Spec: sigsv1alpha1.ElasticQuotaSpec{
				Min: cpuAndMemory(milliCPU/quotaShares*minShares, memory/mebibyte/quotaShares*minShares*mebibyte),
				Max: cpuAndMemory(milliCPU, memory),
			},
		}
		quota.Labels[keys.LabelQuotaParent] = parent
		g.ElasticQuotas = append(g.ElasticQuotas, quota)
		return quota
	}

	var leaves []string
	for p := range parentQuotas {
		parent := add(fmt.Sprintf("org-%d", p), keys.RootQuota, childrenPerQuota)
		parent.Labels[keys.LabelQuotaIsParent] = "true"
		for c := range childrenPerQuota {
			leaves = append(leaves, add(fmt.Sprintf("%s-team-%d", parent.Name, c), parent.Name, 1).Name)
		}
	}
	for pods := range slices.Chunk(g.Pods, run) {
		leaf := leaves[g.random.IntN(len(leaves))]
		for _, pod := range pods {
			pod.Labels[keys.LabelQuotaName] = leaf
		}
	}
}

// addNodeMetrics reports each node as 5% to 30% busy, well under the default thresholds.
func (g *generator) addNodeMetrics() {
	for _, node := range g.Nodes {
		cpuPercent, memoryPercent := 5+g.random.Int64N(26), 5+g.random.Int64N(26)
		usage := func(extraPercent int64) slov1alpha1.Usage {
			return slov1alpha1.Usage{Resources: cpuAndMemory(
				node.Status.Allocatable.Cpu().MilliValue()*(cpuPercent+extraPercent)/100,
				node.Status.Allocatable.Memory().Value()*(memoryPercent+extraPercent)/100,
			)}
		}
		g.NodeMetrics = append(g.NodeMetrics, &slov1alpha1.NodeMetric{
			ObjectMeta: g.meta("", node.Name),
			Spec: slov1alpha1.NodeMetricSpec{CollectPolicy: &slov1alpha1.CollectPolicy{
				ReportIntervalSeconds: ptr.To[int64](60), AggregateDurationSeconds: ptr.To[int64](300),
			}},
			Status: slov1alpha1.NodeMetricStatus{
				UpdateTime: ptr.To(metav1.NewTime(g.opts.Now)),
				NodeMetric: &slov1alpha1.NodeMetricInfo{
					NodeUsage:   usage(0),
					SystemUsage: usage(0),
					AggregatedNodeUsages: []slov1alpha1.AggregatedUsage{{
						Duration: metav1.Duration{Duration: 5 * time.Minute},
						Usage: map[slov1alpha1.AggregationType]slov1alpha1.Usage{
							slov1alpha1.AggregationAverage: usage(0),
							slov1alpha1.AggregationP50:     usage(0),
							slov1alpha1.AggregationP90:     usage(2),
							slov1alpha1.AggregationP95:     usage(3),
							slov1alpha1.AggregationP99:     usage(5),
						},
					}},
				},
			},
		})
	}
}
