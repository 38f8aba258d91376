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
	// Remarks are sentences on load and on Reservations.
	Remarks []string
}

// Figures returns what the refusal's message is made of.
func (r *Refusal) Figures() Figures {
	figures := Figures{Nodes: r.nodes, Objections: maps.Clone(r.objections), Shortage: r.nearest.shortage}
	if r.verdict != "" {
		figures.Objections = map[string]int{r.verdict: r.nodes}
	}
	for _, remark := range []string{r.overload, r.reservations} {
		if remark != "" {
			figures.Remarks = append(figures.Remarks, remark)
		}
	}
	return figures
}
