package quota

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Refusal says which limit of which quota a pod did not pass. Its methods read
// nothing that changes, so any goroutine may call them.
type Refusal struct {
	verdict verdict

	// path leads from the top to the pod's quota. The one that refused is path[at].
	path   []string
	at     int
	rows   []row
	faults model.Faults

	// The rest lets Relieved ask the same question again.
	tree     *tree
	checks   []check
	supposed supposition
	trial    supposition
	outcome  *outcome
}

// row is how one requested resource stood in the quota that refused.
type row struct {
	resource corev1.ResourceName
	// limit is the runtime, or the min for a pod that must fit it. bound is
	// the figure that was checked, which may be the max instead.
	limit, bound  int64
	used, request int64
	exceeded      bool
}

func brokenRefusal(t *tree, n *node) *Refusal {
	return &Refusal{
		tree: t, verdict: verdict{node: n.broken, bound: soundness},
		path: n.path(), at: len(n.broken.path()) - 1, faults: n.broken.faults.Blocking(),
	}
}

// describe copies the figures that the message needs.
func (r *Refusal) describe(seat seat, asked *claim) {
	r.path, r.at = seat.node.path(), r.verdict.node.depth-1
	for _, amount := range asked.amounts {
		a := r.verdict.node.account(amount.resource)
		if a == nil || seat.account(amount.resource) == nil || r.verdict.bound == minBound && !a.hasMin {
			continue
		}
		c := check{account: a, bound: r.verdict.bound, amount: amount.value}
		line := row{resource: amount.resource, request: amount.value, exceeded: slices.Contains(r.checks, c) && c.fails()}
		switch c.bound {
		case minBound:
			line.limit, line.bound, line.used = a.min, a.min, a.protectedUsed.clamped()
		case maxBound:
			line.limit, line.bound, line.used = a.limit(), a.max, a.used.clamped()
		default:
			line.limit, line.bound, line.used = a.limit(), a.limit(), a.used.clamped()
		}
		r.rows = append(r.rows, line)
	}
}

// Code implements [model.Reason].
func (r *Refusal) Code() model.ReasonCode {
	if r.verdict.nodesHelp {
		return model.Unschedulable
	}
	return model.WaitingForQuota
}

func (r *Refusal) String() string {
	refuser := strings.Join(r.path[:r.at+1], " > ")
	subject := "quotaName: " + r.path[r.at]
	if r.at < len(r.path)-1 {
		subject = fmt.Sprintf("quotaNameTopo: %v", r.path[r.at:])
	}
	if r.verdict.bound == soundness {
		return fmt.Sprintf("Invalid quota, %s; quota %s admits no pods until it is corrected: %s", subject, refuser, r.faults)
	}

	limit, used, request := model.Resources{}, model.Resources{}, model.Resources{}
	bound, short := model.Resources{}, model.Resources{}
	for _, row := range r.rows {
		limit[row.resource], used[row.resource], request[row.resource] = row.limit, row.used, row.request
		if row.exceeded {
			bound[row.resource] = row.bound
			short[row.resource] = widen(row.used).plus(widen(row.request - row.bound)).clamped()
		}
	}
	format, boundName := "Insufficient quotas, %s, runtime: %s, used: %s", "current share"
	switch r.verdict.bound {
	case minBound:
		format, boundName = "Insufficient non-preemptible quotas, %s, min: %s, nonPreemptibleUsed: %s", "min"
	case maxBound:
		boundName = "max"
	}
	message := fmt.Sprintf(format+", pod's request: %s, exceedDimensions: %v; quota %s would be %s over its %s of %s",
		subject, limit, used, request, short.Names(), refuser, short, boundName, bound)
	if len(r.trial) > 0 {
		message += ", counting the members placed before this one"
	}
	return message
}
