package scenarios

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// heldForAnHour has 2 of 4 cpu free, and held for a job that starts after an hour.
func heldForAnHour(t *testing.T, options Options, more ...Object) (c *Cluster, busy Object) {
	t.Helper()
	busy = runningFor("busy", "cpu=2", "n", time.Hour)
	c = New(t, options, append(more, Node("n", "cpu=4"), busy, Pod("large", "cpu=4"))...)
	c.Advance(holdRoomAfter)
	return c, busy
}

func TestWhoMayUseHeldRoom(t *testing.T) {
	comer := func() PodBuilder { return Pod("comer", "cpu=2") }
	jobUntil := func(seconds int64) Object {
		job := Job("j", 1)
		job.UID, job.Spec.ActiveDeadlineSeconds, job.Status = "j", &seconds, batchv1.JobStatus{StartTime: new(metav1.NewTime(Start()))}
		return job
	}
	leastRunTime := Options{Tune: func(s *model.Settings) { s.Preemption.MinRunTime = 2 * time.Hour }}
	paused := Options{Tune: func(s *model.Settings) { s.Preemption.MaxEvictionsPerMinute = new(0) }}
	for name, tc := range map[string]struct {
		options Options
		comers  []Object
		starts  bool
	}{
		"a run time that ends before":                {comers: []Object{comer().With(withRunTime("50m"))}, starts: true},
		"not one that ends after":                    {comers: []Object{comer().With(withRunTime("1h"))}},
		"a Job whose deadline is before":             {comers: []Object{comer().With(madeByJob("j")), jobUntil(3600)}, starts: true},
		"not a Job whose deadline is after":          {comers: []Object{jobUntil(3601), comer().With(madeByJob("j"))}},
		"not a Job whose deadline has passed":        {comers: []Object{jobUntil(60), comer().With(madeByJob("j"))}},
		"nor another namespace's Job":                {comers: []Object{jobUntil(3600), comer().With(madeByJob("j")).With(func(pod *corev1.Pod) { pod.Namespace = "other" })}},
		"not under a budget that allows no eviction": {comers: []Object{Budget("b", "app=x", 0), comer().Label("app", "x").With(withRunTime("1m")).With(labelledInterruptible)}},
		"not one that takes long to stop": {comers: []Object{comer().With(endingWithin(time.Minute)).With(labelledInterruptible).With(func(pod *corev1.Pod) {
			pod.Spec.TerminationGracePeriodSeconds = new(int64(7200))
		})}},
		"an interruptible pod":               {comers: []Object{comer().With(labelledInterruptible)}, starts: true},
		"not one that is protected":          {comers: []Object{comer().With(labelledInterruptible).With(withRunTime("1m")).Label(keys.LabelDisablePreemptible, "true")}},
		"not one that could not be evicted":  {options: leastRunTime, comers: []Object{comer().With(labelledInterruptible).With(withRunTime("1m"))}},
		"nor while evictions are paused":     {options: paused, comers: []Object{comer().With(labelledInterruptible).With(withRunTime("1m"))}},
		"but one that Kubernetes would stop": {options: paused, comers: []Object{comer().With(endingWithin(time.Minute))}, starts: true},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := heldForAnHour(t, tc.options)
			for _, object := range tc.comers {
				c.Apply(object)
				c.Settle()
			}
			if started := len(c.Placements()) > 1; started != tc.starts {
				t.Fatalf("started: %t, want %t: %v", started, tc.starts, c.Waits())
			}
			expectStarts(t, c, starts{"large": promisedBy(time.Hour)})
		})
	}
}

func TestRoomThatTheHolderWillNotNeedIsFreeForAnyPod(t *testing.T) {
	for _, plainOnly := range []bool{false, true} {
		busy := runningFor("busy", "cpu=5", "n", time.Hour)
		c := New(t, Options{PlainOnly: plainOnly}, Node("n", "cpu=8"), busy, Pod("large", "cpu=6").HostPort(80))
		c.Advance(holdRoomAfter)
		c.Apply(Pod("port", "cpu=1").HostPort(80))
		c.Apply(copiesOf(3, Pod("service", "cpu=1").With(asService))...)
		expectRunning(t, c, "busy service service")
		expectStarts(t, c, starts{"large": promisedBy(time.Hour)})
		c.Delete(busy)
		expectRunning(t, c, "large service service")
	}
}

