package placement

import (
	"maps"

	"github.com/berth/berth/internal/model"
)

// Figures is a refusal as data.
type Figures struct {
	Nodes int
	// Objections counts the nodes that raised each. A node may raise several.
	Objections map[string]int
	// Shortage is what the node named by [Refusal.Nearest] lacks.
	Shortage model.Resources
	// Remarks are sentences on cards, CPUs, load and Reservations.
	Remarks []string
}

// Figures returns what the refusal's message is made of.
func (r *Refusal) Figures() Figures {
	figures := Figures{Nodes: r.nodes, Objections: maps.Clone(r.objections), Shortage: r.nearest.shortage, Remarks: r.remarks()}
	if r.verdict != "" {
		figures.Objections = map[string]int{r.verdict: r.nodes}
	}
	return figures
}
