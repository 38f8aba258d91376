// Package advice answers questions about a snapshot by running the real engine on
// it: why a job waits, what would let it run, and what a change would do.
//
// Answers are plain data. Their JSON is what the berth command prints, and is a
// stable API: add fields, but do not rename or remove any.
package advice

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

// Object names an API object.
type Object = replica.Key

// Advisor answers any number of questions about one snapshot, one at a time.
//
// Its clock stands at the snapshot's time. Evicted pods leave at once, and a job
// that may reclaim room does not wait for its turn to do so.
type Advisor struct {
	// OnRun, if set, is called before each run of the engine.
	OnRun func()

	snapshot *snapshot.Snapshot
	config   *config.Config
	replica  *replica.Replica
	engine   *engine.Engine

	// These are as in the snapshot, before anything is decided.
	members []*model.Pod
	waiting []engine.WaitingJob
	quotas  []engine.QuotaView
	broken  brokenGangs
	// due is what the scheduler would do with the snapshot as it is. Every dry run
	// starts from there, as no change could be made sooner.
	due *record
	// refused is the jobs that then still wait, by member. It is nil until that is known.
	refused map[types.UID]engine.WaitingJob
	// current takes the engine's effects, and warnings its complaints about objects.
	current  *record
	warnings map[model.Ref]string
}

// New builds the engine, which is most of the work. It may be used until ctx ends.
func New(ctx context.Context, s *snapshot.Snapshot, cfg *config.Config) (*Advisor, error) {
	a := &Advisor{snapshot: s, config: cfg, due: newRecord(), warnings: map[model.Ref]string{}}
	var err error
	a.replica, err = replica.New(klog.NewContext(ctx, logr.Discard()), replica.Config{
		Scheduler:   cfg.Offline(),
		Clock:       clocktesting.NewFakeClock(s.Taken),
		Hooks:       replica.Hooks{Bind: a.bind, Evict: a.evict, Event: a.noteEvent},
		NoPodStatus: true,
	})
	if err != nil {
		return nil, err
	}
	a.replica.Load(s.Objects, s.Unread)
	a.replica.CatchUp()
	a.engine = a.replica.Engine
	a.members = slices.Collect(a.replica.Members())
	a.waiting, a.quotas, a.broken = a.engine.WaitingJobs(), a.engine.ViewQuotas(false), a.brokenGangs()
	return a, nil
}

// Now is the time of the snapshot.
func (a *Advisor) Now() time.Time { return a.snapshot.Taken }

// Engine is for looking at. Until the first question it holds the snapshot as it is,
// and after that also what the scheduler is due to do.
func (a *Advisor) Engine() *engine.Engine { return a.engine }

func (a *Advisor) settle(ctx context.Context) error {
	if a.refused != nil {
		return nil
	}
	err := a.run(ctx, a.due)
	if err == nil {
		a.engine.Forecast(ctx)
		a.refused = a.refusedJobs()
	}
	return err
}

func (a *Advisor) run(ctx context.Context, into *record) error {
	if a.OnRun != nil {
		a.OnRun()
	}
	a.current = into
	defer a.noteBooked(into)
	return a.replica.Settle(ctx)
}

func (a *Advisor) noteEvent(about model.Ref, event model.Event) {
	if a.refused == nil && event.Reason == string(model.Invalid) {
		a.warnings[about] = event.Message
	}
}

// ownName is the scheduler name that a pod should give to be Berth's.
func (a *Advisor) ownName() string { return a.config.Upstream.Profiles[0].SchedulerName }

func (a *Advisor) answersTo(name string) bool {
	_, found := a.config.Settings.Profiles[name]
	return found
}

// Members returns the snapshot's pods and Reservations, in no order. The result is shared.
func (a *Advisor) Members() []*model.Pod { return a.members }