func TestShortJobsFillAGapFirst(t *testing.T) {
	for holdAfter, first := range map[time.Duration]string{holdRoomAfter: "short", 0: "silent"} {
		busy := Pod("busy", "cpu=4").On("n")
		c := New(t, Options{Tune: func(s *model.Settings) { s.Preemption.HoldAfter = holdAfter }}, Node("n", "cpu=4"), busy,
			Pod("silent", "cpu=4"), Pod("long", "cpu=4").With(withRunTime("2h")), Pod("short", "cpu=4").With(withRunTime("1h")))
		c.Settle()
		c.Delete(busy)
		c.ExpectPlaced(first)
	}
}

func TestInterruptiblePodsGoOnlyWhenTheHolderCanStart(t *testing.T) {
	for _, restart := range []bool{false, true} {
		elsewhere := Pod("elsewhere", "cpu=1").On("far").With(labelledInterruptible)
		c, busy := heldForAnHour(t, Options{}, Node("far", "cpu=1"), elsewhere)
		c.Apply(copiesOf(2, Pod("guest", "cpu=1").With(labelledInterruptible).With(asService))...)
		if c.Advance(30 * time.Minute); restart {
			c.Restart()
		}
		expectRunning(t, c, "busy elsewhere guest guest")
		c.Delete(busy)
		expectRunning(t, c, "elsewhere large")
		expectEvicted(t, c, "guest guest")
		expectCause(t, c, policy.ByInterruption)
	}
}

func TestInterruptibleGangGoesWhole(t *testing.T) {
	c, busy := heldForAnHour(t, Options{}, Node("far", "cpu=2"))
	c.Apply(copiesOf(2, Pod("guest", "cpu=2").InGang("guest", 2).With(labelledInterruptible))...)
	expectRunning(t, c, "busy guest guest")
	c.Delete(busy)
	expectRunning(t, c, "large")
}

func TestInterruptiblePodThatWasThereFirstStays(t *testing.T) {
	c := holding(t, Node("n", "cpu=4"), Pod("first", "cpu=2").On("n").With(startedAgo(time.Hour)).With(labelledInterruptible), Pod("large", "cpu=4"))
	c.Advance(30 * time.Minute)
	expectRunning(t, c, "first")
}

func TestPodThatOutrunsItsRunTime(t *testing.T) {
	late := func() PodBuilder {
		return Pod("late", "cpu=2").On("n").With(startedAgo(0)).With(withRunTime("30m")).Label("app", "late").With(MakeReady)
	}
	for name, tc := range map[string]struct {
		objects []Object
		evicted string
	}{
		"stays while nobody waits":         {[]Object{late()}, ""},
		"goes for a job that it delays":    {[]Object{late(), Pod("large", "cpu=4")}, "late"},
		"stays if others delay that too":   {[]Object{late(), Pod("other", "cpu=1").On("n"), Pod("large", "cpu=4")}, ""},
		"stays within its budget":          {[]Object{late(), Budget("b", "app=late", 0), Pod("large", "cpu=4")}, ""},
		"stays for a lower priority":       {[]Object{late().Priority(5), Pod("large", "cpu=4")}, ""},
		"stays if it is protected":         {[]Object{late().Label(keys.LabelDisablePreemptible, "true"), Pod("large", "cpu=4")}, ""},
		"stays within its min, for a loan": {[]Object{Quota("a", "cpu=2", "cpu=4"), Quota("b", "cpu=0", "cpu=4"), late().InQuota("a"), Pod("large", "cpu=4").InQuota("b")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, append(tc.objects, Node("n", "cpu=4"))...)
			c.Advance(30*time.Minute - time.Second)
			expectEvicted(t, c, "")
			c.Advance(time.Second)
			expectEvicted(t, c, tc.evicted)
			c.Advance(3 * time.Hour)
			expectEvicted(t, c, tc.evicted)
			expectCause(t, c, policy.ByOverrun)
		})
	}
}

