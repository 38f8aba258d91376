package scenarios

import (
	"fmt"
	"testing"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestAnIdleNodeTakesAllThatOneGangPutsOnIt(t *testing.T) {
	for _, plainOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("plain only: ", plainOnly), func(t *testing.T) {
			c := New(t, Options{PlainOnly: plainOnly}, loadNode("n"), Usage("n", "cpu=100m", Start()))
			c.Apply(gangOf("g", 3, 3, "cpu=2200m")...)
			c.ExpectPlaced("g-0", "g-1", "g-2")

			// These are alike but for their gangs, so they share cached verdicts.
			c.Apply(Pod("before", "cpu=400m").InGang("other", 1))
			c.ExpectWaiting("before", model.Unschedulable, loadOverThreshold)
			c.Apply(Pod("g-3", "cpu=400m").InGang("g", 3))
			c.ExpectPlaced("g-0", "g-1", "g-2", "g-3")

			c.Apply(Usage("n", "cpu=4", Start()), Pod("g-4", "cpu=400m").InGang("g", 3))
			c.ExpectWaiting("g-4", model.Unschedulable, loadOverThreshold)
		})
	}
}

func TestANodeWithOtherWorkIsNotIdleForAGang(t *testing.T) {
	c := New(t, Options{}, loadNode("n"), loadResident("n"), Usage("n", "cpu=100m", Start()))
	c.Apply(gangOf("g", 3, 3, "cpu=2200m")...)
	c.ExpectWaiting("g-0", model.Unschedulable, "only 2 of 3", loadOverThreshold)
	c.Delete(loadResident("n"))
	c.ExpectPlaced("g-0", "g-1", "g-2")
}

func TestAGangEvictsForANodeThatWillThenBeIdle(t *testing.T) {
	c := New(t, Options{}, loadNode("n"), Pod("low", "cpu=7").On("n"), loadWithPod(Usage("n", "cpu=5", Start()), "low", "cpu=4900m"))
	for _, member := range gangOf("g", 3, 3, "cpu=2500m") {
		c.Apply(member.(PodBuilder).Priority(100))
	}
	c.ExpectPlaced("g-0", "g-1", "g-2")
}
