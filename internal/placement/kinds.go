package placement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
)

// Shape is equal for pods that ask the same of a node by itself.
type Shape struct {
	needs        shapeKey
	hinted       string
	features     string
	reservedOnly bool
}

// Shape leaves out what the pod asks of other pods, and of volumes and device claims.
func (s *Subject) Shape() Shape {
	needs := s.shape
	needs.closure = s.closure()
	return Shape{needs: needs, hinted: strings.Join(s.Pod.Hint.Nodes, ","), features: s.features, reservedOnly: s.Pod.Reservations.Required}
}

// Family is equal for pods whose shapes differ at most in how much they request.
type Family struct {
	shape               Shape
	resources, hardware string
}

// Family returns the pod's.
func (s *Subject) Family() Family {
	f := Family{shape: s.Shape(), resources: fmt.Sprint(s.Pod.Requests.Names(), s.ports), hardware: string(s.cpus.AppendKey(s.cards.AppendKey(nil)))}
	f.shape.needs.needs = ""
	return f
}

// Kind is equal for pods that no filter can tell apart.
type Kind struct {
	shape     Shape
	namespace string
	rules     string
	// unique is set if a filter may read anything at all.
	unique types.UID
}

// Kinds returns the kind of each of a job's members. Of their labels, only those that
// a rule selects by count: an index label does not make two workers differ.
func (p *Placer) Kinds(members []*Subject) []Kind {
	keys := selectedLabels(members)
	kinds, mounts := make([]Kind, len(members)), p.mountsOf(members)
	for i, s := range members {
		kinds[i] = Kind{shape: s.Shape(), namespace: s.object.Namespace}
		if !s.profile.covered || slices.ContainsFunc(s.extenders, extender.decides) || len(s.object.Spec.ResourceClaims) > 0 {
			kinds[i].unique = s.Pod.UID
			continue
		}
		spec := corev1.PodSpec{NodeName: s.object.Spec.NodeName, Affinity: s.object.Spec.Affinity, TopologySpreadConstraints: s.object.Spec.TopologySpreadConstraints}
		var claims []byte
		for _, v := range s.object.Spec.Volumes {
			if name := claimNameOf(s.object, &v); name != "" {
				claims = p.appendClaim(claims, cache.NewObjectName(s.object.Namespace, name), mounts)
			} else if isStorage(&v) {
				spec.Volumes = append(spec.Volumes, v)
			}
		}
		// The generated encoder sorts map keys, and cannot fail on these fields.
		rules, _ := spec.Marshal()
		for _, key := range keys {
			value, labelled := s.object.Labels[key]
			rules = fmt.Appendf(rules, "%t%q", labelled, value)
		}
		var repelledBy []string
		for _, declared := range p.termsMatching(s.object) {
			if declared.role == forbids {
				repelledBy = append(repelledBy, declared.key)
			}
		}
		slices.Sort(repelledBy)
		kinds[i].rules = string(rules) + string(claims) + strings.Join(repelledBy, "")
	}
	return kinds
}

// mountsOf counts how often the members mount each volume claim.
func (p *Placer) mountsOf(members []*Subject) map[cache.ObjectName]int {
	mounts := map[cache.ObjectName]int{}
	for _, s := range members {
		if s.usesClaims {
			for _, claim := range p.volumes.claimsOf(s.object) {
				mounts[cache.MetaObjectToName(claim)]++
			}
		}
	}
	return mounts
}

// appendClaim describes a volume claim that is one member's alone, and is ready to be
// used, by what it asks of a node. It names any other.
func (p *Placer) appendClaim(key []byte, name cache.ObjectName, mounts map[cache.ObjectName]int) []byte {
	claim, err := p.volumes.claims.PersistentVolumeClaims(name.Namespace).Get(name.Name)
	if err != nil || mounts[name] > 1 || claim.DeletionTimestamp != nil {
		return fmt.Appendf(key, "%q", name)
	}
	if p.mirror.showMounts(); p.mirror.claimUsers[name.String()] > 0 {
		return fmt.Appendf(key, "%q", name)
	}
	if claim.Spec.VolumeName == "" && len(p.volumes.selectedNodes(claim))+len(p.volumes.reservedFor(claim)) == 0 {
		return appendRequest(key, claim)
	}
	if bound, err := p.volumes.volumes.Get(claim.Spec.VolumeName); err == nil && bound.Spec.CSI != nil && metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted) {
		return appendLocation(append(key, bound.Spec.CSI.Driver...), bound)
	}
	return fmt.Appendf(key, "%q", name)
}

// selectedLabels lists the label keys that the pods' hard rules about other pods read.
func selectedLabels(pods []*Subject) []string {
	keys := sets.New[string]()
	for _, s := range pods {
		for _, selector := range s.hardSelectors() {
			requirements, _ := selector.Requirements()
			for _, requirement := range requirements {
				keys.Insert(requirement.Key())
			}
		}
	}
	return sets.List(keys)
}

func (s *Subject) hardSelectors() (selectors []labels.Selector) {
	for _, term := range slices.Concat(s.info.RequiredAffinityTerms, s.info.RequiredAntiAffinityTerms) {
		selectors = append(selectors, term.Selector)
	}
	for _, spec := range s.object.Spec.TopologySpreadConstraints {
		if selector, err := spreadSelector(spec, s.object); err == nil {
			selectors = append(selectors, selector)
		}
	}
	return selectors
}
