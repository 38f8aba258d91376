package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
)

// note is a sentence on what is being done about a wait, or why nothing can be.
type note fmt.Stringer

type withNote struct {
	model.Reason
	note note
}

func (w withNote) String() string {
	return strings.TrimSuffix(w.Reason.String(), ".") + ". " + w.note.String()
}

// noted adds to a member's reason what a decision means for it.
func (e *Engine) noted(reason model.Reason, m *member, obstacles *planner.Obstacles) model.Reason {
	switch claim := e.ledger.Claim(m.pod.UID); {
	case claim != nil && claim.State() == ledger.Held:
		reason = withNote{reason, holdNote{node: claim.Node.Name}}
	case claim != nil && claim.State() == ledger.Nominated:
		reason = withNote{reason, nominationNote{node: claim.Node.Name}}
	case obstacles.KeptForOther != nil && e.members[obstacles.KeptForOther.Pod.UID] == nil:
		reason = withNote{reason, placeNote{node: obstacles.KeptForOther.Node.Name, moved: obstacles.KeptForOther.Pod.Ref}}
	case claim == nil && e.ahead(m.pod) && reason.Code() == model.Unschedulable:
		reason = withNote{reason, aheadNote{m.pod.Span()}}
	case obstacles.KeptForOther != nil && obstacles.KeptForOther.State() == ledger.Booked:
		reason = withNote{reason, bookedNote{node: obstacles.KeptForOther.Node.Name, standIn: obstacles.KeptForOther.Pod}}
	case obstacles.KeptForOther != nil:
		reason = withNote{reason, keptNote{node: obstacles.KeptForOther.Node.Name, other: obstacles.KeptForOther.Pod.Ref}}
	}
	if len(obstacles.OtherPools) > 0 {
		reason = notedInPools(reason, obstacles)
	}
	switch {
	case obstacles.CutShort:
		return withNote{reason, cutShortNote{}}
	case obstacles.OverLimit > 0:
		return withNote{reason, limitNote{victims: obstacles.OverLimit, limit: *e.settings.Preemption.MaxEvictionsPerMinute}}
	case obstacles.Budget != nil:
		return withNote{reason, budgetNote{obstacles.Budget.Ref}}
	}
	return reason
}

// notedInPools adds why a job does not start in its other pools, for the first few.
func notedInPools(reason model.Reason, obstacles *planner.Obstacles) model.Reason {
	const most = 3
	reason = withNote{reason, poolsNote{pool: obstacles.Pool, others: len(obstacles.OtherPools)}}
	for _, other := range obstacles.OtherPools[:min(len(obstacles.OtherPools), most)] {
		reason = withNote{reason, otherPoolNote(other)}
	}
	return reason
}

type poolsNote struct {
	pool   model.PoolName
	others int
}

func (n poolsNote) String() string {
	return fmt.Sprintf("The figures are for %s, one of the %d that it may use.", n.pool.Nodes(), n.others+1)
}

type otherPoolNote planner.PoolRefusal

func (n otherPoolNote) String() string {
	return fmt.Sprintf("For %s: %s.", n.Pool.Nodes(), strings.TrimSuffix(model.Summary(n.Reason), "."))
}

type keptNote struct {
	node  string
	other model.Ref
}

func (n keptNote) String() string {
	return fmt.Sprintf("Room on node %s is kept for %s, which is waiting too.", n.node, n.other)
}

type placeNote struct {
	node  string
	moved model.Ref
}

func (n placeNote) String() string {
	return fmt.Sprintf("Room on node %s is kept for the replacement of %s, which was moved.", n.node, n.moved)
}

type nominationNote struct{ node string }

func (n nominationNote) String() string {
	return fmt.Sprintf("Room is being made for it on node %s: waiting for pods to leave.", n.node)
}

type holdNote struct{ node string }

func (n holdNote) String() string {
	return fmt.Sprintf("%s on node %s as running pods end.", model.RoomHeld, n.node)
}

type brokenNote struct{ abandoned time.Time }

func (n brokenNote) String() string {
	return fmt.Sprintf("Its gang is broken: from %s, a job that needs their room may evict the members that run.", model.FormatTime(n.abandoned))
}

type limitNote struct{ victims, limit int }

func (n limitNote) String() string {
	return fmt.Sprintf("Making room would evict %s, which maxEvictionsPerMinute (%d) does not allow at present.", model.Count(n.victims, "pod"), n.limit)
}

type budgetNote struct{ budget model.Ref }

func (n budgetNote) String() string {
	return fmt.Sprintf("PodDisruptionBudget %s keeps pods from being evicted for it.", n.budget)
}

type cutShortNote struct{}

func (cutShortNote) String() string {
	return "The search for room was cut short to let other jobs go first, and will go on."
}
