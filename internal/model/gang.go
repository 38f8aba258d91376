package model

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
)

// maxGangName is the longest name that a PodGroup could have.
const maxGangName = 253

// GangMembership is what a pod says about its gang.
type GangMembership struct {
	// ID is empty if the pod is in no gang.
	ID GangID
	// NeedsPodGroup is set if only a PodGroup may define the gang.
	NeedsPodGroup bool
	// Spec is the definition that the pod offers. It is nil without a readable
	// minimum, and BadMin then tells a malformed one from a missing one.
	Spec   *GangSpec
	BadMin *Fault
	// Role is what [GangSpec.Roles] counts it as.
	Role string
	// Owner identifies the [GangOwner] that has made the pod, if the pod says.
	Owner types.UID
	// Release is what the scheduler recorded when it bound the pod.
	Release GangRelease
}

// GangRelease describes members that were sent to their nodes together. It is
// zero for a member that went alone.
type GangRelease struct {
	// Group is the ids of the group's gangs, sorted and joined by commas.
	Group string
	Size  int
}

func (p *Pod) parseGang() {
	labels, annotations := p.Object.Labels, p.Object.Annotations
	name := strings.TrimSpace(labels[keys.LabelPodGroup])
	needsPodGroup := name != ""
	if name == "" {
		name = strings.TrimSpace(labels[keys.LabelPodGroupName])
	}
	if name == "" {
		name = strings.TrimSpace(annotations[keys.AnnotationGangName])
	}
	if name == "" {
		return
	}
	if !validGangName(name) {
		// The API server validates labels, so only the annotation can be at fault.
		p.Faults = append(p.Faults, Fault{
			Field:    AnnotationField(keys.AnnotationGangName),
			Problem:  fmt.Sprintf("must have no comma and at most %d bytes", maxGangName),
			Blocking: true,
		})
		return
	}

	p.Gang = GangMembership{
		ID:            KoordinatorAPI.ID(p.Object.Namespace, name),
		NeedsPodGroup: needsPodGroup,
		Release:       parseGangRelease(annotations),
	}
	reader := gangReader{id: p.Gang.ID, annotations: annotations}
	if !needsPodGroup {
		p.Gang.Spec, p.Gang.BadMin = reader.memberSpec(labels)
	}
	p.Faults = append(p.Faults, reader.faults...)
}

// validGangName rules out commas because they separate the gangs in a group's id.
func validGangName(name string) bool {
	return name != "" && len(name) <= maxGangName && !strings.Contains(name, ",")
}

// parseGangRelease reports no faults: users do not write these annotations.
func parseGangRelease(annotations map[string]string) GangRelease {
	for _, pair := range [...]struct{ group, size string }{
		{keys.AnnotationBindGangGroupID, keys.AnnotationBindGangMemberCount},
		{keys.AnnotationLegacyBindGangGroupID, keys.AnnotationLegacyBindGangMemberCount},
	} {
		if group := annotations[pair.group]; group != "" {
			if size, ok := parseGangCount(annotations[pair.size]); ok && size > 0 {
				return GangRelease{Group: group, Size: size}
			}
		}
	}
	return GangRelease{}
}
