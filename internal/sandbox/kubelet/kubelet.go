// Package kubelet stands in for the kubelets of every node in a cluster. It
// reports on nodes and pods as kubelets would, and runs no containers.
package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

// DefaultJobRunTime is how long a Job's pod runs unless Options say otherwise.
const DefaultJobRunTime = 30 * time.Second

const workers = 4

// Options configures the kubelets. The zero value is ready to use.
type Options struct {
	// JobRunTime is how long a Job's pod runs before it succeeds.
	JobRunTime time.Duration
	// Restored is when the cluster was copied from another, if it was. The Jobs that it had then do not end.
	Restored time.Time
	// Clock defaults to the real one.
	Clock clock.WithTicker
}

type queue = workqueue.TypedRateLimitingInterface[cache.ObjectName]

type kubelets struct {
	client     kubernetes.Interface
	clock      clock.Clock
	jobRunTime time.Duration
	restored   time.Time
	nodes      corelisters.NodeLister
	pods       corelisters.PodLister
	nodeQueue  queue
	podQueue   queue

	metrics    dynamic.ResourceInterface
	podIndex   cache.Indexer
	usageQueue queue
}

// Start runs the kubelets in the background until ctx ends or stop is called;
// stop waits for them.
func Start(ctx context.Context, config *rest.Config, opts Options) (stop func(), err error) {
	config = rest.AddUserAgent(rest.CopyConfig(config), "kubelets")
	client, err := kubernetes.NewForConfig(config)
	custom, customErr := dynamic.NewForConfig(config)
	if err := cmp.Or(err, customErr); err != nil {
		return nil, fmt.Errorf("start kubelets: %w", err)
	}
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	factory := informers.NewSharedInformerFactory(client, 0)
	nodes, pods := factory.Core().V1().Nodes(), factory.Core().V1().Pods()
	k := &kubelets{
		client:     client,
		clock:      opts.Clock,
		jobRunTime: cmp.Or(opts.JobRunTime, DefaultJobRunTime),
		restored:   opts.Restored,
		nodes:      nodes.Lister(),
		pods:       pods.Lister(),
		nodeQueue:  newQueue(opts.Clock),
		podQueue:   newQueue(opts.Clock),
		metrics:    custom.Resource(slov1alpha1.NodeMetricResource),
		podIndex:   pods.Informer().GetIndexer(),
		usageQueue: newQueue(opts.Clock),
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, k.nodeQueue.ShutDown)
	context.AfterFunc(ctx, k.podQueue.ShutDown)
	context.AfterFunc(ctx, k.usageQueue.ShutDown)
	_, err = nodes.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: k.nodeDeleted})
	err = errors.Join(err, feed(k.nodeQueue, nodes.Informer()), feed(k.podQueue, pods.Informer()), k.followUsage(nodes.Informer(), pods.Informer()))
	if err != nil {
		cancel()
		return nil, fmt.Errorf("start kubelets: %w", err)
	}

	factory.Start(ctx.Done())
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { work(ctx, k.nodeQueue, k.syncNode) })
		running.Go(func() { work(ctx, k.podQueue, k.syncPod) })
		running.Go(func() { work(ctx, k.usageQueue, k.syncUsage) })
	}
	return func() {
		cancel()
		running.Wait()
		factory.Shutdown()
	}, nil
}

func newQueue(clock clock.WithTicker) queue {
	return workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](10*time.Millisecond, time.Second),
		workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{Clock: clock})
}

// feed queues every object that is added or changed.
func feed(q queue, informer cache.SharedInformer) error {
	add := func(obj any) { q.Add(cache.MetaObjectToName(obj.(metav1.Object))) }
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    add,
		UpdateFunc: func(_, obj any) { add(obj) },
	})
	return err
}

func work(ctx context.Context, q queue, sync func(context.Context, cache.ObjectName) error) {
	for {
		name, shutDown := q.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		switch err := sync(ctx, name); {
		case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
			q.Forget(name) // After a conflict, the newer version is on its way to the queue.
		default:
			klog.FromContext(ctx).Error(err, "Stand-in kubelet will retry", "object", name)
			q.AddRateLimited(name)
		}
		q.Done(name)
	}
}

func (k *kubelets) now() metav1.Time { return metav1.NewTime(k.clock.Now()) }

func conditionStatus(holds bool) v1.ConditionStatus {
	if holds {
		return v1.ConditionTrue
	}
	return v1.ConditionFalse
}