func TestPodCannotKeepHeldRoomByEditingItself(t *testing.T) {
	for name, tc := range map[string]struct{ enters, edit func(*corev1.Pod) }{
		"a longer run time": {withRunTime("10m"), withRunTime("100h")},
		"no run time":       {withRunTime("10m"), func(pod *corev1.Pod) { pod.Annotations = nil }},
		"a gang":            {withRunTime("10m"), func(pod *corev1.Pod) { PodBuilder{Pod: pod}.InGang("mates", 2) }},
		"no label":          {labelledInterruptible, func(pod *corev1.Pod) { pod.Labels = nil }},
		"a protecting label": {labelledInterruptible, func(pod *corev1.Pod) {
			pod.Labels = map[string]string{keys.LabelDisablePreemptible: "true"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c, busy := heldForAnHour(t, Options{}, Node("far", "cpu=1"), Pod("mate", "cpu=1").On("far").InGang("mates", 2))
			c.Apply(Pod("cheat", "cpu=2").With(tc.enters))
			expectRunning(t, c, "busy cheat mate")
			Edit(c, "cheat", tc.edit)
			c.Advance(50 * time.Minute)
			c.Delete(busy)
			expectRunning(t, c, "large mate")
		})
	}
}

func TestJobCannotKeepHeldRoomByExtendingItsDeadline(t *testing.T) {
	job := Job("j", 1)
	job.UID, job.Spec.ActiveDeadlineSeconds, job.Status.StartTime = "j", new(int64(1800)), new(metav1.NewTime(Start()))
	c, busy := heldForAnHour(t, Options{}, job)
	c.Apply(Pod("cheat", "cpu=2").With(madeByJob("j")))
	expectRunning(t, c, "busy cheat")
	Edit(c, "j", func(job *batchv1.Job) { job.Spec.ActiveDeadlineSeconds = new(int64(1 << 20)) })
	c.Restart()
	expectStarts(t, c, starts{"large": promisedBy(time.Hour)})
	c.Advance(50 * time.Minute)
	c.Delete(busy)
	expectRunning(t, c, "large")
	expectCause(t, c, policy.ByOverrun)
}

func TestInterruptiblePodStillMakesWayAfterTheHoldHasLapsed(t *testing.T) {
	busy := Pod("busy", "cpu=2").On("n")
	c := holding(t, Node("n", "cpu=4"), busy, Pod("large", "cpu=4"))
	c.Apply(Pod("guest", "cpu=2").With(labelledInterruptible))
	c.Advance(90 * time.Minute)
	expectHolders(t, c, "large")
	c.Delete(busy)
	expectRunning(t, c, "large")
}

func TestInterruptiblePodFromBeforeTheHoldStaysAfterARestart(t *testing.T) {
	busy := Pod("busy", "cpu=2").On("n")
	c := New(t, Options{}, Node("n", "cpu=4"), busy, Pod("large", "cpu=4"))
	c.Advance(time.Minute)
	c.Apply(Pod("early", "cpu=2").With(labelledInterruptible))
	c.Advance(holdRoomAfter)
	c.Restart()
	c.Delete(busy)
	expectRunning(t, c, "early")
}

func TestProtectedPodGainsNoTurnByItsAnnotation(t *testing.T) {
	busy := Pod("busy", "cpu=4").On("n")
	c := New(t, Options{}, Node("n", "cpu=4"), busy, Pod("older", "cpu=4"),
		Pod("protected", "cpu=4").With(withRunTime("1s")).Label(keys.LabelDisablePreemptible, "true"))
	c.Settle()
	c.Delete(busy)
	c.ExpectPlaced("older")
}

func TestHoldDoesNotKeepAnOwnerFromTheQuotaThatItsReservationHas(t *testing.T) {
	c := holding(t, Node("n", "cpu=100"), Node("far", "cpu=100").Label("pool", "far"), Quota("q", "cpu=8", "cpu=8"),
		Reservation(Pod("r", "cpu=4").InQuota("q").Selecting("pool=far"), "app=web"), Pod("busy", "cpu=4").On("n").InQuota("q"), Pod("large", "cpu=4").InQuota("q"))
	expectHolders(t, c, "large")
	c.Apply(Pod("owner", "cpu=4").InQuota("q").Label("app", "web"))
	if c.Settle(); c.Placements()["owner"] != "far" {
		t.Fatalf("the owner is not in its Reservation: %v", c.Waits())
	}
}

func TestInterruptiblePodThatHasHadItsTurnStaysForTheNextInLine(t *testing.T) {
	busy := Pod("busy", "cpu=4").On("n")
	c := New(t, Options{}, Node("n", "cpu=4"), busy, Pod("older", "cpu=4").With(labelledInterruptible))
	c.Advance(time.Minute)
	c.Apply(Pod("younger", "cpu=4"))
	c.Advance(10 * time.Minute)
	expectHolders(t, c, "older younger")
	c.Delete(busy)
	c.Advance(10 * time.Minute)
	expectRunning(t, c, "older")
}
