package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeResourceTopology is a node agent's description of the NUMA zones of the
// node of the same name. Its annotations list the CPUs. The scheduler only reads it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=node-res-topo
// +kubebuilder:metadata:annotations="api-approved.kubernetes.io=https://github.com/kubernetes/enhancements/pull/1870"
type NodeResourceTopology struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// TopologyPolicies holds the policy of the kubelet's topology manager.
	TopologyPolicies []TopologyPolicy `json:"topologyPolicies"`
	// Zones are the parts of the machine.
	Zones []Zone `json:"zones"`
}

// TopologyPolicy says how the kubelet aligns a pod with zones.
type TopologyPolicy string

// The policies that the scheduler acts on. Any other counts as PolicyNone.
const (
	PolicyNone                   TopologyPolicy = "None"
	PolicyBestEffort             TopologyPolicy = "BestEffort"
	PolicyRestricted             TopologyPolicy = "Restricted"
	PolicySingleNUMANodePodLevel TopologyPolicy = "SingleNUMANodePodLevel"
)

// ZoneType says what kind of part a zone is.
type ZoneType string

// ZoneTypeNode is a NUMA zone. The scheduler reads no other type.
const ZoneTypeNode ZoneType = "Node"

// Zone is one part of a machine.
type Zone struct {
	// Name is node-<id> for a NUMA zone.
	Name string `json:"name"`
	// Type is Node for a NUMA zone.
	Type ZoneType `json:"type"`
	// Parent names the zone that contains this one.
	Parent string `json:"parent,omitempty"`
	// Costs are the distances to other zones.
	Costs []Cost `json:"costs,omitempty"`
	// Attributes are free-form.
	Attributes []Attribute `json:"attributes,omitempty"`
	// Resources are what the zone holds.
	Resources []ZoneResource `json:"resources,omitempty"`
}

// Cost is the distance to the zone that it names.
type Cost struct {
	Name  string `json:"name"`
	Value int64  `json:"value"`
}

// Attribute is a named value.
type Attribute struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// ZoneResource is how much of one resource a zone holds.
type ZoneResource struct {
	// Name is that of the resource, such as cpu.
	Name string `json:"name"`
	// Capacity is all that there is.
	Capacity resource.Quantity `json:"capacity"`
	// Allocatable is what pods may use. The scheduler reads only this amount.
	Allocatable resource.Quantity `json:"allocatable"`
	// Available is what the agent last saw unused.
	Available resource.Quantity `json:"available"`
}

// NodeResourceTopologyList is a list of NodeResourceTopologies.
//
// +kubebuilder:object:root=true
type NodeResourceTopologyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeResourceTopology `json:"items"`
}
