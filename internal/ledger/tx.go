package ledger

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// Tx changes the ledger at once, and remembers how to change it back. Nothing
// else may change the ledger until the transaction is committed or undone.
type Tx struct {
	ledger *Ledger
	undo   []func()
	// unfinished counts the changes that have begun and not ended.
	unfinished int
}

// Checkpoint is a moment in a transaction.
type Checkpoint int

// Begin starts a transaction.
func (l *Ledger) Begin() *Tx { return &Tx{ledger: l} }

// Place gives a claim to a pod that has none.
func (tx *Tx) Place(pod *model.Pod, node *Node, reservation types.UID) {
	tx.change(func() { tx.ledger.Put(pod, node.Name, reservation) })
	tx.OnRollback(func() { tx.ledger.Remove(pod.UID) })
}

// Remove takes a claim away.
func (tx *Tx) Remove(claim *Claim) {
	tx.change(func() { tx.ledger.Remove(claim.Pod.UID) })
	tx.OnRollback(func() { tx.ledger.restore(claim) })
}

// Replace gives a claim to another version of its pod.
func (tx *Tx) Replace(claim *Claim, pod *model.Pod) {
	tx.change(func() { tx.ledger.Put(pod, claim.Node.Name, claim.Reservation) })
	tx.OnRollback(func() { tx.ledger.restore(claim) })
}

func (l *Ledger) restore(claim *Claim) {
	l.Put(claim.Pod, claim.Node.Name, claim.Reservation)
	if claim.released {
		l.release(claim.Pod.UID)
	}
}

// Release takes a pod's claim off its quota, and leaves it on its node.
func (tx *Tx) Release(uid types.UID) {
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

// KeepDemand counts a pod that has been removed as one that waits, as its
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
func (tx *Tx) Checkpoint() Checkpoint { return Checkpoint(len(tx.undo)) }

// Rollback undoes all that came after mark, last first.
func (tx *Tx) Rollback(mark Checkpoint) {
	for i := len(tx.undo) - 1; i >= int(mark); i-- {
		tx.change(tx.undo[i])
	}
	tx.undo = tx.undo[:mark]
}

func (tx *Tx) change(do func()) {
	tx.unfinished++
	do()
	tx.unfinished--
}

// Torn reports whether a panic has cut a change short. It cannot be undone then.
func (tx *Tx) Torn() bool { return tx.unfinished > 0 }

// Commit makes the changes final.
func (tx *Tx) Commit() { tx.undo = nil }
