package gang

import (
	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Faults returns what is wrong with a gang that no single object shows, and the
// object to warn about it.
func (r *Registry) Faults(id model.GangID) (model.Ref, model.Faults) {
	g, known := r.gangs[id]
	if !known {
		return model.Ref{}, nil
	}
	if g.spec != nil {
		if g.owner != nil && g.source == g.owner.Ref && g.owner.Late.Blocking {
			return g.source, model.Faults{g.owner.Late}
		}
		if bad, is := g.place.waits.(badTree); is {
			return g.source, model.Faults{{Field: "spec.parentCompositePodGroupName", Problem: bad.String(), Blocking: true}}
		}
		if other := g.group.firstWithOtherList(g); other != nil {
			return g.source, annotationFault(keys.AnnotationGangGroups, unequal(g, other).String())
		}
		for _, id := range g.group.awaited {
			if reason, oneSided := r.whyAwaited(g, id).(oneSidedList); oneSided {
				return g.source, annotationFault(keys.AnnotationGangGroups, reason.String())
			}
		}
		return model.Ref{}, nil
	}
	if reason, missing := g.undefined().(missingMin); missing {
		for _, m := range g.members {
			if !m.finished() {
				return m.pod.Ref, annotationFault(keys.AnnotationGangMinAvailable, reason.String())
			}
		}
	}
	return model.Ref{}, nil
}

func annotationFault(key, problem string) model.Faults {
	return model.Faults{{Field: model.AnnotationField(key), Problem: problem, Blocking: true}}
}

// misdefined returns the fault in the gangs' definitions that stops the group,
// however many members it has and whether or not it has started.
func (gs *groupState) misdefined() model.Reason {
	compared := false
	for _, g := range gs.gangs {
		if g.spec == nil {
			continue
		}
		if !compared {
			if other := gs.firstWithOtherList(g); other != nil {
				return unequal(g, other)
			}
			compared = true
		}
		if g.place.waits != nil {
			return g.place.waits
		}
		if len(g.spec.Blocking) > 0 {
			return badDefinition{gang: g.id, source: g.source, faults: g.spec.Blocking}
		}
	}
	return nil
}

// lacks returns what the gang is waiting for, or nil if it can be tried.
func (g *gang) lacks(need, done int) model.Reason {
	switch completed := done > 0 && g.unfinished() == 0; {
	case g.spec == nil && !completed:
		return g.undefined()
	case g.count[pending] < need:
		return missingMembers{
			gang:    g.id,
			min:     g.min(),
			missing: need - g.count[pending],
			gated:   g.count[gated],
			invalid: g.count[invalid],
			late:    g.createdLater(need - g.count[pending]),
		}
	default:
		return nil
	}
}

// undefined says why a gang has no spec.
func (g *gang) undefined() model.Reason {
	if _, noMin := g.missing.(missingMin); !noMin {
		return g.missing
	}
	for _, m := range g.members {
		if fault := m.pod.Gang.BadMin; fault != nil && !m.finished() {
			return badDefinition{gang: g.id, source: m.pod.Ref, faults: model.Faults{*fault}}
		}
	}
	return g.missing
}
