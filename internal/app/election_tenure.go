package app

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
	componentconfig "k8s.io/component-base/config"
)

var errLeaseOverdue = errors.New("the leader's lease has not been renewed in time")

// tenure is a lock that knows, at any instant, whether this process still leads.
// The elector does not: after the process has been paused, or the lease has been
// given to another, it keeps trying for a whole renew deadline.
type tenure struct {
	resourcelock.Interface
	// term is how long a renewal is trusted: until the elector would give up, and
	// no longer than a standby waits.
	term time.Duration
	// taken is closed when the lease is seen to have passed to another.
	taken     chan struct{}
	markTaken func()
	renewed   atomic.Pointer[time.Time]
}

func newTenure(lock resourcelock.Interface, c componentconfig.LeaderElectionConfiguration) *tenure {
	t := &tenure{
		Interface: lock, taken: make(chan struct{}),
		term: min(c.RetryPeriod.Duration+c.RenewDeadline.Duration, c.LeaseDuration.Truncate(time.Second)),
	}
	t.markTaken = sync.OnceFunc(func() { close(t.taken) })
	return t
}

// check returns nil if no other replica can be leading.
func (t *tenure) check() error {
	select {
	case <-t.taken:
		return errLeaseLost
	default:
	}
	if renewed := t.renewed.Load(); renewed == nil || time.Since(*renewed) >= t.term {
		return errLeaseOverdue
	}
	return nil
}

func (t *tenure) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := t.Interface.Get(ctx)
	if err == nil && t.renewed.Load() != nil && record.HolderIdentity != t.Identity() {
		t.markTaken()
	}
	return record, raw, err
}

func (t *tenure) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return t.renew(ctx, record, t.Interface.Create)
}

func (t *tenure) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return t.renew(ctx, record, t.Interface.Update)
}

// renew counts from before the request, since a standby may count from its arrival.
func (t *tenure) renew(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	began := time.Now()
	err := write(ctx, record)
	if err == nil && record.HolderIdentity == t.Identity() {
		t.renewed.Store(&began)
	}
	return err
}
