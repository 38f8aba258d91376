package model

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// Node is a machine that pods can run on.
type Node struct {
	Ref
	// Object is what placement rules see: its allocatable is the one below.
	// It is shared: never modify it.
	Object *corev1.Node
	// Allocatable is what is left for pods, "pods" included.
	Allocatable Resources
	Load        NodeLoad
	CPUs        NodeCPUs
	// Maintenance is the zero Window on most nodes.
	Maintenance Window
	Faults      Faults
}

// ParseNode reads a node.
func ParseNode(object *corev1.Node) *Node {
	node := &Node{Ref: refOf(KindNode, &object.ObjectMeta), Object: object}

	offered := object.Status.Allocatable
	if hasLegacyNames(offered) {
		offered = offered.DeepCopy()
		renameLegacy(offered)
	}
	node.Allocatable = ResourcesOf(offered)

	setAside, err := parseSetAside(object.Annotations)
	if err != nil {
		node.Faults = append(node.Faults, Fault{
			Field:   AnnotationField(keys.AnnotationNodeReservation),
			Problem: err.Error() + "; nothing is set aside",
		})
	}
	for name, amount := range node.Allocatable {
		node.Allocatable[name] = bounded(bounded(amount) - setAside[name])
	}

	if !maps.Equal(node.Allocatable, ResourcesOf(object.Status.Allocatable)) {
		edited := *object
		edited.Status.Allocatable = node.Allocatable.List()
		node.Object = &edited
	}
	node.parseLoad()
	node.parseCPUs()
	node.parseMaintenance()
	return node
}

// parseSetAside reads the share that an annotation keeps from pods.
func parseSetAside(annotations map[string]string) (Resources, error) {
	value, found := annotations[keys.AnnotationNodeReservation]
	if !found {
		return nil, nil
	}
	var reservation keys.NodeReservation
	if err := decodeAnnotation(value, &reservation); err != nil {
		return nil, err
	}
	if policy := reservation.ApplyPolicy; policy != "" && policy != keys.NodeReservationDefault {
		return nil, nil
	}
	setAside := ResourcesOf(reservation.Resources)
	for name, amount := range setAside {
		setAside[name] = bounded(amount)
	}
	if reservation.ReservedCPUs != "" {
		cpus, err := ParseCPUSet(reservation.ReservedCPUs)
		if err != nil {
			return nil, fmt.Errorf("reservedCPUs: %w", err)
		}
		setAside[corev1.ResourceCPU] = int64(len(cpus)) * 1000
	}
	// The publisher of batch capacity has already allowed for the share.
	delete(setAside, keys.ResourceBatchCPU)
	delete(setAside, keys.ResourceBatchMemory)
	return setAside, nil
}
