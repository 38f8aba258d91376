package ledger

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// Tx changes the ledger at once, and remembers how to change it back. Nothing
// else may change the ledger until the transaction is committed or undone.
type Tx struct {
	ledger *Ledger
	start  Checkpoint
	undo   []func()
	// unfinished counts the changes that have begun and not ended.
	unfinished int
}

// Checkpoint is a moment in a transaction.
type Checkpoint struct {
	changes      int
	quotaVersion uint64
}

// Begin starts a transaction.
func (l *Ledger) Begin() *Tx {
	return &Tx{ledger: l, start: Checkpoint{quotaVersion: l.Quotas.Version()}}
}

// Place gives a claim to a pod that has none. With a keep, the room is only kept for it.
func (tx *Tx) Place(pod *model.Pod, node *Node, reservation types.UID, keep *Keep) {
	tx.change(func() { tx.ledger.put(pod, node.Name, reservation, keep) })
	tx.OnRollback(func() { tx.ledger.Remove(pod.UID) })
}

// Remove takes a pod's claim away.
func (tx *Tx) Remove(uid types.UID) {
	claim := tx.ledger.claims[uid]
	tx.change(func() { tx.ledger.Remove(uid) })
	tx.OnRollback(func() { tx.ledger.restore(claim) })
}

// Restore puts back a claim that has been removed.
func (tx *Tx) Restore(claim *Claim) { tx.Place(claim.Pod, claim.Node, claim.Reservation, claim.Keep) }

// Replace gives a claim to another version of its pod.
func (tx *Tx) Replace(pod *model.Pod) {
	claim := tx.ledger.claims[pod.UID]
	tx.change(func() { tx.ledger.put(pod, claim.Node.Name, claim.Reservation, claim.Keep) })
	tx.OnRollback(func() { tx.ledger.restore(claim) })
}

// Renew gives a kept claim another keep, and leaves its room as it is.
func (tx *Tx) Renew(uid types.UID, keep *Keep) {
	before := tx.ledger.claims[uid].Keep
	tx.ledger.index.renew(tx.ledger.claims[uid], keep)
	tx.OnRollback(func() { tx.ledger.index.renew(tx.ledger.claims[uid], before) })
}

func (l *Ledger) restore(claim *Claim) {
	l.put(claim.Pod, claim.Node.Name, claim.Reservation, claim.Keep)
	if claim.released {
		l.release(claim.Pod.UID)
	}
}

// Release takes a pod's claim off its quota, and leaves it on its node.
func (tx *Tx) Release(uid types.UID) {
	if tx.ledger.claims[uid].released {
		return
	}
	tx.change(func() { tx.ledger.release(uid) })
	tx.OnRollback(func() {
		claim := tx.ledger.claims[uid]
		claim.released = false
		tx.ledger.charge(claim)
	})
}

func (l *Ledger) release(uid types.UID) {
	l.claims[uid].released = true
	l.Quotas.Release(uid)
}

// Lend counts some room of a kept claim's node as free, because the pods that are there
// and those that will come never need it all at once. The claim keeps its ports, cards and
// charge. [Tx.Replace] ends the loan, and must do so before the transaction is committed.
func (tx *Tx) Lend(uid types.UID, room model.Resources) {
	lend := func(room model.Resources) {
		claim := tx.ledger.claims[uid]
		tx.ledger.unhold(claim)
		claim.Lent = room
		if tx.ledger.hold(claim); claim.released {
			tx.ledger.release(uid)
		}
	}
	tx.change(func() { lend(room) })
	tx.OnRollback(func() { lend(nil) })
}

// KeepDemand counts a running pod that has been removed as one that waits, as its
// replacement soon will. Shares then stay as they were.
func (tx *Tx) KeepDemand(pod *model.Pod) {
	tx.change(func() { tx.ledger.Quotas.SetDemand(pod) })
	tx.OnRollback(func() { tx.ledger.Quotas.RemoveDemand(pod.UID) })
}

// Charge counts a pod against its quota alone, as if it had found a node.
func (tx *Tx) Charge(pod *model.Pod) {
	tx.change(func() { tx.ledger.Quotas.Charge(pod, pod.Requests) })
	tx.OnRollback(func() { tx.ledger.Quotas.Release(pod.UID) })
}

// OnRollback logs the undoing of something that is kept outside the ledger.
func (tx *Tx) OnRollback(undo func()) { tx.undo = append(tx.undo, undo) }

// Checkpoint marks the present.
func (tx *Tx) Checkpoint() Checkpoint {
	return Checkpoint{changes: len(tx.undo), quotaVersion: tx.ledger.Quotas.Version()}
}

// Rollback undoes all that came after mark, last first. The quotas' version goes
// back too, so that what was only tried wakes no waiting job.
func (tx *Tx) Rollback(mark Checkpoint) {
	for i := len(tx.undo) - 1; i >= mark.changes; i-- {
		tx.change(tx.undo[i])
	}
	tx.undo = tx.undo[:mark.changes]
	tx.ledger.Quotas.Rewind(mark.quotaVersion)
}

// Abort undoes all changes. The transaction may go on afterwards.
func (tx *Tx) Abort() { tx.Rollback(tx.start) }

func (tx *Tx) change(do func()) {
	tx.unfinished++
	do()
	tx.unfinished--
}

// Torn reports whether a panic has cut a change short. It cannot be undone then.
func (tx *Tx) Torn() bool { return tx.unfinished > 0 }

// Commit makes the changes final.
func (tx *Tx) Commit() { tx.undo = nil }
