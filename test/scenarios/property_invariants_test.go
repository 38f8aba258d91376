package scenarios

import (
	"errors"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/test/audit"
)

// These checks read the API objects alone, never the ledger.

func checkNothingOverfull(t T, c *Cluster) {
	objects := audit.Of(All[Object](c))
	if err := errors.Join(objects.Overfull(), objects.HandedOutTwice(), objects.WrongCards()); err != nil {
		t.Fatalf("%v", err)
	}
}

func checkEveryWaitIsExplained(t T, c *Cluster) {
	waits := c.Waits()
	for _, pod := range All[*corev1.Pod](c) {
		waiting := pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded
		if waiting && len(pod.Spec.SchedulingGates) == 0 && waits[NameOf(pod)].Message == "" {
			t.Fatalf("pod %s waits without a reason", NameOf(pod))
		}
	}
}

// watchPlans returns a check that no plan made since has started a gang below
// its minimum.
func watchPlans(t T, c *Cluster) (check func()) {
	first := len(c.Plans)
	running := map[model.GangID]map[types.UID]bool{}
	join := func(pod *model.Pod) {
		if running[pod.Gang.ID] == nil {
			running[pod.Gang.ID] = map[types.UID]bool{}
		}
		running[pod.Gang.ID][pod.UID] = true
	}
	for _, pod := range All[*corev1.Pod](c) {
		// A member that has succeeded has played its part.
		if pod.Spec.NodeName != "" || pod.Status.Phase == corev1.PodSucceeded {
			join(model.ParsePod(pod))
		}
	}
	for _, r := range All[*schedulingv1alpha1.Reservation](c) {
		if r.Status.Phase == schedulingv1alpha1.ReservationAvailable {
			join(model.ParseReservation(r, func(string) (int32, bool) { return 0, false }))
		}
	}

	return func() {
		for _, plan := range c.Plans[first:] {
			for _, b := range plan.Bindings {
				join(b.Pod)
			}
			for _, b := range plan.Bindings {
				minimum, _ := strconv.Atoi(b.Pod.Object.Annotations[keys.AnnotationGangMinAvailable])
				if members := len(running[b.Pod.Gang.ID]); members < minimum {
					t.Fatalf("gang %s was started with %d of %d members", b.Pod.Gang.ID, members, minimum)
				}
			}
		}
	}
}
