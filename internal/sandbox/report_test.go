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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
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

func TestReportComesOnlyAtRest(t *testing.T) {
	for name, tc := range map[string]struct {
		cluster           cluster
		once              bool
		wait              time.Duration
		wantDone, wantErr bool
	}{
		"settled":         {cluster: pods(), wait: quietPeriod},
		"settled, --once": {cluster: pods(), once: true, wait: quietPeriod, wantDone: true},
		"stalled":         {cluster: pods(pod("p", "", v1.PodPending)), wait: stallPeriod},
		"stalled, --once": {cluster: pods(pod("p", "", v1.PodPending)), once: true, wait: stallPeriod, wantDone: true, wantErr: true},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			clock := clocktesting.NewFakeClock(time.Now())
			n := narrator{out: &terminal{w: &out}, clock: clock, once: tc.once}
			snapshot := func() cluster { return tc.cluster }
			for _, changes := range []int64{0, 0, 1, 1} { // The change starts the wait again.
				clock.Step(tc.wait - 1)
				if done, _ := n.observe(changes, snapshot); done || strings.Contains(out.String(), "Placed") {
					t.Fatalf("reported early:\n%s", &out)
				}
			}
			clock.Step(1)
			if done, err := n.observe(1, snapshot); done != tc.wantDone || (err != nil) != tc.wantErr {
				t.Errorf("got done %v and error %v", done, err)
			}
			if diff := cmp.Diff(progress(tc.cluster)+"\n\n"+report(tc.cluster), out.String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}
