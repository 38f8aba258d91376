package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/sandbox/manifest"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

const (
	koordScheduler         = "koord-scheduler"
	koordAccount   account = "koordinator-system:" + koordScheduler

	// koordRules is what Koordinator's installation gives its scheduler, beside kube-scheduler's roles.
	koordRules = `
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, update]}
- {apiGroups: [""], resources: [pods, nodes], verbs: [patch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, patch, update]}
- apiGroups: [config.koordinator.sh, slo.koordinator.sh, scheduling.koordinator.sh, topology.node.k8s.io, scheduling.sigs.k8s.io]
  resources: ["*"]
  verbs: ["*"]
- {apiGroups: [storage.k8s.io], resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments], verbs: [get, list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses], verbs: [get, list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [get, list, watch, patch, update]}`
)

// koordinatorFiles returns a folder of Koordinator's own files, or skips the test.
func koordinatorFiles(t *testing.T, folder string) string {
	t.Helper()
	dir, err := filepath.Abs(filepath.Join("..", "..", "..", "shared", "koordinator", folder))
	check(t, err)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("needs Koordinator's files: %v", err)
	}
	return dir
}

// TestInPlaceOfKoordScheduler changes nothing of an installation but the program.
func TestInPlaceOfKoordScheduler(t *testing.T) {
	configs, err := filepath.Glob(filepath.Join(koordinatorFiles(t, "configs"), "*.yaml"))
	check(t, err)
	crds, err := manifest.Load(koordinatorFiles(t, "crds"))
	check(t, err)
	s := newServerWithoutCRDs(t)
	check(t, manifest.Apply(t.Context(), s.Config(), crds))
	sandboxtest.Apply(t, s.Config(), "{apiVersion: v1, kind: Namespace, metadata: {name: koordinator-system}}"+
		clusterRole(koordScheduler, koordRules)+koordAccount.holding("system:kube-scheduler", "system:volume-scheduler", koordScheduler))
	s.awaitRight(t, koordAccount, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "nodes"})

	for _, config := range configs {
		s.run(t, "the stock file "+filepath.Base(config), func(t *testing.T, c *cluster) {
			c.addNode("a", "6")
			c.addPodGroup("train", 2)
			c.addQuotas(quota{name: "team", min: 1, max: 1})
			scheduler := c.startStock(config)

			c.applyKoordReservation("web", "{}")
			c.create(koordPod("plain", "1"), koordPod("worker-0", "1").inPodGroup("train"), koordPod("worker-1", "1").inPodGroup("train"),
				koordPod("charged", "1").inQuota("team"))
			c.awaitBound("plain", "worker-0", "worker-1", "charged")
			c.awaitReservation("web", schedulingv1alpha1.ReservationAvailable)
			c.awaitPodGroup("train", sigsv1alpha1.PodGroupScheduled)
			c.awaitQuotaUsed("team", "1")

			c.createRanked(100, koordPod("urgent", "1").inQuota("team"))
			c.finishEviction("charged")
			c.awaitBound("urgent")
			scheduler.requireNoRepeatedRefusal()
			check(t, scheduler.Stop())
		})
	}

	s.run(t, "a live cluster is taken over, and can be handed back", func(t *testing.T, c *cluster) {
		reservationUID := c.leaveAsKoordSchedulerWould()
		scheduler := c.startStock(slices.Max(configs))

		// The node has 7 cpu: 2 reserved, of which 1 is used, and 2 for the running gang.
		c.create(koordPod("outsider", "4"))
		c.awaitWaiting("outsider", unschedulable, "Insufficient cpu")
		c.remove("outsider")
		c.create(koordPod("worker-2", "1").inPodGroup("train").inQuota("team"), koordPod("over-max", "1").inQuota("team"))
		c.awaitBound("worker-2")
		c.awaitWaiting("over-max", waitingForQuota, "quotaName: team")
		c.create(koordPod("new-owner", "1").owning("web"), koordPod("pair-0", "1").inGang("pair", 2), koordPod("pair-1", "1").inGang("pair", 2))
		c.awaitBound("new-owner", "pair-0", "pair-1")

		// The keys are spelt out, since it is Koordinator that must be able to read them.
		requireEqual(t, "the new owner's annotations", c.pod("new-owner").Annotations, map[string]string{
			"scheduling.koordinator.sh/reservation-allocated": fmt.Sprintf(`{"name":"web","uid":%q}`, reservationUID),
		})
		for _, prefix := range []string{"internal.scheduling.koordinator.sh/", "scheduling.koordinator.sh/"} {
			annotations := c.pod("pair-0").Annotations
			requireEqual(t, "the gang's "+prefix, []string{annotations[prefix+"bind-gang-group-id"], annotations[prefix+"bind-gang-member-count"]},
				[]string{c.namespace + "/pair", "2"})
		}

		var owners []corev1.ObjectReference
		for _, name := range []string{"old-owner", "new-owner"} {
			owners = append(owners, corev1.ObjectReference{Namespace: c.namespace, Name: name, UID: c.pod(name).UID})
		}
		if owners[0].UID > owners[1].UID {
			slices.Reverse(owners)
		}
		status := awaitStored(c, c.reservations(), "web", "used by both", func(r stored[reservationStatus]) bool { return len(r.Status.CurrentOwners) == 2 }).Status
		requireEqual(t, "the owners", status.CurrentOwners, owners)
		requireEqual(t, "the Reservation", []string{string(status.Phase), status.NodeName, status.Allocatable.Cpu().String(), status.Allocated.Cpu().String()},
			[]string{"Available", "a", "2", "2"})

		awaitStored(c, c.podGroups(), "train", "running with 3 scheduled", func(g stored[podGroupStatus]) bool {
			return g.Status.Phase == "Running" && g.Status.Running == 2 && g.Status.Scheduled == 3 && g.Status.ScheduleStartTime.Year() == 2020
		})
		c.awaitQuotaUsed("team", "3")
		c.awaitQuotaFigure("team", "quota.scheduling.koordinator.sh/request", "4")
		c.awaitQuotaFigure("team", "quota.scheduling.koordinator.sh/runtime", "3")
		c.requireSpared("old-owner", "worker-0", "worker-1")
		scheduler.requireNoRepeatedRefusal()
	})
}

