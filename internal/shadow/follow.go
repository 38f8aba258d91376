package shadow

import (
	"context"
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

// Follow runs rounds until the shadow has judged up to end, which may be zero, or ctx ends.
func (s *Shadow) Follow(ctx context.Context, journal *snapshot.Journal, end time.Time, observer Observer) error {
	for stalled := false; end.IsZero() || s.now.Before(end); {
		began := time.Now()
		changes, freshness := journal.Take()
		s.Add(changes...)
		if stalled != (freshness.Err != nil) {
			stalled = !stalled
			observer.Stalled(freshness.Err)
		}
		// Time stands still in an outage, so that no difference lasts because of it.
		if until := model.Earlier(freshness.AsOf.Add(-lag).Truncate(time.Millisecond), end); until.After(s.now) {
			news, err := s.Advance(ctx, until)
			if err != nil && ctx.Err() == nil {
				return err
			}
			observer.Found(news)
		}

		// On a large cluster, rounds take at most a third of the time.
		pause := max(min(max(s.config.MinDuration/3, minPause), maxPause), 2*time.Since(began))
		if !end.IsZero() {
			pause = min(pause, max(time.Until(end.Add(lag)), minPause))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
	return nil
}
