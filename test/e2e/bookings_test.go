package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func TestBookingsAndMaintenance(t *testing.T) {
	s := newServer(t)
	startingAt := func(start time.Time) string {
		return fmt.Sprintf("annotations: {%s: %q}", keys.AnnotationStartTime, model.FormatTime(start))
	}

	s.run(t, "a booking outlives its scheduler, and keeps its node", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.reserve(reservation{name: "class", cpu: "4", metadata: startingAt(time.Now().Add(24 * time.Hour))})
		c.patchReservation("class", `{"spec": {"template": {"spec": {"priority": -1}}}}`)
		first := c.startBerth()
		if node := c.awaitReservation("class", schedulingv1alpha1.ReservationWaiting).Status.NodeName; node != "a" {
			t.Fatalf("it is booked on %q", node)
		}
		first.Kill()

		// This pod is ahead of the booking in the next scheduler's queue.
		c.create(newPod("endless", "4"), newPod("short", "4").annotate(keys.AnnotationRunTime, "1h"))
		c.startBerth()
		c.awaitWaiting("endless", unschedulable, "is booked for Reservation class")
		c.awaitBound("short")
	})

	s.run(t, "a booking starts after a restart, once it has evicted", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		first := c.startBerth()
		c.create(newPod("filler", "4").label(keys.LabelInterruptible, "true").spec(func(spec *corev1.PodSpec) { spec.TerminationGracePeriodSeconds = new(int64(0)) }))
		c.awaitBound("filler")
		start := time.Now().Add(40 * time.Second).Truncate(time.Second)
		c.reserve(reservation{name: "class", cpu: "4", metadata: startingAt(start)})
		c.awaitReservationSays("class", string(model.Booked), model.FormatTime(start))
		first.Kill()

		c.create(newPod("owner", "4").owning("class"))
		c.startBerth()
		c.eventually("the filler is evicted", func() bool {
			_, err := c.pods().Get(t.Context(), "filler", metav1.GetOptions{})
			return err != nil
		})
		if c.awaitReservation("class", schedulingv1alpha1.ReservationAvailable); time.Now().Before(start) {
			t.Errorf("it is Available before %v", start)
		}
		c.awaitBound("owner")
		c.awaitOnlyOwner("class", "owner")
	})

	s.run(t, "a pod waits for the end of maintenance", func(t *testing.T, c *cluster) {
		c.startBerth()
		end := time.Now().Add(5 * time.Second).Truncate(time.Second)
		c.addNode("a", "4", func(node *corev1.Node) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, keys.AnnotationMaintenance, "2020-01-01T00:00:00Z/"+model.FormatTime(end))
		})
		c.create(newPod("web", "1"))
		if c.awaitBound("web"); time.Now().Before(end) {
			t.Errorf("it is bound before %v", end)
		}
	})
}
