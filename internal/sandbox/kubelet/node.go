package kubelet

import (
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/cache"
)

// defaultMaxPods is a real kubelet's default.
const defaultMaxPods = 110

// Registered reports whether the node's stand-in has nothing left to fill in.
func Registered(node *v1.Node) bool {
	return equality.Semantic.DeepEqual(node, register(node, metav1.Time{}))
}

func (k *kubelets) syncNode(ctx context.Context, name cache.ObjectName) error {
	node, err := k.nodes.Get(name.Name)
	if err != nil || Registered(node) {
		return err
	}
	// A node's status subresource takes labels too, so this is one write.
	_, err = k.client.CoreV1().Nodes().UpdateStatus(ctx, register(node, k.now()), metav1.UpdateOptions{})
	return err
}

// nodeDeleted queues the node's pods, which are now orphans.
func (k *kubelets) nodeDeleted(obj any) {
	node, _ := cache.DeletionHandlingObjectToName(obj) // Fails only for what is not an object.
	pods, _ := k.pods.List(labels.Everything())        // Listing a cache never fails.
	for _, pod := range pods {
		if pod.Spec.NodeName == node.Name {
			k.podQueue.Add(cache.MetaObjectToName(pod))
		}
	}
}

// register returns a copy of node with what a kubelet would report filled in.
// Whatever the node already states is kept.
func register(node *v1.Node, now metav1.Time) *v1.Node {
	node = node.DeepCopy()
	node.Labels = withDefaults(node.Labels, map[string]string{v1.LabelOSStable: "linux"})
	if len(validation.IsValidLabelValue(node.Name)) == 0 { // A name can be too long for a label.
		node.Labels = withDefaults(node.Labels, map[string]string{v1.LabelHostname: node.Name})
	}

	status := &node.Status
	status.Capacity = withDefaults(status.Capacity, status.Allocatable)
	status.Capacity = withDefaults(status.Capacity, v1.ResourceList{v1.ResourcePods: *resource.NewQuantity(defaultMaxPods, resource.DecimalSI)})
	status.Allocatable = withDefaults(status.Allocatable, status.Capacity)
	if !slices.ContainsFunc(status.Conditions, func(c v1.NodeCondition) bool { return c.Type == v1.NodeReady }) {
		status.Conditions = append(status.Conditions, v1.NodeCondition{
			Type: v1.NodeReady, Status: v1.ConditionTrue, Reason: "KubeletReady",
			LastHeartbeatTime: now, LastTransitionTime: now,
		})
	}
	return node
}

func withDefaults[M ~map[K]V, K comparable, V any](stated, defaults M) M {
	merged := M{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, stated)
	return merged
}
