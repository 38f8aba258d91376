package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/berth/berth/internal/document"
)

const (
	fieldManager = "berth-sandbox"
	crdPoll      = 50 * time.Millisecond
	crdTimeout   = time.Minute
)

// Apply creates the objects, or updates those that exist: CRDs and namespaces
// first, pods and workloads last. A CRD is being served when Apply returns.
// The status of Nodes and custom resources is kept. An object that is refused
// does not stop the others; all refusals are returned.
func Apply(ctx context.Context, config *rest.Config, objects []Object) error {
	objects, err := inOrder(objects)
	if err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	a := applier{client, restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(discoveryClient))}
	var errs []error
	for _, object := range objects {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := a.apply(ctx, object); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", object.Source, err))
		}
	}
	return errors.Join(errs...)
}

type applier struct {
	client dynamic.Interface
	mapper meta.ResettableRESTMapper
}

func (a applier) apply(ctx context.Context, object Object) error {
	kind := object.GroupVersionKind()
	mapping, err := a.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		return document.UnknownKind(kind)
	} else if err != nil {
		return err
	}
	desired := withoutServerFields(object.Unstructured)
	desired.SetNamespace("")
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		desired.SetNamespace(namespaceOf(object))
	}
	resource := a.client.Resource(mapping.Resource).Namespace(desired.GetNamespace())
	stored, err := createOrUpdate(ctx, resource, desired)
	switch {
	case err != nil:
		return err
	case kind.Kind == kindCRD:
		return a.awaitServed(ctx, stored)
	case kind.Kind == "Node" || isCustom(kind):
		return writeStatus(ctx, resource, stored.GetName(), desired)
	}
	return nil
}

// withoutServerFields lets the output of kubectl get be applied to another cluster.
func withoutServerFields(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return object
}

func createOrUpdate(ctx context.Context, resource dynamic.ResourceInterface, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	stored, err := resource.Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
	if apierrors.IsAlreadyExists(err) {
		return resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	}
	return stored, err
}

func writeStatus(ctx context.Context, resource dynamic.ResourceInterface, name string, object *unstructured.Unstructured) error {
	status := object.Object["status"]
	if status == nil {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"status": status})
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	_, err = resource.Patch(ctx, name, types.MergePatchType, patch, options, "status")
	if apierrors.IsNotFound(err) {
		return nil // With no status subresource, the status was stored with the rest.
	}
	return err
}

// awaitServed waits until discovery lists every served version of a CRD.
func (a applier) awaitServed(ctx context.Context, object *unstructured.Unstructured) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd); err != nil {
		return err
	}
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	err := wait.PollUntilContextTimeout(ctx, crdPoll, crdTimeout, true, func(context.Context) (bool, error) {
		a.mapper.Reset()
		for _, version := range crd.Spec.Versions {
			if _, err := a.mapper.RESTMapping(kind, version.Name); version.Served && err != nil {
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("wait for %s to be served: %w", crd.Name, err)
	}
	return nil
}
