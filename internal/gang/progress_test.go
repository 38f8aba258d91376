package gang

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func TestReplacementsUnderEachPolicy(t *testing.T) {
	for policy, steps := range map[model.MatchPolicy][]string{
		model.MatchOnceSatisfied:     {"ns/a needs 0 of 1"},
		model.MatchWaitingAndRunning: {waitsFor(a, 2, 3), "ns/a needs 2 of 2"},
		model.MatchOnlyWaiting:       {waitsFor(a, 1, 3), waitsFor(a, 2, 3), "ns/a needs 3 of 3"},
	} {
		t.Run(string(policy), func(t *testing.T) {
			c := newCluster()
			pods := c.create(a, 3, withMin(3), withPolicy(policy))
			c.bind(pods, "ns/a", 3)
			c.drop(pods[:2])
			for _, want := range steps {
				c.create(a, 1, withMin(3), withPolicy(policy))
				c.expect(t, a, want+", broken")
			}
		})
	}
}

func TestDefaultPolicyComesFromTheSettings(t *testing.T) {
	c := newCluster()
	c.Registry = NewRegistry(model.GangSettings{DefaultMatchPolicy: model.MatchOnlyWaiting})
	c.bind(c.create(a, 2, withMin(2)), "ns/a", 2)
	c.create(a, 1)
	c.expect(t, a, waitsFor(a, 1, 2))
}

func TestPresetNodeNameCountsButDoesNotSatisfy(t *testing.T) {
	c := newCluster()
	c.create(a, 1, withMin(3), onNode)
	c.create(a, 2)
	c.expect(t, a, "ns/a needs 2 of 2, broken")
}

func TestSatisfactionEnds(t *testing.T) {
	started := func() (*cluster, []string) {
		c := newCluster()
		c.createPodGroup(a, 2)
		pods := c.create(a, 2, byLabel)
		c.bind(pods, "ns/a", 2)
		c.create(a, 1, byLabel)
		c.expect(t, a, "ns/a needs 0 of 1")
		return c, pods
	}
	t.Run("with the last bound member", func(t *testing.T) {
		c, pods := started()
		c.drop(pods[:1])
		c.expect(t, a, "ns/a needs 0 of 1, broken")
		c.edit(pods[1:], terminating)
		c.expect(t, a, waitsFor(a, 1, 2))
	})
	t.Run("when the minimum rises", func(t *testing.T) {
		c, _ := started()
		c.setMin(a, 4)
		c.expect(t, a, waitsFor(a, 3, 4)+", broken")
		c.create(a, 1, byLabel)
		c.expect(t, a, "ns/a needs 2 of 2, broken")
	})
	t.Run("when a relist finds a new PodGroup", func(t *testing.T) {
		c, pods := started()
		c.createPodGroup(a, 2)
		c.drop(pods)
		c.expect(t, a, waitsFor(a, 1, 2))
	})
}

func TestSatisfactionOutlivesTheFirstMembers(t *testing.T) {
	c := newCluster()
	first := c.create(a, 3, withMin(3))
	c.bind(first, "ns/a", 3)
	c.bind(c.create(a, 1, withMin(3)), "ns/a", 1)
	c.drop(first)
	c.create(a, 2, withMin(3))
	c.expect(t, a, "ns/a needs 0 of 2, broken")
	c.restart()
	c.expect(t, a, "ns/a needs 2 of 2, broken")
}

func TestForgettingHistoryIsLikeARestart(t *testing.T) {
	c := newCluster()
	first := c.create(a, 3, withMin(3))
	c.bind(first, "ns/a", 3)
	c.bind(c.create(a, 1, withMin(3)), "ns/a", 1)
	c.create(a, 2, withMin(3))
	c.ForgetHistory(a)
	c.expect(t, a, "ns/a needs 0 of 2")
	c.drop(first)
	c.ForgetHistory(a)
	c.expect(t, a, "ns/a needs 2 of 2, broken")
}

func TestStartedGroupDoesNotWaitForAGangThatLeft(t *testing.T) {
	c := newCluster()
	stays, leaves := c.create(a, 1, withMin(1), both), c.create(b, 2, withMin(2), both)
	c.bind(append(stays, leaves...), "ns/a,ns/b", 3)
	c.drop(leaves)
	c.create(a, 1)
	c.expect(t, a, "ns/a needs 0 of 1")
	c.create(b, 1, withMin(2), both)
	c.expect(t, a, "ns/a needs 0 of 1, ns/b needs 0 of 1, broken")
}

func TestReleaseOfAnotherGroupIsNoEvidence(t *testing.T) {
	c := newCluster()
	c.bind(c.create(a, 1, withMin(2)), "ns/a,ns/b", 5)
	c.expect(t, a, waitsFor(a, 1, 2)+", broken")
}

