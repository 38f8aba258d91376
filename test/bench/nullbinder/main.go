// Nullbinder is the benchmark's floor. It does the reading and writing that any
// scheduler must do, but decides nothing: it watches nodes and pods, deals the
// waiting pods to the nodes in turn, and records an event for each.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	name    = "null-binder"
	workers = 32
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "`path` of the kubeconfig file (required)")
	qps := flag.Int("qps", 5000, "client rate and burst")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *kubeconfig, *qps)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, name+":", err)
		os.Exit(1)
	}
}

// run binds the pods that wait at its start, then keeps watching until ctx ends.
func run(ctx context.Context, kubeconfig string, qps int) error {
	client, err := connect(kubeconfig, qps)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(dropManagedFields))
	nodeLister, podLister := factory.Core().V1().Nodes().Lister(), factory.Core().V1().Pods().Lister()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	nodes, nodesErr := nodeLister.List(labels.Everything())
	pods, podsErr := podLister.List(labels.Everything())
	if err := errors.Join(nodesErr, podsErr); err != nil {
		return err
	}
	if len(nodes) == 0 {
		return errors.New("the cluster has no nodes")
	}
	// Events come last, so that the rate of binds is the most that the server allows.
	for _, write := range []func(context.Context, kubernetes.Interface, *corev1.Pod, string) error{bind, record} {
		var group errgroup.Group
		group.SetLimit(workers)
		for i, pod := range pods {
			if pod.Spec.NodeName == "" {
				group.Go(func() error { return write(ctx, client, pod, nodes[i%len(nodes)].Name) })
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

func connect(kubeconfig string, qps int) (kubernetes.Interface, error) {
	// Never fall back to in-cluster credentials: this program would wreck a real cluster.
	if kubeconfig == "" {
		return nil, errors.New("-kubeconfig is required")
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.ContentType, config.QPS, config.Burst = runtime.ContentTypeProtobuf, float32(qps), qps
	return kubernetes.NewForConfig(config)
}

func dropManagedFields(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	return object, nil
}

func bind(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, node string) error {
	return client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}, metav1.CreateOptions{})
}

func record(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, node string) error {
	_, err := client.EventsV1().Events(pod.Namespace).Create(ctx, &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Name: pod.Name + ".scheduled"},
		EventTime:           metav1.NowMicro(),
		ReportingController: name,
		ReportingInstance:   name,
		Type:                corev1.EventTypeNormal,
		Action:              "Binding",
		Reason:              "Scheduled",
		Note:                fmt.Sprintf("Successfully assigned %s/%s to %s", pod.Namespace, pod.Name, node),
		Regarding:           corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
	}, metav1.CreateOptions{})
	return err
}
