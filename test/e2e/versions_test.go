package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/test/harness"
)

// TestEveryVersion is the short tour that every supported server must pass, with
// no switch set for its age.
func TestEveryVersion(t *testing.T) {
	s := newServer(t)

	// Each case fills the cluster first, and then starts Berth with its lease, as by default.
	run := func(name string, test func(c *cluster, berth *scheduler)) {
		s.run(t, name, func(t *testing.T, c *cluster) {
			scheduler := c.newScheduler(berth).flags("--leader-elect=true").serving()
			test(c, scheduler)
			check(t, scheduler.probe("/readyz"))
			scheduler.requireNoRepeatedRefusal()
			check(t, scheduler.Stop())
		})
	}

	run("a plain pod, and a pod with a bound volume", func(c *cluster, berth *scheduler) {
		c.addNode("roomy", "64")
		c.addNode("with-disk", "1")
		c.addBoundClaim("data", "with-disk")
		c.create(newPod("web", "2"), newPod("db", "1").volume("data"))
		berth.start()
		c.awaitBoundTo("roomy", "web")
		c.awaitBoundTo("with-disk", "db")
		c.awaitEvent(c.pod("db").UID, "Normal Scheduled")
	})

	run("a gang", func(c *cluster, berth *scheduler) {
		c.addNode("a", "1")
		c.addPodGroup("train", 2)
		c.create(newPod("worker-0", "1").inPodGroup("train"), newPod("worker-1", "1").inPodGroup("train"))
		berth.start()
		c.awaitWaiting("worker-0", unschedulable, "only 1 of 2")
		c.addNode("b", "1")
		c.awaitBound("worker-0", "worker-1")
		c.awaitPodGroup("train", sigsv1alpha1.PodGroupScheduled)
	})

	run("a gang of Reservations, and affinity to one of them", func(c *cluster, berth *scheduler) {
		const metadata = `labels: {tier: %s}, annotations: {` + keys.AnnotationGangName + `: slots, ` + keys.AnnotationGangMinAvailable + `: "2"}`
		c.addNode("a", "4")
		c.reserve(reservation{"gold", "3", fmt.Sprintf(metadata, "gold")}, reservation{"silver", "3", fmt.Sprintf(metadata, "silver")})
		c.create(newPod("owner", "1").owning("gold").annotate(keys.AnnotationReservationAffinity, `{"reservationSelector": {"tier": "gold"}}`))
		berth.start()
		c.awaitReservationSays("gold", unschedulable, "only 1 of 2")
		c.awaitWaiting("owner", unschedulable, "reservation affinity")
		c.addNode("b", "4")
		c.awaitReservation("silver", schedulingv1alpha1.ReservationAvailable)
		c.awaitBoundTo(c.awaitReservation("gold", schedulingv1alpha1.ReservationAvailable).Status.NodeName, "owner")
		c.awaitOnlyOwner("gold", "owner")
	})

	run("the parent quota check", func(c *cluster, berth *scheduler) {
		c.addNode("a", "100")
		c.addQuotas(quota{name: "org", max: 4, isParent: true}, quota{name: "a", parent: "org", max: 4}, quota{name: "b", parent: "org", max: 4})
		c.create(newPod("a-0", "3").inQuota("a").label(keys.LabelDisablePreemptible, "true").on("a"), newPod("b-0", "2").inQuota("b"))
		berth.start()
		c.awaitWaiting("b-0", waitingForQuota, "quotaNameTopo: [org b]")
		c.remove("a-0")
		c.awaitBound("b-0")
		c.awaitQuotaUsed("org", "2")
	})

	run("prod scoring", func(c *cluster, berth *scheduler) {
		c.addReportedNode("mostly-batch", "{cpu: 5, memory: 16Gi}", "{cpu: 1, memory: 4Gi}")
		c.addReportedNode("all-prod", "{cpu: 3, memory: 8Gi}", "{cpu: 3, memory: 8Gi}")
		c.create(newPod("web", "2").memory("10Gi"))
		berth.plugin("LoadAwareScheduling", "usageThresholds: {cpu: 0, memory: 0}, scoreAccordingProdUsage: true").
			flags("--leader-elect-resource-name=berth").start()
		c.awaitBoundTo("mostly-batch", "web")
	})

	run("preemption that respects a budget", func(c *cluster, berth *scheduler) {
		c.addGuardedNode()
		berth.start()
		c.requireGuardRespected()
		berth.awaitAnswer("/metrics", `scheduler_job_preemption_duration_seconds_count{result="found"}`)
	})

	run("reclaim that respects a budget", func(c *cluster, berth *scheduler) {
		c.addGuardedNode()
		c.addQuotas(quota{name: "borrower", max: 2}, quota{name: "lender", min: 1, max: 2})
		c.create(newPod("owed", "1").inQuota("lender"))
		berth.start()
		c.finishEviction("batch")
		c.awaitBound("owed")
		c.requireSpared("service")
		if evictions := berth.proxy.Seen(harness.WritesTo("/eviction")); len(evictions) != 1 || evictions[0].Status != http.StatusCreated {
			c.t.Errorf("the evictions were %+v, want one that was accepted", evictions)
		}
	})

	run("an upgrade that brings policy/v1", func(c *cluster, berth *scheduler) {
		c.needs(sinceStableBudgets)
		c.addGuardedNode()
		upgrade := hide(berth.proxy, "policy/v1")
		berth.start().awaitSync()
		stable := harness.WatchesOf("/policy/v1/poddisruptionbudgets")
		if berth.proxy.Count(stable) > 0 {
			c.t.Error("Berth watches a version that is not served")
		}

		upgrade()
		c.eventually("Berth watches the new version", func() bool {
			// A server that restarts is away for longer than Berth remembers discovery.
			berth.proxy.Cut(harness.WatchesOf("/policy/v1beta1/poddisruptionbudgets"))
			return berth.proxy.Count(stable) > 0
		})
		c.requireGuardRespected()
	})
}

