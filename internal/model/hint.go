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
	// DemandsCards and DemandsCPUs are set if the pod must get those that its annotations list.
	DemandsCards, DemandsCPUs bool
}

// parseHint reads the first of the two hint annotations that is not blank.
func parseHint(annotations map[string]string) (Hint, Faults) {
	for _, key := range [...]string{keys.AnnotationSchedulingHint, keys.AnnotationLegacySchedulingHint} {
		if value := strings.TrimSpace(annotations[key]); value != "" {
			return decodeHint(AnnotationField(key), value)
		}
	}
	return Hint{}, nil
}

func decodeHint(field, value string) (Hint, Faults) {
	var given keys.SchedulingHint
	if err := json.Unmarshal([]byte(value), &given); err != nil {
		return Hint{}, Faults{{Field: field, Problem: err.Error(), Blocking: true}}
	}
	hint := Hint{Nodes: given.NodeNames, Preferred: given.PreferredNodeNames}
	_, hint.DemandsCards = given.Extensions["DeviceShare"]
	_, hint.DemandsCPUs = given.Extensions["NodeNUMAResource"]
	return hint, nil
}
