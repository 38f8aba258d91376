package e2e

import (
	"encoding/json"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

func TestReservations(t *testing.T) {
	s := newServer(t)

	s.run(t, "a pod with affinity runs only in a matching Reservation", func(t *testing.T, c *cluster) {
		c.addNode("a", "10")
		c.reserve(reservation{name: "web", cpu: "6", metadata: "labels: {tier: silver}"})
		c.startBerth()
		available := c.awaitReservation("web", schedulingv1alpha1.ReservationAvailable)
		c.create(
			newPod("owner", "4").owning("web").annotate(keys.AnnotationReservationAffinity, `{"reservationSelector": {"tier": "gold"}}`),
			newPod("outsider", "5"),
		)
		c.awaitWaiting("outsider", unschedulable, "Insufficient cpu")
		c.awaitWaiting("owner", unschedulable, "no reservations match reservation affinity")
		c.awaitEvent(c.pod("owner").UID, "Warning FailedScheduling-Reservation: 0/1 reservations are available")

		c.patchReservation("web", `{"metadata": {"labels": {"tier": "gold"}}}`)
		c.awaitBound("owner")
		var allocated metav1.OwnerReference
		check(t, json.Unmarshal([]byte(c.pod("owner").Annotations[keys.AnnotationReservationAllocated]), &allocated))
		if allocated.Name != "web" || allocated.UID != available.UID {
			t.Errorf("the owner is annotated with %+v, want web and %s", allocated, available.UID)
		}
		c.awaitOnlyOwner("web", "owner")

		c.create(newPod("rest", "4"))
		c.awaitBound("rest")
	})

	s.run(t, "a template that cannot be read stops only its own Reservation", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.reserve(reservation{name: "listed", cpu: "abc"})
		c.startBerth()
		c.reserve(reservation{name: "watched", cpu: "abc"}, reservation{name: "good", cpu: "4"})
		c.awaitReservation("good", schedulingv1alpha1.ReservationAvailable)
		for _, name := range []string{"listed", "watched"} {
			bad := c.awaitReservationSays(name, "Invalid", "spec.template.spec.containers[0].resources.requests.cpu")
			c.awaitEvent(bad.UID, "Warning Invalid", "spec.template.spec.containers[0].resources.requests.cpu")
			if bad.Status.NodeName != "" {
				t.Errorf("%s is on node %s", name, bad.Status.NodeName)
			}
		}

		c.reserve(reservation{name: "listed", cpu: "1"})
		c.addNode("b", "1")
		c.awaitReservation("listed", schedulingv1alpha1.ReservationAvailable)
	})

	s.run(t, "an expired Reservation frees its room and is collected", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.newScheduler(berth).plugin("Reservation", "gcDurationSeconds: 1, gcIntervalSeconds: 1").start().awaitSync()
		c.reserve(reservation{name: "brief", cpu: "4"})
		c.awaitReservation("brief", schedulingv1alpha1.ReservationAvailable)
		c.create(newPod("outsider", "4"))
		c.awaitWaiting("outsider", unschedulable, "Insufficient cpu")

		// The finalizer keeps it in view, however soon it is collected.
		c.patchReservation("brief", `{"metadata": {"finalizers": ["example.com/keep"]}, "spec": {"ttl": "2s"}}`)
		defer c.patchReservation("brief", `{"metadata": {"finalizers": null}}`)
		if phase := c.awaitReservationSays("brief", schedulingv1alpha1.ReasonExpired).Status.Phase; phase != schedulingv1alpha1.ReservationFailed {
			t.Errorf("the phase is %s, want Failed", phase)
		}
		c.awaitBound("outsider")
		awaitStored(c, c.reservations(), "brief", "deleted", func(r stored[reservationStatus]) bool { return r.DeletionTimestamp != nil })
	})
}
