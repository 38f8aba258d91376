package kubelet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// Each holds a JSON map of quantities.
const (
	// AnnotationSystemUsage is what a node uses outside its pods. Only nodes that have it get a NodeMetric.
	AnnotationSystemUsage = "sandbox.berth.dev/system-usage"
	// AnnotationUsage is what a pod uses, in place of its cpu and memory requests.
	AnnotationUsage = "sandbox.berth.dev/usage"
)

const (
	reportInterval = 10 * time.Second
	nodeIndex      = "node"
)

// ReportsUsage reports whether the node's stand-in keeps a NodeMetric.
func ReportsUsage(node *v1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, AnnotationSystemUsage)
}

// CheckUsage finds unreadable usage annotations on an object or its pod template.
func CheckUsage(object *unstructured.Unstructured) error {
	// A template of another shape is the API server's to refuse.
	template, _, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "annotations")
	_, ofNode := statedUsage(object.GetAnnotations(), AnnotationSystemUsage)
	_, ofPod := statedUsage(object.GetAnnotations(), AnnotationUsage)
	_, ofTemplate := statedUsage(template, AnnotationUsage)
	return errors.Join(ofNode, ofPod, ofTemplate)
}

func statedUsage(annotations map[string]string, key string) (model.Resources, error) {
	usage, err := model.ParseAmounts(annotations[key])
	if err != nil {
		return nil, fmt.Errorf("annotation %s: %w", key, err)
	}
	return usage, nil
}

// followUsage queues a node's report whenever its figures may have changed.
func (k *kubelets) followUsage(nodes, pods cache.SharedIndexInformer) error {
	nodeChanged := func(obj any) {
		if node := obj.(*v1.Node); ReportsUsage(node) {
			k.usageQueue.Add(cache.MetaObjectToName(node))
		}
	}
	podChanged := func(obj any) {
		if pod, known := obj.(*v1.Pod); known { // If not, the next report will do.
			if node, err := k.nodes.Get(pod.Spec.NodeName); err == nil {
				nodeChanged(node)
			}
		}
	}
	_, nodeErr := nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: nodeChanged, UpdateFunc: func(old, obj any) { nodeChanged(old); nodeChanged(obj) },
	})
	_, podErr := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: podChanged, UpdateFunc: func(_, obj any) { podChanged(obj) }, DeleteFunc: podChanged,
	})
	return errors.Join(nodeErr, podErr, pods.AddIndexers(cache.Indexers{
		nodeIndex: func(obj any) ([]string, error) { return []string{obj.(*v1.Pod).Spec.NodeName}, nil },
	}))
}

func (k *kubelets) syncUsage(ctx context.Context, name cache.ObjectName) error {
	node, err := k.nodes.Get(name.Name)
	if err != nil || !ReportsUsage(node) {
		return k.metrics.Delete(ctx, name.Name, metav1.DeleteOptions{})
	}
	k.usageQueue.AddAfter(name, reportInterval)
	pods, err := k.podIndex.ByIndex(nodeIndex, node.Name)
	if err != nil {
		return err
	}
	var running []*v1.Pod
	for _, obj := range pods {
		if pod := obj.(*v1.Pod); !podutil.IsPodTerminal(pod) {
			running = append(running, pod)
		}
	}
	metric, err := measure(node, running, k.now())
	if err != nil {
		klog.FromContext(ctx).Error(err, "Stand-in kubelet ignores a usage annotation", "node", node.Name)
	}
	return k.publish(ctx, metric)
}

// measure returns a whole report, even if some annotations cannot be read.
func measure(node *v1.Node, pods []*v1.Pod, now metav1.Time) (*slov1alpha1.NodeMetric, error) {
	metric := &slov1alpha1.NodeMetric{
		TypeMeta:   metav1.TypeMeta{APIVersion: slov1alpha1.GroupVersion.String(), Kind: string(model.KindNodeMetric)},
		ObjectMeta: metav1.ObjectMeta{Name: node.Name},
		Spec:       slov1alpha1.NodeMetricSpec{CollectPolicy: &slov1alpha1.CollectPolicy{ReportIntervalSeconds: new(int64(reportInterval.Seconds()))}},
		Status:     slov1alpha1.NodeMetricStatus{UpdateTime: &now},
	}
	system, err := statedUsage(node.Annotations, AnnotationSystemUsage)
	errs, total := []error{err}, v1.ResourceList{v1.ResourceCPU: {}, v1.ResourceMemory: {}}
	count := func(usage model.Resources) slov1alpha1.Usage {
		list := usage.List()
		for name, amount := range list {
			sum := total[name]
			sum.Add(amount)
			total[name] = sum
		}
		return slov1alpha1.Usage{Resources: list}
	}

	for _, object := range pods {
		pod := model.ParsePod(object)
		usage, err := statedUsage(object.Annotations, AnnotationUsage)
		if errs = append(errs, err); usage == nil {
			usage = model.Resources{v1.ResourceCPU: pod.Requests[v1.ResourceCPU], v1.ResourceMemory: pod.Requests[v1.ResourceMemory]}
		}
		metric.Status.PodsMetric = append(metric.Status.PodsMetric, slov1alpha1.PodMetricInfo{
			Namespace: pod.Namespace, Name: pod.Name, Priority: pod.Load.Class, PodUsage: count(usage),
		})
	}
	metric.Status.NodeMetric = &slov1alpha1.NodeMetricInfo{SystemUsage: count(system), NodeUsage: slov1alpha1.Usage{Resources: total}}
	return metric, errors.Join(errs...)
}

// publish replaces the status whole, so that what is no longer used drops out.
func (k *kubelets) publish(ctx context.Context, metric *slov1alpha1.NodeMetric) error {
	status, err := json.Marshal(metric.Status)
	if err != nil {
		return err
	}
	setStatus := func() error {
		patch := fmt.Appendf(nil, `[{"op":"add","path":"/status","value":%s}]`, status)
		_, err := k.metrics.Patch(ctx, metric.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
		return err
	}
	if err := setStatus(); !apierrors.IsNotFound(err) {
		return err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(metric)
	if err != nil {
		return err
	}
	if _, err := k.metrics.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return setStatus()
}
