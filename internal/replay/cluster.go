package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corehelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

const maxNodes = 20_000

// Cluster is what a log is replayed on.
type Cluster struct {
	// Resource is what the jobs ask for.
	Resource corev1.ResourceName
	// Free has the whole units of it that each usable node offers to jobs.
	Free []int
	// PodSize is the most that one pod asks for: what the typical node offers.
	PodSize int

	snapshot *snapshot.Snapshot
	// hasQuotas is false where a job that named one would never start.
	hasQuotas bool
}

// Describe returns a cluster of like nodes.
func Describe(nodes, perNode int, name corev1.ResourceName) (*Cluster, error) {
	if nodes < 1 || nodes > maxNodes || perNode < 1 || perNode > maxSize {
		return nil, fmt.Errorf("a cluster has 1 to %d nodes, with 1 to %d units each", maxNodes, maxSize)
	}
	capacity := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("512Gi")}
	capacity[corev1.ResourcePods] = *resource.NewQuantity(max(int64(perNode), 110), resource.DecimalSI)
	capacity[name] = *resource.NewQuantity(int64(perNode), resource.DecimalSI)
	objects := make([]replica.Object, nodes)
	for i := range objects {
		objects[i] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("node-%05d", i)}, Status: corev1.NodeStatus{Capacity: capacity}}
	}
	described, err := snapshot.Of(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC), objects...)
	if err != nil {
		return nil, err
	}
	return ClusterOf(described, name)
}

// ClusterOf returns a snapshot's cluster without its jobs, which the log stands for, and
// without samples of load, which would go stale. Its running services stay.
func ClusterOf(s *snapshot.Snapshot, name corev1.ResourceName) (*Cluster, error) {
	if name != corev1.ResourceCPU && !v1helper.IsExtendedResourceName(name) {
		return nil, fmt.Errorf("jobs cannot be measured in %q: it must be cpu or an extended resource, such as nvidia.com/gpu", name)
	}
	kept := &snapshot.Snapshot{Taken: s.Taken, Unread: s.Unread, Objects: slices.DeleteFunc(slices.Clone(s.Objects), isTransient)}
	c := &Cluster{Resource: name, Free: freeUnits(kept.Objects, name), snapshot: kept}
	if len(c.Free) == 0 {
		return nil, fmt.Errorf("no node that takes pods has any %s free", name)
	}
	c.hasQuotas = slices.ContainsFunc(kept.Objects, func(o replica.Object) bool { return kinds.Of(o).Name == model.KindElasticQuota })
	offered := map[int]int{}
	for _, units := range c.Free {
		offered[units] += units
	}
	c.PodSize = slices.MaxFunc(slices.Collect(maps.Keys(offered)), func(a, b int) int { return cmp.Or(cmp.Compare(offered[a], offered[b]), cmp.Compare(a, b)) })
	return c, nil
}

// Start is what the clock says when a replay begins.
func (c *Cluster) Start() time.Time { return c.snapshot.Taken }

// Capacity is the units that all nodes offer.
func (c *Cluster) Capacity() (units int) {
	for _, free := range c.Free {
		units += free
	}
	return units
}

// isTransient reports whether an object is a job's pod, or a sample of load.
func isTransient(object replica.Object) bool {
	switch o := object.(type) {
	case *corev1.Pod:
		ended := o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed || o.DeletionTimestamp != nil
		return ended || o.Spec.NodeName == "" || o.Spec.RestartPolicy != corev1.RestartPolicyAlways || o.Spec.ActiveDeadlineSeconds != nil
	case *slov1alpha1.NodeMetric:
		return true
	}
	return kinds.Of(object).Has(kinds.Sampled)
}

func freeUnits(objects []replica.Object, name corev1.ResourceName) (free []int) {
	used := map[string]int64{}
	for _, object := range objects {
		if pod, isPod := object.(*corev1.Pod); isPod {
			request := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})[name]
			used[pod.Spec.NodeName] += request.MilliValue()
		}
	}
	for _, object := range objects {
		if node, isNode := object.(*corev1.Node); isNode && takesJobs(node, name) {
			allocatable := node.Status.Allocatable[name]
			if units := (allocatable.MilliValue() - used[node.Name]) / 1000; units > 0 {
				free = append(free, int(min(units, maxSize)))
			}
		}
	}
	return free
}

func takesJobs(node *corev1.Node, name corev1.ResourceName) bool {
	_, tainted := corehelper.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, tolerationsFor(name),
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	return !tainted && !node.Spec.Unschedulable
}

// tolerationsFor is what the admission plugin ExtendedResourceToleration gives a pod.
func tolerationsFor(name corev1.ResourceName) []corev1.Toleration {
	return []corev1.Toleration{{Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
}
