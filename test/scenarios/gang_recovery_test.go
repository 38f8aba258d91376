package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestGangNeverBindsInPartWhileItComesAndGoes(t *testing.T) {
	blocker, members := Pod("blocker", "cpu=4").On("n1"), gangOf("g", 2, 2, "cpu=4")
	c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4"), blocker)
	for range 50 {
		for _, member := range members {
			c.Delete(member)
			c.Drain()
		}
		for _, member := range members {
			c.Apply(member)
			c.Drain()
		}
	}
	if len(c.Plans) > 0 {
		t.Fatalf("%d plans were sent to bind", len(c.Plans))
	}
	c.Delete(blocker)
	c.ExpectPlaced("g-0", "g-1")
}

func TestGangThatIsBrokenGoesBeforeOlderJobs(t *testing.T) {
	cordon := func(c *Cluster, on bool) { Edit(c, "n2", func(node *corev1.Node) { node.Spec.Unschedulable = on }) }
	for priority, winner := range map[int32]string{0: "g-1", 1: "filler"} {
		t.Run(fmt.Sprint("filler of priority ", priority), func(t *testing.T) {
			members := gangOf("g", 2, 2, "nvidia.com/gpu=1")
			c := New(t, Options{}, Node("n1", "nvidia.com/gpu=1"), Node("n2", "nvidia.com/gpu=1"), members[0], members[1])
			c.Settle()
			c.Apply(Pod("filler", "nvidia.com/gpu=1").Priority(priority).With(func(pod *corev1.Pod) {
				pod.Spec.PreemptionPolicy = new(corev1.PreemptNever)
			}))
			c.Settle()

			cordon(c, true)
			c.Delete(members[1])
			c.Settle()
			c.Apply(members[1])
			c.ExpectPlaced("g-0")
			cordon(c, false)
			c.ExpectPlacements(Placements{"g-0": "n1", winner: "n2"})
		})
	}
}

func TestGangFinishesBindsThatWereCutShort(t *testing.T) {
	for _, policy := range []model.MatchPolicy{model.MatchOnceSatisfied, model.MatchWaitingAndRunning, model.MatchOnlyWaiting} {
		for cause, restart := range map[string]bool{"failed binds": false, "restart": true} {
			t.Run(string(policy)+"/"+cause, func(t *testing.T) {
				c := New(t, Options{Tune: func(s *model.Settings) { s.Gangs.DefaultMatchPolicy = policy }}, Node("n", "cpu=3"))
				c.Apply(gangOf("g", 3, 3, "cpu=1")...)
				c.OnBind = gangRefuseBind("g-1", "g-2")
				c.Drain()
				if diff := cmp.Diff(Placements{"g-0": "n"}, c.Placements()); diff != "" {
					t.Fatalf("placements (-want +got):\n%s", diff)
				}

				c.OnBind = nil
				if restart {
					c.Apply(Pod("older", "cpu=1").With(func(pod *corev1.Pod) { pod.CreationTimestamp = metav1.NewTime(Start().Add(-time.Hour)) }))
					c.Restart()
				}
				c.ExpectPlaced("g-0", "g-1", "g-2")
			})
		}
	}
}

func TestGangKeepsBoundMembersWhileOneBindFails(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=3"))
	c.Apply(gangOf("g", 3, 3, "cpu=1")...)
	c.OnBind = gangRefuseBind("g-1")
	c.Advance(time.Minute)
	if diff := cmp.Diff(Placements{"g-0": "n", "g-2": "n"}, c.Placements()); diff != "" {
		t.Fatalf("placements (-want +got):\n%s", diff)
	}
	if wait := c.Waits()["g-1"]; wait.Code != model.SchedulerError || !strings.Contains(wait.Message, "the webhook said no") {
		t.Errorf("g-1 says %v, want the bind's error", wait)
	}
	if len(c.Plans) > 12 {
		t.Errorf("%d attempts in a minute: it does not back off", len(c.Plans))
	}

	c.OnBind = nil
	c.Advance(10 * time.Second)
	c.ExpectPlaced("g-0", "g-1", "g-2")
}

