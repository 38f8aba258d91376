package sandbox

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/config"
)

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault, UID: "uid"}
}

func pod(name, node string, phase v1.PodPhase) *v1.Pod {
	return &v1.Pod{ObjectMeta: named(name), Spec: v1.PodSpec{NodeName: node, SchedulerName: "other"}, Status: v1.PodStatus{Phase: phase}}
}

func refused(name, message string) *v1.Pod {
	p := pod(name, "", v1.PodPending)
	p.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionFalse, Message: message}}
	return p
}

func pods(pods ...*v1.Pod) cluster { return cluster{pods: pods} }

func TestSettled(t *testing.T) {
	deleted := pod("p", "n", v1.PodRunning)
	deleted.DeletionTimestamp = &metav1.Time{}
	nominated := refused("p", "full")
	nominated.Status.NominatedNodeName = "n"
	reserving := func(r *schedulingv1alpha1.Reservation) cluster {
		return cluster{reservations: []*schedulingv1alpha1.Reservation{r}}
	}
	job := func(spec batchv1.JobSpec, status batchv1.JobStatus) cluster {
		return cluster{jobs: []*batchv1.Job{{Spec: spec, Status: status}}}
	}
	set := func(ready int32) cluster {
		return cluster{statefulSets: []*appsv1.StatefulSet{{
			Spec:   appsv1.StatefulSetSpec{Replicas: new(int32(3)), PodManagementPolicy: appsv1.OrderedReadyPodManagement},
			Status: appsv1.StatefulSetStatus{Replicas: 1, ReadyReplicas: ready},
		}}}
	}
	empty := []*appsv1.ReplicaSet{{ObjectMeta: named("rs")}}
	failed := []*v1.Event{{Reason: "FailedCreate", Message: "no", InvolvedObject: v1.ObjectReference{UID: "uid"}}}
	three := batchv1.JobSpec{Parallelism: new(int32(3)), Completions: new(int32(3))}
	for name, tc := range map[string]struct {
		cluster cluster
		want    bool
	}{
		"nothing":                 {cluster{}, true},
		"every pod has an answer": {pods(pod("a", "n", v1.PodRunning), pod("b", "n", v1.PodFailed), refused("c", "no")), true},
		"untried pod":             {pods(pod("p", "", v1.PodPending)), false},
		"starting pod":            {pods(pod("p", "n", v1.PodPending)), false},
		"terminating pod":         {pods(deleted), false},
		"nominated pod":           {pods(nominated), false},
		"untried Reservation":     {reserving(reservation("r", schedulingv1alpha1.ReservationStatus{})), false},
		"refused Reservation":     {reserving(refusedReservation()), true},
		"new Deployment":          {cluster{deployments: []*appsv1.Deployment{{}}}, false},
		"paused Deployment":       {cluster{deployments: []*appsv1.Deployment{{Spec: appsv1.DeploymentSpec{Paused: true}}}}, true},
		"new ReplicaSet":          {cluster{replicaSets: empty}, false},
		"refused ReplicaSet":      {cluster{replicaSets: empty, events: failed}, true},
		"growing StatefulSet":     {set(1), false},
		"blocked StatefulSet":     {set(0), true},
		"Job short of pods":       {job(three, batchv1.JobStatus{Active: 1, Succeeded: 1}), false},
		"Job on its last pod":     {job(three, batchv1.JobStatus{Active: 1, Succeeded: 2}), true},
		"suspended Job":           {job(batchv1.JobSpec{Suspend: new(true)}, batchv1.JobStatus{}), true},
	} {
		if got := tc.cluster.settled(); got != tc.want {
			t.Errorf("%s: settled = %v, want %v", name, got, tc.want)
		}
	}
}

func TestReport(t *testing.T) {
	elsewhere := pod("b", "long-name", v1.PodSucceeded)
	elsewhere.Namespace = "team"
	c := pods(elsewhere, refused("y", "full\x1b[2J\nPlaced:\u202e"), pod("z", "", v1.PodPending))
	for i := range maxNamesPerGroup + 2 {
		c.pods = append(c.pods, pod(fmt.Sprint("a", i), "n", v1.PodRunning))
	}
	const want = `Placed:
  long-name  team/b (Succeeded)
  n          a0, a1, a2, a3, a4, a5 and 2 more

Waiting:
  y
      full\x1b[2J\nPlaced:\u202e
  z
      no answer from a scheduler named "other"

`
	if diff := cmp.Diff(want, report(c)); diff != "" {
		t.Error(diff)
	}
}

func reservation(name string, status schedulingv1alpha1.ReservationStatus) *schedulingv1alpha1.Reservation {
	return &schedulingv1alpha1.Reservation{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: status}
}

func refusedReservation() *schedulingv1alpha1.Reservation {
	return reservation("late", schedulingv1alpha1.ReservationStatus{
		Phase:      schedulingv1alpha1.ReservationPending,
		Conditions: []schedulingv1alpha1.ReservationCondition{{Type: schedulingv1alpha1.ReservationScheduled, Status: v1.ConditionFalse, Message: "full"}},
	})
}

func cores(amount string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse(amount)}
}

// withQuota adds one whose min is 2.
func withQuota(c cluster, name, used string) cluster {
	c.quotas = append(c.quotas, &sigsv1alpha1.ElasticQuota{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{keys.AnnotationQuotaRuntime: `{"cpu":"5"}`}},
		Spec:       sigsv1alpha1.ElasticQuotaSpec{Min: cores("2"), Max: cores("8")},
		Status:     sigsv1alpha1.ElasticQuotaStatus{Used: cores(used)},
	})
	return c
}

