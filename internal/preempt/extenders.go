package preempt

import (
	"context"
	"errors"
	"slices"

	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
)

// reviewed returns the candidates that the member's extenders want in place of
// picks. It fails if they rule out the node, or name a pod that may not go.
func (k *seeker) reviewed(ctx context.Context, node *ledger.Node, picks, candidates []candidate) ([]candidate, bool) {
	if k.extenderFailed {
		return nil, false
	}
	wanted, err := k.placer.ReviewVictims(ctx, k.Subject, node, k.victimsOn(node, picks))
	if err != nil {
		if k.extenderFailed = !errors.Is(err, placement.ErrVetoed); k.extenderFailed {
			klog.FromContext(ctx).Error(err, "Cannot make room for a pod", "pod", k.Pod.Ref)
		}
		return nil, false
	}
	for _, taken := range k.victimsOn(node, nil) {
		wanted.Delete(taken.UID)
	}
	picks = slices.DeleteFunc(candidates, func(c candidate) bool { return !wanted.Has(c.Pod.UID) })
	return picks, len(picks) == wanted.Len()
}

// agreedWithExtenders is true of victims that only an extender could tell to be needless.
func (s *search) agreedWithExtenders(u unit) bool {
	return slices.ContainsFunc(s.seats, func(seat Seat) bool {
		return seat.HasExtenders() && slices.ContainsFunc(u.victims, func(victim candidate) bool { return victim.Node == seat.Node })
	})
}
