package advice

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// qualified takes a PodGroup that Koordinator's API does not have for that of the one other API which does.
func (a *Advisor) qualified(object Object) (Object, error) {
	if object.Kind != model.KindPodGroup {
		return object, nil
	}
	var found []Object
	for _, kind := range model.PodGroupKinds() {
		namesake := Object{Kind: kind, Namespace: object.Namespace, Name: object.Name}
		if a.replica.Object(namesake) != nil || slices.ContainsFunc(a.members, func(pod *model.Pod) bool { return a.belongs(pod, namesake) }) {
			found = append(found, namesake)
		}
	}
	switch {
	case len(found) == 0 || found[0] == object:
		return object, nil
	case len(found) > 1:
		return object, fmt.Errorf("there is a %s and a %s: name one, as in %s/%s", found[0], found[1], strings.ToLower(string(found[0].Kind)), object.Name)
	}
	return found[0], nil
}

// membersOf returns the pods or Reservations that an object stands for, as the snapshot has them.
func (a *Advisor) membersOf(object Object) map[Object]*model.Pod {
	members := map[Object]*model.Pod{}
	for _, pod := range a.members {
		if a.belongs(pod, object) {
			members[replica.KeyFor(pod.Ref)] = pod
		}
	}
	return members
}

// exists knows a Deployment by its ReplicaSets, since a snapshot has no Deployments.
func (a *Advisor) exists(object Object) bool {
	if object.Kind != KindDeployment {
		return a.replica.Object(object) != nil
	}
	return slices.ContainsFunc(replica.All[*appsv1.ReplicaSet](a.replica), func(set *appsv1.ReplicaSet) bool {
		owner := metav1.GetControllerOfNoCopy(set)
		return set.Namespace == object.Namespace && owner != nil && owner.Kind == string(KindDeployment) && owner.Name == object.Name
	})
}

// notFound is for an object of which there is no trace.
func (a *Advisor) notFound(object Object) error {
	for _, pod := range a.members {
		if a.belongs(pod, Object{Kind: object.Kind, Namespace: pod.Object.Namespace, Name: object.Name}) {
			return fmt.Errorf("%s does not exist, but there is one in namespace %s", object, pod.Object.Namespace)
		}
	}
	if IsWorkload(object.Kind) && object.Kind != KindDeployment && kinds.Named(object.Kind) == nil {
		return fmt.Errorf("%s has no pods, and Berth knows a %s only by its pods", object, object.Kind)
	}
	return fmt.Errorf("%s does not exist", object)
}

func (a *Advisor) belongs(pod *model.Pod, object Object) bool {
	switch {
	case object.Kind == model.KindPod || object.Kind == model.KindReservation:
		return replica.KeyFor(pod.Ref) == object
	case object.Kind == model.KindCompositePodGroup:
		return pod.Gang.ID != "" && a.isBelow(replica.KeyFor(pod.Gang.ID.Object()), object)
	case pod.Gang.ID != "" && replica.KeyFor(pod.Gang.ID.Object()) == object:
		return true
	}
	return IsWorkload(object.Kind) && pod.Namespace == object.Namespace && ownedBy(pod.Object, object)
}

// isBelow reports whether one of Kubernetes' PodGroups is in a composite group, at any depth.
func (a *Advisor) isBelow(group, composite Object) bool {
	// Parents may form a cycle.
	for seen := sets.New[Object](); group != composite && !seen.Has(group); {
		seen.Insert(group)
		var parent *string
		switch o := a.replica.Object(group).(type) {
		case *schedulingv1beta1.PodGroup:
			parent = o.Spec.ParentCompositePodGroupName
		case *schedulingv1alpha3.CompositePodGroup:
			parent = o.Spec.ParentCompositePodGroupName
		}
		group.Kind, group.Name = model.KindCompositePodGroup, ptr.Deref(parent, "")
	}
	return group == composite
}

func runs(pod *model.Pod) bool {
	return pod != nil && pod.NodeName != "" && !pod.Finished && !pod.Terminating
}