func TestOnlyWaitingIsStrictAgainOnceCompleted(t *testing.T) {
	c := newCluster()
	c.createPodGroup(a, 3, withPolicy(model.MatchOnlyWaiting))
	pods := c.create(a, 3)
	c.bind(pods[:2], "ns/a", 3)
	c.expect(t, a, "ns/a needs 1 of 1, broken")
	c.bind(pods[2:], "ns/a", 1)
	c.create(a, 1)
	c.expect(t, a, waitsFor(a, 1, 3))
}

func TestSuccessStrandsNobodyAndNewRunsStartWhole(t *testing.T) {
	type scenario struct {
		// before is how many pods wait while the first three run, and after is
		// how many are created once those have succeeded.
		before, after int
		job           string
		want          string
	}
	for name, s := range map[string]scenario{
		"members that waited":       {before: 2},
		"more pods of the same job": {after: 2, job: "first"},
		"pods of another job":       {after: 2, job: "second", want: waitsFor(a, 2, 3)},
		"new bare pods":             {after: 3, want: "ns/a needs 3 of 3"},
	} {
		for _, policy := range policies {
			t.Run(name+"/"+string(policy), func(t *testing.T) {
				c := newCluster()
				settings := []option{withMin(3), withPolicy(policy)}
				first := c.create(a, 3, append(settings, ownedBy("first"))...)
				c.bind(first, "ns/a", 3)
				c.create(a, s.before, settings...)
				c.edit(first, c.inPhase(corev1.PodSucceeded))
				if s.job != "" {
					settings = append(settings, ownedBy(s.job))
				}
				c.create(a, s.after, settings...)

				want := s.want
				if want == "" && policy == model.MatchOnlyWaiting {
					want = "ns/a needs 2 of 2"
				} else if want == "" {
					want = "ns/a needs 0 of 2"
				}
				c.expect(t, a, want)
				c.restart()
				c.expect(t, a, want)
			})
		}
	}
}

func TestNewRunOwesNothingToTheOldOne(t *testing.T) {
	c := newCluster()
	old := slices.Concat(c.create(a, 2, withMin(2), both), c.create(b, 2, withMin(2), both))
	c.bind(old, "ns/a,ns/b", 4)
	c.edit(old, c.inPhase(corev1.PodSucceeded))

	c.create(a, 1, withMin(3), onNode)
	c.create(a, 2, withMin(3))
	c.expect(t, a, "ns/a needs 2 of 2, broken")
}

func TestCompletedGangDoesNotHoldUpItsGroup(t *testing.T) {
	c := newCluster()
	settings := []option{withMin(1), both, withPolicy(model.MatchWaitingAndRunning)}
	first := slices.Concat(c.create(a, 1, settings...), c.create(b, 1, settings...))
	c.bind(first, "ns/a,ns/b", 2)
	c.create(b, 1, settings...)
	c.edit(first, c.inPhase(corev1.PodSucceeded))
	c.expect(t, b, "ns/a needs 0 of 0, ns/b needs 0 of 1")
}

func TestReservationsAreMembersUntilTheyEnd(t *testing.T) {
	c := newCluster()
	set := func(name string, phase schedulingv1alpha1.ReservationPhase) {
		c.SetMember(model.ParseReservation(&schedulingv1alpha1.Reservation{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{keys.LabelPodGroup: "a"}},
			Spec: schedulingv1alpha1.ReservationSpec{
				Template: &corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Namespace: "ns"},
					Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "room"}}},
				},
				Owners: []schedulingv1alpha1.ReservationOwner{{LabelSelector: &metav1.LabelSelector{}}},
				TTL:    &metav1.Duration{},
			},
			Status: schedulingv1alpha1.ReservationStatus{Phase: phase, NodeName: "node"},
		}, func(string) (int32, bool) { return 0, false }))
	}
	c.createPodGroup(a, 2)
	set("r", schedulingv1alpha1.ReservationPending)
	pod := c.create(a, 1, byLabel)
	c.expect(t, a, "ns/a needs 2 of 2")

	set("r", schedulingv1alpha1.ReservationAvailable)
	c.edit(pod, onNode, c.inPhase(corev1.PodRunning))
	c.expectStatus(t, counts{Phase: sigsv1alpha1.PodGroupRunning, Scheduled: 2, Running: 2})

	set("r", schedulingv1alpha1.ReservationFailed)
	c.expectStatus(t, counts{Phase: sigsv1alpha1.PodGroupScheduling, Scheduled: 1, Running: 1})
}
