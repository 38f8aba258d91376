package advice

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// BrokenGang is a gang that runs in part. Its running members hold room that they cannot use.
type BrokenGang struct {
	Object Object       `json:"object"`
	Name   model.GangID `json:"name"`
	// Running members have a node, and Needed is the gang's minimum.
	Running int `json:"running"`
	Needed  int `json:"needed"`
}

func (g BrokenGang) String() string {
	return fmt.Sprintf("gang %q is broken: it runs with %d of the %s that it needs", g.Name, g.Running, model.Count(g.Needed, "member"))
}

type brokenGangs map[model.GangID]BrokenGang

// brokenGangs returns those that are broken at present.
func (a *Advisor) brokenGangs() brokenGangs {
	broken := brokenGangs{}
	for _, view := range a.engine.ViewGangs() {
		if !view.Group.Broken || view.Spec == nil {
			continue
		}
		g := BrokenGang{Object: replica.KeyFor(view.ID.Object()), Name: view.ID, Needed: view.Spec.Min}
		for _, pod := range view.Members {
			if runs(pod) {
				g.Running++
			}
		}
		if g.Running < g.Needed {
			broken[view.ID] = g
		}
	}
	return broken
}

// of returns the gangs of some pods.
func (b brokenGangs) of(pods iter.Seq[*model.Pod]) []BrokenGang {
	if len(b) == 0 {
		return nil
	}
	theirs := brokenGangs{}
	for pod := range pods {
		if g, is := b[pod.Gang.ID]; is {
			theirs[g.Name] = g
		}
	}
	return theirs.list()
}

func (b brokenGangs) list() []BrokenGang {
	return slices.SortedFunc(maps.Values(b), func(x, y BrokenGang) int { return cmp.Compare(x.Name, y.Name) })
}
