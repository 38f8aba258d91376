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
	// Excluding has those of the nodes that the pod may not use.
	Excluding []string
	// Foremost is the objection that the summary tells of, if that is a lack of room.
	Foremost string
	// Shortage is what the node named by [Refusal.Nearest] lacks.
	Shortage model.Resources
	// KeptOn has a few of the nodes that it may use on which room that it lacks is idle, but kept for others.
	KeptOn []string
	// Remarks are sentences on cards, CPUs, load and Reservations.
	Remarks []string
}

// Figures returns what the refusal's message is made of.
func (r *Refusal) Figures() Figures {
	figures := Figures{Nodes: r.nodes, Objections: maps.Clone(r.objections), Shortage: r.nearest.shortage, Remarks: r.remarks()}
	figures.Excluding, figures.KeptOn = r.excluding, r.keptOn
	if lacks := append(r.lacking(causeRoom), r.lacking(causeSize)...); len(lacks) > 0 {
		figures.Foremost = (&term{name: lacks[0].name}).objection()
	}
	if r.verdict != "" {
		figures.Objections = map[string]int{r.verdict: r.nodes}
	}
	return figures
}
