package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/model"
)

// DomainFigures says why no domain of the network holds the members that must share one.
type DomainFigures struct {
	Level model.Level
	// Members is how many must share a domain. Fixed says that their siblings have chosen it.
	Members int
	Fixed   bool
	// Sets is set if one domain would do, but several sets of so many members each need one.
	// The domains have room for SetsFit of them.
	Sets, SetsFit int
	// Domains counts all of the level's. Nearest has the few with the most room, best first.
	Domains int
	Nearest []DomainRoom
	// Multiples are the job's.
	Multiples []model.Slice
}

// DomainRoom is what one domain has free.
type DomainRoom struct {
	Name string
	// Node is one of its nodes that the members could use if it were empty, or any.
	Node string
	// Fit is how many of the members its nodes have room for.
	Fit int
	// Short is what all its nodes together lack.
	Short model.Resources
}

// InDomains returns the refusal of a member that was kept to some domain.
func (r *Refusal) InDomains(figures *DomainFigures) *Refusal {
	confined := *r
	confined.Domains, confined.objections, confined.excluding = figures, maps.Clone(r.objections), slices.Clone(r.excluding)
	confined.exclude(causeSelector, r.unvisited, "node(s) were outside the required domain")
	return &confined
}

// CoversAllMembers reports whether the summary is about a job's members together, and not the one that was refused.
func (r *Refusal) CoversAllMembers() bool { return r.Domains != nil }

// Summary says what is short, in plain words.
func (f *DomainFigures) Summary() string {
	members := model.Count(f.Members, "member")
	if len(f.Nearest) == 0 {
		return fmt.Sprintf("%s must be in a domain of %s, and no node is in one", members, f.Level)
	}
	if f.Sets > 0 {
		return fmt.Sprintf("%d sets of %s must each be in one domain of %s, and there is room for %d", f.Sets, members, f.Level, f.SetsFit)
	}
	nearest := f.Nearest[0]
	room := fmt.Sprintf("has room for %d", nearest.Fit)
	if len(nearest.Short) > 0 {
		room += " and is short of " + nearest.Short.String()
	}
	if f.Fixed {
		return fmt.Sprintf("%s must join the others in %s (%s), which %s", members, nearest.Name, f.Level, room)
	}
	return fmt.Sprintf("%s must be in one domain of %s; the nearest, %s, %s", members, f.Level, nearest.Name, room)
}

// detail is Koordinator's wording, which tools search for.
func (f *DomainFigures) detail() string {
	slots := make([]string, len(f.Nearest))
	for i, d := range f.Nearest {
		slots[i] = fmt.Sprintf("topology topologyNode %s/%s: %d", f.Level, d.Name, d.Fit)
	}
	text := fmt.Sprintf("no candidate topology nodes can accommodate job, desiredOfferSlot: %d", f.Members*max(f.Sets, 1))
	if len(slots) > 0 {
		text += ", " + strings.Join(slots, ";")
	}
	multiples := make([]string, len(f.Multiples))
	for i, m := range f.Multiples {
		multiples[i] = fmt.Sprintf("%s=%d", m.Level, m.Size)
	}
	if len(multiples) > 0 {
		text += "; podCountMultiple constraints: " + strings.Join(multiples, ", ")
	}
	return "(" + text + ")"
}
