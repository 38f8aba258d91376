package app

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	componentconfig "k8s.io/component-base/config"

	"github.com/berth/berth/internal/kube"
)

const testLeaseDuration = 15 * time.Second

// memoryLock is a lease in memory that can stop answering.
type memoryLock struct {
	mu     sync.Mutex
	record resourcelock.LeaderElectionRecord
	silent bool
}

func (l *memoryLock) access(ctx context.Context, use func()) error {
	l.mu.Lock()
	silent := l.silent
	if !silent {
		use()
	}
	l.mu.Unlock()
	if silent {
		<-ctx.Done()
		return ctx.Err()
	}
	return nil
}

func (l *memoryLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	var record resourcelock.LeaderElectionRecord
	err := l.access(ctx, func() { record = l.record })
	return &record, []byte(record.HolderIdentity + record.RenewTime.String()), err
}

func (l *memoryLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	var conflict error
	err := l.access(ctx, func() {
		if holder := l.record.HolderIdentity; holder != "" && holder != l.Identity() {
			conflict = errors.New("the lease has changed")
		} else {
			l.record = record
		}
	})
	return errors.Join(err, conflict)
}

func (l *memoryLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Update(ctx, record)
}

func (*memoryLock) RecordEvent(string) {}
func (*memoryLock) Identity() string   { return "me" }
func (*memoryLock) Describe() string   { return "test/lease" }

func (l *memoryLock) read() resourcelock.LeaderElectionRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.record
}

func (l *memoryLock) fallSilent() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.silent = true
}

func testElection(t *testing.T, lock *memoryLock) *election {
	t.Helper()
	e, err := newElection(lock, componentconfig.LeaderElectionConfiguration{
		LeaseDuration: metav1.Duration{Duration: testLeaseDuration},
		RenewDeadline: metav1.Duration{Duration: 10 * time.Second},
		RetryPeriod:   metav1.Duration{Duration: 2 * time.Second},
	})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestLeaseIsKeptWhileDrainingAndThenReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &memoryLock{}
		ctx, terminate := context.WithCancel(t.Context())
		defer terminate()
		err := testElection(t, lock).run(ctx, func(ctx context.Context) error {
			terminate()
			<-ctx.Done()
			<-time.After(2 * testLeaseDuration)
			if record := lock.read(); record.HolderIdentity != "me" || time.Since(record.RenewTime.Time) >= testLeaseDuration {
				t.Errorf("while draining, the lease is %+v", record)
			}
			return nil
		})
		if holder := lock.read().HolderIdentity; err != nil || holder != "" {
			t.Errorf("got error %v and holder %q, want neither", err, holder)
		}
	})
}

func TestLeaderStopsBeforeItsLeaseRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &memoryLock{}
		cause, stuck := make(chan error, 1), make(chan struct{})
		defer close(stuck)
		err := testElection(t, lock).run(t.Context(), func(ctx context.Context) error {
			lock.fallSilent()
			<-ctx.Done()
			cause <- context.Cause(ctx)
			<-stuck
			return nil
		})
		if got := <-cause; !errors.Is(err, errLeaseLost) || !errors.Is(got, errLeaseLost) {
			t.Errorf("got error %v and cause %v, want a lost lease", err, got)
		}
		if age := time.Since(lock.read().RenewTime.Time); age >= testLeaseDuration {
			t.Errorf("stopped %v after the last renewal", age)
		}
	})
}

func TestStandbyLeavesTheLeaseAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &memoryLock{record: resourcelock.LeaderElectionRecord{HolderIdentity: "other", LeaseDurationSeconds: 3600}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := testElection(t, lock).run(ctx, func(context.Context) error { return errors.New("a standby led") })
		if holder := lock.read().HolderIdentity; err != nil || holder != "other" {
			t.Errorf("got error %v and holder %q, want no error and the other", err, holder)
		}
	})
}

func TestFailedLeaderReleasesTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock, failure := &memoryLock{}, errors.New("broken")
		err := testElection(t, lock).run(t.Context(), func(context.Context) error { return failure })
		if holder := lock.read().HolderIdentity; !errors.Is(err, failure) || holder != "" {
			t.Errorf("got error %v and holder %q, want the failure and no holder", err, holder)
		}
	})
}

func TestLeaderStopsAtOnceWhenAnotherHoldsTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock, began := &memoryLock{}, time.Now()
		draining := make(chan context.Context, 1)
		err := testElection(t, lock).run(t.Context(), func(ctx context.Context) error {
			draining <- context.WithoutCancel(ctx)
			if err := kube.MayWrite(ctx); err != nil {
				return err
			}
			err := lock.access(ctx, func() {
				lock.record = resourcelock.LeaderElectionRecord{HolderIdentity: "other", LeaseDurationSeconds: 3600}
			})
			<-ctx.Done()
			return err
		})
		if took := time.Since(began); !errors.Is(err, errLeaseLost) || took > 2*time.Second {
			t.Errorf("got error %v after %v, want a lost lease at the next renewal", err, took)
		}
		if kube.MayWrite(<-draining) == nil {
			t.Error("writes are still permitted")
		}
	})
}

// A process that is paused renews nothing, and its elector notices nothing.
func TestTenureEndsBeforeTheLeaseWithoutTheElector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := testElection(t, &memoryLock{}).lock
		for range 2 {
			if lock.check() == nil {
				t.Fatal("writes are permitted without a recent renewal")
			}
			if err := errors.Join(lock.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "me"}), lock.check()); err != nil {
				t.Fatal(err)
			}
			<-time.After(testLeaseDuration - time.Second)
		}
	})
}
