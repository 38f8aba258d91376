package scenarios

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

const oneDay = 24 * time.Hour

func declaring(runTime time.Duration, pod PodBuilder) PodBuilder {
	return pod.Annotate(keys.AnnotationRunTime, runTime.String())
}

func killedAfter(runTime time.Duration, pod PodBuilder) PodBuilder {
	return pod.With(func(p *corev1.Pod) { p.Spec.ActiveDeadlineSeconds = new(int64(runTime / time.Second)) })
}

func yielding(pod PodBuilder) PodBuilder { return pod.Label(keys.LabelInterruptible, "true") }

func TestWhomANodeAdmitsBeforeAndDuringMaintenance(t *testing.T) {
	pod := func() PodBuilder { return Pod("it", "cpu=1") }
	lasting := func(ttl time.Duration) Object {
		return Reservation(pod(), "app=a").With(func(r *schedulingv1alpha1.Reservation) {
			r.CreationTimestamp, r.Spec.TTL.Duration = metav1.NewTime(Start()), ttl
		})
	}
	daemon := pod().With(func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", Controller: new(true)}}
	})
	for name, test := range map[string]struct {
		in       time.Duration
		object   Object
		drain    string
		admitted bool
	}{
		"a deadline before it":           {in: 2 * time.Hour, object: killedAfter(time.Hour, pod()), admitted: true},
		"a run time before it":           {in: 2 * time.Hour, object: declaring(time.Hour, pod()), admitted: true},
		"a run time that ends with it":   {in: 2 * time.Hour, object: declaring(2*time.Hour, pod()), admitted: true},
		"a run time into it":             {in: 2 * time.Hour, object: declaring(2*time.Hour+time.Second, pod())},
		"a run time past it, a week on":  {in: 7 * oneDay, object: declaring(30*oneDay, pod())},
		"a run time during it":           {in: -time.Minute, object: declaring(time.Second, pod())},
		"no end, over a day before":      {in: oneDay + time.Minute, object: pod(), admitted: true},
		"no end, under a day before":     {in: oneDay - time.Minute, object: pod()},
		"no end, and a short drain":      {in: 2 * time.Hour, object: pod(), drain: "1h", admitted: true},
		"no end and no drain, during it": {object: pod(), drain: "0s"},
		"no end, after it":               {in: -4 * time.Hour, object: pod(), admitted: true},
		"interruptible, during it":       {in: -time.Minute, object: yielding(pod()), admitted: true},
		"a DaemonSet's, during it":       {in: -time.Minute, object: daemon, admitted: true},
		"a Reservation that expires":     {in: 2 * time.Hour, object: lasting(time.Hour), admitted: true},
		"a Reservation that lasts":       {in: 2 * time.Hour, object: lasting(3 * time.Hour)},
	} {
		for _, plain := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				options := Options{PlainOnly: plain}
				if test.drain != "" {
					options.Config = profileFile("pluginConfig: [{name: Berth, args: {drainBeforeMaintenance: " + test.drain + "}}]")
				}
				c := New(t, options, Node("n1", "cpu=4").InMaintenance(test.in, test.in+4*time.Hour), test.object)
				if test.admitted {
					c.ExpectPlaced("it")
				} else {
					c.ExpectWaiting("it", model.Unschedulable, "is closed to it for maintenance", "n1 has maintenance from "+Timestamp(test.in))
				}
			})
		}
	}
}

func TestAPodStartsWhenMaintenanceEndsOrIsCalledOff(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=1").InMaintenance(0, time.Hour), Node("n2", "cpu=1").InMaintenance(0, oneDay), Pod("a", "cpu=1"), Pod("b", "cpu=1"))
	c.Advance(time.Hour - time.Second)
	if placed := c.Placements(); len(placed) > 0 {
		t.Fatalf("placed %v during maintenance", placed)
	}
	c.Advance(time.Second)
	if node := c.Placements()["a"]; node != "n1" {
		t.Fatalf("a is on %q when n1 opens", node)
	}
	c.Apply(Node("n2", "cpu=1"))
	c.ExpectPlacements(Placements{"a": "n1", "b": "n2"})
}

func TestANodeClosesAsTimePasses(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8").InMaintenance(2*time.Hour, 3*time.Hour),
		declaring(time.Hour, Pod("a", "cpu=1")), declaring(time.Hour, Pod("b", "cpu=1")), declaring(3*time.Hour, Pod("long", "cpu=1")))
	c.ExpectPlaced("a", "b")
	c.Advance(90 * time.Minute)
	c.Apply(declaring(time.Hour, Pod("late", "cpu=1")), declaring(time.Minute, Pod("short", "cpu=1")))
	c.ExpectPlaced("a", "b", "short")
	c.Advance(2 * time.Hour)
	c.ExpectPlaced("a", "b", "short", "late", "long")
}

func TestPodsWithNoEndPreferNodesWithoutMaintenance(t *testing.T) {
	for _, requests := range []string{"cpu=1", "cpu=1,nvidia.com/gpu=1"} {
		// Every other score is for n1: it is emptier, or its GPUs are in use.
		c := New(t, Options{}, Node("n1", "cpu=64,nvidia.com/gpu=2").InMaintenance(7*oneDay, 8*oneDay), Node("n2", "cpu=1,nvidia.com/gpu=8"),
			Pod("running", "nvidia.com/gpu=1").On("n1"), Pod("first", requests), Pod("second", requests))
		c.ExpectPlacements(Placements{"running": "n1", "first": "n2", "second": "n1"})
	}
}

func TestAGangWaitsWholeForMaintenance(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4").InMaintenance(time.Hour, 2*time.Hour),
		Pod("a", "cpu=4").InGang("g", 2), Pod("b", "cpu=4").InGang("g", 2))
	c.ExpectWaiting("a", model.Unschedulable, "maintenance")
	c.ExpectPlaced()
	c.Advance(2 * time.Hour)
	c.ExpectPlaced("a", "b")
}

func TestNobodyIsPreemptedOnAClosedNode(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=4").InMaintenance(time.Hour, 2*time.Hour), Pod("low", "cpu=4").On("n1"),
		Pod("endless", "cpu=4").Priority(100), declaring(90*time.Minute, Pod("long", "cpu=4").Priority(50)))
	c.Advance(2*time.Hour - time.Minute)
	c.ExpectPlaced("low")
	c.Advance(time.Minute)
	c.ExpectPlaced("endless")
}

func TestABadMaintenanceWindowIsReportedAndIgnored(t *testing.T) {
	for value, problem := range map[string]string{
		"tomorrow":           "is not two times joined by a slash",
		Timestamp(0) + "/4h": `"4h" is not a time`,
		Timestamp(time.Hour) + "/" + Timestamp(0): "the second time must be after the first",
	} {
		node := Node("n1", "cpu=1")
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, keys.AnnotationMaintenance, value)
		c := New(t, Options{}, node, Pod("it", "cpu=1"))
		c.ExpectPlaced("it")
		if events := c.EventsOf("n1"); len(events) != 1 || !strings.Contains(events[0].Message, problem) {
			t.Errorf("%q: got events %v, want one with %q", value, events, problem)
		}
	}
}
