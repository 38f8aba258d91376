package scenarios

import (
	"testing"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestGangThatMustShareAZoneFindsOneThatHoldsIt(t *testing.T) {
	// The best node for the first member is in a zone that has room for only two.
	tooSmall := []Object{Node("a1", "cpu=11").Label("zone", "a"), Node("b1", "cpu=10").Label("zone", "b")}
	largeEnough := []Object{Node("c1", "cpu=4").Label("zone", "c"), Node("c2", "cpu=4").Label("zone", "c"), Node("c3", "cpu=4").Label("zone", "c")}
	member := func(name string) PodBuilder { return Pod(name, "cpu=4").InGang("g", 3) }

	for name, members := range map[string][]Object{
		"each follows the others": copiesOf(3, member("g").Label("app", "g").Beside("app=g", "zone")),
		"all follow a leader":     append(copiesOf(2, member("worker").Beside("app=leader", "zone")), member("leader").Label("app", "leader")),
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, tooSmall...)
			c.Apply(members...)
			c.ExpectWaiting(members[0].GetName(), model.Unschedulable, "only 2 of 3")

			c.Apply(largeEnough...)
			c.Settle()
			for _, member := range members {
				if node := c.Placements()[member.GetName()]; node == "" || node[0] != 'c' {
					t.Fatalf("got %v, want all in zone c\nwaiting: %v", c.Placements(), c.Waits())
				}
			}
		})
	}
}

func TestGangThatHasWaitedStillTriesItsLargestMembersFirst(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=10"),
		Pod("a", "cpu=2").InGang("g", 4), Pod("b", "cpu=3").InGang("g", 4), Pod("c", "cpu=7").InGang("g", 4), Pod("d", "cpu=8").InGang("g", 4))
	c.ExpectWaiting("a", model.Unschedulable)
	c.Apply(Node("n2", "cpu=10"))
	c.ExpectPlaced("a", "b", "c", "d")
}
