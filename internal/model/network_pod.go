package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
)

// PodNetwork is what a pod itself asks of the network. Its gang may ask more.
type PodNetwork struct {
	// Group covers all gangs of the pod's group, and Template the members that have the
	// same [Pod.TemplateID]. Either may be nil.
	Group, Template *NetworkRequest
	// podSetGroup joins several templates. Without it, role tells them apart.
	podSetGroup, role string
	// Unconstrained asks that it not be gathered with its gang unless somebody says so.
	Unconstrained bool
	// Selector is shared by pods that want to be close, and Controller by those that a
	// request covers although they are in no gang. Either may be zero.
	Selector, Controller PodSet
}

// PodSet names pods that belong together without being a gang. One field is set.
type PodSet struct {
	Selector   string
	Controller types.UID
}

// Asks reports whether the pod has a request of its own. The receiver may be nil.
func (n *PodNetwork) Asks() bool {
	return n != nil && (n.Group != nil || n.Template != nil || n.Selector != PodSet{})
}

func (p *Pod) parseNetwork() {
	if len(p.Object.Annotations) == 0 {
		return
	}
	r := gangReader{annotations: p.Object.Annotations}
	n := PodNetwork{
		Group:         r.network(),
		Selector:      PodSet{Selector: r.value(keys.AnnotationNetworkTopologySelector)},
		Unconstrained: strings.EqualFold(r.value(keys.AnnotationKueueUnconstrainedTopology), "true"),
	}
	if request := r.kueueRequest(); request != nil && placedByKueue(p.Object, request) {
		n.Unconstrained = true
	} else if request != nil {
		n.Template, n.podSetGroup, n.role = request, r.value(keys.AnnotationKueuePodSetGroup), fmt.Sprint(roleOf(p.Object), *request)
	}
	if n.Group != nil || n.Template != nil {
		n.Controller.Controller = p.ControllerUID()
	}
	if text := r.value(keys.AnnotationGangNetworkTopologyIndex); text != "" {
		if _, valid := parseGangCount(text); !valid {
			r.warn(AnnotationField(keys.AnnotationGangNetworkTopologyIndex), fmt.Sprintf("%.64q is not a whole number from 0; it is ignored", text))
		}
	}
	if n != (PodNetwork{}) {
		p.Network = new(n)
	}
	// A member that defines its gang has reported some of them already.
	p.Faults = p.Faults.with(r.faults)
}

// kueueRequest returns nil if there is none.
func (r *gangReader) kueueRequest() *NetworkRequest {
	required := r.labelLevel(keys.AnnotationKueueRequiredTopology, r.block)
	preferred := r.labelLevel(keys.AnnotationKueuePreferredTopology, r.warn)
	if sliced := append(r.kueueSlice(), r.kueueNestedSlices()...); len(required)+len(preferred)+len(sliced) > 0 {
		return &NetworkRequest{Required: required, Preferred: preferred, Slices: sliced}
	}
	return nil
}

func (r *gangReader) kueueSlice() []Slice {
	level := r.labelLevel(keys.AnnotationKueueSliceTopology, r.block)
	if level == nil {
		return nil
	}
	size, _ := parseGangCount(r.value(keys.AnnotationKueueSliceSize))
	if size < 1 || size > maxSliceSize {
		r.block(AnnotationField(keys.AnnotationKueueSliceSize), fmt.Sprintf("must be a whole number from 1 to %d, since a slice's level is given", maxSliceSize))
		return nil
	}
	return []Slice{{Level: level[0], Size: size}}
}

func (r *gangReader) kueueNestedSlices() (nested []Slice) {
	const maxNested = 3
	text := r.value(keys.AnnotationKueueSliceConstraints)
	if text == "" {
		return nil
	}
	field := AnnotationField(keys.AnnotationKueueSliceConstraints)
	var given []keys.KueueSlice
	if json.Unmarshal([]byte(text), &given) != nil || len(given) > maxNested {
		r.block(field, fmt.Sprintf(`%.64q is not a JSON list of up to %d slices, such as [{"topology":"example.com/rack","size":8}]`, text, maxNested))
		return nil
	}
	for i, slice := range given {
		if slice.Size < 1 || slice.Size > maxSliceSize || i > 0 && given[i-1].Size%slice.Size != 0 {
			r.block(field, fmt.Sprintf("each size must be from 1 to %d, and divide the one before it", maxSliceSize))
			return nil
		}
		if checkLabelKey(field, slice.Topology, r.block) {
			nested = append(nested, Slice{Level: Level{Label: slice.Topology}, Size: int(slice.Size)})
		}
	}
	return nested
}

// placedByKueue is true of a pod whose node selector already settles its narrowest
// level. That is how Kueue hands over its choice.
func placedByKueue(pod *corev1.Pod, request *NetworkRequest) bool {
	levels := slices.Concat(request.Required, request.Preferred)
	for _, slice := range request.Slices {
		levels = append(levels, slice.Level)
	}
	return pod.Spec.NodeSelector[corev1.LabelHostname] != "" || pod.Spec.NodeSelector[levels[len(levels)-1].Label] != ""
}

// TemplateID is equal for the pods of one gang and role that ask the same, and for the
// roles that name one group. It is for a pod that has such a request.
func (p *Pod) TemplateID() string {
	if group := p.Network.podSetGroup; group != "" {
		return "," + group
	}
	return string(p.Gang.ID) + "," + p.Network.role
}
