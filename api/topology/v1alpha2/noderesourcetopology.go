package v1alpha2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/topology/v1alpha1"
)

// NodeResourceTopology is a node agent's description of the NUMA zones of the
// node of the same name. Its annotations list the CPUs. The scheduler only reads it.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:scope=Cluster,shortName=node-res-topo
// +kubebuilder:metadata:annotations="api-approved.kubernetes.io=https://github.com/kubernetes/enhancements/pull/1870"
type NodeResourceTopology struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// TopologyPolicies holds the policy of the kubelet's topology manager.
	TopologyPolicies []v1alpha1.TopologyPolicy `json:"topologyPolicies,omitempty"`
	// Zones are the parts of the machine.
	Zones []v1alpha1.Zone `json:"zones"`
	// Attributes are free-form. The scheduler does not read them.
	Attributes []v1alpha1.Attribute `json:"attributes,omitempty"`
}

// NodeResourceTopologyList is a list of NodeResourceTopologies.
//
// +kubebuilder:object:root=true
type NodeResourceTopologyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeResourceTopology `json:"items"`
}
