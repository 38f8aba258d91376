package advice

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// MaxAddedNodes is twice the largest cluster that Kubernetes supports.
const MaxAddedNodes = 10_000

// addedNode names the nth copy of a node, counting from one.
func addedNode(like string, n int) string { return fmt.Sprintf("%s-new-%d", like, n) }

func nodeKey(name string) Object { return Object{Kind: model.KindNode, Name: name} }

// NodeCopies is nodes to add.
type NodeCopies struct {
	Count int
	Like  string
	// Domain has the node labels that put the copies in another domain than Like's.
	Domain map[string]string
}

// addNodes copies a node as it would be when new: with its labels, devices and
// DaemonSet pods, and without the taints that tell of its present condition. The copies
// are numbered after those that were made before.
func (a *Advisor) addNodes(copies NodeCopies, before int) {
	like, labels := copies.Like, a.labelsOfDomain(copies.Domain)
	parts := a.partsOf(like)
	a.joinHyperNodes(like, before+1, before+copies.Count)
	for n := before + 1; n <= before+copies.Count; n++ {
		name := addedNode(like, n)
		for _, part := range parts {
			copied := part.DeepCopyObject().(replica.Object)
			copied.SetUID("")
			copied.SetName(name)
			switch o := copied.(type) {
			case *corev1.Node:
				metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelHostname, name)
				maps.Copy(o.Labels, labels)
				o.Spec.Unschedulable, o.Spec.Taints, o.Status.Images = false, lastingTaints(o), nil
			case *corev1.Pod:
				o.Name, o.Spec.NodeName = part.GetName()+"-"+name, name
			case *resourcev1.ResourceSlice:
				o.Name, o.Spec.NodeName, o.Spec.Pool.Name = part.GetName()+"-"+name, &name, o.Spec.Pool.Name+"-"+name
			}
			a.replica.Apply(copied)
		}
	}
}

// partsOf returns a node and the objects that come with it.
func (a *Advisor) partsOf(name string) []replica.Object {
	node, _ := a.engine.ViewNode(name)
	parts := []replica.Object{a.replica.Object(nodeKey(name))}
	for _, kind := range kinds.All() {
		if part := a.replica.Object(Object{Kind: kind.Name, Name: name}); part != nil && kind.Has(kinds.OfNode) {
			parts = append(parts, part)
		}
	}
	for _, object := range a.snapshot.Objects {
		if slice, isSlice := object.(*resourcev1.ResourceSlice); isSlice && ptr.Deref(slice.Spec.NodeName, "") == name {
			parts = append(parts, slice)
		}
	}
	for _, claim := range node.Claims {
		if pod := a.replica.Object(replica.KeyFor(claim.Pod.Ref)); pod != nil && comesWithNode(claim.Pod) && !claim.Kept {
			parts = append(parts, pod)
		}
	}
	return parts
}

func comesWithNode(pod *model.Pod) bool {
	owner := pod.Controller
	return pod.Reservation == nil && !pod.Terminating && owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}

// lastingTaints leaves out those that Kubernetes and autoscalers set and clear.
func lastingTaints(node *corev1.Node) (taints []corev1.Taint) {
	for _, taint := range node.Spec.Taints {
		if !isTransient(taint) {
			taints = append(taints, taint)
		}
	}
	return taints
}

func isTransient(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasSuffix(taint.Key, "ClusterAutoscaler")
}
