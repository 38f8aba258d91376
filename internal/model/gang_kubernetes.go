package model

import (
	"time"

	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/utils/ptr"
)

// PodGroupVersion136 is the version in which Kubernetes 1.36 serves its PodGroups.
const PodGroupVersion136 = "v1alpha2"

// ParseKubernetesPodGroup reads one of Kubernetes' own. Under the basic policy its minimum is 0.
func ParseKubernetesPodGroup(object *schedulingv1beta1.PodGroup) *PodGroup {
	reader, given := podGroupReader(KubernetesAPI, object), &object.Spec
	minimum := 0
	switch policy := given.SchedulingPolicy; {
	case policy.Gang != nil && policy.Gang.MinCount > 0:
		minimum = int(policy.Gang.MinCount)
	case policy.Gang != nil || policy.Basic == nil:
		reader.block("spec.schedulingPolicy", "must be basic, or gang with a minCount of at least 1")
	}
	spec := reader.otherSpec(minimum, reader.waitTime())
	spec.Domains = kubernetesDomains(given.SchedulingConstraints)
	if spec.Disruption = DisruptSingly; given.DisruptionMode != nil && given.DisruptionMode.All != nil {
		spec.Disruption = DisruptAll
	}
	group := reader.podGroup(object, spec)
	group.Parent = compositeID(object.Namespace, given.ParentCompositePodGroupName)
	group.Rank = GangRank{
		Priority: ptr.Deref(given.Priority, 0), RequiresPriority: given.Priority != nil,
		NeverPreempts: ptr.Deref(given.PreemptionPolicy, "") == schedulingv1beta1.PreemptNever,
	}
	return group
}

// CompositeGroup is a group of Kubernetes' PodGroups, and of further such groups.
type CompositeGroup struct {
	Ref
	ID, Parent GangID
	Created    time.Time
	// Min is how many of its children must start together. It is 0 under the basic policy.
	Min int
	// Whole says that all pods below it are evicted together.
	Whole bool
	// Domains are required of all pods below it together.
	Domains []Level
}

// ParseCompositeGroup reads a CompositePodGroup.
func ParseCompositeGroup(object *schedulingv1alpha3.CompositePodGroup) *CompositeGroup {
	spec := &object.Spec
	return &CompositeGroup{
		Ref: refOf(KindCompositePodGroup, &object.ObjectMeta), Created: object.CreationTimestamp.Time,
		ID: compositeID(object.Namespace, &object.Name), Parent: compositeID(object.Namespace, spec.ParentCompositePodGroupName),
		Min:     max(int(ptr.Deref(spec.SchedulingPolicy.Gang, schedulingv1alpha3.CompositeGangSchedulingPolicy{}).MinGroupCount), 0),
		Whole:   spec.DisruptionMode != nil && spec.DisruptionMode.All != nil,
		Domains: compositeDomains(spec.SchedulingConstraints),
	}
}

func compositeID(namespace string, name *string) GangID {
	if ptr.Deref(name, "") == "" {
		return ""
	}
	return CompositeAPI.ID(namespace, *name)
}
