package shadow

import (
	"context"
	"fmt"
	"time"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
)

const (
	// lag is how far the shadow stays behind the cluster, to see what follows an eviction.
	lag = 5 * time.Second
	// The pause between rounds is a third of the least duration that counts, within these bounds.
	minPause, maxPause = time.Second, 10 * time.Second
)

// Observer is told what [Shadow.Follow] finds.
type Observer struct {
	Found func(News)
	// Stalled is called when the cluster can no longer be followed, and with nil when it can again.
	Stalled func(error)
}

// Follow runs rounds until end, which may be zero, or until ctx ends. It fails if it has
// then not been able to judge all of that time.
func (s *Shadow) Follow(ctx context.Context, journal *snapshot.Journal, end time.Time, observer Observer) error {
	var outage error
	for {
		began, interrupted := time.Now(), ctx.Err() != nil
		changes, freshness := journal.Take()
		s.Add(changes...)
		// Time stands still in an outage, so that no difference lasts because of it.
		until := freshness.AsOf
		if !interrupted {
			if (outage == nil) != (freshness.Err == nil) {
				observer.Stalled(freshness.Err)
			}
			until, outage = until.Add(-lag), freshness.Err
		}
		if until = model.Earlier(until.Truncate(time.Millisecond), end); until.After(s.now) {
			// Half a round would be of no use.
			news, err := s.Advance(context.WithoutCancel(ctx), until)
			if err != nil {
				return err
			}
			observer.Found(news)
		}

		switch {
		case s.now.Equal(end), interrupted && outage == nil:
			return nil
		case outage != nil && (interrupted || !end.IsZero() && began.After(end)):
			return fmt.Errorf("nothing after %s has been judged: %w", model.FormatTime(s.now), outage)
		}
		select {
		case <-ctx.Done():
		case <-time.After(s.pause(time.Since(began), end)):
		}
	}
}

// pause keeps rounds to a third of the time, however large the cluster.
func (s *Shadow) pause(round time.Duration, end time.Time) time.Duration {
	pause := max(min(s.config.MinDuration/3, maxPause), 2*round)
	if !end.IsZero() {
		pause = min(pause, time.Until(end.Add(lag)))
	}
	return max(pause, minPause)
}
