//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	quotav1alpha1 "github.com/berth/berth/api/quota/v1alpha1"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
	"github.com/berth/berth/test/audit"
	"github.com/berth/berth/test/harness"
)

// TestUpgrade follows docs/tasks/upgrade.md: forward from the last release, back, and forward
// again. Each scheduler has its own chart's arguments and roles, and takes the Lease over.
func TestUpgrade(t *testing.T) {
	old := buildLastRelease(t)
	s := newServerWithoutCRDs(t)
	chart := s.chartIn(t, metav1.NamespaceSystem)

	s.run(t, "there, back and there again", func(t *testing.T, c *cluster) {
		c.needs(sinceDRA)
		asOld := func(helm ...string) *scheduler {
			scheduler := c.newSchedulerAsPod(chart.deploy(t, helm...))
			scheduler.executable = old.program("berth-scheduler")
			return scheduler
		}
		upgraded := func() *scheduler {
			s.installCRDs(t)
			return c.newSchedulerAsPod(chart.deploy(t, "upgrade", release, chartDir, "--reset-then-reuse-values", "--set", "fairShareHalfLife=168h"))
		}
		s.installOtherCRDs(t)
		c.startControllers()

		t.Log("The last release fills the cluster")
		leader := asOld("install", release, old.chart()).start().awaitSync()
		released := c.releasedLanes()
		c.open(released)
		c.requireSnapshotOpens(outputOf(t, "", old.program("berth"), "--kubeconfig", c.Kubeconfig(), "snapshot"))

		t.Log("This code takes over, and its features are added")
		leader = c.handOver(leader, upgraded)
		c.advance(released)
		added := c.newLanes()
		c.open(added)
		c.addNewFixtures()
		c.awaitTrueStatuses()
		usage := c.awaitUsing("team", 2)

		t.Log("The last release takes over again")
		c.remove("endless") // It would take the room of the parked booking.
		c.setAsideWhatIsNew(true)
		leader = c.handOver(leader, func() *scheduler { return asOld("rollback", release, "1") })
		c.advance(released)

		t.Log("This code returns")
		c.handOver(leader, upgraded)
		c.setAsideWhatIsNew(false)
		c.create(newPod("endless", "1").selecting(laneLabel, "booked"))
		c.awaitWaiting("endless", unschedulable, "is booked for Reservation booked")
		c.awaitWaiting("unserviced", unschedulable, "maintenance")
		if node := c.awaitReservation("booked", schedulingv1alpha1.ReservationWaiting).Status.NodeName; node != "booked" {
			t.Errorf("the booking is on node %q", node)
		}
		c.advance(slices.Concat(released, added))
		c.awaitTrueStatuses()
		requireSound(t, c.audited())

		// The quota has had one job all along, but for a moment between two.
		c.remove(released[slices.IndexFunc(released, func(l *lane) bool { return l.name == "quota" })].waiting...)
		c.create(newPod("last", "1").inQuota("team").selecting(laneLabel, "quota"))
		now := c.awaitUsing("team", 3)
		grown := now.Resources[corev1.ResourceCPU].Hours - usage.Resources[corev1.ResourceCPU].Hours
		if span := now.At.Sub(usage.At).Hours(); !now.Since.Equal(usage.Since) || grown < span || grown > 2.01*span {
			t.Errorf("the record of the quota's use was %+v, and is %+v", usage, now)
		}
	})
}

// setAsideWhatIsNew takes the guide's steps for a booking and a maintenance window, or undoes them.
func (c *cluster) setAsideWhatIsNew(aside bool) {
	c.t.Helper()
	schedulerName := map[bool]string{true: "parked", false: "berth"}[aside]
	c.patchReservation("booked", fmt.Sprintf(`{"spec": {"template": {"spec": {"schedulerName": %q}}}}`, schedulerName))
	cordon := fmt.Appendf(nil, `{"spec": {"unschedulable": %t}}`, aside)
	_, err := c.client.CoreV1().Nodes().Patch(c.t.Context(), "serviced", types.MergePatchType, cordon, metav1.PatchOptions{})
	check(c.t, err)
	c.catchUp()
}

// handOver replaces the leader as a Deployment would, and checks that nothing else changes.
func (c *cluster) handOver(leader *scheduler, deploy func() *scheduler) *scheduler {
	c.t.Helper()
	c.awaitNominated(c.waitingPreemptor())
	c.catchUp()
	c.catchUp()
	before := c.audited()
	requireSound(c.t, before)
	facts := c.facts(before)

	successor := deploy().start().awaitSync()
	check(c.t, leader.Stop())
	// It tries every waiting job before the canary, and then writes what it has put off.
	c.catchUp()
	c.catchUp()
	after := c.audited()
	requireSound(c.t, after)
	if diff := cmp.Diff(facts, c.facts(after)); diff != "" {
		c.t.Fatalf("the handover has changed the cluster (-before +after):\n%s", diff)
	}
	for _, request := range successor.proxy.Seen(harness.WritesTo("/eviction")) {
		c.t.Errorf("the successor sent %s %s", request.Method, request.Path)
	}
	return successor
}

