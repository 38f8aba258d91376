package audit

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// Overfull finds a node, or a Restricted Reservation, of which more is taken than it has.
func (c *Cluster) Overfull() error {
	taken, drawn := sums[string]{}, c.drawn()
	// A pod that ignores Reservations may sit in their room by design.
	trespassed := map[string]bool{}
	for _, pod := range c.bound() {
		requests := requestsOf(pod)
		if isPlaceholder(pod) {
			requests = requests.beyond(drawn[pod.UID])
		}
		taken.add(pod.Spec.NodeName, requests)
		trespassed[pod.Spec.NodeName] = trespassed[pod.Spec.NodeName] || pod.Labels[keys.LabelReservationIgnored] == "true"
	}
	for _, r := range c.available() {
		reserved := amountsOf(r.Status.Allocatable)
		if name := drawn[r.UID].within(reserved).exceeds(reserved); name != "" && r.Spec.AllocatePolicy == schedulingv1alpha1.AllocatePolicyRestricted {
			return fmt.Errorf("the owners of Reservation %s take more %s than it holds", r.Name, name)
		}
		if !trespassed[r.Status.NodeName] {
			taken.add(r.Status.NodeName, reserved.beyond(drawn[r.UID]))
		}
	}
	for _, node := range c.Nodes {
		if name := taken[node.Name].exceeds(amountsOf(node.Status.Allocatable)); name != "" {
			return fmt.Errorf("node %s is overfull: %dm of %s is taken", node.Name, taken[node.Name][name], name)
		}
	}
	return nil
}

// OverMax finds a quota that uses more than its max.
func (c *Cluster) OverMax() error {
	used := c.quotaUse()
	for _, quota := range c.Quotas {
		limit := amountsOf(quota.Spec.Max)
		if name := used[quota.Name].within(limit).exceeds(limit); name != "" {
			return fmt.Errorf("quota %s is over its max: it uses %dm of %s", quota.Name, used[quota.Name][name], name)
		}
	}
	return nil
}

// quotaUse counts each pod and Reservation in its quota, and in the ancestors.
func (c *Cluster) quotaUse() sums[string] {
	used, drawn, parents := sums[string]{}, c.drawn(), map[string]string{}
	for _, quota := range c.Quotas {
		parents[quota.Name] = quota.Labels[keys.LabelQuotaParent]
	}
	charge := func(meta *metav1.ObjectMeta, node string, amount amounts) {
		for name := c.quotaOf(meta, node); name != ""; name = parents[name] {
			used.add(name, amount)
		}
	}
	for _, pod := range c.bound() {
		if pod.DeletionTimestamp == nil {
			charge(&pod.ObjectMeta, pod.Spec.NodeName, requestsOf(pod))
		}
		// An owner that runs outside its Reservation takes over that much of its charge.
		if payer := pod.Annotations[keys.AnnotationReservationCharged]; payer != "" {
			drawn.add(types.UID(payer), requestsOf(pod))
		}
	}
	for _, r := range c.available() {
		charge(&r.Spec.Template.ObjectMeta, r.Status.NodeName, amountsOf(r.Status.Allocatable).beyond(drawn[r.UID]))
	}
	return used
}

func cpuOf(list corev1.ResourceList) int64 { return list.Cpu().MilliValue() }
