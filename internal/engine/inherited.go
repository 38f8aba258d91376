package engine

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/ledger"
)

// matchInheritedNominees counts the owners that an earlier leader has nominated inside their
// Reservations. It follows a whole batch of changes, since the Reservations may come last.
func (e *Engine) matchInheritedNominees() {
	if len(e.inherited) == 0 {
		return
	}
	for _, uid := range slices.Sorted(maps.Keys(e.inherited)) {
		m, claim := e.pending[uid], e.ledger.Claim(uid)
		if m == nil || m.attempts > 0 || claim == nil || claim.State() != ledger.Nominated {
			e.inherited.Delete(uid)
		} else if replaced := e.ledger.MatchNominee(uid); replaced != nil {
			e.noteLeft(replaced)
		}
	}
}
