package advice

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// lever is a family of changes, which grow with a whole number. Zero changes nothing.
type lever struct {
	// name tells levers apart.
	name   string
	change func(steps int64) Change
	most   int64
	// stride is the number of steps by which the answer is likely to move, such as one pod's worth.
	stride int64
}

// toggle is a change that is made or not.
func toggle(name string, change Change) pull {
	return pull{lever: lever{name: name, change: func(int64) Change { return change }, most: 1, stride: 1}, steps: 1}
}

// pull is a lever and how far it goes.
type pull struct {
	lever
	steps int64
}

// plan is changes that are made together. It is never modified.
type plan []pull

// remedy proposes how much further to go, given the trial of a plan that was not enough.
type remedy func(plan, *trial) []pull

// with goes at least twice as far on a lever that has been pulled before, so that
// few trials are needed however many other jobs take the room first.
func (p plan) with(pulls []pull) (further plan, moved bool) {
	further = slices.Clone(p)
	for _, next := range pulls {
		i := slices.IndexFunc(further, func(old pull) bool { return old.name == next.name })
		if i < 0 {
			i, further = len(further), append(further, pull{lever: next.lever})
		}
		before := further[i].steps
		further[i].steps = min(before+max(next.steps, before), further[i].most)
		moved = moved || further[i].steps > before
	}
	return further, moved
}

func (p plan) at(i int, steps int64) plan {
	edited := slices.Clone(p)
	edited[i].steps = steps
	return edited
}

func (p plan) stepsOf(name string) int64 {
	if i := slices.IndexFunc(p, func(old pull) bool { return old.name == name }); i >= 0 {
		return p[i].steps
	}
	return 0
}

// changes makes one change of all the waiting.
func (p plan) changes() (changes []Change) {
	var awaited []AwaitedPod
	for _, pulled := range p {
		if pulled.steps == 0 {
			continue
		}
		if change := pulled.change(pulled.steps); change.Action == WaitForPods {
			awaited = append(awaited, change.Pods...)
		} else {
			changes = append(changes, change)
		}
	}
	if len(awaited) > 0 {
		changes = append(changes, waitFor(awaited))
	}
	return changes
}

// trial is what became of the job under one plan.
type trial struct {
	runs    bool
	outcome Outcome
	// job and obstacle are set unless it runs. The job's members are as the plan left them.
	job      engine.WaitingJob
	obstacle Obstacle
	// evicted says that it lost its nodes to another job.
	evicted bool
	// idleNode says that the last of the added nodes got no pod.
	idleNode bool
	// awaited is the pods that the job could wait for, if that was asked.
	awaited []*model.Pod
}

// wantsNodes reports whether more nodes could help.
func (t *trial) wantsNodes() bool {
	return t.evicted || t.job.Reason != nil && t.job.Reason.Code() == model.Unschedulable
}

// search looks for the plans that let one job run.
type search struct {
	*Advisor
	ctx    context.Context
	job    engine.WaitingJob
	trials map[string]*trial
	// offered has the resources that the job asks for and some node offers.
	offered map[corev1.ResourceName]bool
	// waits has trials find the pods to wait for.
	waits bool
	// err ends the search: no trial runs after it.
	err error
}

// try runs the whole queue: the jobs ahead take their part of any new room, and one
// behind may reclaim it.
func (s *search) try(p plan) *trial {
	changes := p.changes()
	key, err := json.Marshal(changes)
	utilruntime.Must(err) // a change always encodes
	if t := s.trials[string(key)]; t != nil && (t.runs || !s.waits || t.awaited != nil) {
		return t
	}
	t, done := &trial{}, newRecord()
	if s.err != nil {
		return t
	}
	s.replica.Try(func() {
		for _, change := range changes {
			s.apply(change, s.job.Members)
		}
		s.err = s.run(s.ctx, done)
		if t.runs = done.placedAny(s.job.Members); t.runs {
			t.outcome = done.outcomeOf(s.job)
		} else if s.err == nil {
			s.examine(t, changes, done)
		}
	})
	if s.err == nil {
		s.trials[string(key)] = t
	}
	return t
}

func (s *search) examine(t *trial, changes []Change, done *record) {
	first := s.job.Members[0].UID
	var waits bool
	if t.job, waits = s.engine.WaitingJobOf(first); !waits {
		t.job, t.obstacle, t.evicted = engine.WaitingJob{Members: s.job.Members}, evictedAtOnce(), true
		return
	}
	t.obstacle = s.obstacleOf(t.job)
	for _, change := range changes {
		if change.Action == AddNodes {
			last, _ := s.engine.ViewNode(addedNode(change.Object.Name, change.Count))
			t.idleNode = !slices.ContainsFunc(last.Claims, func(claim engine.ClaimView) bool { return !comesWithNode(claim.Pod) })
		}
	}
	if s.waits {
		// Only what runs already can be named.
		t.awaited = slices.DeleteFunc(append([]*model.Pod{}, s.engine.Awaited(s.ctx, first)...), func(pod *model.Pod) bool {
			return done.placedAny([]*model.Pod{pod})
		})
	}
}

// maxRounds is enough to double any amount up to its limit.
const maxRounds = 64

// pursue extends a plan by the first remedy that has something to propose, again and
// again, until the job runs or none has. It returns the trials on the way.
func (s *search) pursue(p plan, remedies ...remedy) (plan, []*trial) {
	trials := []*trial{s.try(p)}
	for range maxRounds {
		t, moved := trials[len(trials)-1], false
		for i := 0; i < len(remedies) && !moved && !t.runs && s.err == nil; i++ {
			var further plan
			if further, moved = p.with(remedies[i](p, t)); moved {
				p = further
			}
		}
		if !moved {
			break
		}
		trials = append(trials, s.try(p))
	}
	return p, trials
}

// minimise returns a plan that works, and fails with one step less on any lever.
func (s *search) minimise(p plan) plan {
	for changed := true; changed; {
		changed = false
		for i := range p {
			steps := least(p[i].steps, p[i].stride, func(steps int64) bool { return s.try(p.at(i, steps)).runs })
			changed, p = changed || steps < p[i].steps, p.at(i, steps)
		}
	}
	return p
}

// least returns a number up to enough that works, where the one before it does not.
// Proposals are often exact, and otherwise off by whole strides.
func least(enough, stride int64, works func(int64) bool) int64 {
	if enough == 0 || !works(enough-1) {
		return enough
	}
	odd, strides := enough%stride, enough/stride
	tooFew, next := int64(-1), int64(0)
	for next < strides && !works(odd+next*stride) {
		tooFew, next = next, 2*next+1
	}
	enough = odd + stride*bisect(tooFew, min(next, strides), func(n int64) bool { return works(odd + n*stride) })
	if enough == 0 || !works(enough-1) {
		return enough
	}
	if works(0) {
		return 0
	}
	return bisect(max(enough-stride, 0), enough-1, works)
}

func bisect(tooFew, enough int64, works func(int64) bool) int64 {
	for enough-tooFew > 1 {
		if middle := tooFew + (enough-tooFew)/2; works(middle) {
			enough = middle
		} else {
			tooFew = middle
		}
	}
	return enough
}
