package dashboard

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	// The pause after a reading is half as long as that took, and at least minPause.
	minPause = time.Second
	// maxQuiet is how long an edition serves a cluster that has not changed. Holds, ages and
	// expiries go by the clock alone.
	maxQuiet = 15 * time.Second
)

// feed keeps the latest edition. It reads only when asked, and all pages share what it reads.
type feed struct {
	ctx    context.Context
	source Source
	clock  clock.PassiveClock
	// explaining has a value for each explanation that is being worked out.
	explaining chan struct{}

	mu sync.Mutex
	feedState
	// done is closed while no reading is under way. The next does not begin before due.
	done  chan struct{}
	busy  bool
	due   time.Time
	began time.Time
}

type feedState struct {
	latest *edition
	// asOf is when the cluster was last known to be as latest has it.
	asOf time.Time
	// failure is that of the last reading, and lapse what keeps the source from following the cluster.
	failure, lapse error
}

func newFeed(ctx context.Context, source Source, clock clock.PassiveClock) *feed {
	f := &feed{ctx: ctx, source: source, clock: clock, explaining: make(chan struct{}, maxExplaining), done: make(chan struct{})}
	close(f.done)
	return f
}

func (f *feed) state() feedState {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.feedState
}

// refresh begins a reading if one is due. The channel is closed once none is under way.
func (f *feed) refresh() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now := f.clock.Now(); f.outdated(now) && !f.busy && !now.Before(f.due) {
		f.busy, f.began, f.done = true, now, make(chan struct{})
		go f.read()
	}
	return f.done
}

// outdated also brings asOf and lapse up to date.
func (f *feed) outdated(now time.Time) bool {
	if f.latest == nil || f.source.Freshness == nil {
		return f.latest == nil
	}
	source := f.source.Freshness()
	if f.lapse = source.Err; source.Changes != f.latest.reading.Freshness.Changes {
		return true
	}
	f.asOf = source.AsOf
	return source.Err == nil && now.Sub(f.began) >= maxQuiet
}

func (f *feed) read() {
	var next *edition
	reading, err := f.source.Read(f.ctx)
	if err == nil {
		next, err = newEdition(f.ctx, reading)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure = err; err == nil {
		f.latest, f.asOf, f.lapse = next, reading.Freshness.AsOf, reading.Freshness.Err
	}
	now := f.clock.Now()
	f.busy, f.due = false, now.Add(max(minPause, now.Sub(f.began)/2))
	close(f.done)
}
