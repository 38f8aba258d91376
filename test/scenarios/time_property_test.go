package scenarios

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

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

	kept *int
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
	if d.roll(8) == 0 {
		pod.HostPort(80)
	}
	size := anyOf(d, 1, 1, 1, 2, 3)
	if size > 1 {
		if pod.InGang(name, size); d.roll(4) == 0 {
			pod.Annotate(keys.AnnotationRequiredDomain, "rack")
		}
	}
	p.Apply(copiesOf(size, pod)...)
}

// endPods stops each job at its deadline or before. One that only declares a run time may outrun it.
func (p *promises) endPods() {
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
		if !p.ends[job].After(now) {
			p.Delete(object)
		}
	}
}

func (p *promises) check() {
	placed := p.Placements()
	for name, by := range p.made {
		if _, waits := p.Waits()[name]; placed[name] != "" || !waits {
			delete(p.made, name)
			*p.kept++
		} else if !by.After(p.Clock.Now()) {
			p.dice.Fatalf("%s was promised to start by %v, and it is %v\nplaced: %v\nwaiting: %v", name, by, p.Clock.Now(), placed, p.Waits())
		}
	}
	for name, wait := range p.Waits() {
		if start := model.StartIn(wait.Message); start.Promised {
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
		p := &promises{Cluster: New(t, Options{}), dice: d, made: map[string]time.Time{}, ends: map[string]time.Time{}, quotas: []string{""}, kept: &kept}
		for i := range 2 + d.roll(4) {
			p.Apply(Node(fmt.Sprint("n", i), anyOf(d, "cpu=4", "cpu=4,nvidia.com/gpu=2", "cpu=8,nvidia.com/gpu=4")).Label("rack", fmt.Sprint(i/2)))
		}
		if d.roll(3) == 0 {
			p.quotas = []string{"q"}
			p.Apply(Quota("q", "cpu=0", anyOf(d, "cpu=8", "cpu=12")))
		}
		for range 10 {
			p.submit(true)
		}
		for minute := range 45 {
			for range d.roll(3) {
				p.submit(false)
			}
			if d.roll(10) == 0 {
				p.Restart()
			}
			p.endPods()
			before, promised := len(p.Plans), len(p.made)
			p.Advance(0)
			if p.check(); promised > 0 && len(p.made) >= promised {
				backfilled += len(p.Plans) - before
			}
			// Messages follow within seconds.
			p.Advance(Start().Add(time.Duration(minute+1)*time.Minute - time.Second).Sub(p.Clock.Now()))
			p.check()
			checkNothingOverfull(t, p.Cluster)
			p.Clock.Step(time.Second)
		}
	})
	if kept == 0 || backfilled == 0 {
		t.Fatalf("%d promises were kept and %d jobs started ahead of one, so nothing was shown", kept, backfilled)
	}
	t.Logf("%d promises were kept, and %d jobs started while one stood", kept, backfilled)
}
