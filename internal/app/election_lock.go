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

// trackedLock is a lock that knows, at any instant, whether this process still leads.
// The elector does not: after the process has been paused, or the lease has been
// given to another, it keeps trying for a whole renew deadline.
type trackedLock struct {
	resourcelock.Interface
	// term is how long a renewal is trusted: until the elector would give up, and
	// no longer than a standby waits.
	term time.Duration
	// taken is closed when the lease is seen to have passed to another.
	taken     chan struct{}
	markTaken func()
	renewed   atomic.Pointer[time.Time]
}

func newTrackedLock(lock resourcelock.Interface, c componentconfig.LeaderElectionConfiguration) *trackedLock {
	l := &trackedLock{
		Interface: lock, taken: make(chan struct{}),
		term: min(c.RetryPeriod.Duration+c.RenewDeadline.Duration, c.LeaseDuration.Truncate(time.Second)),
	}
	l.markTaken = sync.OnceFunc(func() { close(l.taken) })
	return l
}

// check returns nil if no other replica can be leading.
func (l *trackedLock) check() error {
	select {
	case <-l.taken:
		return errLeaseLost
	default:
	}
	if renewed := l.renewed.Load(); renewed == nil || time.Since(*renewed) >= l.term {
		return errLeaseOverdue
	}
	return nil
}

func (l *trackedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && l.renewed.Load() != nil && record.HolderIdentity != l.Identity() {
		l.markTaken()
	}
	return record, raw, err
}

func (l *trackedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Create)
}

func (l *trackedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Update)
}

// renew counts from before the request, since a standby may count from its arrival.
func (l *trackedLock) renew(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	began := time.Now()
	err := write(ctx, record)
	if err == nil && record.HolderIdentity == l.Identity() {
		l.renewed.Store(&began)
	}
	return err
}
