package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// MaxLevels bounds the levels of a network, and those that one job may name.
const MaxLevels = 16

// Level names a level of the network, in the way of one API or another. At most one field is set.
type Level struct {
	// Label is the key of a node label.
	Label string
	// Layer is one of the ClusterNetworkTopology's.
	Layer schedulingv1alpha1.TopologyLayer
	// Tier and TierName are those of HyperNodes.
	Tier     int
	TierName string
}

func (l Level) String() string {
	return cmp.Or(l.Label, string(l.Layer), l.TierName, fmt.Sprint("tier ", l.Tier))
}

// NetworkRequest is what some members ask of the network, in whichever API they ask it.
// Even an empty one asks that they be as close together as there is room for.
type NetworkRequest struct {
	// Required has the levels at which they must all be in one domain.
	Required []Level
	// Preferred has levels that count for closeness, even if the cluster's do not list them.
	Preferred []Level
	Slices    []Slice
	Subgroups []Subgroup
}

// Slice keeps each run of so many ranks in one domain.
type Slice struct {
	Level Level
	Size  int
	// Multiple asks instead that every domain have a multiple of Size members, whichever they are.
	Multiple bool
}

// Subgroup applies a request to each set of selected members that agree on some labels.
type Subgroup struct {
	Selector  labels.Selector
	LabelKeys []string
	// Size is how many members make a subgroup, and Min how many subgroups must start together.
	Size, Min int
	Request   NetworkRequest
}

// GangNetwork is all that a gang's definitions ask of the network.
type GangNetwork struct {
	// Request covers its whole group. It may be nil.
	Request *NetworkRequest
	Scopes  []Scope
}

// Scope keeps a gang, or all gangs below a composite group, in one domain of each level.
type Scope struct {
	ID       GangID
	Required []Level
}

// network reads the requests that cover a gang's whole group. It returns nil if there is
// none. What cannot be read blocks, since it may be a demand.
func (r *gangReader) network() *NetworkRequest {
	var request NetworkRequest
	request.Required = r.labelLevel(keys.AnnotationRequiredDomain, r.block)
	request.Preferred = r.labelLevel(keys.AnnotationPreferredDomain, r.warn)
	if !r.gatherRules(&request) && len(request.Required)+len(request.Preferred) == 0 {
		return nil
	}
	return new(request)
}

// labelLevel returns no level, or one.
func (r *gangReader) labelLevel(key string, fault func(field, problem string)) []Level {
	if label := r.value(key); label != "" && checkLabelKey(AnnotationField(key), label, fault) {
		return []Level{{Label: label}}
	}
	return nil
}

func checkLabelKey(field, key string, fault func(field, problem string)) (valid bool) {
	if valid = len(validation.IsQualifiedName(key)) == 0; !valid {
		fault(field, fmt.Sprintf("%.64q is not the key of a node label, such as example.com/rack", key))
	}
	return valid
}

// gatherRules reads Koordinator's annotation, and reports whether it is there.
func (r *gangReader) gatherRules(into *NetworkRequest) bool {
	text := r.value(keys.AnnotationGangNetworkTopologySpec)
	if text == "" {
		return false
	}
	field := AnnotationField(keys.AnnotationGangNetworkTopologySpec)
	var spec keys.NetworkTopologySpec
	if json.Unmarshal([]byte(text), &spec) != nil {
		r.block(field, fmt.Sprintf("%.64q is not a JSON object with a gatherStrategy list", text))
		return false
	}
	if unknown := unknownField[keys.NetworkTopologySpec](text); unknown != "" {
		// It may be a demand that is misspelt.
		r.block(field, "has an "+unknown)
		return false
	}
	if len(spec.GatherStrategy) > MaxLevels {
		r.block(field, fmt.Sprintf("has %d rules; the limit is %d", len(spec.GatherStrategy), MaxLevels))
		return false
	}
	for _, rule := range spec.GatherStrategy {
		level := Level{Layer: schedulingv1alpha1.TopologyLayer(strings.TrimSpace(rule.Layer))}
		strategy := cmp.Or(strings.TrimSpace(string(rule.Strategy)), string(keys.PreferGather))
		must := strings.EqualFold(strategy, string(keys.MustGather))
		switch {
		case !must && !strings.EqualFold(strategy, string(keys.PreferGather)):
			r.block(field, fmt.Sprintf("strategy %.64q is neither MustGather nor PreferGather", strategy))
		case rule.PodCountMultiple < 0 || rule.PodCountMultiple > maxSliceSize:
			r.block(field, fmt.Sprintf("podCountMultiple must be from 1 to %d", maxSliceSize))
		case level.Layer == "" && (must || rule.PodCountMultiple > 1):
			r.block(field, "a rule with MustGather or podCountMultiple must name its layer")
		default:
			if must && !slices.Contains(into.Required, level) {
				into.Required = append(into.Required, level)
			}
			if rule.PodCountMultiple > 1 {
				into.Slices = append(into.Slices, Slice{Level: level, Size: rule.PodCountMultiple, Multiple: true})
			}
		}
	}
	return true
}

// maxSliceSize is above the number of pods that a cluster can have.
const maxSliceSize = 1 << 20
