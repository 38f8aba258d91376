package ledger

import (
	"iter"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// ClaimState says how firmly a pod has its room.
type ClaimState uint8

const (
	// Bound is the claim of a pod that the API server shows on the node.
	Bound ClaimState = iota
	// Assumed is the claim of a pod whose bind is in flight, or is being planned.
	Assumed
	// Nominated keeps room that evictions are freeing.
	Nominated
	// Held keeps room that running pods will free by themselves.
	Held
	// Booked keeps room for a booking that has not begun. It is not charged to its quota.
	Booked
)

// Keep says why room is kept for a waiting job. The claims of the job's members
// share one, and stand or fall together. It is immutable.
type Keep struct {
	// State is Nominated, Held or Booked.
	State    ClaimState
	Members  []types.UID
	Priority int32
	// Borrows is set unless the job is within its quota's min.
	Borrows bool
	// Inherited marks a hold of an earlier leader. Whether it borrows is not known until it is planned again.
	Inherited bool

	// The rest is for holds, and Start for bookings too. Turn orders those of equal standing.
	Turn Turn
	// Start is when the last pod in its way will have left. A promised hold comes first on all
	// its nodes, and gives way to no job of equal standing.
	Start model.Start
}

// Turn is a job's place by age. With fair share, a borrower's past use comes before that.
type Turn struct {
	PastUse float64
	Created time.Time
	// Arrival orders jobs that were created in the same second.
	Arrival uint64
}

// Before reports whether the turn comes first.
func (t Turn) Before(other Turn) bool {
	if t.PastUse != other.PastUse {
		return t.PastUse < other.PastUse
	}
	return t.Created.Before(other.Created) || t.Created.Equal(other.Created) && t.Arrival < other.Arrival
}

// State is derived, so that it cannot disagree with the pod.
func (c *Claim) State() ClaimState {
	switch {
	case c.Keep != nil:
		return c.Keep.State
	case c.Pod.NodeName == "":
		return Assumed
	}
	return Bound
}

// Nominate keeps room on a node, which need not exist, for a pod by itself.
func (l *Ledger) Nominate(pod *model.Pod, nodeName string) {
	l.put(pod, nodeName, "", &Keep{State: Nominated, Members: []types.UID{pod.UID}, Priority: pod.Priority})
}

// Hold keeps room on a node, which need not exist, as an earlier leader did.
func (l *Ledger) Hold(pod *model.Pod, nodeName string, turn Turn, start model.Start) {
	l.put(pod, nodeName, "", &Keep{State: Held, Members: []types.UID{pod.UID}, Priority: pod.Priority, Inherited: true, Turn: turn, Start: start})
}

// Holds yields each hold once, in no order.
func (l *Ledger) Holds() iter.Seq[*Keep] { return maps.Keys(l.index.holds) }

// Dated yields the kept claims whose start is known, in no order.
func (l *Ledger) Dated() iter.Seq[*Claim] { return maps.Values(l.index.dated) }

// Kept yields the nominated, held and booked claims, in no order.
func (l *Ledger) Kept() iter.Seq[*Claim] { return maps.Values(l.index.kept) }

// KeptWhere yields the kept claims whose keep is wanted, and visits no other. wanted
// is shown only State, Priority, Borrows and Inherited.
func (l *Ledger) KeptWhere(wanted func(*Keep) bool) iter.Seq[*Claim] {
	return func(yield func(*Claim) bool) {
		for rank, claims := range l.index.keptByRank {
			if !wanted(&Keep{State: rank.state, Priority: rank.priority, Borrows: rank.borrows, Inherited: rank.inherited}) {
				continue
			}
			for _, claim := range claims {
				if !yield(claim) {
					return
				}
			}
		}
	}
}

// KeptCount is how many claims [Ledger.Kept] yields.
func (l *Ledger) KeptCount() int { return len(l.index.kept) }
