package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// wakeUp is how long a job may take to notice that a pod has left a node which it does not hold.
const wakeUp = 2 * time.Second

// promises is a cluster under a stream of jobs of equal standing, and what they have been told.
type promises struct {
	*Cluster
	dice *dice
	// made has the earliest start that each waiting pod has been promised.
	made map[string]time.Time
	// ends has when each job that has been seen to run really ends.
	ends map[string]time.Time
	// quotas are the names to choose from. The empty one is none.
	quotas []string
	// priorities has several if jobs are to differ in standing. Promises are then not checked.
	priorities []int32

	kept *int
}

func newPromises(d *dice, kept *int) *promises {
	p := &promises{
		Cluster: New(d, Options{}), dice: d, made: map[string]time.Time{}, ends: map[string]time.Time{},
		quotas: []string{""}, priorities: []int32{0}, kept: kept,
	}
	for i := range 2 + d.roll(4) {
		p.Apply(Node(fmt.Sprint("n", i), anyOf(d, "cpu=4", "cpu=4,nvidia.com/gpu=2", "cpu=8,nvidia.com/gpu=4")).Label("rack", fmt.Sprint(i/2)))
	}
	return p
}

func (p *promises) submit(timedOnly bool) {
	d := p.dice
	d.made++
	name := fmt.Sprint("job", d.made)
	pod := Pod(name, anyOf(d, "cpu=1", "cpu=1", "cpu=2", "cpu=3", "cpu=4", "cpu=1,nvidia.com/gpu=1", "cpu=2,nvidia.com/gpu=2"))
	runTime := anyOf[time.Duration](d, 1, 2, 3, 8, 15, 30) * time.Minute
	switch kind := d.roll(10); {
	case kind < 6 || timedOnly:
		pod.With(endingWithin(runTime))
	case kind < 8:
		pod.With(withRunTime(runTime.String()))
	case kind < 9:
		pod.With(labelledInterruptible).With(madeByJob(name))
	}
	if quota := anyOf(d, p.quotas...); quota != "" {
		pod.InQuota(quota)
	}
	pod.Priority(anyOf(d, p.priorities...))
	if d.roll(8) == 0 {
		pod.HostPort(80)
	}
	size := anyOf(d, 1, 1, 1, 2, 3)
	if size > 1 {
		if pod.InGang(name, size); d.roll(4) == 0 {
			pod.Annotate(keys.AnnotationRequiredDomain, "rack")
		}
	}
	d.Logf("%s: %d of %v, %+v, %v", name, size, requestsOf(pod.Pod), model.ParsePod(pod.Pod).Lifetime, pod.Spec.Containers[0].Ports)
	p.Apply(copiesOf(size, pod)...)
}

// runUntil checks the promises whenever a pod is about to end.
func (p *promises) runUntil(end time.Time) {
	for p.Drain(); p.Clock.Now().Before(end); p.Drain() {
		p.Advance(model.Earlier(p.endPods(), end).Sub(p.Clock.Now()))
		p.check()
	}
}

// endPods stops each job at its deadline or before. One that only declares a run time may
// outrun it. It returns the next end, or zero.
func (p *promises) endPods() (next time.Time) {
	now := p.Clock.Now()
	for _, object := range All[*corev1.Pod](p.Cluster) {
		pod := model.ParsePod(object)
		if pod.NodeName == "" {
			continue
		}
		job := cmp.Or(string(pod.Gang.ID), pod.Name)
		if _, seen := p.ends[job]; !seen {
			length := anyOf[time.Duration](p.dice, 2, 5, 20, 600, 600) * time.Minute
			p.ends[job] = model.Earlier(pod.Lifetime.ForcedEnd(pod.Started()), pod.Started().Add(length))
		}
		if p.ends[job].After(now) {
			next = model.Earlier(next, p.ends[job])
		} else {
			p.Delete(object)
		}
	}
	return next
}

func (p *promises) check() {
	placed, waiting := p.Placements(), p.Waits()
	for name, by := range p.made {
		if _, waits := waiting[name]; placed[name] != "" || !waits {
			delete(p.made, name)
			*p.kept++
		} else if by.Add(wakeUp).Before(p.Clock.Now()) {
			p.dice.Fatalf("%s was promised to start by %v, and it is %v: %s\nplaced: %v", name, by, p.Clock.Now(), waiting[name].Message, placed)
		}
	}
	p.dice.Logf("%s: %v", p.Clock.Now().Format(time.TimeOnly), placed)
	for _, name := range slices.Sorted(maps.Keys(waiting)) {
		wait := waiting[name]
		if node := model.HeldNodeIn(wait.Message); node != "" {
			p.dice.Logf("  %s has room on %s. %s", name, node, model.StartIn(wait.Message))
		}
		if start := model.StartIn(wait.Message); start.Promised && len(p.priorities) == 1 {
			p.made[name] = model.Earlier(p.made[name], start.At)
		}
	}
}

