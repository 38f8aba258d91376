package preempt

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// roll lists the claims on one node, least important first.
type roll struct {
	node    *ledger.Node
	version uint64
	epoch   uint64
	tenants []tenant
}

// tenant is a claim, with what every search wants to know of it. A search looks at
// all tenants, and could not afford to follow each to its pod.
type tenant struct {
	*ledger.Claim
	priority  int32
	started   time.Time
	protected bool
	// bound is false while it is being bound, or has room kept for it.
	bound                 bool
	drawsOn               types.UID
	gang                  model.GangID
	cpu, memory, podSlots int64
	budgets               []*disruption.Budget
	// leavesBy is zero unless it is on its way out.
	leavesBy time.Time
	// staysUntil is set for a while after its eviction was refused.
	staysUntil time.Time
}

// tenantsOf is valid until the claims on the node change.
func (p *Planner) tenantsOf(node *ledger.Node) []tenant {
	if missing := node.Slot + 1 - len(p.rolls); missing > 0 {
		p.rolls = append(p.rolls, make([]roll, missing)...)
	}
	r := &p.rolls[node.Slot]
	if r.node == node && r.version == node.Version && r.epoch == p.budgets.Version() {
		return r.tenants
	}
	*r = roll{node: node, version: node.Version, epoch: p.budgets.Version()}
	for claim := range node.Claims() {
		r.tenants = append(r.tenants, p.tenantFor(claim))
	}
	slices.SortFunc(r.tenants, func(a, b tenant) int { return lessImportant(&a, &b) })
	return r.tenants
}

func (p *Planner) tenantFor(claim *ledger.Claim) tenant {
	pod := claim.Pod
	return tenant{
		Claim: claim, priority: pod.Priority, started: pod.Started(), protected: pod.Tenure.Protected,
		bound: pod.NodeName != "", drawsOn: claim.Reservation, gang: pod.Gang.ID,
		cpu: claim.Held[corev1.ResourceCPU], memory: claim.Held[corev1.ResourceMemory], podSlots: claim.PodSlots,
		budgets: p.budgets.Covering(pod), leavesBy: p.leavesBy(pod), staysUntil: p.refused[pod.UID],
	}
}

func (t *tenant) holds(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return t.cpu
	case corev1.ResourceMemory:
		return t.memory
	case corev1.ResourcePods:
		return t.podSlots
	}
	return t.Held[name]
}

func lessImportant(a, b *tenant) int {
	return cmp.Or(cmp.Compare(a.priority, b.priority), b.started.Compare(a.started),
		cmp.Compare(a.Pod.Name, b.Pod.Name), cmp.Compare(a.Pod.UID, b.Pod.UID))
}

func (p *Planner) forgetRollOf(pod *model.Pod) {
	if claim := p.ledger.Claim(pod.UID); claim != nil && claim.Node.Slot < len(p.rolls) {
		p.rolls[claim.Node.Slot] = roll{}
	}
}