func TestGangInFlight(t *testing.T) {
	member := func(name string) Object { return Pod(name, "cpu=1").InPodGroup("g") }
	tests := map[string]struct {
		change func(*Cluster)
		want   Placements
	}{
		"loses a member":     {func(c *Cluster) { c.Delete(member("b")) }, Placements{"plain": "n2"}},
		"loses a node":       {func(c *Cluster) { c.Delete(Node("n2", "")) }, Placements{"plain": "n1"}},
		"loses its PodGroup": {func(c *Cluster) { c.Delete(PodGroup("g", 2)) }, Placements{"plain": "n1"}},
		"has a member begin to terminate": {func(c *Cluster) {
			Edit(c, "b", func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(Start())) })
		}, Placements{"plain": "n2"}},
		"has a member replaced": {func(c *Cluster) {
			c.Delete(member("b"), Pod("plain", ""))
			c.Apply(member("b"))
		}, Placements{"a": "n1", "b": "n2"}},
		"has a node replaced": {func(c *Cluster) {
			c.Delete(Node("n2", ""))
			c.Apply(Node("n3", "cpu=1"), Node("n4", "cpu=1"))
		}, Placements{"a": "n1", "b": "n4", "plain": "n3"}},
		"gains a member": {func(c *Cluster) {
			c.Apply(member("c"), Node("n3", "cpu=1"), Node("n4", "cpu=1"))
		}, Placements{"a": "n1", "b": "n2", "plain": "n3", "c": "n4"}},
		"is lost in a restart": {(*Cluster).Restart, Placements{"a": "n1", "b": "n2"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n1", "cpu=1"), Node("n2", "cpu=1"), PodGroup("g", 2), member("a"), member("b"))
			c.HoldBinds = true
			c.Settle()
			c.Apply(Pod("plain", "cpu=1"))
			c.ExpectWaiting("plain", model.Unschedulable, "Insufficient cpu")

			test.change(c)
			c.Drain()
			c.HoldBinds = false
			c.ExpectPlacements(test.want)
		})
	}
}

func TestGangOfAnOldNameStartsAfresh(t *testing.T) {
	group, a, b := PodGroup("g", 2), Pod("a", "cpu=1").InPodGroup("g"), Pod("b", "cpu=1").InPodGroup("g")
	for name, replace := range map[string]func(*Cluster){
		"deletions come first": func(c *Cluster) {
			c.Delete(a, b, group)
			c.Apply(group, a)
		},
		"a deletion comes last": func(c *Cluster) {
			c.Delete(group, a)
			c.Apply(group, a)
			c.Delete(b)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=2"), group, a, b)
			c.ExpectPlaced("a", "b")
			replace(c)
			c.ExpectWaiting("a", model.WaitingForGang, "has 1 of 2")
			c.Apply(b)
			c.ExpectPlaced("a", "b")
		})
	}
}

func gangClaiming(claim string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}}}
	}
}

func TestGangMembersThatAreDeletedLeaveNothingBehind(t *testing.T) {
	doomed := Pod("a", "cpu=1").InGang("g", 1).With(gangClaiming("data"))
	c := New(t, Options{}, Node("n", "cpu=1"), &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data"}})
	for i := range 200 {
		c.Apply(doomed)
		if i%3 > 0 {
			c.Advance(time.Duration(i%20) * time.Millisecond)
		}
		c.Delete(doomed)
	}
	c.Apply(Pod("a", "cpu=1").InGang("g", 1))
	c.ExpectPlaced("a")
	if c.Backlog != (engine.Backlog{}) {
		t.Errorf("the backlog is %+v, want none", c.Backlog)
	}
	gangExpectRest(t, c)
}

func TestGangNamesTheVolumeThatItWaitsFor(t *testing.T) {
	cluster := func(t *testing.T, provisioner string) *Cluster {
		return New(t, Options{}, Node("n", "cpu=8"), PodGroup("g", 2),
			&storagev1.StorageClass{
				ObjectMeta:  metav1.ObjectMeta{Name: "late"},
				Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
			},
			&corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "scratch", ResourceVersion: "1"},
				Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: new("late")},
			},
			Pod("a", "cpu=1").InPodGroup("g").With(gangClaiming("scratch")), Pod("b", "cpu=1").InPodGroup("g"))
	}
	scheduling := sigsv1alpha1.PodGroupStatus{Phase: sigsv1alpha1.PodGroupScheduling}

	t.Run("no provisioner", func(t *testing.T) {
		c := cluster(t, "kubernetes.io/no-provisioner")
		c.ExpectWaiting("b", model.Unschedulable, `"default/a"`, "persistent volumes")
		gangExpectStatus(t, c, "g", scheduling)
	})
	t.Run("a provisioner that never answers", func(t *testing.T) {
		c := cluster(t, "example.com/silent")
		c.HoldBinds = true
		c.ExpectWaiting("a", model.Preparing, "scratch")
		c.ExpectWaiting("b", model.Preparing, "scratch", "default/a")
		gangExpectStatus(t, c, "g", scheduling)
	})
}
