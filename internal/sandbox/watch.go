package sandbox

import (
	"context"
	"slices"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/internal/sandbox/kubelet"
)

// watcher keeps a copy of the objects that the sandbox reports on.
type watcher struct {
	nodes, pods, deployments, replicaSets, statefulSets, jobs, events cache.SharedInformer
	reservations, podGroups, quotas, nodeMetrics                      cache.SharedInformer
	pluginsPodGroups, volcanoPodGroups, namespaceQuotas               cache.SharedInformer
	// kubernetesPodGroups is nil unless that API is on.
	kubernetesPodGroups cache.SharedInformer
	settings            *model.Settings

	// changes counts changes to all but events and NodeMetrics, which never rest.
	changes atomic.Int64
	stop    func()
}

// watch returns once the copy is complete.
func watch(ctx context.Context, config *rest.Config, opts Options) (*watcher, error) {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	factory := informers.NewSharedInformerFactory(client, 0)
	custom := dynamicinformer.NewDynamicSharedInformerFactory(dynamicClient, 0)
	core, apps := factory.Core().V1(), factory.Apps().V1()
	w := &watcher{
		nodes:        core.Nodes().Informer(),
		pods:         core.Pods().Informer(),
		deployments:  apps.Deployments().Informer(),
		replicaSets:  apps.ReplicaSets().Informer(),
		statefulSets: apps.StatefulSets().Informer(),
		jobs:         factory.Batch().V1().Jobs().Informer(),
		events:       core.Events().Informer(),
		reservations: custom.ForResource(schedulingv1alpha1.ReservationResource).Informer(),
		podGroups:    custom.ForResource(sigsv1alpha1.PodGroupResource).Informer(),
		quotas:       custom.ForResource(sigsv1alpha1.ElasticQuotaResource).Informer(),
		nodeMetrics:  custom.ForResource(slov1alpha1.NodeMetricResource).Informer(),

		pluginsPodGroups: custom.ForResource(schedulerplugins.GroupVersion.WithResource("podgroups")).Informer(),
		volcanoPodGroups: custom.ForResource(volcano.GroupVersion.WithResource("podgroups")).Informer(),
		namespaceQuotas:  custom.ForResource(schedulerplugins.GroupVersion.WithResource("elasticquotas")).Informer(),

		settings: &opts.Config.Settings,
		stop:     func() { cancel(); factory.Shutdown(); custom.Shutdown() },
	}
	changed := func(any) { w.changes.Add(1) }
	handler := cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: changed}
	followed := []cache.SharedInformer{
		w.nodes, w.pods, w.deployments, w.replicaSets, w.statefulSets, w.jobs, w.reservations, w.podGroups, w.quotas,
		w.pluginsPodGroups, w.volcanoPodGroups, w.namespaceQuotas,
	}
	if opts.usesKubernetesPodGroups() {
		w.kubernetesPodGroups = factory.Scheduling().V1beta1().PodGroups().Informer()
		followed = append(followed, w.kubernetesPodGroups)
	}
	for _, informer := range followed {
		if _, err := informer.AddEventHandler(handler); err != nil {
			w.stop()
			return nil, err
		}
	}
	factory.Start(ctx.Done())
	custom.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	custom.WaitForCacheSync(ctx.Done())
	if err := ctx.Err(); err != nil {
		w.stop()
		return nil, err
	}
	return w, nil
}

// awaitNodes waits until the kubelets have registered every node, and reported its usage if they will.
func (w *watcher) awaitNodes(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, lookInterval, true, func(context.Context) (bool, error) {
		reported := sets.New[string]()
		for _, metric := range listCustom[slov1alpha1.NodeMetric](w.nodeMetrics) {
			if metric.Status.UpdateTime != nil {
				reported.Insert(metric.Name)
			}
		}
		return !slices.ContainsFunc(list[*v1.Node](w.nodes), func(node *v1.Node) bool {
			return !kubelet.Registered(node) || kubelet.ReportsUsage(node) && !reported.Has(node.Name)
		}), nil
	})
}

func (w *watcher) snapshot() cluster {
	var native []*schedulingv1beta1.PodGroup
	if w.kubernetesPodGroups != nil {
		native = list[*schedulingv1beta1.PodGroup](w.kubernetesPodGroups)
	}
	return cluster{
		settings: w.settings, kubernetesPodGroups: native,

		nodes:        list[*v1.Node](w.nodes),
		pods:         list[*v1.Pod](w.pods),
		deployments:  list[*appsv1.Deployment](w.deployments),
		replicaSets:  list[*appsv1.ReplicaSet](w.replicaSets),
		statefulSets: list[*appsv1.StatefulSet](w.statefulSets),
		jobs:         list[*batchv1.Job](w.jobs),
		events:       list[*v1.Event](w.events),
		reservations: listCustom[schedulingv1alpha1.Reservation](w.reservations),
		quotas:       listCustom[sigsv1alpha1.ElasticQuota](w.quotas),
		// All three APIs have the same fields for what the report shows.
		podGroups: slices.Concat(listCustom[sigsv1alpha1.PodGroup](w.podGroups),
			listCustom[sigsv1alpha1.PodGroup](w.pluginsPodGroups), listCustom[sigsv1alpha1.PodGroup](w.volcanoPodGroups)),
		namespaceQuotas: listCustom[schedulerplugins.ElasticQuota](w.namespaceQuotas),
	}
}

func list[T any](informer cache.SharedInformer) []T {
	var objects []T
	for _, object := range informer.GetStore().List() {
		objects = append(objects, object.(T))
	}
	return objects
}

// listCustom converts the objects of a dynamic informer. Of a spec that does not
// fit its type it keeps nothing: the scheduler says what is wrong, in the status.
func listCustom[T any](informer cache.SharedInformer) []*T {
	var objects []*T
	for _, stored := range list[*unstructured.Unstructured](informer) {
		withoutSpec := map[string]any{"metadata": stored.Object["metadata"], "status": stored.Object["status"]}
		for _, content := range []map[string]any{stored.Object, withoutSpec} {
			if object := new(T); runtime.DefaultUnstructuredConverter.FromUnstructured(content, object) == nil {
				objects = append(objects, object)
				break
			}
		}
	}
	return objects
}
