package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestFailedBindGivesItsRoomBackAndIsRetried(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("first", "cpu=3").Priority(1), Pod("second", "cpu=2"))
	c.OnBind = func(b engine.Binding) error {
		if b.Pod.Name == "first" {
			return errors.New("denied by a webhook")
		}
		return nil
	}
	c.Drain()
	if diff := cmp.Diff(Placements{"second": "n"}, c.Placements()); diff != "" {
		t.Fatalf("placements (-want +got):\n%s", diff)
	}
	if got, want := c.Waits()["first"], (Wait{Code: model.SchedulerError, Message: "denied by a webhook"}); got != want {
		t.Errorf("first says %v, want %v", got, want)
	}

	c.OnBind = nil
	c.Delete(Pod("second", ""))
	c.ExpectPlaced("first")
}

func TestBackoffDoublesUpToItsMax(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=1"), Pod("p", "cpu=1"))
	var tried []int
	c.OnBind = func(engine.Binding) error {
		tried = append(tried, int(c.Clock.Since(Start())/time.Second))
		return errors.New("denied")
	}
	c.Advance(40 * time.Second)
	if want := []int{0, 1, 3, 7, 15, 25, 35}; !slices.Equal(tried, want) {
		t.Errorf("tried at seconds %v, want %v", tried, want)
	}
}

func TestBindInFlightKeepsItsRoom(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("first", "cpu=3"), Pod("second", "cpu=3"))
	c.HoldBinds = true
	c.Advance(time.Hour)
	c.ExpectWaiting("second", model.Unschedulable, "Insufficient cpu")

	c.Delete(Pod("first", ""))
	c.HoldBinds = false
	c.ExpectPlaced("second")
}

func TestUrgentPodDoesNotWaitBehindABacklog(t *testing.T) {
	c := New(t, Options{}, Node("n", "pods=5000"))
	for i := range 2000 {
		c.Apply(Pod(fmt.Sprint("bulk-", i), ""))
	}
	c.HoldBinds = true
	c.Drain()
	inFlight := len(c.Plans)
	c.Apply(Pod("urgent", "").Priority(1))
	c.HoldBinds = false
	c.Settle()

	if inFlight > 1000 || c.Plans[inFlight].Bindings[0].Pod.Name != "urgent" || len(c.Placements()) != 2001 {
		t.Errorf("%d binds were in flight, the next was for %s, and %d were made",
			inFlight, c.Plans[inFlight].Bindings[0].Pod.Name, len(c.Placements()))
	}
}

const fpga = "example.com/fpga"

func TestBindsOfAnExtenderKeepNoOtherPodWaiting(t *testing.T) {
	c := New(t, Options{Config: `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: berth}]
extenders: [{urlPrefix: "http://extender.invalid", bindVerb: bind, managedResources: [{name: ` + fpga + `}]}]`}, Node("n", "pods=1000,cpu=1,"+fpga+"=600"))
	c.HoldBinds = true
	c.Apply(copiesOf(600, Pod("stuck", fpga+"=1"))...)
	c.Drain()
	c.Apply(Pod("plain", "cpu=1"))
	c.Drain()
	if last := c.Held[len(c.Held)-1].Bindings[0].Pod.Name; last != "plain" {
		t.Errorf("the last of %d binds is that of %s, want plain", len(c.Held), last)
	}
}