// Once a job is promised a start, it starts by then: whichever jobs of its own standing come,
// whether they keep their word or not, and however often the scheduler restarts.
func TestNoBackfillDelaysAPromisedStart(t *testing.T) {
	kept, backfilled := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		d := &dice{T: t}
		p := newPromises(d, &kept)
		if d.roll(3) == 0 {
			p.quotas = []string{"q"}
			p.Apply(Quota("q", "cpu=0", anyOf(d, "cpu=8", "cpu=12")))
		}
		for range 10 {
			p.submit(true)
		}
		for minute := range 45 {
			if d.roll(10) == 0 {
				t.Logf("restart")
				p.Restart()
			}
			for range d.roll(3) {
				p.submit(false)
			}
			before, promised := len(p.Plans), len(p.made)
			if p.runUntil(Start().Add(time.Duration(minute+1) * time.Minute)); promised > 0 && len(p.made) >= promised {
				backfilled += len(p.Plans) - before
			}
			checkNothingOverfull(t, p.Cluster)
		}
	})
	if kept == 0 || backfilled == 0 {
		t.Fatalf("%d promises were kept and %d jobs started ahead of one, so nothing was shown", kept, backfilled)
	}
	t.Logf("%d promises were kept, and %d jobs started while one stood", kept, backfilled)
}

// Among teams and priorities, with controllers that replace each victim and nodes that are lost,
// only pods that have said so make way, and evictions stop once no more work comes or ends.
func TestTimedWorkOfManyTeamsComesToRest(t *testing.T) {
	causes := map[policy.Cause]int{}
	rapid.Check(t, func(t *rapid.T) {
		d := &dice{T: t}
		p := newPromises(d, new(0))
		p.quotas, p.priorities, p.VictimsLinger = []string{"", "a", "a", "b", "b"}, []int32{0, 0, 0, 5}, d.roll(2) == 0
		p.Apply(Quota("a", anyOf(d, "cpu=0", "cpu=4"), anyOf(d, "cpu=8", "cpu=99")), Quota("b", anyOf(d, "cpu=0", "cpu=2"), "cpu=99"))
		replace := func(gone *corev1.Pod) {
			d.made++
			again := Pod(fmt.Sprint("again", d.made), "")
			again.Labels, again.Annotations, again.OwnerReferences, again.Spec = gone.Labels, gone.Annotations, gone.OwnerReferences, *gone.Spec.DeepCopy()
			p.Apply(again.On(""))
		}
		p.OnEvicted = replace
		finishLeaving := func() {
			for _, pod := range All[*corev1.Pod](p.Cluster) {
				if pod.DeletionTimestamp != nil {
					p.Delete(pod)
				}
			}
		}
		for minute := range 30 {
			for range d.roll(3) {
				p.submit(false)
			}
			switch d.roll(20) {
			case 0:
				p.Restart()
			case 1:
				lost := All[*corev1.Node](p.Cluster)[0]
				if p.Delete(lost); d.roll(2) == 0 || len(All[*corev1.Node](p.Cluster)) == 0 {
					p.Apply(Node(fmt.Sprint("new", minute), "cpu=4"))
				}
				for _, pod := range All[*corev1.Pod](p.Cluster) {
					if pod.Spec.NodeName == lost.Name {
						p.Delete(pod)
						replace(pod)
					}
				}
			}
			finishLeaving()
			p.runUntil(Start().Add(time.Duration(minute+1) * time.Minute))
			checkNothingOverfull(t, p.Cluster)
		}

		// A pod that outruns its run time again and again would be evicted each time.
		p.OnEvicted, p.VictimsLinger = func(victim *corev1.Pod) {
			if victim.Annotations[keys.AnnotationRunTime] == "" {
				replace(victim)
			}
		}, false
		finishLeaving()
		for quiet, steps := 0, 0; quiet < 3; steps++ {
			before := len(p.Evicted)
			if p.Advance(10 * time.Minute); steps > 40 {
				t.Fatalf("evictions do not stop: %v", p.Evicted[max(before-10, 0):])
			}
			if quiet++; len(p.Evicted) > before {
				quiet = 0
			}
		}
		for _, eviction := range p.Evictions {
			for _, victim := range eviction.Victims {
				l := victim.Pod.Lifetime
				agreed := map[policy.Cause]bool{
					policy.ByPriority: true, policy.ByReclaim: true, policy.ByInterruption: l.Interruptible, policy.ByOverrun: l.Declared > 0,
					policy.ByMove: l.Interruptible && victim.Replacement != nil, policy.ByBrokenGang: victim.Pod.Gang.ID != "",
				}
				if causes[victim.Cause]++; !agreed[victim.Cause] {
					t.Fatalf("%s, with %+v, was evicted by %s", victim.Pod.Name, l, victim.Cause)
				}
			}
		}
	})
	if causes[policy.ByInterruption]+causes[policy.ByOverrun] == 0 {
		t.Fatal("no pod made way for a holder, so nothing was shown")
	}
	t.Logf("victims by cause: %v", causes)
}
