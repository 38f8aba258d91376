package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/preempt"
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

// noted adds to a member's reason what the outcome means for it.
func (e *Engine) noted(reason model.Reason, j *job, m *member, o outcome) model.Reason {
	switch {
	case m.promise != nil && m.promise.hold != nil:
		reason = withNote{reason, holdNote{node: e.ledger.Claim(m.pod.UID).Node.Name, start: m.promise.hold.ready}}
	case m.promise != nil:
		reason = withNote{reason, nominationNote{node: e.nominatedNode(m)}}
	case o.promise == nil:
		if kept := e.keptFromJob(o); kept != nil {
			reason, j.behindPromise = withNote{reason, kept}, true
		}
	}
	if o.note != nil {
		reason = withNote{reason, o.note}
	}
	return reason
}

// keptFromJob explains a node that looks free enough and is not.
func (e *Engine) keptFromJob(o outcome) note {
	// Past this many promises, only those on the nearest fit are looked at.
	const maxScanned = 256
	first := o.refused[0]
	refusal, byNodes := first.reason.(*placement.Refusal)
	if len(e.promised) == 0 || !byNodes || e.ledger.Node(refusal.Nearest()) == nil {
		return nil
	}
	var kept []*ledger.Claim
	if len(e.promised) <= maxScanned {
		for uid := range e.promised {
			if claim := e.ledger.Claim(uid); e.fitsWith(first.pod, claim.Node, claim.Held) {
				kept = append(kept, claim)
			}
		}
	}
	if len(kept) == 0 {
		for claim := range e.ledger.Node(refusal.Nearest()).Claims() {
			if e.promised[claim.Pod.UID] != nil {
				kept = append(kept, claim)
			}
		}
	}
	if len(kept) == 0 {
		return nil
	}
	claim := slices.MinFunc(kept, func(a, b *ledger.Claim) int { return cmp.Compare(a.Pod.String(), b.Pod.String()) })
	return keptNote{node: claim.Node.Name, other: claim.Pod.Ref}
}

type keptNote struct {
	node  string
	other model.Ref
}

func (n keptNote) String() string {
	return fmt.Sprintf("Room on node %s is kept for %s, which is waiting too.", n.node, n.other)
}

type nominationNote struct{ node string }

func (n nominationNote) String() string {
	return fmt.Sprintf("Room is being made for it on node %s: waiting for pods to leave.", n.node)
}

type holdNote struct {
	node  string
	start time.Time
}

func (n holdNote) String() string {
	text := fmt.Sprintf("%s on node %s as running pods end", model.RoomHeld, n.node)
	if n.start.IsZero() {
		return text + "."
	}
	return fmt.Sprintf("%s; it is expected to start by %s.", text, n.start.UTC().Format(time.RFC3339))
}

type limitNote struct{ victims, limit int }

func (n limitNote) String() string {
	return fmt.Sprintf("Making room would evict %d pod(s), which maxEvictionsPerMinute (%d) does not allow at present.", n.victims, n.limit)
}

type setbackNote preempt.Setback

func (n setbackNote) String() string {
	if n.Budget != nil {
		return fmt.Sprintf("PodDisruptionBudget %s keeps pods from being evicted for it.", n.Budget.Ref)
	}
	return "The search for pods to evict reached its work limit."
}
