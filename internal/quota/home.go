package quota

import (
	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Home is the quota that a pod is charged to. Homes can be compared until the next
// edit of a quota.
type Home struct{ node *node }

// HomeOf returns a pod's quota.
func (b *Books) HomeOf(pod *model.Pod) Home {
	n, _ := b.current().quotaOf(b.membershipOf(pod))
	return Home{n}
}

// Default reports whether it is the quota of pods that name no other.
func (h Home) Default() bool {
	return h.node != nil && h.node.builtIn && h.node.quota.Name == keys.DefaultQuota
}

// Outside reports whether the pod is outside any quota: in the default one, or in none.
func (h Home) Outside() bool { return h.node == nil || h.Default() }

// Real is false outside any quota, and in the system quota.
func (h Home) Real() bool { return h.node != nil && !h.node.builtIn }

// competes is true of the quotas that have a share.
func (h Home) competes() bool { return h.Real() && h.node.broken == nil }

func (h Home) String() string {
	if h.node == nil {
		return "<none>"
	}
	return h.node.quota.Name
}

// OnlyBuiltIn reports whether the cluster has no quota of its own.
func (b *Books) OnlyBuiltIn() bool { return b.current().onlyBuiltIn() }

func (t *tree) onlyBuiltIn() bool {
	const builtIn = 3
	return len(t.byName) <= builtIn
}
