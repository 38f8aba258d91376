package dashboard

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/advice"
)

const (
	// The pause after a reading is restFactor times as long as that took, and at least
	// minPause. So a large cluster, or a server that struggles, is read less often.
	restFactor = 5
	minPause   = 2 * time.Second
	// patience bounds the search for one job's remedies.
	patience = 10 * time.Second
)

var errNotShown = errors.New("is not in the latest reading of the cluster")

// edition is all that the page is told of one reading.
type edition struct {
	tag      string
	overview []byte
	nodes    map[string]*nodeDetail
	jobs     []advice.QueuedJob

	advisor   *advice.Advisor
	explained map[advice.Object]*advice.Explanation
	drop      context.CancelFunc
}

// feed keeps the latest edition. It reads only when asked, and all pages share what it reads.
type feed struct {
	ctx    context.Context
	source Source
	clock  clock.PassiveClock

	// reading guards due and failure.
	reading sync.Mutex
	due     time.Time
	failure error

	// advising is held to use the latest edition's advisor, and to replace that edition.
	advising sync.Mutex
	latest   atomic.Pointer[edition]
}

// fresh reads the cluster if that is due. A failure stands until the next attempt.
func (f *feed) fresh() (*edition, error) {
	f.reading.Lock()
	defer f.reading.Unlock()
	if start := f.clock.Now(); !start.Before(f.due) && (f.source.Live || f.latest.Load() == nil) {
		var next *edition
		next, f.failure = f.read()
		pause := max(minPause, restFactor*f.clock.Since(start))
		if f.failure == nil {
			f.publish(next)
		}
		f.due = f.clock.Now().Add(pause)
	}
	return f.latest.Load(), f.failure
}

func (f *feed) read() (_ *edition, err error) {
	ctx, drop := context.WithCancel(f.ctx)
	defer func() {
		if err != nil {
			drop()
		}
	}()
	reading, err := f.source.Read(ctx)
	if err != nil {
		return nil, err
	}
	view, nodes, err := survey(ctx, reading)
	if err != nil {
		return nil, err
	}
	view.Live = f.source.Live
	encoded, err := json.Marshal(view)
	return &edition{
		tag: rand.Text(), overview: encoded, nodes: nodes, jobs: view.Jobs,
		advisor: reading.Advisor, explained: map[advice.Object]*advice.Explanation{}, drop: drop,
	}, err
}

func (f *feed) publish(next *edition) {
	f.advising.Lock()
	defer f.advising.Unlock()
	if previous := f.latest.Swap(next); previous != nil {
		previous.drop()
	}
}

func (f *feed) node(name string) (*nodeDetail, error) {
	if e := f.latest.Load(); e != nil && e.nodes[name] != nil {
		return e.nodes[name], nil
	}
	return nil, fmt.Errorf("node %s %w", name, errNotShown)
}

func (f *feed) explain(ctx context.Context, object advice.Object) (*advice.Explanation, error) {
	f.advising.Lock()
	defer f.advising.Unlock()
	e := f.latest.Load()
	if e == nil || !slices.ContainsFunc(e.jobs, func(job advice.QueuedJob) bool { return job.Object == object }) {
		return nil, fmt.Errorf("waiting job %s %w", object, errNotShown)
	}
	if e.explained[object] == nil {
		explanation, err := e.advisor.Explain(ctx, object, patience)
		if err != nil {
			return nil, err
		}
		e.explained[object] = explanation
	}
	return e.explained[object], nil
}
