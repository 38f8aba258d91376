package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// A victim's replacement that took the room back would be evicted again, without end.
func TestAReplacementDoesNotTakeTheRoomThatItWasEvictedFor(t *testing.T) {
	for name, tc := range map[string]struct {
		cluster          []Object
		victim, claimant PodBuilder
	}{
		"by the min of a parent quota": {
			cluster:  []Object{Node("n", "cpu=4"), Quota("org", "cpu=8", "cpu=8").Parent(), Quota("team", "cpu=8", "cpu=8").Under("org"), Node("other", "cpu=4")},
			victim:   Pod("victim", "cpu=4").InQuota("org").Priority(5).Selecting(corev1.LabelHostname + "=n"),
			claimant: Pod("claimant", "cpu=4").InQuota("team").Selecting(corev1.LabelHostname + "=n"),
		},
		"by way of booked room": {
			cluster:  []Object{Node("n", "cpu=6"), bookingFor(Pod("later", "cpu=4"), 10*time.Hour, time.Hour)},
			victim:   Pod("victim", "cpu=2").With(labelledInterruptible),
			claimant: Pod("claimant", "cpu=2").Priority(5),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, append(tc.cluster, tc.victim)...)
			c.VictimsLinger = true
			c.Settle()
			c.Apply(tc.claimant)
			c.Advance(15 * time.Second)
			replacement := tc.victim.DeepCopy()
			replacement.Name = "replacement"
			c.Apply(replacement)
			c.Advance(time.Second)
			c.Delete(tc.victim)
			c.Advance(15 * time.Second)
			if c.Placements()["claimant"] != "n" || !slices.Equal(c.Evicted, []string{"victim"}) {
				t.Fatalf("placed %v, after evicting %v", c.Placements(), c.Evicted)
			}
		})
	}
}

func TestAQuotaStillUsesTheReservationThatAHolderIsToDrawOn(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Quota("team", "cpu=4", "cpu=8"), runningFor("busy", "cpu=2", "n", time.Hour),
		Reservation(Pod("spot", "cpu=2").InQuota("team"), "owns=spot").Reusable(schedulingv1alpha1.AllocatePolicyAligned))
	c.Settle()
	c.Apply(Pod("owner", "cpu=4").InQuota("team").Label("owns", "spot").With(func(pod *corev1.Pod) { pod.Spec.PreemptionPolicy = new(corev1.PreemptNever) }))
	c.Advance(holdRoomAfter + time.Minute)
	used := Get[*sigsv1alpha1.ElasticQuota](c, "team").Status.Used
	if held := model.HeldNode(Get[*corev1.Pod](c, "owner")); held != "n" || used.Cpu().Value() != 2 {
		t.Fatalf("the owner holds %q, and the quota uses %v cpu, want n and 2", held, used.Cpu())
	}
}

func TestNobodyBackfillsAReservationThatAHolderIsToDrawOn(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=6"), runningFor("busy", "cpu=4", "n", time.Hour),
		Reservation(Pod("spot", "cpu=2"), "owns=spot").Reusable(schedulingv1alpha1.AllocatePolicyAligned))
	c.Settle()
	c.Apply(Pod("owner", "cpu=4").Label("owns", "spot"))
	c.Advance(holdRoomAfter + time.Minute)
	if held := model.HeldNode(Get[*corev1.Pod](c, "owner")); held != "n" {
		t.Fatalf("the owner holds %q", held)
	}
	c.Apply(Pod("stranger", "cpu=2"))
	c.ExpectPlaced("busy", "spot")
}

func TestRefusedEvictionLeavesNoClaimInAnotherNomineesWay(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("goes", "cpu=2").On("n"), Pod("stays", "cpu=2").Priority(1).On("n"))
	c.VictimsLinger = true
	c.RefusesEviction = func(pod *corev1.Pod) bool { return pod.Name == "stays" }
	c.Apply(Pod("first", "cpu=2").Priority(10))
	expectNominated(t, c, "first", "n")

	c.Apply(Pod("second", "cpu=2").Priority(10))
	c.Drain()
	if claim := c.Engine.Ledger().Claim(Get[*corev1.Pod](c, "second").UID); claim != nil {
		t.Errorf("room on %s is still kept for the pod whose eviction was refused", claim.Node.Name)
	}
	finishEvictions(c)
	c.ExpectPlaced("first", "stays")
}
