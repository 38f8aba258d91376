package enginetest

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/replica"
)

// Object is an API object, or a builder of one.
type Object = replica.Object

// Apply creates copies of the objects, or replaces their namesakes whole.
func (c *Cluster) Apply(objects ...Object) {
	for _, given := range objects {
		object := given.DeepCopyObject().(Object)
		if kinds.Of(object) == nil {
			c.t.Fatalf("the cluster does not know %T", object)
		}
		if pod, isPod := object.(*corev1.Pod); isPod {
			coredefaults.SetObjectDefaults_Pod(pod)
		}
		c.replica.Apply(object)
	}
}

// Delete removes the objects of the same kind and name at once.
func (c *Cluster) Delete(objects ...Object) {
	for _, given := range objects {
		c.replica.Delete(replica.KeyOf(given.DeepCopyObject().(Object)))
	}
}

// Get returns a stored object, or nil. Outside the default namespace, name is
// namespace/name. The object is shared: use Edit to change it.
func Get[Kind Object](c *Cluster, name string) Kind {
	namespace, bare := splitName(name)
	if object := replica.Get[Kind](c.replica, namespace, bare); !reflect.ValueOf(object).IsNil() {
		return object
	}
	return replica.Get[Kind](c.replica, "", name)
}

// All returns the stored objects of one kind, in order of name.
func All[Kind Object](c *Cluster) []Kind { return replica.All[Kind](c.replica) }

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
