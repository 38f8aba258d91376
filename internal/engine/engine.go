// Package engine is the scheduling loop. It decides one job at a time, on one
// ledger, in one transaction.
//
// The engine makes no API calls and reads time from an injected clock. Changes
// reach it through an [Inbox] and its effects leave through a [Writer], so the
// same engine runs against a server, a copy of a cluster, or a test.
package engine

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/keyed"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/queue"
	"github.com/berth/berth/internal/status"
)

// Config is what an engine is made of.
type Config struct {
	Placement placement.Config
	Inbox     *Inbox
	Writer    Writer
	Monitor   Monitor
	Clock     clock.Clock
	// Unobserved is for a simulation in which nobody reads reasons or figures. None is
	// written, and no job is tried again only to renew them.
	Unobserved bool
}

// Engine belongs to one goroutine at a time. Others talk to it through its inbox.
type Engine struct {
	settings model.Settings
	backoff  wait.Backoff
	inbox    *Inbox
	writer   Writer
	monitor  Monitor
	clock    clock.Clock

	ledger    *ledger.Ledger
	placer    *placement.Placer
	gangs     *gang.Registry
	planner   *planner.Planner
	evictions *planner.Evictions
	network   domain.Sources

	// members is every pod and Reservation; pending is those that need a node.
	members  map[types.UID]*member
	pending  map[types.UID]*member
	arrivals uint64
	// Of those that wait, adopters have had preAllocation, and inherited have a nomination of an earlier leader.
	adopters, inherited sets.Set[types.UID]
	jobTerms            jobTerms

	queue    *queue.Queue[*job]
	gangJobs map[model.GangID]*job
	// oneByOne has the gangs whose members each have a job, and will keep it while the gang has its minimum.
	oneByOne sets.Set[model.GangID]
	// abandoned has when the timeout of each broken gang ends, or has ended.
	abandoned   map[model.GangID]time.Time
	peers       peers
	places      places
	forecasting forecasting
	// awaiting has the priority of each job that counts against its quota's max while it waits for nodes.
	awaiting map[*job]int32
	stale    staleJobs
	waking   waking
	window   window
	// extenders is by name, and departures counts the claims that were given up.
	extenders  map[string]*extenderQueue
	departures uint64
	// emptyNodes is nil until it is needed, and after the nodes have changed.
	emptyNodes *placement.EmptyNodes

	timers keyed.Timers[timer]
	status *status.Keeper

	unobserved bool
}

// New returns an engine that knows nothing yet.
func New(ctx context.Context, config Config) (*Engine, error) {
	settings := config.Placement.Settings
	books := ledger.New(settings, config.Clock)
	placer, err := placement.New(ctx, books, config.Placement)
	if err != nil {
		return nil, err
	}
	gangs := gang.NewRegistry(settings.Gangs)
	evictions := planner.NewEvictions(books, gangs, settings, config.Clock)
	e := &Engine{
		settings: settings,
		backoff: wait.Backoff{
			Duration: time.Duration(config.Placement.Upstream.PodInitialBackoffSeconds) * time.Second,
			Cap:      time.Duration(config.Placement.Upstream.PodMaxBackoffSeconds) * time.Second,
			Factor:   2,
			Steps:    math.MaxInt,
		},
		inbox:     config.Inbox,
		writer:    config.Writer,
		monitor:   config.Monitor,
		clock:     config.Clock,
		ledger:    books,
		placer:    placer,
		gangs:     gangs,
		evictions: evictions,
		network:   newNetworkSources(settings.Network),
		planner:   planner.New(planner.Config{Ledger: books, Placer: placer, Gangs: gangs, Evictions: evictions, Settings: settings, Clock: config.Clock}),
		members:   map[types.UID]*member{},
		pending:   map[types.UID]*member{},
		adopters:  sets.New[types.UID](),
		inherited: sets.New[types.UID](),
		queue:     queue.New[*job](),
		gangJobs:  map[model.GangID]*job{},
		oneByOne:  sets.New[model.GangID](),
		abandoned: map[model.GangID]time.Time{},
		peers:     peers{},
		places:    places{},
		jobTerms:  newJobTerms(),
		awaiting:  map[*job]int32{},
		waking:    waking{members: sets.New[types.UID]()},
		extenders: map[string]*extenderQueue{},
		timers:    keyed.NewTimers[timer](),

		unobserved: config.Unobserved,
	}
	placer.SetNetworkSources(e.network)
	_, answersToVolcano := settings.Profiles[volcano.SchedulerName]
	e.status = status.NewKeeper(status.Config{
		Ledger: books, Gangs: gangs, Reservations: settings.Reservations, Writer: config.Writer, Clock: config.Clock,
		AnswersToVolcano: answersToVolcano, ReasonOf: e.reasonOf, Owns: e.owns, Binding: e.isBinding, Expired: e.dropExpired,
	})
	return e, nil
}

