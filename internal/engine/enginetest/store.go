package enginetest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// Object is an API object, or a builder of one.
type Object interface {
	metav1.Object
	runtime.Object
}

type key struct {
	kind            string
	namespace, name string
}

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.kind, other.kind), cmp.Compare(k.namespace, other.namespace), cmp.Compare(k.name, other.name))
}

func keyOf(object Object) key {
	return key{reflect.TypeOf(object).Elem().Name(), object.GetNamespace(), object.GetName()}
}

// Apply creates copies of the objects, or replaces their namesakes whole.
func (c *Cluster) Apply(objects ...Object) {
	for _, given := range objects {
		object := given.DeepCopyObject().(Object)
		if pod, isPod := object.(*corev1.Pod); isPod {
			coredefaults.SetObjectDefaults_Pod(pod)
		}
		if stored, found := c.objects[keyOf(object)]; found {
			object.SetUID(stored.GetUID())
			object.SetCreationTimestamp(stored.GetCreationTimestamp())
			object.SetGeneration(stored.GetGeneration() + 1)
		} else {
			// Status writes must not show in UIDs, so that two clusters stay comparable.
			c.created++
			object.SetUID(cmp.Or(object.GetUID(), types.UID(fmt.Sprintf("%s-%d", object.GetName(), c.created))))
			object.SetGeneration(1)
			if object.GetCreationTimestamp().Time.IsZero() {
				object.SetCreationTimestamp(metav1.NewTime(c.Clock.Now()))
			}
		}
		c.store(object)
	}
}

// Delete removes the objects of the same kind and name at once.
func (c *Cluster) Delete(objects ...Object) {
	for _, given := range objects {
		k := keyOf(given.DeepCopyObject().(Object))
		if stored, found := c.objects[k]; found {
			delete(c.objects, k)
			c.announce(stored, false)
		}
	}
}

// Get returns a stored object, or nil. Outside the default namespace, name is
// namespace/name. The object is shared: use Edit to change it.
func Get[Kind Object](c *Cluster, name string) (object Kind) {
	k := key{kind: reflect.TypeFor[Kind]().Elem().Name()}
	k.namespace, k.name = splitName(name)
	stored, found := c.objects[k]
	if !found && !strings.Contains(name, "/") {
		k.namespace = ""
		stored, found = c.objects[k]
	}
	if found {
		object = stored.(Kind)
	}
	return object
}

// All returns the stored objects of one kind, in order of name.
func All[Kind Object](c *Cluster) []Kind {
	var all []Kind
	for _, stored := range c.objects {
		if object, matches := stored.(Kind); matches {
			all = append(all, object)
		}
	}
	slices.SortFunc(all, func(a, b Kind) int { return keyOf(a).compare(keyOf(b)) })
	return all
}

// Edit changes a stored object.
func Edit[Kind Object](c *Cluster, name string, change func(Kind)) {
	c.t.Helper()
	stored := Get[Kind](c, name)
	if reflect.ValueOf(stored).IsNil() {
		c.t.Fatalf("there is no %T named %s", stored, name)
	}
	edited := stored.DeepCopyObject().(Kind)
	change(edited)
	c.Apply(edited)
}

func splitName(qualified string) (namespace, name string) {
	if namespace, name, found := strings.Cut(qualified, "/"); found {
		return namespace, name
	}
	return metav1.NamespaceDefault, qualified
}

func (c *Cluster) store(object Object) {
	c.version++
	object.SetResourceVersion(strconv.Itoa(c.version))
	c.objects[keyOf(object)] = object
	c.announce(object, true)
}

// announce does what the watches would.
func (c *Cluster) announce(object Object, exists bool) {
	either := func(seen, gone engine.Change) {
		if exists {
			c.send(seen)
		} else {
			c.send(gone)
		}
	}
	cached := func(informer cache.SharedIndexInformer, topics placement.Topics) {
		update := informer.GetIndexer().Delete
		if exists {
			update = informer.GetIndexer().Add
		}
		if err := update(object); err != nil {
			c.t.Fatalf("caching %s: %v", object.GetName(), err)
		}
		c.send(engine.Stirred{Topics: topics})
	}

	switch o := object.(type) {
	case *corev1.Node:
		either(engine.NodeSeen{Node: model.ParseNode(o)}, engine.NodeGone{Name: o.Name})
	case *corev1.Pod:
		either(engine.PodSeen{Pod: model.ParsePod(o)}, engine.PodGone{UID: o.UID})
	case *schedulingv1alpha1.Reservation:
		either(engine.PodSeen{Pod: model.ParseReservation(o, c.classPriority)}, engine.PodGone{UID: o.UID})
	case *sigsv1alpha1.PodGroup:
		group := model.ParsePodGroup(o)
		either(engine.PodGroupSeen{PodGroup: group}, engine.PodGroupGone{PodGroup: group})
	case *sigsv1alpha1.ElasticQuota:
		quota := model.ParseElasticQuota(o)
		either(engine.QuotaSeen{Quota: quota}, engine.QuotaGone{Quota: quota})
	case *slov1alpha1.NodeMetric:
		report := model.ParseNodeMetric(o)
		either(engine.ReportSeen{Report: report}, engine.ReportGone{Report: report})
	case *policyv1.PodDisruptionBudget:
		// The test sets the status, and it is always up to date.
		o.Status.ObservedGeneration = o.Generation
		budget := model.ParseBudget(o)
		either(engine.BudgetSeen{Budget: budget}, engine.BudgetGone{Budget: budget})
	case *schedulingv1.PriorityClass:
	case *corev1.Namespace:
		cached(c.informers.Core().V1().Namespaces().Informer(), placement.Selectors)
	case *corev1.Service:
		cached(c.informers.Core().V1().Services().Informer(), placement.Selectors)
	case *appsv1.ReplicaSet:
		cached(c.informers.Apps().V1().ReplicaSets().Informer(), 0)
	case *corev1.PersistentVolume:
		cached(c.informers.Core().V1().PersistentVolumes().Informer(), placement.Storage)
	case *corev1.PersistentVolumeClaim:
		cached(c.informers.Core().V1().PersistentVolumeClaims().Informer(), placement.Storage)
	case *storagev1.StorageClass:
		cached(c.informers.Storage().V1().StorageClasses().Informer(), placement.Storage)
	default:
		c.t.Fatalf("the cluster does not know %T", object)
	}
}

func (c *Cluster) classPriority(name string) (int32, bool) {
	if class := Get[*schedulingv1.PriorityClass](c, name); class != nil {
		return class.Value, true
	}
	return 0, false
}
