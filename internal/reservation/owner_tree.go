package reservation

import (
	"slices"

	"k8s.io/apimachinery/pkg/selection"

	"github.com/berth/berth/internal/model"
)

// fact is one thing that is true of an object, and that a selector can demand.
type fact struct {
	kind       factKind
	key, value string
}

type factKind int

const (
	hasUID factKind = iota
	hasName
	hasNamespace
	hasControllerUID
	hasControllerName
	hasLabel
	hasLabelKey
)

// ownerTree files a Reservation at the end of a path made of the facts that an
// owner entry demands. A pod follows only the branches that are true of it, so
// a label that a thousand Reservations share does not hide the one that tells
// them apart.
type ownerTree struct {
	infos    shelf
	branches map[fact]*ownerTree
}

// edit applies change to the shelf at path, and leaves no empty branch.
func (t *ownerTree) edit(path []fact, info *Info, change func(shelf, *Info) shelf) {
	if len(path) == 0 {
		t.infos = change(t.infos, info)
		return
	}
	if t.branches == nil {
		t.branches = map[fact]*ownerTree{}
	}
	branch := t.branches[path[0]]
	if branch == nil {
		branch = &ownerTree{}
		t.branches[path[0]] = branch
	}
	branch.edit(path[1:], info, change)
	if len(branch.infos) == 0 && len(branch.branches) == 0 {
		delete(t.branches, path[0])
	}
}

// find appends the shelves whose paths lie wholly within facts.
func (t *ownerTree) find(found shelves, facts []fact) shelves {
	if len(t.infos) > 0 {
		found = append(found, t.infos)
	}
	if len(t.branches) == 0 {
		return found
	}
	for _, f := range facts {
		if branch := t.branches[f]; branch != nil {
			found = branch.find(found, facts)
		}
	}
	return found
}

func appendFacts(facts []fact, pod *model.Pod) []fact {
	facts = append(facts,
		fact{kind: hasUID, value: string(pod.UID)},
		fact{kind: hasName, value: pod.Name},
		fact{kind: hasNamespace, value: pod.Namespace})
	for _, controller := range pod.Object.OwnerReferences {
		facts = append(facts,
			fact{kind: hasControllerUID, value: string(controller.UID)},
			fact{kind: hasControllerName, value: controller.Name})
	}
	for key, value := range pod.Object.Labels {
		facts = append(facts, fact{kind: hasLabel, key: key, value: value}, fact{kind: hasLabelKey, key: key})
	}
	return facts
}

// pathsOf returns paths of which at least one is true of any pod that owner
// selects.
func pathsOf(owner model.ReservationOwner) [][]fact {
	path := referenceFacts(owner)
	if owner.Selector == nil {
		return [][]fact{path}
	}
	// Only one choice of values forks the path, or the paths would multiply.
	var choices []fact
	requirements, _ := owner.Selector.Requirements()
	for _, requirement := range requirements {
		key, values := requirement.Key(), requirement.ValuesUnsorted()
		switch operator := requirement.Operator(); {
		case operator == selection.NotIn || operator == selection.DoesNotExist:
		case len(values) == 1:
			path = append(path, fact{kind: hasLabel, key: key, value: values[0]})
		case operator == selection.In && choices == nil:
			for _, value := range values {
				choices = append(choices, fact{kind: hasLabel, key: key, value: value})
			}
		default:
			path = append(path, fact{kind: hasLabelKey, key: key})
		}
	}
	if choices == nil {
		return [][]fact{path}
	}
	paths := make([][]fact, len(choices))
	for i, choice := range choices {
		paths[i] = append(slices.Clip(path), choice)
	}
	return paths
}

func referenceFacts(owner model.ReservationOwner) []fact {
	var facts []fact
	demand := func(kind factKind, value string) {
		if value != "" {
			facts = append(facts, fact{kind: kind, value: value})
		}
	}
	if object := owner.Object; object != nil {
		demand(hasNamespace, object.Namespace)
		demand(hasName, object.Name)
		demand(hasUID, string(object.UID))
	}
	if controller := owner.Controller; controller != nil {
		demand(hasNamespace, controller.Namespace)
		demand(hasControllerName, controller.Name)
		demand(hasControllerUID, string(controller.UID))
	}
	return facts
}
