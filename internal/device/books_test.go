package device_test

import (
	"slices"
	"testing"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/model"
)

var (
	owner      = device.Scope{DrawsOn: "booked"}
	restricted = device.Scope{DrawsOn: "booked", Restricted: true}
)

// withReservation has three GPUs. The Reservation gets the second.
func withReservation(t *testing.T, requests string) *cluster {
	t.Helper()
	c := oneNode(model.LeastAllocated, gpus(3, "16Gi"), nics(1))
	first := c.occupy(0, 0, 100)
	if got := c.seat(0, standInOf("booked", requests), device.Scope{}); got != "gpu1" {
		t.Fatalf("the Reservation got %q", got)
	}
	c.Remove(0, first.UID)
	return c
}

func TestAReservationsCardsGoToItsOwnersAndAreCountedOnce(t *testing.T) {
	c := withReservation(t, "gpu=100")
	c.run(t, gets("gpu=300", noGPU), step{"gpu=40", owner, "gpu1"})
	c.wantFree(t, 100, 0, 100, 100)
	c.Remove(0, "booked")
	c.wantFree(t, 100, 60, 100, 100)
}

func TestAnOwnerMayOutgrowItsReservation(t *testing.T) {
	c := withReservation(t, "gpu=50")
	c.run(t, step{"gpu=70", owner, "gpu1"}, step{"gpu=70", owner, "gpu0"})
	c.wantFree(t, 30, 30, 100, 100)
	withReservation(t, "gpu=100").run(t, step{"gpu=200", owner, "gpu0 gpu1"})
}

func TestARestrictedOwnerStaysInsideWhatIsBooked(t *testing.T) {
	withReservation(t, "gpu=50").run(t,
		step{"gpu=60", restricted, noGPU}, step{"gpu=30 rdma=1", restricted, "gpu1 rdma0"}, step{"gpu=30", restricted, noGPU})
	withReservation(t, "gpu-memory-ratio=50").run(t, step{"gpu-core=80 gpu-memory-ratio=50", restricted, "gpu1"})
}

func TestAPodThatIgnoresReservationsTakesTheirCardsLast(t *testing.T) {
	ignoring := device.Scope{IgnoresReservations: true}
	withReservation(t, "gpu=100").run(t,
		step{"gpu=200", ignoring, "gpu0 gpu2"}, step{"gpu=100", ignoring, "gpu1"}, step{"gpu=100", owner, noGPU}, step{"gpu=1", restricted, noGPU})
}

func TestOverlappingGrantsShowAsOverfull(t *testing.T) {
	c := oneNode(model.LeastAllocated, gpus(1, "16Gi"))
	victim := c.occupy(0, 0, 70)
	c.occupy(0, 0, 60)
	c.wantFree(t, -30)
	c.run(t, gets("gpu-memory=1", noGPU))
	c.Remove(0, victim.UID)
	c.wantFree(t, 40)
}

func TestPodsWithoutAGrantAreCounted(t *testing.T) {
	c := oneNode(model.MostAllocated, gpus(4, "16Gi"))
	c.Add(0, c.pod("gpu=30"), "")
	c.Add(0, c.pod("nvidia.com/gpu=2"), "")
	c.occupy(0, 1, 50)
	c.wantFree(t, 0, 20, 0, 100)
	c.run(t, gets("gpu=100", "gpu3"), gets("gpu=30", noGPU))
	c.Add(0, c.pod("gpu=30"), "")
	c.wantFree(t, 0, -10, 0, 0)
}

func TestAReservationWithoutAGrantIsCountedOnceWithItsOwners(t *testing.T) {
	c := oneNode(model.LeastAllocated, gpus(3, "16Gi"))
	first := c.occupy(0, 0, 100)
	c.Add(0, standInOf("booked", "gpu=100"), "")
	c.Add(0, c.pod("gpu=30"), "booked")
	c.run(t, step{"gpu=70", restricted, "gpu1"}, step{"gpu=1", restricted, noGPU})
	c.Remove(0, first.UID)
	c.wantFree(t, 100, 0, 100)
}

func TestANodeWithoutAnInventoryPassesUntilItShowsThatItHadOne(t *testing.T) {
	c := oneNode(model.LeastAllocated)
	if c.run(t, gets("nvidia.com/gpu=1", "")); c.Concerns(c.demand(c.pod("gpu=1"))) {
		t.Error("the books are active with no inventory and no grant")
	}
	c.SetInventory(inventoryOf("0", gpus(3, "16Gi")))
	c.run(t, gets("nvidia.com/gpu=1", "gpu1"))
	c.RemoveInventory("0")
	if c.Judge(0, c.demand(c.pod("nvidia.com/gpu=1")), device.Scope{}) != device.Passes {
		t.Error("one pod's word closes a node that shows no other sign of an inventory")
	}
	c.SetNode(0, nodeOf("0", "cpu=64 gpu-memory-ratio=300"))
	c.run(t, gets("nvidia.com/gpu=1", noGPU+" (the node's Device object is missing)"), gets("cpu=1", ""))
	if d := c.demand(c.pod("gpu=1")); !c.Concerns(d) || c.Suits(0, d) {
		t.Error("the missing inventory does not show")
	}
}

func TestOnlyRealChangesOfCardsAreReported(t *testing.T) {
	c := oneNode(model.LeastAllocated, gpus(2, "16Gi"))
	check := func(event string, want ...int) {
		t.Helper()
		if got := c.TakeChanged(); !slices.Equal(got, want) {
			t.Errorf("%s: changed %v, want %v", event, got, want)
		}
	}
	check("added", 0)
	c.SetInventory(inventoryOf("0", gpus(2, "16Gi")))
	check("written again")
	c.SetInventory(inventoryOf("0", gpus(2, "16Gi").failing(1)))
	check("a card failed", 0)
	c.SetInventory(inventoryOf("elsewhere", gpus(2, "16Gi")))
	check("no such node")
	c.RemoveInventory("0")
	check("removed", 0)
}

func TestATrialAllocatesNothing(t *testing.T) {
	c := withReservation(t, "gpu=50")
	c.settings = settingsOf(model.LeastStranded)
	c.see(3, "gpu=30 cpu=1")
	c.Add(0, c.pod("gpu=30"), "booked")
	victim := c.occupy(0, 0, 60)
	demand := c.demand(c.pod("gpu=20"))
	if allocations := testing.AllocsPerRun(10, func() {
		c.Remove(0, victim.UID)
		c.Judge(0, demand, owner)
		c.Add(0, victim, "")
		packingScore(c.Books, 0, demand, device.Scope{})
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
