package soak

import (
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/deploy"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/sandbox/controlplane"
	"github.com/berth/berth/internal/sandbox/manifest"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

// podGroupFlags switches Kubernetes' own gang API on, for the whole process.
var podGroupFlags = sync.OnceValues(controlplane.EnablePodGroups)

// cluster is the test's own way to the server, which no fault touches.
type cluster struct {
	*controlplane.ControlPlane
	t      *testing.T
	client dynamic.Interface
	typed  kubernetes.Interface
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	flags, err := podGroupFlags()
	check(t, err)
	cp := sandboxtest.ControlPlane(t, flags...)
	crds, err := manifest.LoadFS(deploy.CRDs, "deploy")
	check(t, err)
	others, err := manifest.LoadFS(deploy.OtherCRDs, "deploy")
	check(t, err)
	check(t, manifest.Apply(t.Context(), cp.Config(), append(crds, others...)))
	config := cp.Config()
	config.WarningHandler = rest.NoWarnings{}
	return &cluster{ControlPlane: cp, t: t, client: dynamic.NewForConfigOrDie(config), typed: kubernetes.NewForConfigOrDie(config)}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *cluster) resourceOf(object Object) dynamic.ResourceInterface {
	kind := kinds.Of(object.DeepCopyObject().(Object))
	return c.client.Resource(kind.GroupVersion().WithResource(kind.Resource)).Namespace(object.GetNamespace())
}

func (c *cluster) encode(object Object) *unstructured.Unstructured {
	c.t.Helper()
	plain := object.DeepCopyObject().(Object)
	plain.GetObjectKind().SetGroupVersionKind(kinds.Of(plain).GroupVersionKind)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(plain)
	check(c.t, err)
	return &unstructured.Unstructured{Object: fields}
}

func (c *cluster) decode(like Object, stored *unstructured.Unstructured) Object {
	c.t.Helper()
	object := kinds.Of(like.DeepCopyObject().(Object)).New()
	check(c.t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, object))
	return object
}

func (*cluster) Now() time.Time { return time.Now() }

func (c *cluster) Create(object Object) Object {
	c.t.Helper()
	fields := c.encode(object)
	fields.SetResourceVersion("")
	stored, err := c.resourceOf(object).Create(c.t.Context(), fields, metav1.CreateOptions{})
	check(c.t, err)
	return c.decode(object, stored)
}

func (c *cluster) Update(object Object) bool {
	c.t.Helper()
	_, err := c.resourceOf(object).Update(c.t.Context(), c.encode(object), metav1.UpdateOptions{})
	return c.succeeded(err, apierrors.IsConflict)
}

func (c *cluster) SetStatus(object Object) bool {
	c.t.Helper()
	_, err := c.resourceOf(object).UpdateStatus(c.t.Context(), c.encode(object), metav1.UpdateOptions{})
	return c.succeeded(err, apierrors.IsConflict)
}

// Remove also does what the controllers that own finalizers would.
func (c *cluster) Remove(object Object) {
	c.t.Helper()
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	c.succeeded(c.resourceOf(object).Delete(c.t.Context(), object.GetName(), now), apierrors.IsNotFound)
	switch object.(type) {
	case *resourcev1.ResourceClaim, *schedulingv1beta1.PodGroup:
		_, err := c.resourceOf(object).Patch(c.t.Context(), object.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		c.succeeded(err, apierrors.IsNotFound)
	}
}

func (c *cluster) succeeded(err error, expected func(error) bool) bool {
	c.t.Helper()
	if !expected(err) {
		check(c.t, err)
	}
	return err == nil
}

func (c *cluster) List(like Object) (objects []Object) {
	c.t.Helper()
	// Pods are listed so often that their encoding matters.
	if _, isPod := like.(*corev1.Pod); isPod {
		list, err := c.typed.CoreV1().Pods("").List(c.t.Context(), metav1.ListOptions{})
		check(c.t, err)
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
		return objects
	}
	list, err := c.resourceOf(like).List(c.t.Context(), metav1.ListOptions{})
	check(c.t, err)
	for i := range list.Items {
		objects = append(objects, c.decode(like, &list.Items[i]))
	}
	return objects
}