// Run schedules until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if !e.Step(ctx) {
			e.sleep(ctx)
		}
	}
}

// Follow keeps the ledger current until ctx ends, but decides and writes
// nothing. It is what a standby does.
func (e *Engine) Follow(ctx context.Context) {
	for {
		e.applyChanges()
		e.refreshJobs()
		select {
		case <-ctx.Done():
			return
		case <-e.inbox.filled:
		}
	}
}

// Step is one turn of the loop. It reports whether there was a job to decide.
func (e *Engine) Step(ctx context.Context) bool {
	// 1. Catch up with the cluster, and do what has fallen due.
	e.applyChanges()
	e.refreshJobs()
	if e.runTimers(); e.forecasting.due {
		e.Forecast(ctx)
		e.runTimers()
	}

	// 2. Wake the waiting jobs that are worth another try.
	e.wakeJobs(ctx)
	e.wakeForExtenders()

	// 3. Take the next one.
	job := e.nextJob()
	if job == nil {
		return false
	}

	// 4. Have the planner place it whole, or plan the room for it, in one transaction.
	decision := e.decide(ctx, job)
	if decision.Requeue == planner.WhenAnswered {
		e.waking.owe(decision.Effort)
		e.askExtenders(job)
		return true
	}
	e.endConsultation(job, &decision)

	// 5. Act on the decision: bind, evict, and requeue what still waits.
	e.bind(job, decision.Placed)
	e.evict(job, &decision)
	e.trackHold(job, &decision, e.quieten(job, &decision))
	e.noteKeptRoom(&decision)
	e.requeue(job, &decision)
	e.forecastSoon()
	e.publishFiguresSoon()
	return true
}

// NextDeadline is when Step next has work even if nothing changes.
func (e *Engine) NextDeadline() (deadline time.Time, found bool) {
	deadlines := []func() (time.Time, bool){e.timers.Next, e.status.NextDue, e.queue.NextBackoffEnd, e.ledger.Load.NextExpiry}
	if e.window.open() && !e.unobserved {
		deadlines = append(deadlines, e.queue.NextStale)
	}
	for _, next := range deadlines {
		if at, due := next(); due && (!found || at.Before(deadline)) {
			deadline, found = at, true
		}
	}
	return deadline, found
}

func (e *Engine) sleep(ctx context.Context) {
	var due <-chan time.Time
	if deadline, found := e.NextDeadline(); found {
		timer := e.clock.NewTimer(deadline.Sub(e.clock.Now()))
		defer timer.Stop()
		due = timer.C()
	}
	select {
	case <-ctx.Done():
	case <-e.inbox.filled:
	case <-due:
	}
}

// Ledger may be read between steps, by the goroutine that takes them.
func (e *Engine) Ledger() *ledger.Ledger { return e.ledger }

// Placer is the engine's placer, for wiring its notifications to the inbox.
func (e *Engine) Placer() *placement.Placer { return e.placer }
