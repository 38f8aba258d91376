package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/test/harness"
)

func TestPreAllocationAndPlaceholders(t *testing.T) {
	s := newServer(t)
	const adopting = `{"spec": {"preAllocation": true, "allocatePolicy": "Restricted"}}`
	uses := func(pod *corev1.Pod) string { return pod.Annotations[keys.AnnotationReservationAllocated] }

	s.run(t, "a Reservation adopts a running pod, and keeps its room over a restart", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.create(newPod("old", "3").owning("web").on("a"))
		c.reserve(reservation{name: "web", cpu: "4"})
		c.patchReservation("web", adopting)
		first := c.startBerth()
		web := c.awaitReservation("web", schedulingv1alpha1.ReservationAvailable)
		if name := uses(c.pod("old")); !strings.Contains(name, string(web.UID)) {
			t.Errorf("the Reservation is Available, and the pod names %q", name)
		}
		c.awaitOnlyOwner("web", "old")
		c.create(newPod("outsider", "1"), newPod("new", "4").owning("web"))
		c.awaitWaiting("outsider", unschedulable, "Insufficient cpu")
		c.awaitWaiting("new", unschedulable, "Reservation(s) Insufficient cpu")

		check(t, first.Stop())
		c.remove("old")
		c.startBerth()
		c.awaitBound("new")
		c.awaitOnlyOwner("web", "new")
		c.awaitWaiting("outsider", unschedulable, "Insufficient cpu")
	})

	s.run(t, "a failed bind takes the annotation back", func(t *testing.T, c *cluster) {
		c.create(newPod("old", "3").owning("web").on("a"))
		c.reserve(reservation{name: "web", cpu: "4"})
		c.patchReservation("web", adopting)
		proxy := c.startBerth().proxy
		lift := proxy.Intercept(harness.WritesTo("/reservations/web/status"), harness.AnswerError)
		c.addNode("a", "4")
		c.eventually("the pod has been annotated and restored", func() bool {
			return proxy.Count(harness.WritesTo("/pods/old")) >= 2 && uses(c.pod("old")) == ""
		})
		lift()
		c.awaitOnlyOwner("web", "old")
		if uses(c.pod("old")) == "" {
			t.Error("the pod is adopted without its annotation")
		}
	})

	s.run(t, "one owner takes the place of a ready placeholder", func(t *testing.T, c *cluster) {
		c.addNode("a", "10")
		first := c.startBerth()
		c.create(newPod("placeholder", "8").label(keys.LabelOperatingMode, "Reservation").
			annotate(keys.AnnotationReservationOwners, `[{"labelSelector": {"matchLabels": {"owns": "web"}}}]`))
		c.awaitBound("placeholder")
		c.create(newPod("outsider", "6"), newPod("owner", "6").owning("web"))
		c.awaitWaiting("owner", unschedulable, "Insufficient cpu")
		c.patchPod("placeholder", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`, "status")
		c.awaitBound("owner")
		if name := uses(c.pod("owner")); !strings.Contains(name, string(c.pod("placeholder").UID)) {
			t.Errorf("the owner names %q", name)
		}

		check(t, first.Stop())
		c.create(newPod("second", "1").owning("web"))
		c.startBerth()
		c.awaitWaiting("second", unschedulable, "are already allocated")
		c.remove("placeholder")
		c.awaitBound("second")
		c.requireUnbound("outsider")
	})
}
