package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ElasticQuota is one team's guarantee and limit in a tree of quotas. Its name
// identifies it across the cluster, whatever its namespace. Labels and
// annotations under quota.scheduling.koordinator.sh/ place it in the tree.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=elasticquotas,singular=elasticquota,shortName=eq;eqs
// +kubebuilder:metadata:annotations="api-approved.kubernetes.io=https://github.com/kubernetes-sigs/scheduler-plugins/pull/52"
// +kubebuilder:printcolumn:name="Parent",type=string,JSONPath=`.metadata.labels.quota\.scheduling\.koordinator\.sh/parent`
// +kubebuilder:printcolumn:name="Min",type=string,JSONPath=`.spec.min`
// +kubebuilder:printcolumn:name="Max",type=string,JSONPath=`.spec.max`
// +kubebuilder:printcolumn:name="Used",type=string,JSONPath=`.status.used`
// +kubebuilder:printcolumn:name="Runtime",type=string,JSONPath=`.metadata.annotations.quota\.scheduling\.koordinator\.sh/runtime`,priority=1
// +kubebuilder:printcolumn:name="Request",type=string,JSONPath=`.metadata.annotations.quota\.scheduling\.koordinator\.sh/request`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ElasticQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ElasticQuotaSpec   `json:"spec,omitempty"`
	Status ElasticQuotaStatus `json:"status,omitzero"`
}

// ElasticQuotaSpec bounds a quota's share of the cluster.
type ElasticQuotaSpec struct {
	// Min is what the quota gets whenever it asks for it. A missing resource
	// has no guarantee.
	Min corev1.ResourceList `json:"min,omitempty"`

	// Max is the most that the quota may use, borrowing included. Resources
	// that it does not list are not counted.
	Max corev1.ResourceList `json:"max,omitempty"`
}

// ElasticQuotaStatus is written by the scheduler. It is not a subresource.
type ElasticQuotaStatus struct {
	// Used is what the placed pods of this quota and its descendants request.
	Used corev1.ResourceList `json:"used,omitempty"`
}

// ElasticQuotaList is a list of ElasticQuotas.
//
// +kubebuilder:object:root=true
type ElasticQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ElasticQuota `json:"items"`
}
