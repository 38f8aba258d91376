package advice

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/replica"
)

// keptClause ends a summary that calls idle nodes full. It names nobody, so anyone may read it.
func (a *Advisor) keptClause(job engine.WaitingJob, nodes []string) string {
	if len(job.HeldOn)+len(job.Nominated) > 0 {
		return ""
	}
	keepers := sets.New[string]()
	for _, name := range nodes {
		node := a.engine.Ledger().Node(name)
		if node == nil {
			continue
		}
		for _, claim := range node.Kept {
			switch member := a.replica.Member(replica.KeyFor(claim.Pod.Ref)); {
			case claim.State() == ledger.Booked:
				keepers.Insert("a booking")
			case member == nil || member.UID != claim.Pod.UID:
				keepers.Insert("a pod that was moved")
			case claim.Keep.Priority < job.Rank.Priority:
				keepers.Insert("another job")
			default:
				keepers.Insert("a job ahead of it")
			}
		}
	}
	if len(keepers) == 0 {
		return ""
	}
	return "; room there is kept for " + strings.Join(sets.List(keepers), " and for ")
}
