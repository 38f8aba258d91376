package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	componentconfig "k8s.io/component-base/config"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/kube"
)

const (
	// overdueTolerance is how long a process may outlive its lease before its
	// liveness probe fails.
	overdueTolerance = 20 * time.Second
	namespaceFile    = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
	releaseTimeout   = 5 * time.Second
)

// errLeaseLost is also the cause of the leader's context when it ends for that
// reason, as opposed to a request to stop.
var errLeaseLost = errors.New("lost the leader's lease")

// election runs a function while this process holds the lease. It is used once.
type election struct {
	lock    *trackedLock
	elector *leaderelection.LeaderElector
	health  *leaderelection.HealthzAdaptor
	won     chan struct{}
}

// newLeaseLock gives the lease a client of its own, so that renewals never wait
// behind binds for the rate limiter.
func newLeaseLock(restConfig *rest.Config, c componentconfig.LeaderElectionConfiguration) (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("naming this replica: %w", err)
	}
	// The namespace tells the berth command which pod of that name leads. Outside a cluster there is none.
	namespace, _ := os.ReadFile(namespaceFile)
	restConfig = rest.CopyConfig(restConfig)
	restConfig.QPS = -1
	// One hung request must leave time for another before the deadline.
	restConfig.Timeout = max(c.RenewDeadline.Duration/2, time.Second)
	client, err := coordinationclient.NewForConfig(restConfig)
	if err != nil {
		return nil, fmt.Errorf("creating a client for %s: %w", restConfig.Host, err)
	}
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: c.ResourceNamespace, Name: c.ResourceName},
		Client:     client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: kube.Holder{Host: host, Namespace: string(namespace)}.NewIdentity()},
	}, nil
}

func newElection(lock resourcelock.Interface, c componentconfig.LeaderElectionConfiguration) (*election, error) {
	e := &election{lock: newTrackedLock(lock, c), health: leaderelection.NewLeaderHealthzAdaptor(overdueTolerance), won: make(chan struct{})}
	// ReleaseOnCancel stays off. After a failed renewal it tries to release the
	// lease before telling anyone, for long enough that two leaders would write.
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Name:          c.ResourceName,
		Lock:          e.lock,
		LeaseDuration: c.LeaseDuration.Duration,
		RenewDeadline: c.RenewDeadline.Duration,
		RetryPeriod:   c.RetryPeriod.Duration,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(e.won) },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return nil, fmt.Errorf("leaderElection: %w", err)
	}
	e.elector = elector
	e.health.SetLeaderElection(elector)
	return e, nil
}

// run waits for the lease and then calls lead. When ctx ends, the lease is kept
// until lead has returned, and then released. When the lease is lost, run
// cancels lead and returns errLeaseLost without waiting: the caller must exit.
func (e *election) run(ctx context.Context, lead func(context.Context) error) error {
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		e.elector.Run(campaign)
	}()

	var err error
	select {
	case <-ctx.Done():
	case <-e.won:
		term, endTerm := context.WithCancelCause(kube.WithPermit(ctx, e.lock.check))
		defer endTerm(errLeaseLost)
		result := make(chan error, 1)
		go func() { result <- lead(term) }()
		select {
		case err = <-result:
		case <-ended:
			return fmt.Errorf("%w %s", errLeaseLost, e.lock.Describe())
		case <-e.lock.taken:
			return fmt.Errorf("%w %s: it has another holder", errLeaseLost, e.lock.Describe())
		}
	}

	resign()
	<-ended
	if e.elector.IsLeader() {
		e.release(ctx)
	}
	return err
}

// release lets a standby take over now rather than when the lease runs out.
func (e *election) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := e.lock.Get(ctx)
		if err != nil || record.HolderIdentity != e.lock.Identity() {
			return err
		}
		record.HolderIdentity = ""
		record.LeaseDurationSeconds = 1
		return e.lock.Update(ctx, *record)
	})
	if err != nil && !apierrors.IsNotFound(err) {
		klog.FromContext(ctx).Error(err, "Could not release the lease, so a standby must wait for it to run out", "lease", e.lock.Describe())
	}
}
