// Package v1alpha2 holds NodeResourceTopology, of the API group
// topology.node.k8s.io, in the version that the API server stores.
//
// +kubebuilder:object:generate=true
// +groupName=topology.node.k8s.io
package v1alpha2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion is the API group and version of this package's types.
	GroupVersion = schema.GroupVersion{Group: "topology.node.k8s.io", Version: "v1alpha2"}
	// NodeResourceTopologyResource names NodeResourceTopologies to dynamic clients and discovery.
	NodeResourceTopologyResource = GroupVersion.WithResource("noderesourcetopologies")
)

// AddToScheme registers this package's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &NodeResourceTopology{}, &NodeResourceTopologyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