// addGuardedNode adds a full node, on which only a budget speaks for the pod of lowest priority.
func (c *cluster) addGuardedNode() {
	c.t.Helper()
	c.addNode("a", "2")
	c.create(newPod("service", "1").label("app", "service").inQuota("borrower").on("a"))
	c.createRanked(10, newPod("batch", "1").inQuota("borrower").on("a"))
	c.setPhase(corev1.PodRunning, "service", "batch")
	c.guard("service")
}

func (c *cluster) requireGuardRespected() {
	c.t.Helper()
	c.createRanked(100, newPod("urgent", "1"))
	c.awaitPod("urgent", "nominated", func(pod *corev1.Pod) bool { return pod.Status.NominatedNodeName == "a" })
	c.awaitPod("batch", "marked as disrupted", func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool { return condition.Type == corev1.DisruptionTarget })
	})
	c.finishEviction("batch")
	c.awaitBound("urgent")
	c.requireSpared("service")
}

// addBoundClaim adds a claim as the volume controller leaves it, bound to a node's disk.
func (c *cluster) addBoundClaim(name, node string) {
	c.t.Helper()
	c.applyf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  claimRef: {namespace: %[1]s, name: %[2]s}
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[3]s]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %[2]s, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, c.namespace, name, node)
}

// hide keeps a group's version out of discovery until show.
func hide(p *harness.Proxy, groupVersion string) (show func()) {
	return p.Intercept(harness.ReadsOf("/apis"), func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		p.Forward.ServeHTTP(answer, r)
		var list metav1.APIGroupList
		if err := json.Unmarshal(answer.Body.Bytes(), &list); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		for i, group := range list.Groups {
			list.Groups[i].Versions = slices.DeleteFunc(group.Versions, func(v metav1.GroupVersionForDiscovery) bool { return v.GroupVersion == groupVersion })
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list)
	})
}
