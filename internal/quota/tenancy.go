package quota

import (
	"fmt"
	"slices"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// objection is why a pod may not use the quota that its label names.
type objection uint8

const (
	noObjection objection = iota
	// missing means that no quota has the name.
	missing
	// notServed means that the quota is tied to other namespaces.
	notServed
	// notOwn means that the pod's namespace has a quota, and this is not part of it.
	notOwn
	// notSystem means that the system quota is named by an ordinary pod.
	notSystem
)

// quotaOf returns the quota that pays for a pod, which is nil if none does.
func (t *tree) quotaOf(member membership) (*node, objection) {
	n, objection := t.quotaInAnyPool(member)
	if member.pool == "" || !(Home{n}).Real() {
		return n, objection
	}
	if member.label == "" || objection != noObjection {
		n = nil
	}
	return t.quotaIn(member.pool, member.namespace, n), objection
}

// quotaInAnyPool goes by the label and the namespace. A pod whose label is objected to is
// charged as if it had none, since it may be bound already.
func (t *tree) quotaInAnyPool(member membership) (*node, objection) {
	if member.label == "" {
		return t.unlabelled(member.namespace), noObjection
	}
	named := t.byName[member.label]
	if named == t.root || named == nil && !t.settings.IsolateTenants {
		named = t.defaultQuota()
	} else if named == nil {
		return t.unlabelled(member.namespace), missing
	}
	if objection := t.objectionTo(member, named); objection != noObjection {
		return t.unlabelled(member.namespace), objection
	}
	return named, noObjection
}

func (t *tree) unlabelled(namespace string) *node {
	if n := t.byNamespace[namespace]; n != nil && (t.settings.IsolateTenants || !t.settings.DisableDefault) {
		return n
	}
	return t.defaultQuota()
}

func (t *tree) defaultQuota() *node {
	if t.settings.DisableDefault {
		return nil
	}
	return t.fallback
}

// objectionTo lets the nearest quota that is tied to namespaces decide, from the
// named one upwards. Where there is none, any namespace without a quota is served.
func (t *tree) objectionTo(member membership, named *node) objection {
	if !t.settings.IsolateTenants || member.anyNamespace {
		return noObjection
	}
	switch tied := named.nearestTied(); {
	case tied != nil && tied.serves(member.namespace):
		return noObjection
	case tied != nil && !tied.builtIn:
		return notServed
	case t.hasQuota(member.namespace):
		return notOwn
	case named != nil && named.quota.Name == keys.SystemQuota && !member.system:
		return notSystem
	}
	return noObjection
}

func (t *tree) hasQuota(namespace string) bool {
	n := t.byNamespace[namespace]
	return n != nil && !n.builtIn
}

func (n *node) nearestTied() *node {
	for ; n != nil && n != n.top; n = n.parent {
		if len(n.quota.Namespaces) > 0 || n.quota.Name == n.quota.Namespace {
			return n
		}
	}
	return nil
}

func (n *node) serves(namespace string) bool {
	_, listed := slices.BinarySearch(n.quota.Namespaces, namespace)
	return listed || n.quota.Name == namespace && n.quota.Namespace == namespace
}

func (t *tree) faultOf(member membership, objection objection) model.Fault {
	fault := model.Fault{Field: model.LabelField(keys.LabelQuotaName), Blocking: true}
	switch objection {
	case missing:
		fault.Problem = fmt.Sprintf("quota %.63q does not exist", member.label)
	case notServed:
		fault.Problem = fmt.Sprintf("quota %s does not serve namespace %s", member.label, member.namespace)
	case notOwn:
		fault.Problem = fmt.Sprintf("pods of namespace %s must use quota %s or one below it, not %s",
			member.namespace, t.byNamespace[member.namespace].quota.Name, member.label)
	default:
		fault.Problem = fmt.Sprintf("quota %s serves only system-critical pods and the system namespaces", member.label)
	}
	return fault
}

// MayIgnoreReservations reports whether a pod's label may open the room that is
// reserved for others.
func (b *Books) MayIgnoreReservations(pod *model.Pod) bool {
	return !b.settings.IsolateTenants || b.settings.IsSystem(pod) && !b.current().hasQuota(pod.Object.Namespace)
}

// PodFaults returns what is wrong with a pod's labels, given the quotas as they are.
func (b *Books) PodFaults(pod *model.Pod) (faults model.Faults) {
	t, member := b.current(), b.membershipOf(pod)
	if _, objection := t.quotaOf(member); objection != noObjection {
		faults = append(faults, t.faultOf(member, objection))
	}
	if fault, strays := t.strayFault(member); strays && pod.NodeName != "" {
		faults = append(faults, fault)
	}
	if pod.Reservations.Ignored && !b.MayIgnoreReservations(pod) {
		faults = append(faults, model.Fault{
			Field: model.LabelField(keys.LabelReservationIgnored), Problem: "has no effect in a namespace that has a quota",
		})
	}
	return faults
}
