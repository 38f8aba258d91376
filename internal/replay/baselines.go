package replay

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
)

// Baseline is a model of another scheduler. It shares no code with the engine, and
// knows only the jobs' times and sizes.
type Baseline string

const (
	// FirstCome starts jobs strictly in order of submission.
	FirstCome Baseline = "first come, first served"
	// EASY lets any job pass the first in line if, by the declared run times, it does not delay that one.
	EASY Baseline = "EASY backfilling"
)

// Baselines leaves EASY out if no job declares its run time, as it would pass none.
func (l *Log) Baselines() []Baseline {
	if l.HasLimits() {
		return []Baseline{EASY, FirstCome}
	}
	return []Baseline{FirstCome}
}

const never = time.Duration(math.MaxInt64)

// batch is the state of a baseline. Jobs are known by their place in the log.
type batch struct {
	jobs     []Job
	outcomes []Outcome
	now      time.Duration
	room     *room
	queue    []int
	// running is in order of declared end.
	running []started
}

type started struct {
	end, declaredEnd time.Duration
	slots            []slot
}

// Run returns an outcome for each job. All of them must fit the empty cluster.
func (b Baseline) Run(ctx context.Context, log *Log, cluster *Cluster) ([]Outcome, error) {
	s := &batch{jobs: log.Jobs, outcomes: make([]Outcome, len(log.Jobs)), room: newRoom(cluster)}
	for next := 0; next < len(s.jobs) || len(s.running) > 0; {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if s.now = s.nextEnd(); next < len(s.jobs) {
			s.now = min(s.now, s.jobs[next].Submitted)
		}
		s.endJobs()
		for ; next < len(s.jobs) && s.jobs[next].Submitted == s.now; next++ {
			s.queue = append(s.queue, next)
		}
		for len(s.queue) > 0 && s.room.fits(s.jobs[s.queue[0]].Size) {
			s.start(s.queue[0], s.room.place(s.jobs[s.queue[0]].Size))
			s.queue = s.queue[1:]
		}
		if b == EASY && len(s.queue) > 1 && s.room.total > 0 {
			s.backfill()
		}
	}
	return s.outcomes, nil
}

func (s *batch) nextEnd() time.Duration {
	end := never
	for _, job := range s.running {
		end = min(end, job.end)
	}
	return end
}

func (s *batch) endJobs() {
	s.running = slices.DeleteFunc(s.running, func(job started) bool {
		if job.end == s.now {
			s.room.release(job.slots)
		}
		return job.end == s.now
	})
}

func (s *batch) declaredEnd(job int) time.Duration {
	if limit := s.jobs[job].Limit; limit > 0 {
		return s.now + limit
	}
	return never
}

func (s *batch) start(job int, slots []slot) {
	run := started{end: s.now + s.jobs[job].RunTime, declaredEnd: s.declaredEnd(job), slots: slots}
	at, _ := slices.BinarySearchFunc(s.running, run, func(a, b started) int { return cmp.Compare(a.declaredEnd, b.declaredEnd) })
	s.running = slices.Insert(s.running, at, run)
	s.outcomes[job] = Outcome{Runs: []Span{{s.now, run.end}}, Finished: true}
}

// promise returns when a job of that size is sure to fit, and the room that there will be then.
func (s *batch) promise(size int) (time.Duration, *room) {
	then := s.room.clone()
	for i, job := range s.running {
		then.release(job.slots)
		if last := i+1 == len(s.running) || s.running[i+1].declaredEnd > job.declaredEnd; last && then.fits(size) {
			return job.declaredEnd, then
		}
	}
	return never, nil
}

func (s *batch) backfill() {
	first := s.jobs[s.queue[0]].Size
	promised, then := s.promise(first)
	if promised == never {
		return
	}
	waiting := slices.DeleteFunc(s.queue[1:], func(job int) bool {
		if !s.room.fits(s.jobs[job].Size) {
			return false
		}
		slots := s.room.place(s.jobs[job].Size)
		if s.declaredEnd(job) > promised {
			if then.take(slots); !then.fits(first) {
				then.release(slots)
				s.room.release(slots)
				return false
			}
		}
		s.start(job, slots)
		return true
	})
	s.queue = s.queue[:1+len(waiting)]
}
