package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/test/harness"
)

func TestFaults(t *testing.T) {
	s := newServer(t)

	s.run(t, "a failed bind gives its room back and is retried", func(_ *testing.T, c *cluster) {
		c.addNode("a", "1")
		lift := c.startBerth().proxy.Intercept(harness.BindsOf("first"), harness.AnswerError)
		c.create(newPod("first", "1"))
		c.awaitWaiting("first", schedulerError, "binding rejected")
		c.create(newPod("second", "1"))
		c.awaitBoundTo("a", "second")

		lift()
		c.addNode("b", "1")
		c.awaitBoundTo("b", "first")
	})

	s.run(t, "a failed bind is retried although nothing changes", func(_ *testing.T, c *cluster) {
		c.addNode("a", "1")
		lift := c.startBerth().proxy.Intercept(harness.BindsOf("web"), harness.AnswerError)
		c.create(newPod("web", "1"))
		c.awaitWaiting("web", schedulerError)
		lift()
		c.awaitBound("web")
	})

	s.run(t, "a bind whose reply is lost keeps its room", func(t *testing.T, c *cluster) {
		proxy := c.startBerth().proxy
		c.create(newPod("first", "1"), newPod("second", "1"))
		c.awaitWaiting("first", unschedulable)
		c.awaitWaiting("second", unschedulable)
		c.catchUp()

		// Neither the watch nor a read may tell the scheduler what became of the pod.
		restoreWatch := proxy.CutWatches("pods")
		restoreReads := proxy.Intercept(harness.ReadsOf("/pods/first"), harness.AnswerError)
		restoreBinds := proxy.Intercept(harness.BindsOf("first"), proxy.LoseReply)
		c.addNode("a", "1")
		c.awaitBound("first")
		c.eventually("the scheduler has asked again and again", func() bool { return proxy.Count(harness.BindsOf("first")) >= 5 })

		restoreBinds()
		restoreReads()
		restoreWatch()
		c.awaitEvent(c.pod("first").UID, "Normal Scheduled")
		c.catchUp()
		c.awaitWaiting("second", unschedulable, "Insufficient cpu")
		if binds := proxy.Count(harness.BindsOf("second")); binds > 0 {
			t.Errorf("the second pod was offered the room %d times", binds)
		}
	})

	s.run(t, "an owner whose bind failed leaves its Reservation whole", func(_ *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.reserve(reservation{name: "all", cpu: "4"})
		lift := c.startBerth().proxy.Intercept(harness.WritesTo("/binding"), harness.AnswerError)
		c.awaitReservation("all", schedulingv1alpha1.ReservationAvailable)
		c.create(newPod("failed", "4").owning("all"))
		c.awaitWaiting("failed", schedulerError)
		c.remove("failed")
		lift()

		c.create(newPod("next", "4").owning("all"))
		c.awaitBound("next")
		c.awaitOnlyOwner("all", "next")
	})

	s.run(t, "a gang is completed before a rival after a crash between its binds", func(_ *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.create(newPod("rival", "2").selecting("open", "yes")) // The oldest pod, which would otherwise go first.
		crashing := c.startBerth()
		crashing.proxy.Intercept(harness.BindsOf("worker-2"), harness.NeverAnswer)
		crashing.proxy.Intercept(harness.BindsOf("worker-3"), harness.NeverAnswer)
		for i := range 4 {
			c.create(newPod(fmt.Sprint("worker-", i), "1").inGang("train", 4))
		}
		c.awaitBound("worker-0", "worker-1")
		crashing.Kill()

		c.labelNode("a", "open", "yes")
		c.startBerth()
		c.awaitWaiting("rival", unschedulable, "Insufficient cpu")
		c.awaitBound("worker-2", "worker-3")
	})

	s.run(t, "a gang that was deleted during a gap in the watches is forgotten", func(t *testing.T, c *cluster) {
		worker := func(name string) podBuilder { return newPod(name, "1").inPodGroup("train").inQuota("team") }
		c.addNode("a", "8")
		c.addQuotas(quota{name: "team", max: 8})
		c.addPodGroup("train", 2)
		proxy := c.startBerth().proxy
		c.create(worker("worker-0"), worker("worker-1"))
		c.awaitQuotaUsed("team", "2")
		c.awaitBound("worker-0", "worker-1")

		restorePods, restoreGroups := proxy.CutWatches("pods"), proxy.CutWatches("podgroups")
		c.remove("worker-0", "worker-1")
		check(t, c.podGroups().Delete(t.Context(), "train", metav1.DeleteOptions{}))
		restorePods()
		restoreGroups()
		c.awaitQuotaUsed("team", "0")

		c.addPodGroup("train", 2)
		c.create(worker("worker-0"))
		c.awaitWaiting("worker-0", waitingForGang, "1 of 2")
		c.awaitQuotaUsed("team", "0")
		c.create(worker("worker-1"))
		c.awaitBound("worker-0", "worker-1")
	})

	s.run(t, "no member is bound alone by a PodGroup that was replaced while its watch lags", func(t *testing.T, c *cluster) {
		c.addNode("a", "8")
		c.addPodGroup("train", 1)
		scheduler := c.startBerth()
		c.awaitPodGroup("train", sigsv1alpha1.PodGroupPending)

		resume := scheduler.delayWatches("podgroups")
		check(t, c.podGroups().Delete(t.Context(), "train", metav1.DeleteOptions{}))
		c.addPodGroup("train", 2)
		c.create(newPod("worker-0", "1").inPodGroup("train"))
		c.awaitWaiting("worker-0", corev1.PodReasonSchedulerError, "has changed since the gang was placed")
		resume()
		c.awaitWaiting("worker-0", waitingForGang, "1 of 2")
		c.create(newPod("worker-1", "1").inPodGroup("train"))
		c.awaitBound("worker-0", "worker-1")
	})

	s.run(t, "a replacement does not join a gang that ended during a gap in the watch", func(_ *testing.T, c *cluster) {
		c.addNode("a", "64")
		proxy := c.startBerth().proxy
		workers := make([]string, 20)
		for i := range workers {
			workers[i] = fmt.Sprint("worker-", i)
			c.create(newPod(workers[i], "1").inGang("train", len(workers)))
		}
		c.awaitBound(workers...)
		c.catchUp()

		// Namesakes, so that the list shows the first before it shows that the last has gone.
		restore := proxy.CutWatches("pods")
		c.remove(workers...)
		for i, name := range workers {
			replacement := newPod(name, "1")
			if i == 0 {
				replacement.inGang("train", len(workers))
			}
			c.create(replacement)
		}
		restore()
		c.awaitWaiting(workers[0], waitingForGang, "1 of 20")
	})

	s.run(t, "pods that are deleted as soon as they are created leave nothing behind", func(_ *testing.T, c *cluster) {
		c.addNode("a", "1")
		c.addDelayedClaim("data", "kubernetes.io/no-provisioner")
		scheduler := c.newScheduler(berth).serving().start().awaitSync()
		random := rand.New(rand.NewPCG(1, 1))
		for range 200 {
			c.create(newPod("worker", "1").inGang("train", 1).volume("data"))
			for range random.IntN(8) {
				c.pod("worker") // A few round trips vary how far the scheduler gets.
			}
			c.remove("worker")
		}

		c.create(newPod("worker", "1").inGang("train", 1))
		c.awaitBound("worker")
		scheduler.awaitPending(pending{})
		scheduler.requireQuiet(harness.WritesTo("/pods/worker"))
	})
}
