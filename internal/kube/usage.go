package kube

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
)

const (
	// usageInterval is how often metrics-server samples by default.
	usageInterval = 15 * time.Second
	usageTimeout  = 10 * time.Second
)

// pollUsage reads the metrics API once, and then goes on until ctx ends. After a
// failure the last samples stand until they expire.
func (c *Cluster) pollUsage(ctx context.Context) {
	var failing, reported bool
	poll := func() (next time.Duration) {
		reports, err := c.readUsage(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			klog.FromContext(ctx).Info("Warning: metrics.k8s.io cannot be read, so nodes without a NodeMetric are placed on by requests", "err", err)
		}
		if failing = err != nil; !failing && (reported || len(reports) > 0) {
			reported = len(reports) > 0
			c.inbox.Add(engine.UsagePolled{Reports: reports})
		}
		if apierrors.IsForbidden(err) {
			return forbiddenInterval
		}
		return usageInterval
	}
	next := poll()
	go func() {
		for c.pause(ctx, next) {
			next = poll()
		}
	}()
}

func (c *Cluster) readUsage(ctx context.Context) ([]*model.NodeMetric, error) {
	nodesResource := metricsv1beta1.SchemeGroupVersion.WithResource("nodes")
	if served, err := c.clients.catalog.serves(ctx, nodesResource); !served || !c.someNodeUnreported() {
		return nil, err
	}
	nodes, err := get[metricsv1beta1.NodeMetricsList](ctx, c.clients.JSON, Path(nodesResource, ""))
	if err != nil {
		return nil, err
	}
	pods, err := get[metricsv1beta1.PodMetricsList](ctx, c.clients.JSON, Path(metricsv1beta1.SchemeGroupVersion.WithResource("pods"), ""))
	if err != nil {
		return nil, err
	}
	lister := c.Informers.Core().V1().Pods().Lister()
	return load.FromMetricsAPI(nodes.Items, pods.Items, func(namespace, name string) (*model.Pod, bool) {
		pod, err := lister.Pods(namespace).Get(name)
		if err != nil {
			return nil, false
		}
		return c.settings.ParsePod(pod), true
	}), nil
}

func (c *Cluster) someNodeUnreported() bool {
	return slices.ContainsFunc(c.Informers.Core().V1().Nodes().Informer().GetStore().ListKeys(), func(name string) bool {
		_, reported, _ := c.feeds[model.KindNodeMetric].store.GetByKey(name)
		return !reported
	})
}

func get[Document any](ctx context.Context, client rest.Interface, path string) (document Document, err error) {
	body, err := client.Get().AbsPath(path).Timeout(usageTimeout).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &document)
	}
	return document, err
}
