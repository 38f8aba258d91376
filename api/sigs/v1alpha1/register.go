// Package v1alpha1 holds PodGroup and ElasticQuota, of the API group
// scheduling.sigs.k8s.io.
//
// +kubebuilder:object:generate=true
// +groupName=scheduling.sigs.k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion is the API group and version of this package's types.
	GroupVersion = schema.GroupVersion{Group: "scheduling.sigs.k8s.io", Version: "v1alpha1"}
	// PodGroupResource names PodGroups to dynamic clients and discovery.
	PodGroupResource = GroupVersion.WithResource("podgroups")
	// ElasticQuotaResource names ElasticQuotas to dynamic clients and discovery.
	ElasticQuotaResource = GroupVersion.WithResource("elasticquotas")
)

// AddToScheme registers this package's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &PodGroup{}, &PodGroupList{}, &ElasticQuota{}, &ElasticQuotaList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
