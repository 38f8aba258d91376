package scenarios

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestANominatedOwnerStaysInsideItsReservationOverARestart(t *testing.T) {
	low := reservationOwner("low", "cpu=6")
	c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("r", "cpu=6").Reusable(reservationRestricted))
	c.Apply(low)
	c.Settle()
	c.VictimsLinger = true
	c.Apply(reservationDependant("high", "cpu=4", "{}").Priority(10))
	c.Settle()
	if node := Get[*corev1.Pod](c, "high").Status.NominatedNodeName; node != "n" {
		t.Fatalf("high is nominated for %q", node)
	}
	checkAgainstFreshEngine(t, c)

	// The victim goes while there is no leader. A stranger that comes first finds the room beside the Reservation.
	c.Restart()
	c.Delete(low)
	c.Apply(Pod("stranger", "cpu=4").Priority(10))
	c.CatchUp()
	if free := c.Engine.Ledger().Column(corev1.ResourceCPU).Free(c.Engine.Ledger().Node("n").Slot); free != 4000 {
		t.Errorf("%dm of cpu is free, want 4000m", free)
	}
	c.ExpectPlaced("r", "high", "stranger")
}

func TestRoomIsKeptForAnotherSchedulersNomineeOnRequest(t *testing.T) {
	nominee := Pod("nominee", "cpu=3").Priority(5).With(func(pod *corev1.Pod) {
		pod.Spec.SchedulerName, pod.Status.NominatedNodeName = "other", "n"
	})
	cluster := func(gate bool, priority int32) *Cluster {
		return New(t, Options{Tune: func(s *model.Settings) { s.Preemption.OthersNominees = gate }}, Node("n", "cpu=4"), nominee, Pod("ours", "cpu=3").Priority(priority))
	}
	cluster(false, 5).ExpectPlaced("ours")
	cluster(true, 6).ExpectPlaced("ours")
	c := cluster(true, 5)
	c.ExpectWaiting("ours", model.Unschedulable, "nominee")
	Edit(c, "nominee", func(pod *corev1.Pod) { pod.Status.NominatedNodeName = "" })
	c.ExpectPlaced("ours")
}

func TestAReservationBooksThePartsOfItsGPUsOnRequest(t *testing.T) {
	cluster := func(gate bool) *Cluster {
		cards := GPUs("n", 1, "16Gi")
		c := New(t, Options{Tune: func(s *model.Settings) { s.Reservations.ReserveGrantedGPUs = gate }},
			Node("n", "cpu=4").Offering(cards), cards, reservationOf("r", "nvidia.com/gpu=1").Reusable(reservationRestricted))
		c.Settle()
		c.Restart()
		c.Apply(reservationOwner("half", "koordinator.sh/gpu-core=50,koordinator.sh/gpu-memory-ratio=50"))
		return c
	}
	cluster(false).ExpectWaiting("half", model.Unschedulable, "hold none of the requested resources")
	c := cluster(true)
	reservationExpectUse(t, c, "half", "r")
	if memory := Get[*reservationObject](c, "r").Status.Allocatable[keys.ResourceGPUMemory]; memory.String() != "16Gi" {
		t.Errorf("it holds %s of GPU memory", &memory)
	}
	checkNothingOverfull(t, c)
}

// It is koord-manager that adds a Device's cards to its node's allocatable, and the kubelet insists on that.
func TestPartsOfCardsNeedTheNodeToOfferThem(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), GPUs("n", 2, "16Gi"), Pod("half", "koordinator.sh/gpu=50"))
	c.ExpectWaiting("half", model.Unschedulable, "Insufficient koordinator.sh/gpu")
	c.Apply(Node("n", "cpu=4").Offering(GPUs("n", 2, "16Gi")))
	c.ExpectPlaced("half")
}

// It is koord-manager's webhook that keeps pods out of a parent, unless its gate is on.
func TestAPodMayJoinAParentQuota(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=16"), Quota("org", "cpu=4", "cpu=4").Parent(), Quota("team", "cpu=1", "cpu=4").Under("org"),
		Pod("first", "cpu=3").InQuota("org"), Pod("second", "cpu=3").InQuota("org"))
	c.ExpectPlaced("first")
	c.ExpectWaiting("second", model.WaitingForQuota)
}
