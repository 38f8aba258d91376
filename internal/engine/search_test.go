package engine_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestLongSearchGivesWayAndGoesOn(t *testing.T) {
	// Each member needs a node's port. Only the last rack has enough nodes, which no sum shows.
	const racks, members = 36, 8
	c := New(t, Options{}, Pod("small", "cpu=1").Selecting("pool=late"))
	for rack := range racks {
		for i := range members - 1 + rack/(racks-1) {
			c.Apply(Node(fmt.Sprintf("r%02d-%d", rack, i), "cpu=8").Label("rack", fmt.Sprint(rack)))
		}
	}
	c.Settle()
	for i := range members {
		c.Apply(Pod(fmt.Sprint("g-", i), fmt.Sprintf("cpu=%dm", 1000+i)).HostPort(80).Priority(100).InGang("g", members).Label("app", "g").Beside("app=g", "rack"))
	}
	c.Apply(Node("late", "cpu=1").Label("pool", "late"))

	c.Engine.Step(t.Context())
	if job := c.Engine.WaitingJobs()[0]; len(job.Notes) != 1 || !strings.Contains(job.Notes[0], "cut short") {
		t.Fatalf("after one turn the gang's notes are %q, and it has the requests %v", job.Notes, c.Plans)
	}
	c.Drain()
	if first, node := c.Plans[0].Bindings[0].Pod.Name, c.Placements()["g-0"]; first != "small" || !strings.HasPrefix(node, "r35-") {
		t.Fatalf("%s was bound first and the gang is on %q, want the small pod and then the last rack", first, node)
	}
}
