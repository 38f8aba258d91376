package model

import (
	"time"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

// PodGroup is the object that defines a gang, ahead of what its members say.
type PodGroup struct {
	Ref
	// Object is shared: never modify it.
	Object *sigsv1alpha1.PodGroup

	ID     GangID
	Spec   *GangSpec
	Faults Faults
}

// ParsePodGroup reads a PodGroup.
func ParsePodGroup(object *sigsv1alpha1.PodGroup) *PodGroup {
	id := GangID(object.Namespace + "/" + object.Name)
	reader := gangReader{id: id, annotations: object.Annotations}

	if object.Spec.MinMember < 0 {
		reader.block("spec.minMember", "must not be negative")
	}
	var waitTime time.Duration
	if seconds := object.Spec.ScheduleTimeoutSeconds; seconds != nil && *seconds > 0 {
		waitTime = time.Duration(*seconds) * time.Second
	} else if seconds != nil {
		reader.warn("spec.scheduleTimeoutSeconds", "must be positive; the scheduler's default applies")
	}
	spec := reader.spec(max(int(object.Spec.MinMember), 0), waitTime)
	return &PodGroup{Ref: refOf(KindPodGroup, &object.ObjectMeta), Object: object, ID: id, Spec: spec, Faults: reader.faults}
}
