package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/klog/v2"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// The clock is read all through a decision, so a clock that panics once, at each read
// in turn, stands for a bug anywhere in it.
func TestPanicInADecisionFailsOnlyThatJob(t *testing.T) {
	contained := 0
	for fatalRead := 1; ; fatalRead++ {
		c := New(t, Options{}, Node("n", "cpu=8"), Node("other", "cpu=1"), Pod("low", "cpu=4").On("n"),
			Reservation(Pod("booked", "cpu=2"), "app=a").Reusable(schedulingv1alpha1.AllocatePolicyAligned))
		c.Settle()
		c.Apply(append(copiesOf(3, Pod("gang", "cpu=2").Label("app", "a").Priority(1).InGang("gang", 3)), Pod("bystander", "cpu=1").Selecting("kubernetes.io/hostname=other"))...)
		c.CatchUp()
		reads := 0
		c.OnClockRead = func() {
			if reads++; reads == fatalRead {
				panic("planted")
			}
		}
		stepOrCrash(t, c)
		if c.OnClockRead = nil; reads < fatalRead {
			break
		} else if c.Panics == 0 {
			continue
		}
		contained++

		fresh := c.Fork(true)
		fresh.CatchUp()
		if diff := cmp.Diff(fresh.Engine.Ledger().Snapshot(), c.Engine.Ledger().Snapshot(), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("read %d: the ledger is half changed (-rebuilt +kept):\n%s", fatalRead, diff)
		}
		c.Drain()
		if wait := c.Waits()["gang-0"]; wait.Code != model.SchedulerError || !strings.Contains(wait.Message, "bug") || c.Placements()["bystander"] == "" {
			t.Fatalf("read %d: the gang says %v, and placed are %v", fatalRead, wait, c.Placements())
		}
		c.ExpectPlaced("booked", "bystander", "gang-0", "gang-1", "gang-2")
		if !slices.Equal(c.Evicted, []string{"low"}) {
			t.Fatalf("read %d: evicted %v", fatalRead, c.Evicted)
		}
	}
	if contained < 3 {
		t.Fatalf("only %d panics were contained", contained)
	}
}

// stepOrCrash survives the panics that must end the process, such as one inside the ledger.
func stepOrCrash(t *testing.T, c *Cluster) {
	defer func() { _ = recover() }()
	c.Engine.Step(klog.NewContext(t.Context(), logr.Discard()))
}
