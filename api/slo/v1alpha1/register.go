// Package v1alpha1 holds NodeMetric, of the API group slo.koordinator.sh.
//
// +kubebuilder:object:generate=true
// +groupName=slo.koordinator.sh
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion is the API group and version of this package's types.
	GroupVersion = schema.GroupVersion{Group: "slo.koordinator.sh", Version: "v1alpha1"}
	// NodeMetricResource names NodeMetrics to dynamic clients and discovery.
	NodeMetricResource = GroupVersion.WithResource("nodemetrics")
)

// AddToScheme registers this package's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &NodeMetric{}, &NodeMetricList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
