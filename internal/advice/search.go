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

// parameter is something that can be changed in whole steps, such as a quota's max or the
// number of added nodes. Zero steps change nothing.
type parameter struct {
	// name tells parameters apart.
	name   string
	change func(steps int64) Change
	most   int64
	// stride is the number of steps by which the answer is likely to move, such as one pod's worth.
	stride int64
}

// toggle is a change that is made or not.
func toggle(name string, change Change) adjustment {
	return adjustment{parameter: parameter{name: name, change: func(int64) Change { return change }, most: 1, stride: 1}, steps: 1}
}

// adjustment changes a parameter by so many steps.
type adjustment struct {
	parameter
	steps int64
	// estimated says that the steps were worked out, and are not merely the next thing to try.
	estimated bool
	// tooFew is the steps of the last change set that failed, once there has been an estimate.
	tooFew int64
}

// changeSet is adjustments that are made together. It is never modified.
type changeSet []adjustment

// remedy proposes how much further to go, given the dry run of a change set that was not enough.
type remedy func(changeSet, *dryRun) []adjustment

// with at least doubles the steps of a parameter that is already adjusted, unless it has an
// estimate, so that few dry runs are needed however many other jobs take the room first.
func (set changeSet) with(adjustments []adjustment) (further changeSet, moved bool) {
	further = slices.Clone(set)
	for _, next := range adjustments {
		i := slices.IndexFunc(further, func(old adjustment) bool { return old.name == next.name })
		if i < 0 {
			i, further = len(further), append(further, adjustment{parameter: next.parameter})
		}
		before := further[i].steps
		if !next.estimated {
			next.steps = max(next.steps, before)
		}
		if next.estimated || further[i].tooFew > 0 {
			further[i].tooFew = before
		}
		further[i].steps = min(before+next.steps, further[i].most)
		moved = moved || further[i].steps > before
	}
	return further, moved
}

func (set changeSet) at(i int, steps int64) changeSet {
	edited := slices.Clone(set)
	edited[i].steps = steps
	return edited
}

func (set changeSet) stepsOf(name string) int64 {
	if i := slices.IndexFunc(set, func(old adjustment) bool { return old.name == name }); i >= 0 {
		return set[i].steps
	}
	return 0
}

// changes merges all that wait for pods into one change.
func (set changeSet) changes() (changes []Change) {
	var awaited []AwaitedPod
	for _, adjusted := range set {
		if adjusted.steps == 0 {
			continue
		}
		if change := adjusted.change(adjusted.steps); change.Action == WaitForPods {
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

// dryRun is what became of the job under one change set.
type dryRun struct {
	runs    bool
	outcome Outcome
	// job and obstacle are set unless it runs. The job's members are as the change set left them.
	job      engine.WaitingJob
	obstacle Obstacle
	// evicted says that it lost its nodes to another job.
	evicted bool
	// idleNode says that the last of the added nodes got no pod.
	idleNode bool
	// rivals are those of the search that still wait.
	rivals []engine.WaitingJob
	// awaited is the pods that the job could wait for, if that was asked.
	awaited []*model.Pod
}

// wantsNodes reports whether more nodes could help.
func (run *dryRun) wantsNodes() bool {
	return run.evicted || run.job.Reason != nil && run.job.Reason.Code() == model.Unschedulable
}

// search looks for the change sets that let some jobs all run.
type search struct {
	advisor *Advisor
	ctx     context.Context
	jobs    []engine.WaitingJob
	// members are those of all the jobs.
	members []*model.Pod
	dryRuns map[string]*dryRun
	// rivals are the jobs that get any new room first.
	rivals []engine.WaitingJob
	// offered has the resources that the job asks for and some node offers.
	offered map[corev1.ResourceName]bool
	// waits makes each dry run also find the pods that the job could wait for.
	waits bool
	// err ends the search: no dry run runs after it.
	err error
}

// try runs the whole queue: the jobs ahead take their part of any new room, and one
// behind may reclaim it.
func (s *search) try(set changeSet) *dryRun {
	changes := set.changes()
	key, err := json.Marshal(changes)
	utilruntime.Must(err) // a change always encodes
	if run := s.dryRuns[string(key)]; run != nil && (run.runs || !s.waits || run.awaited != nil) {
		return run
	}
	run, done := &dryRun{}, newRecord()
	if s.err != nil {
		return run
	}
	s.advisor.replica.DryRun(func() {
		for _, change := range changes {
			s.advisor.apply(change, s.members)
		}
		s.err = s.advisor.run(s.ctx, done)
		for _, job := range slices.Backward(s.jobs) {
			if !done.placedAny(job.Members) {
				s.examine(run, job, changes, done)
				return
			}
		}
		run.runs, run.outcome = true, done.outcomeOf(engine.WaitingJob{Members: s.members})
	})
	if s.err == nil {
		s.dryRuns[string(key)] = run
	}
	return run
}

// examine is given the last of the jobs that has not started.
func (s *search) examine(run *dryRun, job engine.WaitingJob, changes []Change, done *record) {
	if s.err != nil {
		return
	}
	first := job.Members[0].UID
	var waits bool
	if run.job, waits = s.advisor.engine.WaitingJobOf(first); !waits {
		run.job, run.obstacle, run.evicted = engine.WaitingJob{Members: job.Members}, evictedAtOnce(), true
		return
	}
	run.obstacle = s.advisor.obstacleOf(run.job)
	run.rivals = slices.DeleteFunc(slices.Clone(s.rivals), func(rival engine.WaitingJob) bool { return done.placedAny(rival.Members) })
	for _, change := range changes {
		if change.Action == AddNodes {
			last, _ := s.advisor.engine.ViewNode(addedNode(change.Object.Name, change.Count))
			run.idleNode = !slices.ContainsFunc(last.Claims, func(claim engine.ClaimView) bool { return !comesWithNode(claim.Pod) })
		}
	}
	if s.waits {
		// Only what runs already can be named.
		run.awaited = slices.DeleteFunc(append([]*model.Pod{}, s.advisor.engine.Awaited(s.ctx, first)...), func(pod *model.Pod) bool {
			return done.placedAny([]*model.Pod{pod})
		})
	}
}

// maxRounds is enough to double any amount up to its limit.
const maxRounds = 64

// pursue repeatedly extends a change set by the first remedy that has something to propose,
// until the job runs or none has. It returns the dry runs on the way.
func (s *search) pursue(set changeSet, remedies ...remedy) (changeSet, []*dryRun) {
	dryRuns := []*dryRun{s.try(set)}
	for range maxRounds {
		run, moved := dryRuns[len(dryRuns)-1], false
		for i := 0; i < len(remedies) && !moved && !run.runs && s.err == nil; i++ {
			var further changeSet
			if further, moved = set.with(remedies[i](set, run)); moved {
				set = further
			}
		}
		if !moved {
			break
		}
		dryRuns = append(dryRuns, s.try(set))
	}
	return set, dryRuns
}

// minimise returns a change set that works, and fails with one step less on any parameter.
func (s *search) minimise(set changeSet) changeSet {
	for changed := true; changed; {
		changed = false
		for i := range set {
			works, from := func(steps int64) bool { return s.try(set.at(i, steps)).runs }, int64(0)
			if tooFew := set[i].tooFew; tooFew > 0 && tooFew < set[i].steps && !works(tooFew) {
				from = tooFew + 1
			}
			steps := from + least(set[i].steps-from, set[i].stride, func(more int64) bool { return works(from + more) })
			changed, set = changed || steps < set[i].steps, set.at(i, steps)
		}
	}
	return set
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