func TestReportOfFeatures(t *testing.T) {
	c := cluster{
		events: []*v1.Event{
			{Reason: "Preempted", Message: "for urgent", InvolvedObject: v1.ObjectReference{Namespace: "team", Name: "low"}},
			{Reason: "Scheduled", Message: "not shown"},
		},
		reservations: []*schedulingv1alpha1.Reservation{
			reservation("web", schedulingv1alpha1.ReservationStatus{
				Phase: schedulingv1alpha1.ReservationAvailable, NodeName: "n\t1", Allocatable: cores("6"), Allocated: cores("4"),
			}),
			refusedReservation(),
		},
		podGroups: []*sigsv1alpha1.PodGroup{{
			ObjectMeta: named("train"), Spec: sigsv1alpha1.PodGroupSpec{MinMember: 2},
			Status: sigsv1alpha1.PodGroupStatus{Phase: sigsv1alpha1.PodGroupRunning, Running: 3},
		}},
	}
	const want = `Placed: nothing

Waiting:
  Reservation late
      full

Evicted:
  team/low
      for urgent

Reservations:
  NAME  PHASE      NODE  RESERVED  USED
  late  Pending    -     -         -
  web   Available  n\t1  cpu:6     cpu:4

PodGroups:
  NAME   PHASE    MIN  RUNNING
  train  Running  2    3

Quotas:
  NAME  PARENT  MIN    MAX    SHARE  USED
  shop  -       cpu:2  cpu:8  cpu:5  cpu:3

`
	if diff := cmp.Diff(want, report(withQuota(withQuota(c, "shop", "3"), keys.DefaultQuota, "1"))); diff != "" {
		t.Error(diff)
	}
}

func TestReportComesOnlyAtRest(t *testing.T) {
	const reclaimDelay = 2 * stallPeriod
	waiting := pods(refused("p", "full"))
	defaults, err := config.Default([]string{"berth"})
	if err != nil {
		t.Fatal(err)
	}
	member := pod("member", "n", v1.PodRunning)
	member.Labels = map[string]string{keys.LabelQuotaName: "q", "scheduling.x-k8s.io/pod-group": "train"}
	member.Spec.Containers = []v1.Container{{Resources: v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse("2")}}}}
	withCounts := func(running int32, used string) cluster {
		group := &sigsv1alpha1.PodGroup{ObjectMeta: named("train"), Status: sigsv1alpha1.PodGroupStatus{Running: running}}
		return withQuota(cluster{settings: &defaults.Settings, pods: []*v1.Pod{member}, podGroups: []*sigsv1alpha1.PodGroup{group}}, "q", used)
	}
	early := refused("early", "members are missing")
	early.Status.Conditions[0].Reason = "WaitingForGang"
	early.Annotations = map[string]string{"berth.dev/gang": "true"}
	early.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&batchv1.Job{ObjectMeta: named("job")}, batchv1.SchemeGroupVersion.WithKind("Job"))}
	for name, tc := range map[string]struct {
		cluster cluster
		wait    time.Duration
		want    standstill
	}{
		"settled":                   {pods(), quietPeriod, settled},
		"stalled":                   {pods(pod("p", "", v1.PodPending)), stallPeriod, stalled},
		"a reclaim may be due":      {withQuota(waiting, "q", "3"), quietPeriod + reclaimDelay, settled},
		"nobody borrows":            {withQuota(waiting, "q", "2"), quietPeriod, settled},
		"nobody waits":              {withQuota(pods(), "q", "3"), quietPeriod, settled},
		"the default quota is full": {withQuota(waiting, keys.DefaultQuota, "3"), quietPeriod, settled},
		"statuses are current":      {withCounts(1, "2"), quietPeriod, settled},
		"a PodGroup lags":           {withCounts(0, "2"), lagPeriod, settled},
		"a quota lags":              {withCounts(1, "1"), lagPeriod, settled},
		"a member's reason lags":    {cluster{settings: &defaults.Settings, pods: []*v1.Pod{early}}, lagPeriod, settled},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			clock := clocktesting.NewFakeClock(time.Now())
			n := narrator{out: &terminal{w: &out}, clock: clock, reclaimDelay: reclaimDelay}
			snapshot := func() cluster { return tc.cluster }
			for _, changes := range []int64{0, 0, 1, 1} { // The change starts the wait again.
				clock.Step(tc.wait - 1)
				if state, _ := n.observe(changes, snapshot); state != noStandstill || strings.Contains(out.String(), "Placed") {
					t.Fatalf("reported early:\n%s", &out)
				}
			}
			clock.Step(1)
			if state, printed := n.observe(1, snapshot); state != tc.want || !printed {
				t.Errorf("got standstill %v, printed %v", state, printed)
			}
			// A stage that changes nothing must still end.
			n.expectChanges()
			clock.Step(tc.wait)
			if state, printed := n.observe(1, snapshot); state != tc.want || printed {
				t.Errorf("the second time, got standstill %v, printed %v", state, printed)
			}
			if line, rest, _ := strings.Cut(out.String(), "\n\n"); !strings.HasPrefix(line, progress(tc.cluster)) || rest != report(tc.cluster) {
				t.Errorf("got:\n%s", &out)
			}
		})
	}
}
