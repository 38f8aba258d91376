package quota

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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
	// when is zero unless the figures are for a time to come.
	when time.Time

	// The rest lets Relieved ask the same question again.
	tree     *tree
	checks   []check
	supposed supposition
	// earlier is the charges of the members before this one: see [Books.Suppose].
	earlier supposition
}

// row is how one requested resource stood in the quota that refused.
type row struct {
	resource corev1.ResourceName
	// limit is the share, or the min for a pod that must fit it. bound is
	// the figure that was checked, which may be the max instead.
	limit, bound  int64
	used, request int64
	exceeded      bool
	// unit is what one of the resource comes to in these figures.
	unit int64
}

func brokenRefusal(t *tree, n *node) *Refusal {
	return &Refusal{
		tree: t, verdict: verdict{node: n.broken, bound: soundness},
		path: n.path(), at: len(n.broken.path()) - 1, faults: n.broken.faults.Blocking(),
	}
}

// describe copies the figures that the message needs.
func (r *Refusal) describe(position position, asked *charge) {
	r.path, r.at = position.node.path(), r.verdict.node.depth-1
	for _, amount := range asked.amounts {
		a := r.verdict.node.account(amount.resource)
		if a != nil && position.account(amount.resource) != nil && (r.verdict.bound.limit() != LimitMin || a.minBinds()) {
			r.addRow(check{account: a, bound: r.verdict.bound, amount: amount.value})
		}
	}
}

// describeAwaited is describe for a whole job that awaits nodes.
func (r *Refusal) describeAwaited() {
	r.verdict = judge(r.checks)
	r.path, r.at = r.verdict.node.path(), r.verdict.node.depth-1
	for _, c := range r.checks {
		if c.account.node == r.verdict.node && c.bound == r.verdict.bound {
			r.addRow(c)
		}
	}
}

func (r *Refusal) addRow(c check) {
	a := c.account
	line := row{resource: a.resource, unit: a.unit, request: c.amount, exceeded: slices.Contains(r.checks, c) && c.fails()}
	switch c.bound {
	case minBound, reserveBound:
		line.limit, line.bound, line.used = a.min, a.min, a.protectedUsed.clamped()
	case maxBound:
		line.limit, line.bound, line.used = a.limit(), a.max, a.used.clamped()
	case paidBound:
		line.limit, line.bound, line.used = a.limit(), a.max, a.used.minus(a.columns[reserved]).clamped()
	case awaitedBound, inactiveBound:
		line.limit, line.bound, line.used = a.limit(), a.max, a.usedOrAwaited(c.bound).clamped()
	default:
		line.limit, line.bound, line.used = a.limit(), a.limit(), a.used.clamped()
	}
	r.rows = append(r.rows, line)
}

func (r row) short() int64 { return widen(r.used).plus(widen(r.request - r.bound)).clamped() }

func (r row) print(amount int64) string {
	if amount%r.unit != 0 {
		return strconv.FormatFloat(float64(amount)/float64(r.unit), 'f', -1, 64)
	}
	return new(model.Quantity(r.resource, amount/r.unit)).String()
}

// printRows lists one figure of each row as Koordinator does: "cpu:2,nvidia.com/gpu:0.5".
func printRows(rows []row, figure func(row) int64) string {
	parts := make([]string, len(rows))
	for i, r := range rows {
		parts[i] = string(r.resource) + ":" + r.print(figure(r))
	}
	return strings.Join(parts, ",")
}

// sayRows lists them in plain words: "2 cpu, 0.5 nvidia.com/gpu".
func sayRows(rows []row, figure func(row) int64) string {
	parts := make([]string, len(rows))
	for i, r := range rows {
		parts[i] = r.print(figure(r)) + " " + string(r.resource)
	}
	return strings.Join(parts, ", ")
}

// CountingAwaited ends a summary whose figures are more than the quota uses: see [Excess.Awaiting].
const CountingAwaited = "counting the pods that wait for nodes before it"

// Code implements [model.Reason].
func (r *Refusal) Code() model.ReasonCode {
	if r.verdict.nodesHelp {
		return model.Unschedulable
	}
	return model.WaitingForQuota
}

func (r *Refusal) String() string {
	if r.verdict.node == nil {
		return r.Summary()
	}
	return r.Summary() + " (" + r.Detail() + ")"
}

// Summary implements [model.Detailed].
func (r *Refusal) Summary() string {
	if r.verdict.node == nil {
		return "it cannot use its quota: " + r.faults.String()
	}
	refuser := strings.Join(r.path[:r.at+1], " > ")
	if r.verdict.bound == soundness {
		return fmt.Sprintf("quota %s admits no pods until it is corrected: %s", refuser, r.faults)
	}
	boundName := string(r.verdict.bound.limit())
	if r.verdict.bound.limit() == LimitShare {
		boundName = "current share"
	}
	exceeded := slices.DeleteFunc(slices.Clone(r.rows), func(r row) bool { return !r.exceeded })
	message := fmt.Sprintf("quota %s would be %s over its %s of %s", refuser,
		sayRows(exceeded, row.short), boundName, sayRows(exceeded, func(r row) int64 { return r.bound }))
	if r.Ahead() {
		message += " at " + model.FormatTime(r.when) + ", with what is booked for then"
	}
	if r.verdict.bound == reserveBound {
		message += ", in room that other quotas' mins cover"
	}
	switch {
	case r.verdict.bound.countsAwaiting():
		message += ", " + CountingAwaited
	case len(r.earlier) > 0:
		message += ", counting the members placed before this one"
	}
	return message
}

// Detail implements [model.Detailed].
func (r *Refusal) Detail() string {
	if r.verdict.node == nil {
		return "Cannot use its quota"
	}
	subject := "quotaName: " + r.path[r.at]
	if r.at < len(r.path)-1 {
		subject = fmt.Sprintf("quotaNameTopo: %v", r.path[r.at:])
	}
	if r.verdict.bound == soundness {
		return "Invalid quota, " + subject
	}
	format := "Insufficient quotas, %s, runtime: %s, used: %s"
	if r.verdict.bound.limit() == LimitMin {
		format = "Insufficient non-preemptible quotas, %s, min: %s, nonPreemptibleUsed: %s"
	}
	return fmt.Sprintf(format+", pod's request: %s, exceedDimensions: %v", subject,
		printRows(r.rows, func(r row) int64 { return r.limit }), printRows(r.rows, func(r row) int64 { return r.used }),
		printRows(r.rows, func(r row) int64 { return r.request }), r.Lacking())
}
