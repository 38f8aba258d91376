package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/test/workload"
)

// Field selectors on pods.
const (
	boundPods   = "spec.nodeName!="
	waitingPods = "spec.nodeName="
)

// cluster is the benchmark's own access to the API server.
type cluster struct {
	config  *rest.Config
	builtIn kubernetes.Interface
	custom  dynamic.Interface
}

func connect(config *rest.Config) (*cluster, error) {
	protobuf := rest.CopyConfig(config)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	builtIn, err := kubernetes.NewForConfig(protobuf)
	if err != nil {
		return nil, err
	}
	custom, err := dynamic.NewForConfig(config)
	return &cluster{config: config, builtIn: builtIn, custom: custom}, err
}

func (c *cluster) listPods(ctx context.Context, fieldSelector string) (*corev1.PodList, error) {
	return c.builtIn.CoreV1().Pods(workload.Namespace).List(ctx, metav1.ListOptions{FieldSelector: fieldSelector})
}

// watchBinds reports each pod as it is bound, and nothing about waiting pods. It
// asks for whole pods because the server encodes those once for all watchers.
func (c *cluster) watchBinds(ctx context.Context) (watch.Interface, error) {
	present, err := c.builtIn.CoreV1().Pods(workload.Namespace).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	return watchtools.NewRetryWatcherWithContext(ctx, present.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			opts.FieldSelector = boundPods
			return c.builtIn.CoreV1().Pods(workload.Namespace).Watch(ctx, opts)
		},
	})
}

func (c *cluster) countAvailableReservations(ctx context.Context) (int, error) {
	list, err := c.custom.Resource(schedulingv1alpha1.ReservationResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	available := 0
	for _, item := range list.Items {
		var reservation schedulingv1alpha1.Reservation
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &reservation); err != nil {
			return 0, err
		}
		if reservation.Status.Phase == schedulingv1alpha1.ReservationAvailable {
			available++
		}
	}
	return available, nil
}

func (c *cluster) countScheduledEvents(ctx context.Context) (int, error) {
	events, err := c.builtIn.CoreV1().Events(workload.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: "reason=Scheduled,involvedObject.kind=Pod",
	})
	if err != nil {
		return 0, err
	}
	return len(events.Items), nil
}
