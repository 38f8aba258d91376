// Package replica plays the API server for one engine, in memory. It stores
// objects, announces them as the watches would, and applies the engine's effects
// to them. Nothing leaves the process.
package replica

import (
	"context"
	"fmt"
	"maps"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
)

// Config is what a replica's engine is made of.
type Config struct {
	Scheduler *config.Config
	Clock     clock.Clock
	PlainOnly bool
	// Monitor may be nil.
	Monitor engine.Monitor
	Hooks   Hooks
	// NoPodStatus leaves the reasons of waiting pods in the engine, and off the pods.
	NoPodStatus bool
	// Unobserved is [engine.Config.Unobserved].
	Unobserved bool
}

// Hooks see the engine's effects. Any of them may be nil.
type Hooks struct {
	// Bind and Evict take the work over: it stays in flight until it is passed to
	// [Replica.AnswerBindRequest] or [Replica.AnswerEviction]. Without them it succeeds at once.
	Bind  func(*engine.BindRequest)
	Evict func(*engine.Eviction)
	// AskExtenders is given the call that asks them, to make when it likes.
	AskExtenders func(answer func())
	// Carry is given each piece of news for the engine, to call when it likes: that of
	// one kind of object, in order, or with no kind the outcome of a bind or an eviction.
	Carry func(kind model.Kind, arrive func())
	// Write is called for each request that a real writer would send.
	Write func()
	Event func(about model.Ref, event model.Event)
}

// Replica is a set of objects and the engine that schedules them. It belongs to
// one goroutine at a time.
type Replica struct {
	Engine *engine.Engine

	ctx    context.Context
	config Config
	inbox  *engine.Inbox
	caches map[*kinds.Kind]*informer

	entries map[Key]entry
	version int
	created int
	dryRun  *journal
	// evictions counts those that have been answered.
	evictions int
	// unread is set while the inbox has changes that no step has taken, and
	// unpolled while samples of the metrics API have not been announced.
	unread, unpolled bool
}

// New returns a replica without objects. It may be used until ctx ends.
func New(ctx context.Context, config Config) (*Replica, error) {
	r := &Replica{ctx: ctx, config: config, inbox: engine.NewInbox(), caches: map[*kinds.Kind]*informer{}, entries: map[Key]entry{}}
	if config.Monitor == nil {
		config.Monitor = unmonitored{}
	}
	client := fake.NewSimpleClientset()
	factory := informers.NewSharedInformerFactory(client, 0)
	for _, kind := range kinds.All() {
		if kind.Has(kinds.ForPlugins) {
			r.caches[kind] = installInformer(factory, kind)
		}
	}

	var err error
	r.Engine, err = engine.New(ctx, engine.Config{
		Placement: placement.Config{
			Upstream: config.Scheduler.Upstream, Settings: config.Scheduler.Settings, PlainOnly: config.PlainOnly,
			Client: client, Informers: factory, Recorder: &events.FakeRecorder{},
		},
		Inbox: r.inbox, Writer: writer{r}, Monitor: config.Monitor, Clock: config.Clock, Unobserved: config.Unobserved,
	})
	if err != nil {
		return nil, err
	}
	_, err = r.Engine.Placer().Notify(func(topics placement.Topics) { r.Send(engine.PluginObjectsChanged{Topics: topics}) })
	return r, err
}

// Fork returns a replica with the same objects and a fresh engine, as after a
// restart. Work in flight is lost.
func (r *Replica) Fork(config Config) (*Replica, error) {
	fork, err := New(r.ctx, config)
	if err != nil {
		return nil, err
	}
	fork.entries, fork.version, fork.created = maps.Clone(r.entries), r.version, r.created
	fork.announceAll(fork.sortedEntries(), func() {})
	return fork, nil
}

// CatchUp lets the engine learn of all changes, as a standby does, and decide nothing.
func (r *Replica) CatchUp() {
	r.pollUsage()
	ended, end := context.WithCancel(r.ctx)
	end()
	r.Engine.Follow(ended)
}

// Drain runs the engine until it has nothing to do at the present time, or until
// stop, which is called after each step, says so.
func (r *Replica) Drain(ctx context.Context, stop func() bool) error {
	limit := 1000 + 100*len(r.entries)
	for range limit {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.pollUsage()
		r.unread = false
		decided := r.Engine.Step(r.ctx)
		if stop() || !decided && !r.unread {
			return nil
		}
	}
	return fmt.Errorf("the engine is still busy after %d steps", limit)
}

// Settle runs the engine until it has done all that it would in the next moments, if
// victims leave at once.
func (r *Replica) Settle(ctx context.Context) error {
	for {
		before := r.evictions
		if err := r.Drain(ctx, func() bool { return false }); err != nil || r.evictions == before {
			return err
		}
		// The scheduler does this a moment after victims have left, and here no time passes.
		r.Engine.SearchAgain()
	}
}

// Send hands the engine a change that no object stands for.
func (r *Replica) Send(change engine.Change) {
	r.unread = true
	r.inbox.Add(change)
}

type unmonitored struct{}

func (unmonitored) Decided(engine.Attempt)       {}
func (unmonitored) Searched(bool, time.Duration) {}
func (unmonitored) Waiting(engine.Backlog)       {}
func (unmonitored) Bound(time.Duration, int)     {}
func (unmonitored) BindFailed()                  {}
func (unmonitored) Evicted(policy.Cause)         {}
func (unmonitored) Panicked()                    {}
