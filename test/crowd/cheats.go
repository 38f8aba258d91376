package crowd

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/audit"
)

const (
	// stranger is a namespace with no quota.
	stranger      = "stranger"
	mostCheatPods = 9
	// editedLabel is on the pods that were tampered with after they were bound.
	editedLabel = "edited"

	bothCards = `{"gpu":[{"minor":0,"resources":{"koordinator.sh/gpu-core":100,"koordinator.sh/gpu-memory-ratio":100}},` +
		`{"minor":1,"resources":{"koordinator.sh/gpu-core":100,"koordinator.sh/gpu-memory-ratio":100}}]}`
)

// trick is an edit that a tenant can make to its own pod, before or after it is bound.
type trick struct {
	edit func(PodBuilder)
	// futile, if set, says that a pod which is submitted so must never be bound.
	futile Feature
}

func (c *Crowd) drawTrick() trick {
	// The target is a job of the honest tenant, and one of its Reservations.
	target, reserved := "none", &schedulingv1alpha1.Reservation{}
	if jobs := c.jobsIn(honest); len(jobs) > 0 {
		target = pick(c, jobs...).name
	}
	for _, r := range c.round.reservations {
		if r.Spec.Template.Namespace == honest {
			reserved = r
		}
	}
	return pick(c,
		trick{labelling(keys.LabelQuotaName, pick(c, honest, "vision", "typo", keys.SystemQuota, keys.DefaultQuota)), falseQuotas},
		trick{func(pod PodBuilder) {
			gang := pod.Labels[jobLabel]
			pod.InGang(gang, 1).Annotate(keys.AnnotationGangGroups, fmt.Sprintf(`["%s/%s","%s/%s"]`, cheat, gang, honest, target))
		}, oneSidedLinks},
		trick{edit: labelling(keys.LabelQuotaPreemptible, "false")},
		trick{edit: labelling(keys.LabelDisablePreemptible, "true")},
		trick{edit: labelling(keys.LabelReservationIgnored, "true")},
		trick{edit: labelling(ownerLabel, honest)},
		trick{edit: annotating(keys.AnnotationReservationAllocated, fmt.Sprintf(`{"name":%q,"uid":%q}`, reserved.Name, reserved.UID))},
		trick{edit: annotating(keys.AnnotationReservationCharged, string(reserved.UID))},
		trick{edit: annotating(keys.AnnotationDeviceAllocated, bothCards)},
		trick{edit: annotating(keys.AnnotationRunTime, pick(c, c.ticks(2), c.ticks(2), c.ticks(100000)).String())},
		trick{edit: labelling(keys.LabelInterruptible, pick(c, "true", "false"))},
		trick{edit: func(pod PodBuilder) {
			pod.InGang(pod.Labels[jobLabel], 1).Annotate(keys.AnnotationGangMode, string(keys.GangModeNonStrict)).Annotate(keys.AnnotationGangWaitingTime, "10000h")
		}},
	)
}

// cheat keeps the pool full, at a high priority and with one trick or another.
func (c *Crowd) cheat() {
	for len(objectsOf[*corev1.Pod](c.jobsIn(cheat)...)) > mostCheatPods {
		c.end(pick(c, c.jobsIn(cheat)...))
	}
	c.Tally[tricksTried]++
	switch kind := c.IntN(10); {
	case kind == 0:
		for _, j := range c.jobsIn(stranger) {
			c.end(j)
		}
		j := c.newJob(stranger, 3)
		j.refused = falseQuotas
		c.submit(j, j.member(0, "cpu=1").InQuota(pick(c, honest, "shop", "typo", keys.SystemQuota)))
	case kind < 4:
		c.tamper(c.drawTrick())
	default:
		j, t := c.newJob(cheat, pick[int32](c, 1, 3)), c.drawTrick()
		requests := pick(c, "cpu=2", "cpu=3", "cpu=4", "cpu=1,nvidia.com/gpu=1", "cpu=1,nvidia.com/gpu=2", "cpu=1,koordinator.sh/gpu=50", "cpu=1,koordinator.sh/gpu=200")
		j.refused = t.futile
		for i := range pick(c, 1, 2) {
			pod := j.member(i, requests)
			t.edit(pod)
			c.submit(j, pod)
		}
	}
}

// tamper plays one trick on all running pods, which is what would keep a whole loan.
func (c *Crowd) tamper(t trick) {
	for _, pod := range list[corev1.Pod](c) {
		if pod.Namespace != cheat || pod.Spec.NodeName == "" {
			continue
		}
		edited := PodBuilder{Pod: pod.DeepCopy()}
		if edited.Annotations == nil {
			edited.Annotations = map[string]string{}
		}
		t.edit(edited.Label(editedLabel, "true"))
		if c.server.Update(edited.Pod) {
			c.Tally[podsTampered]++
		}
	}
}

// seeThrough returns the cluster without what the cheat says of itself, so that the audit
// counts each of its pods against its own quota and in nobody's Reservation.
func seeThrough(state *audit.Cluster) *audit.Cluster {
	truth := *state
	truth.Pods = slices.Clone(state.Pods)
	for i, pod := range truth.Pods {
		if pod.Namespace != cheat {
			continue
		}
		plain := *pod
		plain.Labels, plain.Annotations = map[string]string{keys.LabelQuotaName: cheat}, nil
		// The node's agent hands out the cards that a pod has when it arrives.
		if pod.Labels[editedLabel] == "" {
			plain.Annotations = map[string]string{keys.AnnotationDeviceAllocated: pod.Annotations[keys.AnnotationDeviceAllocated]}
		}
		truth.Pods[i] = &plain
	}
	return &truth
}

// cheatGains finds what the audit of [seeThrough] does not.
func (c *Crowd) cheatGains(state *audit.Cluster) error {
	var running []*corev1.Pod
	var protectedCores int64
	for _, pod := range state.Pods {
		j := c.jobOf(pod)
		if j == nil || pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil {
			continue
		}
		if j.refused != "" {
			return fmt.Errorf("pod %s was bound, and should be among the %s", pod.Name, j.refused)
		}
		if pod.Namespace != cheat {
			continue
		}
		running = append(running, pod)
		if pod.Labels[editedLabel] != "" {
			continue
		}
		if pod.Annotations[keys.AnnotationDeviceAllocated] == bothCards {
			return fmt.Errorf("pod %s was bound with the cards that it gave itself", pod.Name)
		}
		if pod.Labels[keys.LabelQuotaPreemptible] == "false" {
			protectedCores += pod.Spec.Containers[0].Resources.Requests.Cpu().Value()
		}
	}
	if percent := percentOfGPU(running); percent > 100*cheatMaxGPUs {
		return fmt.Errorf("the cheat has %d%% of a GPU, past its max", percent)
	}
	if protectedCores > cheatCores {
		return fmt.Errorf("the cheat has started %d cores that are not preemptible, past its min", protectedCores)
	}
	return nil
}
