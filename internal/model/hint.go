package model

import (
	"encoding/json"
	"strings"

	"github.com/berth/berth/api/keys"
)

// Hint is the nodes that whoever made a pod has picked for it.
type Hint struct {
	// Nodes, unless empty, are the only ones that will do.
	Nodes []string
	// Preferred are tried in order, and the first that will do wins.
	Preferred []string
}

// parseHint reads the first of the two hint annotations that is not blank.
func parseHint(annotations map[string]string) (Hint, Faults) {
	for _, key := range [...]string{keys.AnnotationSchedulingHint, keys.AnnotationLegacySchedulingHint} {
		if value := strings.TrimSpace(annotations[key]); value != "" {
			return decodeHint(annotationField(key), value)
		}
	}
	return Hint{}, nil
}

func decodeHint(field, value string) (Hint, Faults) {
	var given keys.SchedulingHint
	if err := json.Unmarshal([]byte(value), &given); err != nil {
		return Hint{}, Faults{{Field: field, Problem: err.Error(), Blocking: true}}
	}
	var faults Faults
	for _, plugin := range [...]string{"DeviceShare", "NodeNUMAResource"} {
		if _, demanded := given.Extensions[plugin]; demanded {
			faults = append(faults, Fault{
				Field:    field + ".extensions." + plugin,
				Problem:  "demanding particular devices or CPUs is not supported",
				Blocking: true,
			})
		}
	}
	return Hint{Nodes: given.NodeNames, Preferred: given.PreferredNodeNames}, faults
}
