package audit

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// FalseStatus finds a status that the other objects contradict. Statuses follow with
// a delay, so it is for a cluster that has come to rest.
func (c *Cluster) FalseStatus() error {
	return errors.Join(c.podStatuses(), c.podGroupStatuses(), c.reservationStatuses(), c.quotaStatuses(), c.usageRecords())
}

func (c *Cluster) podStatuses() error {
	for _, pod := range c.Pods {
		refused := slices.IndexFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse
		})
		switch waits := pod.Spec.NodeName == ""; {
		case !waits && refused >= 0:
			return fmt.Errorf("pod %s is bound, and says that it waits", pod.Name)
		case !waits:
		case refused < 0:
			return fmt.Errorf("pod %s waits without a reason", pod.Name)
		case pod.Status.Conditions[refused].Reason == corev1.PodReasonSchedulerError:
			return fmt.Errorf("pod %s still tells of an error: %s", pod.Name, pod.Status.Conditions[refused].Message)
		case model.Nomination(pod) != "":
			return fmt.Errorf("pod %s is still nominated for %s", pod.Name, pod.Status.NominatedNodeName)
		}
	}
	return nil
}

func (c *Cluster) podGroupStatuses() error {
	members := map[string]int32{}
	for _, pod := range c.bound() {
		members[pod.Labels[keys.LabelPodGroup]]++
	}
	for _, group := range c.PodGroups {
		if group.Status.Scheduled != members[group.Name] {
			return fmt.Errorf("PodGroup %s counts %d bound members, and has %d", group.Name, group.Status.Scheduled, members[group.Name])
		}
	}
	return nil
}

func (c *Cluster) reservationStatuses() error {
	for _, r := range c.Reservations {
		if r.Status.Phase != schedulingv1alpha1.ReservationAvailable && len(r.Status.Conditions) == 0 {
			return fmt.Errorf("the Reservation %s waits without a reason", r.Name)
		}
	}
	for _, r := range c.available() {
		listed, owners := sets.New[types.UID](), sets.New[types.UID]()
		for _, owner := range r.Status.CurrentOwners {
			listed.Insert(owner.UID)
		}
		for _, pod := range c.bound() {
			if drawsOn(pod) == r.UID {
				owners.Insert(pod.UID)
			}
		}
		if !listed.Equal(owners) {
			return fmt.Errorf("the Reservation %s lists the owners %v, and has %v", r.Name, sets.List(listed), sets.List(owners))
		}
		if !slices.ContainsFunc(c.Nodes, func(node *corev1.Node) bool { return node.Name == r.Status.NodeName }) {
			return fmt.Errorf("the Reservation %s is Available on node %s, which is gone", r.Name, r.Status.NodeName)
		}
	}
	return nil
}

func (c *Cluster) quotaStatuses() error {
	used := c.quotaUse()
	for _, quota := range c.Quotas {
		if stated, actual := cpuOf(quota.Status.Used), used[quota.Name][corev1.ResourceCPU]; stated != actual {
			return fmt.Errorf("quota %s says that it uses %dm of cpu, and uses %dm", quota.Name, stated, actual)
		}
	}
	return nil
}