func (c *cluster) waitingPreemptor() string {
	c.t.Helper()
	pods := c.audited().Pods
	return pods[slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.PriorityClassName != "" && !isBound(pod) })].Name
}

// facts is what a handover must keep, by object.
func (c *cluster) facts(state *audit.Cluster) map[string]string {
	c.t.Helper()
	facts := map[string]string{}
	for _, pod := range state.Pods {
		facts["pod "+pod.Name] = fmt.Sprintf("%s on %q, nominated for %q, leaving at %v, with %v",
			pod.UID, pod.Spec.NodeName, model.Nomination(pod), pod.DeletionTimestamp, pod.Annotations)
	}
	for _, r := range state.Reservations {
		status := *r.Status.DeepCopy()
		// Each release has its own words for them.
		status.Conditions = nil
		facts["Reservation "+r.Name] = fmt.Sprint(r.UID, r.Annotations, asJSON(c.t, status))
	}
	for _, group := range state.PodGroups {
		facts["PodGroup "+group.Name] = asJSON(c.t, group.Status)
	}
	for _, quota := range state.Quotas {
		facts["quota "+quota.Name] = quota.Status.Used.Cpu().String()
	}
	for _, claim := range listAll[resourcev1.ResourceClaim](c, resourcev1.SchemeGroupVersion.WithResource("resourceclaims")) {
		facts["claim "+claim.Name] = asJSON(c.t, claim.Status)
	}
	return facts
}

func asJSON[Value any](t *testing.T, value Value) string {
	t.Helper()
	text, err := json.Marshal(value)
	check(t, err)
	return string(text)
}

func (c *cluster) audited() *audit.Cluster {
	c.t.Helper()
	return &audit.Cluster{
		Nodes:        listAll[corev1.Node](c, corev1.SchemeGroupVersion.WithResource("nodes")),
		Pods:         c.ownPods(listAll[corev1.Pod](c, corev1.SchemeGroupVersion.WithResource("pods"))),
		Reservations: listAll[schedulingv1alpha1.Reservation](c, schedulingv1alpha1.ReservationResource),
		Devices:      listAll[schedulingv1alpha1.Device](c, schedulingv1alpha1.DeviceResource),
		PodGroups:    listAll[sigsv1alpha1.PodGroup](c, sigsv1alpha1.PodGroupResource),
		Quotas:       listAll[sigsv1alpha1.ElasticQuota](c, sigsv1alpha1.ElasticQuotaResource),
		Pools:        listAll[quotav1alpha1.ElasticQuotaProfile](c, quotav1alpha1.ElasticQuotaProfileResource),
	}
}

// ownPods leaves out the chart's, which wait for a scheduler that does not run.
func (c *cluster) ownPods(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Namespace != c.namespace })
}

// listAll returns none if the CRD is missing.
func listAll[Object any](c *cluster, resource schema.GroupVersionResource) (objects []*Object) {
	c.t.Helper()
	list, err := c.dynamic.Resource(resource).List(c.t.Context(), metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	check(c.t, err)
	for _, item := range list.Items {
		object := new(Object)
		check(c.t, runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, object))
		objects = append(objects, object)
	}
	return objects
}

func requireSound(t *testing.T, state *audit.Cluster) {
	t.Helper()
	check(t, errors.Join(state.Overfull(), state.OverMax(), state.HandedOutTwice(), state.WrongCards(), state.OutsidePool(), state.OutOfTime()))
}

func (c *cluster) awaitTrueStatuses() {
	c.t.Helper()
	await(c, "every status is true", func() string {
		state := c.audited()
		// The audit expects a cluster at rest, and one preemption is kept under way.
		state.Pods = slices.DeleteFunc(state.Pods, func(pod *corev1.Pod) bool { return pod.Spec.PriorityClassName != "" })
		if err := state.FalseStatus(); err != nil {
			return err.Error()
		}
		return ""
	}, func(fault string) bool { return fault == "" })
}

// requireSnapshotOpens checks that this code finds every pod in a snapshot, and explains as it does live.
func (c *cluster) requireSnapshotOpens(text string) {
	t := c.t
	t.Helper()
	opened, err := snapshot.Read("-", strings.NewReader(text))
	check(t, err)
	nodesOf := func(state *audit.Cluster) map[string]string {
		nodes := map[string]string{}
		for _, pod := range c.ownPods(state.Pods) {
			nodes[pod.Name] = pod.Spec.NodeName
		}
		return nodes
	}
	if got, want := nodesOf(audit.Of(opened.Objects)), nodesOf(c.audited()); !maps.Equal(got, want) {
		t.Errorf("the snapshot has the pods %v, want %v", got, want)
	}
	for pod, want := range map[string]string{"quota-2-0": "department", "gpus-2-0": "gpu", "cpus-2-0": "CPUs", "claim-2-0": "claim"} {
		if out, errs, _ := c.ask(text, "explain", pod, "--snapshot", "-"); !strings.Contains(strings.ReplaceAll(out, pod, ""), want) {
			t.Errorf("explain %s lacks %q:\n%s%s", pod, want, out, errs)
		}
	}
}