// startStock uses the command line of Koordinator's Deployment, on loopback, and awaits its probe.
func (c *cluster) startStock(config string) *scheduler {
	c.t.Helper()
	port := c.freePort()
	s := c.newScheduler(berth).as(koordAccount)
	s.args = []string{fmt.Sprint("--port=", port), "--authentication-skip-lookup=true", "--v=4", "--feature-gates=", "--config=" + config}
	s.flags("--address=127.0.0.1", "--bind-address=127.0.0.1").serving().start().awaitSync()

	client, err := kubernetes.NewForConfig(&rest.Config{Host: fmt.Sprint("http://127.0.0.1:", port)})
	check(c.t, err)
	check(c.t, client.RESTClient().Get().AbsPath("/healthz").Do(c.t.Context()).Error())
	return s
}

func koordPod(name, cpu string) podBuilder { return newPod(name, cpu).scheduler(koordScheduler) }

func (c *cluster) applyKoordReservation(name, status string) {
	c.t.Helper()
	c.applyf(`
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata: {name: %[1]s}
spec:
  allocateOnce: false
  owners: [{labelSelector: {matchLabels: {owns: %[1]s}}}]
  template: {spec: {schedulerName: koord-scheduler, containers: [{name: main, resources: {requests: {cpu: "2"}}}]}}
status: %[2]s`, name, status)
}

// leaveAsKoordSchedulerWould writes a half-used Reservation and a running gang in a quota.
func (c *cluster) leaveAsKoordSchedulerWould() (reservationUID string) {
	c.t.Helper()
	const times = `lastProbeTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"`
	c.addNode("a", "7")
	c.applyKoordReservation("web", "{}")
	reservationUID = string(c.get(c.reservations(), "web").GetUID())
	c.create(koordPod("old-owner", "1").owning("web").on("a").
		annotate("scheduling.koordinator.sh/reservation-allocated", fmt.Sprintf(`{"name":"web","uid":%q}`, reservationUID)))
	owner, err := json.Marshal(corev1.ObjectReference{Namespace: c.namespace, Name: "old-owner", UID: c.pod("old-owner").UID})
	check(c.t, err)
	c.applyKoordReservation("web", fmt.Sprintf(`{phase: Available, nodeName: a, allocatable: {cpu: "2"}, allocated: {cpu: "1"}, currentOwners: [%s],
  conditions: [{type: Scheduled, status: "True", reason: Scheduled, %[2]s}, {type: Ready, status: "True", reason: Available, %[2]s}]}`, owner, times))

	for _, name := range []string{"worker-0", "worker-1"} {
		c.create(koordPod(name, "1").inPodGroup("train").inQuota("team").on("a").
			annotate("scheduling.koordinator.sh/bind-gang-group-id", c.namespace+"/train").annotate("scheduling.koordinator.sh/bind-gang-member-count", "2"))
	}
	c.setPhase(corev1.PodRunning, "old-owner", "worker-0", "worker-1")
	c.applyf(`
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: PodGroup
metadata: {name: train}
spec: {minMember: 2}
status: {phase: Running, scheduled: 2, running: 2, scheduleStartTime: "2020-01-01T00:00:00Z"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: team
  labels: {quota.scheduling.koordinator.sh/parent: koordinator-root-quota, quota.scheduling.koordinator.sh/is-parent: "false"}
  annotations:
    quota.scheduling.koordinator.sh/shared-weight: '{"cpu":"3"}'
    quota.scheduling.koordinator.sh/request: '{"cpu":"2"}'
    quota.scheduling.koordinator.sh/runtime: '{"cpu":"2"}'
spec: {min: {cpu: "3"}, max: {cpu: "3"}}
status: {used: {cpu: "2"}}`)
	return reservationUID
}

func requireEqual[Value any](t *testing.T, what string, got, want Value) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
