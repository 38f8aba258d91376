package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

type reservationObject = schedulingv1alpha1.Reservation

const (
	reservationAligned    = schedulingv1alpha1.AllocatePolicyAligned
	reservationRestricted = schedulingv1alpha1.AllocatePolicyRestricted
)

// reservationOf returns a Reservation for the pods that reservationOwner returns.
func reservationOf(name, requests string) ReservationBuilder {
	return Reservation(Pod(name, requests), "app=web")
}

func reservationOwner(name, requests string) PodBuilder {
	return Pod(name, requests).Label("app", "web")
}

// reservationDependant returns an owner that runs only in a Reservation.
func reservationDependant(name, requests, affinity string) PodBuilder {
	return reservationOwner(name, requests).Annotate(keys.AnnotationReservationAffinity, affinity)
}

// reservationOn returns a Reservation that is limited to one node.
func reservationOn(node, name, requests string) ReservationBuilder {
	return Reservation(Pod(name, requests).On(node), "app=web")
}

// reservationCluster returns a cluster that has settled.
func reservationCluster(t *testing.T, objects ...Object) *Cluster {
	t.Helper()
	c := New(t, Options{}, objects...)
	c.Settle()
	return c
}

// reservationExpectUse fails unless the pod is bound and draws on the named
// Reservation, or on none if the name is empty.
func reservationExpectUse(t *testing.T, c *Cluster, podName, name string) {
	t.Helper()
	c.Settle()
	pod, want := Get[*corev1.Pod](c, podName), ""
	if pod.Spec.NodeName == "" {
		t.Fatalf("%s waits: %v", podName, c.Waits()[podName])
	}
	if name != "" {
		r := Get[*reservationObject](c, name)
		want = fmt.Sprintf(`{"name":%q,"uid":%q}`, r.Name, r.UID)
		if pod.Spec.NodeName != r.Status.NodeName {
			t.Fatalf("%s is on %s, but %s is on %q", podName, pod.Spec.NodeName, name, r.Status.NodeName)
		}
	}
	if got := pod.Annotations[keys.AnnotationReservationAllocated]; got != want {
		t.Fatalf("%s uses %q, want %q", podName, got, want)
	}
}

func reservationExpectStatus(t *testing.T, c *Cluster, name string, phase schedulingv1alpha1.ReservationPhase, allocated string, owners ...string) {
	t.Helper()
	c.Settle()
	status := Get[*reservationObject](c, name).Status
	var current []string
	for _, owner := range status.CurrentOwners {
		current = append(current, owner.Name)
	}
	if status.Phase != phase || !slices.Equal(current, owners) || !maps.Equal(model.ResourcesOf(status.Allocated), model.ResourcesOf(Amounts(allocated))) {
		t.Fatalf("%s is %s with %s allocated to %v, want %s with %s allocated to %v",
			name, status.Phase, model.ResourcesOf(status.Allocated), current, phase, allocated, owners)
	}
}

// reservationExpectConditions takes each condition as Type=Status/Reason.
func reservationExpectConditions(t *testing.T, c *Cluster, name string, want ...string) {
	t.Helper()
	var got []string
	for _, condition := range Get[*reservationObject](c, name).Status.Conditions {
		got = append(got, fmt.Sprintf("%s=%s/%s", condition.Type, condition.Status, condition.Reason))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s has the conditions %v, want %v", name, got, want)
	}
}
