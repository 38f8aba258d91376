package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"
)

const claimPollInterval = 20 * time.Millisecond

// CatchUp returns once the inbox has every change that was made before the call.
// A watch cannot show that: one that is stuck looks like one with nothing to say.
// So it lists everything again, tells what differs, and watches on from there
// until ctx ends. It is for use after [Cluster.Watch].
func (c *Cluster) CatchUp(ctx context.Context) error {
	if err := c.awaitClaims(ctx); err != nil {
		return fmt.Errorf("catching up with resource claims: %w", err)
	}
	return c.relist(ctx)
}

func (c *Cluster) relist(ctx context.Context) error {
	for _, feeds := range [][]*feed{c.builtin, c.custom} {
		var lists []<-chan struct{}
		for _, f := range feeds {
			lists = append(lists, f.relist(ctx))
		}
		for _, listed := range lists {
			select {
			case <-listed:
			case <-ctx.Done():
				return fmt.Errorf("listing the cluster: %w", context.Cause(ctx))
			}
		}
	}
	return nil
}

// awaitClaims keeps a device that the last leader allocated from being allocated
// again. Upstream's plugin needs a real informer, which cannot be made to list,
// so this waits until it has seen the latest write to any claim.
func (c *Cluster) awaitClaims(ctx context.Context) error {
	claims := c.sources[kindResourceClaim]
	if claims.outcome().state != readable {
		return nil
	}
	latest, err := latestWrite(ctx, claims)
	for ; err != nil; latest, err = latestWrite(ctx, claims) {
		klog.FromContext(ctx).Error(err, "Could not list resource claims; retrying")
		if !c.pause(ctx, discoveryInterval) {
			return context.Cause(ctx)
		}
	}
	for informer := c.Informers.Resource().V1().ResourceClaims().Informer(); isNewer(latest, informer.LastSyncResourceVersion()); {
		if !c.pause(ctx, claimPollInterval) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// latestWrite returns the highest resource version of any object, or "".
func latestWrite(ctx context.Context, of source) (latest string, err error) {
	err = pager.New(of.ListWithContext).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if version := item.(metav1.Object).GetResourceVersion(); latest == "" || isNewer(version, latest) {
			latest = version
		}
		return nil
	})
	return latest, err
}

func isNewer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
