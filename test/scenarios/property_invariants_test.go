package scenarios

import (
	"encoding/json"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// These checks read the API objects alone, never the ledger.

func holdsRoom(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodSucceeded
}

func requestsOf(pod *corev1.Pod) model.Resources {
	requests := model.ResourcesOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	requests[corev1.ResourcePods] = 1
	return requests
}

func addTo[Key comparable](sums map[Key]model.Resources, key Key, amounts model.Resources) {
	if sums[key] == nil {
		sums[key] = model.Resources{}
	}
	sums[key].Add(amounts)
}

func checkNothingOverfull(t T, c *Cluster) {
	taken, drawn := map[string]model.Resources{}, map[types.UID]model.Resources{}
	// A pod that ignores Reservations may sit in their room by design.
	trespassed := map[string]bool{}
	for _, pod := range All[*corev1.Pod](c) {
		if !holdsRoom(pod) {
			continue
		}
		addTo(taken, pod.Spec.NodeName, requestsOf(pod))
		trespassed[pod.Spec.NodeName] = trespassed[pod.Spec.NodeName] || pod.Labels[keys.LabelReservationIgnored] == "true"
		var allocated keys.ReservationAllocated
		if json.Unmarshal([]byte(pod.Annotations[keys.AnnotationReservationAllocated]), &allocated) == nil {
			addTo(drawn, allocated.UID, requestsOf(pod))
		}
	}

	for _, r := range All[*schedulingv1alpha1.Reservation](c) {
		if r.Status.Phase != schedulingv1alpha1.ReservationAvailable {
			continue
		}
		for name, reserved := range model.ResourcesOf(r.Status.Allocatable) {
			unused := reserved - drawn[r.UID][name]
			if unused < 0 && r.Spec.AllocatePolicy == schedulingv1alpha1.AllocatePolicyRestricted {
				t.Fatalf("Reservation %s holds %v, and its owners use %s", r.Name, r.Status.Allocatable, drawn[r.UID])
			}
			if unused > 0 && !trespassed[r.Status.NodeName] {
				addTo(taken, r.Status.NodeName, model.Resources{name: unused})
			}
		}
	}

	for _, node := range All[*corev1.Node](c) {
		allocatable := model.ResourcesOf(node.Status.Allocatable)
		for name, amount := range taken[node.Name] {
			if amount > allocatable[name] {
				t.Fatalf("node %s has %s, and %s is taken", node.Name, allocatable, taken[node.Name])
			}
		}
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
