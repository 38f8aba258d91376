package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/keyed"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// maxIdleWait is how long jobs may wait in a cluster where nothing runs or is to come, before
// they are given up. A Reservation or a maintenance window can still end in that time.
const maxIdleWait = 30 * 24 * time.Hour

// Options is how the engine replays a log.
type Options struct {
	// Scheduler's first profile schedules the jobs. Its extenders are left out.
	Scheduler *config.Config
	// Checkpoint is how often a job saves its work. With zero, an eviction loses none.
	Checkpoint time.Duration
	// Observed has the engine renew the reasons of waiting jobs, as it does in a cluster. That is far slower.
	Observed bool
	// Monitor and Finished may be nil. Finished is called as each job ends.
	Monitor  engine.Monitor
	Finished func()
}

// simulation plays the jobs' users, controllers and kubelets.
type simulation struct {
	options Options
	cluster *Cluster
	clock   *clocktesting.FakeClock
	replica *replica.Replica

	byPod map[types.UID]*activeJob
	ends  keyed.Timers[*activeJob]
	// lastEvent is when a job last came or ended.
	lastEvent time.Time
}

// activeJob is a job that has been submitted, and has not finished.
type activeJob struct {
	*Job
	outcome *Outcome
	// number is its place in the log.
	number int
	// saved is the work that its earlier runs have left it.
	saved time.Duration
	// attempts counts the times that it has been submitted.
	attempts int
	pods     []model.Ref
}

// Run replays the log on the engine, and returns an outcome for each job. The clock
// jumps from one event to the next. Pods start when they are bound, and leave at once.
func Run(ctx context.Context, log *Log, cluster *Cluster, options Options) ([]Outcome, error) {
	ctx, stop := context.WithCancel(klog.NewContext(ctx, logr.Discard()))
	defer stop()
	s, err := newSimulation(ctx, cluster, options)
	if err != nil {
		return nil, fmt.Errorf("starting the engine: %w", err)
	}
	outcomes := make([]Outcome, len(log.Jobs))
	for next := 0; next < len(log.Jobs) || len(s.byPod) > 0; {
		now, found := s.nextEvent(log.Jobs[next:])
		if !found {
			break
		}
		s.clock.SetTime(now)
		for job, ended := s.ends.PopDue(now); ended; job, ended = s.ends.PopDue(now) {
			s.finish(job)
		}
		for ; next < len(log.Jobs) && log.Jobs[next].Submitted <= s.elapsed(); next++ {
			s.lastEvent = now
			s.submit(&activeJob{Job: &log.Jobs[next], outcome: &outcomes[next], number: next})
		}
		if err := s.replica.Drain(ctx, func() bool { return false }); err != nil {
			return nil, err
		}
	}
	s.noteReasons()
	return outcomes, nil
}

func newSimulation(ctx context.Context, cluster *Cluster, options Options) (s *simulation, err error) {
	s = &simulation{
		options: options, cluster: cluster, clock: clocktesting.NewFakeClock(cluster.Start()),
		byPod: map[types.UID]*activeJob{}, ends: keyed.NewTimers[*activeJob](),
	}
	scheduler := *options.Scheduler
	scheduler.Upstream = scheduler.Upstream.DeepCopy()
	scheduler.Upstream.Extenders = nil
	s.replica, err = replica.New(ctx, replica.Config{
		Scheduler: &scheduler, Clock: s.clock, Monitor: options.Monitor, Hooks: replica.Hooks{Bind: s.bind, Evict: s.evict},
		NoPodStatus: true, Unobserved: !options.Observed,
	})
	if err != nil {
		return nil, err
	}
	s.replica.Load(cluster.snapshot.Objects, cluster.snapshot.Unread)
	return s, nil
}

func (s *simulation) elapsed() time.Duration { return s.clock.Since(s.cluster.Start()) }

// nextEvent is the next submission, end of a job, or timer of the engine.
func (s *simulation) nextEvent(coming []Job) (next time.Time, found bool) {
	next, found = s.ends.Next()
	if len(coming) > 0 {
		if at := s.cluster.Start().Add(coming[0].Submitted); !found || at.Before(next) {
			next, found = at, true
		}
	}
	if !found {
		next = s.lastEvent.Add(maxIdleWait)
	}
	if at, due := s.replica.Engine.NextDeadline(); due && at.Before(next) {
		return s.clock.Now().Add(max(at.Sub(s.clock.Now()), 0)), true
	}
	return next, found
}

func (s *simulation) submit(job *activeJob) {
	job.outcome.Nodes = nil
	job.attempts++
	for _, pod := range s.podsOf(job) {
		s.replica.Apply(pod)
		s.byPod[pod.UID] = job
		job.pods = append(job.pods, model.Ref{Kind: model.KindPod, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID})
	}
}

// bind starts a job once all of its pods have nodes, which takes several requests if gangs are switched off.
func (s *simulation) bind(request *engine.BindRequest) {
	s.replica.AnswerBindRequest(request, func(binding engine.Binding) error {
		job := s.byPod[binding.Pod.UID]
		if job == nil {
			return nil
		}
		if job.outcome.Nodes = append(job.outcome.Nodes, binding.Node); job.runs() {
			left := job.RunTime - job.saved
			job.outcome.Runs = append(job.outcome.Runs, Span{s.elapsed(), s.elapsed() + left})
			s.ends.Set(job, s.clock.Now().Add(left))
		}
		return nil
	})
}

func (job *activeJob) runs() bool { return len(job.outcome.Nodes) == len(job.pods) }

// evict ends the whole of each victim's job, and submits it again as its controller would.
func (s *simulation) evict(eviction *engine.Eviction) {
	s.replica.AnswerEviction(eviction, func(victim *model.Pod) bool {
		job := s.byPod[victim.UID]
		if job == nil {
			s.replica.Delete(replica.KeyFor(victim.Ref))
			return true
		}
		if job.runs() {
			run := &job.outcome.Runs[len(job.outcome.Runs)-1]
			run.To = s.elapsed()
			job.saved += (run.To - run.From).Truncate(s.options.Checkpoint)
			s.ends.Stop(job)
		}
		s.deletePods(job)
		s.submit(job)
		return true
	})
}

func (s *simulation) finish(job *activeJob) {
	s.deletePods(job)
	job.outcome.Finished, s.lastEvent = true, s.clock.Now()
	if s.options.Finished != nil {
		s.options.Finished()
	}
}

func (s *simulation) deletePods(job *activeJob) {
	for _, pod := range job.pods {
		s.replica.Delete(replica.KeyFor(pod))
		delete(s.byPod, pod.UID)
	}
	job.pods = nil
}

func (s *simulation) noteReasons() {
	for _, waiting := range s.replica.Engine.WaitingJobs() {
		if job := s.byPod[waiting.Members[0].UID]; job != nil && waiting.Reason != nil {
			job.outcome.Reason = waiting.Reason.String()
		}
	}
}
