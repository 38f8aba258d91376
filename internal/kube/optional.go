package kube

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/kinds"
)

const (
	// forbiddenInterval is how soon a permission is noticed after it is granted.
	forbiddenInterval = 5 * time.Minute
	// absenceGrace is how long an API may be missing before its objects count as
	// gone. A server that is starting answers before it lists its custom resources.
	absenceGrace = 30 * time.Second
)

// optional is a source that reads the best of its versions that the server has,
// and follows upgrades. While it can read none, it has no objects.
type optional struct {
	cluster *Cluster
	// versions is empty if the operator has switched the API off.
	versions []*version

	mu   sync.Mutex
	last outcome
}

// outcome is how a list ended.
type outcome struct {
	state   access
	version *version // Nil if absent.
	at      time.Time
}

type access uint8

const (
	untried access = iota
	readable
	absent
	forbidden
)

func (c *Cluster) optional(kind *kinds.Kind, keep Keep) *optional {
	o := &optional{cluster: c}
	for _, name := range allowedVersions(kind, c.settings.APIs) {
		o.versions = append(o.versions, c.version(kind, name, keep))
	}
	return o
}

func (o *optional) String() string {
	if len(o.versions) == 0 {
		return "an API that is switched off"
	}
	return o.versions[0].String()
}

func (o *optional) outcome() outcome {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.last
}

// served returns nil if no version is.
func (o *optional) served(ctx context.Context) (*version, error) {
	for _, v := range o.versions {
		if served, err := o.cluster.clients.catalog.serves(ctx, v.resource); served || err != nil {
			return v, err
		}
	}
	return nil, nil
}

func (o *optional) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	clock, last := o.cluster.clock, o.outcome()
	if len(o.versions) == 0 || last.state == forbidden && clock.Since(last.at) < forbiddenInterval {
		return &metainternalversion.List{}, nil
	}
	v, err := o.served(ctx)
	for since := clock.Now(); v == nil && last.state == readable && clock.Since(since) < absenceGrace; v, err = o.served(ctx) {
		if !o.cluster.pause(ctx, discoveryInterval) {
			return nil, ctx.Err()
		}
	}
	if err != nil {
		return nil, err
	}
	if v == nil {
		o.become(ctx, absent, nil)
		return &metainternalversion.List{}, nil
	}

	insistOnCurrent(&options)
	list, err := v.ListWithContext(ctx, options)
	// A permission that is lost later is an error: the objects are still there.
	if apierrors.IsForbidden(err) && last.state != readable {
		o.become(ctx, forbidden, v)
		return &metainternalversion.List{}, nil
	}
	if err == nil {
		o.become(ctx, readable, v)
	}
	return list, err
}

func (o *optional) become(ctx context.Context, state access, v *version) {
	o.mu.Lock()
	defer o.mu.Unlock()
	last, logger := o.last, klog.FromContext(ctx).WithValues("resource", o.String())
	o.last = outcome{state, v, o.cluster.clock.Now()}
	switch {
	case state == last.state && v == last.version:
	case state == absent:
		logger.Info("The API is not served, so there are no such objects until it is")
	case state == forbidden:
		logger.Info("Warning: Berth may not list this API, so it acts as if there were no such objects")
	case last.state != untried || v != o.versions[0]:
		logger.Info("Reading the API", "version", v.resource.Version)
	}
}

// WatchWithContext waits, while there is nothing to watch, until a new list is worth trying.
func (o *optional) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	switch last := o.outcome(); last.state {
	case readable:
		// If discovery fails, so will the watch, in a way that needs no new list.
		if v, err := o.served(ctx); v == last.version || err != nil {
			return last.version.WatchWithContext(ctx, options)
		}
	case forbidden:
		o.cluster.pause(ctx, forbiddenInterval-o.cluster.clock.Since(last.at))
	case absent:
		for o.cluster.pause(ctx, discoveryInterval) {
			if v, err := o.served(ctx); v != nil && err == nil {
				break
			}
		}
	case untried:
		<-ctx.Done()
	}
	return nil, apierrors.NewResourceExpired("the versions that can be read may have changed")
}

// pause reports whether ctx is still live afterwards.
func (c *Cluster) pause(ctx context.Context, duration time.Duration) bool {
	timer := c.clock.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C():
		return true
	}
}
