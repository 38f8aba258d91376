package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestChurnCostsAWaitingGangFewWrites(t *testing.T) {
	const members, minutes = 600, 4
	gang := gangOf("g", members, members, "cpu=1")
	for name, tc := range map[string]struct {
		churn func(c *Cluster, round int)
		// writes is how many statuses and events there may be for each member.
		writes int
		says   string
	}{
		"its figures move": {
			churn:  func(c *Cluster, round int) { c.Apply(Node("n", fmt.Sprint("cpu=", round%100+1))) },
			writes: 2, says: "only 80 of 600",
		},
		"its reason flaps": {
			churn: func(c *Cluster, round int) {
				if round%2 == 0 {
					c.Delete(gang[0])
				} else {
					c.Apply(gang[0])
				}
			},
			// The member that comes and goes accounts for one.
			writes: 13, says: "only 1 of 600",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, append(gang, Node("n", "cpu=1"))...)
			c.Settle()
			before := c.Writes
			for round := range minutes * 20 {
				tc.churn(c, round)
				c.Advance(3 * time.Second)
			}
			if writes := c.Writes - before; writes > tc.writes*members {
				t.Errorf("%d writes in %d minutes, want at most %d", writes, minutes, tc.writes*members)
			}
			c.Advance(2 * time.Minute)
			waits := c.Waits()
			for _, member := range gang {
				if wait := waits[member.GetName()]; wait.Code != model.Unschedulable || !strings.Contains(wait.Message, tc.says) {
					t.Fatalf("%s ends up saying %v, want %q", member.GetName(), wait, tc.says)
				}
			}
		})
	}
}

func TestLargeGangTellsANewReasonAtOnce(t *testing.T) {
	gang := gangOf("g", 600, 600, "cpu=1")
	c := New(t, Options{}, gang[1:]...)
	c.ExpectWaiting("g-1", model.WaitingForGang)
	c.Apply(gang[0])
	c.ExpectWaiting("g-1", model.Unschedulable)
	if events := c.EventsOf("g-1"); len(events) != 2 {
		t.Errorf("a member has the events %v, want one for each reason", events)
	}
}

func TestHeldRoomIsNoPreemptionToTheNextLeader(t *testing.T) {
	held := func(t *testing.T) *Cluster {
		c := holding(t, Node("n", "cpu=4"), Quota("owed", "cpu=2", "cpu=2"), Quota("borrower", "cpu=0", "cpu=8"),
			Pod("busy", "cpu=2").InQuota("borrower").On("n").Label(keys.LabelDisablePreemptible, "true"), Pod("large", "cpu=4").InQuota("borrower"))
		expectHeldOn(t, c, "large", "n")
		c.Restart()
		return c
	}
	t.Run("a standby keeps no room for it", func(t *testing.T) {
		c := held(t)
		c.CatchUp()
		if jobs := c.Engine.WaitingJobs(); len(jobs) != 1 || len(jobs[0].Nominated) > 0 {
			t.Errorf("the waiting jobs are %+v, want one that is not nominated", jobs)
		}
	})
	t.Run("a job within its min ignores it", func(t *testing.T) {
		c := held(t)
		c.Apply(Pod("owed", "cpu=2").InQuota("owed"))
		c.ExpectPlaced("busy", "owed")
	})
	t.Run("it lapses", func(t *testing.T) {
		c := held(t)
		expectHolders(t, c, "large")
		c.Advance(time.Hour)
		expectNominated(t, c, "large", "")
	})
}
