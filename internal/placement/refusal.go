package placement

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
)

// Refusal says why no node will do. It may be shared: never modify it.
type Refusal struct {
	// Topics are the kinds of change that could lift it.
	Topics Topics
	// Cleanup, if set, writes to the API server to clear the way for a later attempt.
	Cleanup func(context.Context) error
	// NoReservation, if set, accounts for the Reservations of a pod that must use one.
	NoReservation string
	// Domains is set if the pod was kept to a domain of the network.
	Domains *DomainFigures

	// unvisited counts the nodes that the request left out.
	nodes, unvisited int
	// verdict is set if the pod was refused before any node was looked at.
	verdict    string
	objections map[string]int
	// excluding has the objections of the nodes that the pod may not use.
	excluding []string
	// causes counts each node once, and lacks has a row for each of the pod's needs.
	causes  [numCauses]int
	lacks   []lack
	nearest nearMiss
	keptOn  []string
	// pod is one of those that share the refusal. They all select the same nodes.
	pod  *corev1.Pod
	pool model.PoolName
	// cards, cpus and overload have the figures of the first node that lacked
	// cards, of the first that lacked CPUs, and of the first that was too busy.
	cards, cpus, overload string
	reservations          string
	// closed is the first to open again of the nodes that maintenance alone keeps it from.
	closed *model.Node
}

func (r *Refusal) remarks() []string {
	return slices.DeleteFunc([]string{r.cards, r.cpus, r.overload, r.maintenanceRemark(), r.reservations}, func(remark string) bool { return remark == "" })
}

// nearMiss is the node that lacks the least room.
type nearMiss struct {
	slot     int32
	distance float64
	name     string
	shortage model.Resources
}

// Nearest names the node that lacks the least room, if any lacked room.
func (r *Refusal) Nearest() string { return r.nearest.name }

// Code implements [model.Reason].
func (*Refusal) Code() model.ReasonCode { return model.Unschedulable }

func (r *Refusal) String() string {
	if r.Domains == nil && (r.nodes == 0 || r.verdict != "") {
		// kube-scheduler's message is plain already.
		return r.Detail()
	}
	return asSentence(r.Summary()) + " " + r.Detail()
}

func asSentence(text string) string {
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

// Detail implements [model.Detailed]: kube-scheduler's message, followed by the figures.
func (r *Refusal) Detail() string {
	if r.nodes == 0 {
		return "no nodes available to schedule pods"
	}
	summary := r.verdict
	if summary == "" {
		counted := make([]string, 0, len(r.objections))
		for objection, nodes := range r.objections {
			counted = append(counted, fmt.Sprintf("%d %s", nodes, objection))
		}
		slices.Sort(counted)
		summary = strings.Join(counted, ", ")
	}
	sentences := []string{fmt.Sprintf("0/%d nodes are available: %s.", r.nodes, summary)}
	if r.Domains != nil {
		sentences = slices.Insert(sentences, 0, r.Domains.detail())
	}
	if r.nearest.name != "" {
		sentences = append(sentences, fmt.Sprintf("The nearest fit, node %s, is short of %s.", r.nearest.name, r.nearest.shortage))
	}
	for _, remark := range r.remarks() {
		sentences = append(sentences, asSentence(remark))
	}
	return strings.Join(sentences, " ")
}

func (r *Refusal) count(topics Topics, nodes int, objections ...string) {
	if nodes == 0 {
		return
	}
	r.Topics |= topics
	for _, objection := range objections {
		r.objections[objection] += nodes
	}
}

func (r *Refusal) countStatus(status *fwk.Status) {
	r.count(topicsOf(status.Plugin()), 1, status.Reasons()...)
	r.causes[causeOfStatus(status)]++
}

// refuse counts one node that the pod may use.
func (r *Refusal) refuse(why cause, topics Topics, objections ...string) {
	r.count(topics, 1, objections...)
	r.causes[why]++
}

// refuseAll is for a plugin that objects before it has seen any node.
func (r *Refusal) refuseAll(status *fwk.Status) {
	r.verdict = status.Message()
	r.Topics |= topicsOf(status.Plugin())
}

// newRefusal accounts for the nodes that are no candidates.
func (q *query) newRefusal() *Refusal {
	r := &Refusal{Topics: Nodes | Reservations, nodes: len(q.mirror.inOrder()), objections: map[string]int{}}
	r.pod, r.pool = q.Subject.Pod.Object, q.Subject.pool
	if q.confined() {
		r.unvisited = r.nodes - len(q.Among)
	}
	if q.Subject.hint.nodes != nil {
		r.exclude(causeHint, len(q.inScope())-len(q.candidates()), "node(s) didn't match the scheduling hint")
	}
	if !q.ReservedOnly {
		return r
	}
	unmatched := r.nodes - len(q.offers.list)
	declined, _ := q.whyDeclined()
	for slot, objections := range declined {
		if q.offers.on(slot) == nil {
			r.refuse(causeReservation, Room, objections...)
			unmatched--
		}
	}
	r.exclude(causeNoReservation, unmatched, "node(s) no reservations match reservation affinity")
	return r
}

func (q *query) countOwnRule(r *Refusal, slot int32, refused verdict) {
	switch {
	case refused == refusedByPolicy:
		r.refuse(causePolicy, Reservations, "node(s) reservation allocate policy conflict")
	case refused == refusedByMaintenance:
		q.explainMaintenance(r, slot)
	case refused < refusedByCPUs:
		r.refuse(causeCards, Room, q.hardwareObjection(refused))
		q.explainHardware(r, slot, refused)
	case refused < refusedByLoad:
		r.refuse(causeCPUs, Room, q.hardwareObjection(refused))
		q.explainHardware(r, slot, refused)
	default:
		r.refuse(causeLoad, Load, q.ledger.Load.Reason(load.Verdict(refused-refusedByLoad)))
		if r.overload == "" {
			r.overload = q.ledger.Load.Explain(int(slot), &q.demand)
		}
	}
}

// mentionsReservations reports whether the pod needs a Reservation or owns one,
// usable or not.
func (q *query) mentionsReservations() bool {
	return q.ReservedOnly || len(q.Reservations) > 0 || q.profile.features.Reservations && q.ledger.Reservations.Census(q.Subject.Pod).Owned > 0
}

func (q *query) finishRefusal(r *Refusal) *Refusal {
	// A node that is only busy, or short of cards or CPUs, is nearer than one that is too small.
	if miss := &r.nearest; miss.distance > 0 && (miss.distance < tooSmall || len(r.remarks()) == 0) {
		q.fit.credit(q.offers.on(miss.slot))
		miss.name, miss.shortage = q.mirror.nodes[miss.slot].entry.Name, q.fit.shortage(int(miss.slot))
		// Kept room overlaps with the pods that it waits for, so such a node only looks overfull.
		if len(q.mirror.nodes[miss.slot].entry.Kept) > 0 {
			for _, need := range q.fit.needs {
				if miss.shortage[need.name] > need.amount {
					miss.shortage[need.name] = need.amount
				}
			}
		}
		q.fit.credit(nil)
	}
	if pod := q.Subject.Pod; q.Only == nil && q.mentionsReservations() {
		census := q.ledger.Reservations.Census(pod)
		_, declined := q.whyDeclined()
		r.reservations = census.Summary(declined)
		if pod.Reservations.Required {
			r.NoReservation = census.Unavailable(declined)
		}
	}
	return r
}
