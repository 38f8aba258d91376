package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/timeline"
)

// sizer counts, by sums alone, the places that a contender could take now for its smallest member.
type sizer struct {
	contender *contender
	ruler     ruler
	each      timeline.Room
	// room is used again for each node.
	room timeline.Room
}

// newSizer returns nil for a job that may have more than the sums show, in a Reservation.
func (c *contender) newSizer() *sizer {
	p := c.planner
	if slices.ContainsFunc(c.job.Members, func(s *placement.Subject) bool { return s.Pod.Adopts() || len(p.ledger.Usable(s.Pod)) > 0 }) {
		return nil
	}
	s := &sizer{contender: c}
	s.ruler, s.each = p.sizeOf(p.placer.Needs(c.job.Members[0]))
	for _, member := range c.job.Members[1:] {
		for i, name := range s.ruler.axes {
			if name != corev1.ResourcePods {
				s.each[i] = min(s.each[i], member.Pod.Requests[name])
			}
		}
	}
	return s
}

func (s *sizer) places(node *ledger.Node) int {
	c, most := s.contender, len(s.contender.job.Least)
	s.room = s.ruler.free(node, s.room)
	var respected []*ledger.Claim
	for _, claim := range node.Kept {
		if claim.Keep == c.own || c.ignores(claim, backfilling) {
			s.ruler.add(s.room, claim)
		} else if claim.Keep.Start.Known() && countsTwice(node) {
			respected = append(respected, claim)
		}
	}
	places := s.room.Holds(s.each, most)
	for _, claim := range respected {
		s.ruler.add(s.room, claim)
	}
	if len(respected) == 0 || s.room.Holds(s.each, most) == places {
		return places
	}
	return c.lineOf(node, &s.ruler).Least(c.stayOn(node)).Holds(s.each, most)
}

// enough reports whether the nodes have places for the members with which the job could start.
func (s *sizer) enough(nodes []*ledger.Node) bool {
	missing := len(s.contender.job.Least)
	for i := 0; i < len(nodes) && missing > 0; i++ {
		missing -= s.places(nodes[i])
	}
	return missing <= 0
}

// Prospect tells by sums alone whether a waiting job is worth a decision. It works nothing
// out until it is asked, and is valid until the ledger changes.
type Prospect struct {
	planner *Planner
	job     *Job
	sized   bool
	// sizer is nil where the sums cannot tell.
	sizer *sizer
}

// ProspectOf is for a job whose own kept room is in the ledger.
func (p *Planner) ProspectOf(job *Job) Prospect { return Prospect{planner: p, job: job} }

func (p *Prospect) size() *sizer {
	// With pools, its standing differs from one to the next.
	if !p.sized && p.job.Pools == nil {
		c := p.planner.contenderOf(p.job, p.planner.keptFor(p.job))
		if c.own != nil {
			c.WithinMin = !c.own.Borrows
		}
		p.sizer, p.sized = c.newSizer(), true
	}
	return p.sizer
}

// MayStart is false if the job could not start now, whatever kept room it may take.
func (p *Prospect) MayStart() bool {
	size := p.size()
	return size == nil || size.enough(p.planner.placer.Nodes())
}

// MayUseKeptRoom is false if the job could put no member on any of the nodes now.
func (p *Prospect) MayUseKeptRoom(nodes sets.Set[*ledger.Node]) bool {
	for node := range nodes {
		if size := p.size(); size == nil || node.Facts != nil && size.places(node) > 0 {
			return true
		}
	}
	return false
}
