package placement

import (
	"fmt"
	"slices"
	"time"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/timeline"
)

// stayingScore is what a node without maintenance ahead is worth to a pod with no declared
// end: more than upstream's plugins can give together, and less than a Reservation.
const stayingScore = 40 * fwk.MaxScore * point

// maintenance has the nodes' maintenance windows.
type maintenance struct {
	ledger *ledger.Ledger
	// drain is how long before a window a node is closed to pods with no declared end.
	drain  time.Duration
	bySlot map[int]model.Window
	// begins and ends are the windows' times, each in order. They are nil after a change.
	begins, ends []time.Time
}

func (m *maintenance) update(node *ledger.Node) {
	var window model.Window
	if node.Facts != nil {
		window = node.Facts.Maintenance
	}
	if m.bySlot[node.Slot].Equal(window) {
		return
	}
	if m.bySlot[node.Slot], m.begins, m.ends = window, nil, nil; !window.Exists() {
		delete(m.bySlot, node.Slot)
	}
}

func (m *maintenance) sort() {
	if m.begins != nil {
		return
	}
	for _, window := range m.bySlot {
		m.begins, m.ends = append(m.begins, window.From), append(m.ends, window.Until)
	}
	slices.SortFunc(m.begins, time.Time.Compare)
	slices.SortFunc(m.ends, time.Time.Compare)
}

func ignoresMaintenance(pod *model.Pod) bool {
	return pod.Lifetime.Interruptible || pod.Tenure.DaemonSet
}

// stay returns until when a pod that starts at that time needs its node to be in service,
// and whether it says that it will have ended by then.
func (m *maintenance) stay(pod *model.Pod, start time.Time) (until time.Time, declared bool) {
	end := pod.Lifetime.End(start)
	if span := pod.Span(); span.Exists() {
		const forEver = 200 * 365 * 24 * time.Hour
		end = model.Earlier(span.Until, start.Add(forEver))
	}
	if declared = !end.IsZero(); !declared {
		if end = start.Add(m.drain + 1); pod.Reservation != nil {
			end = model.Earlier(end, pod.Reservation.Expires)
		}
	}
	return model.Later(end, start.Add(1)), declared
}

// closure says which windows keep a pod off their nodes. It is given in the windows' own
// times, so it is equal for all pods and moments that the same windows are in the way of,
// and can be part of a cache's key. The zero closure has no effect.
type closure struct {
	// A window is in the way if it begins by begunBy and ends after endedBy, in Unix time.
	begunBy, endedBy int64
	// avoids is set if the pod prefers the nodes that have no window ahead.
	avoids bool
}

func (m *maintenance) closureFor(pod *model.Pod) closure {
	if len(m.bySlot) == 0 || ignoresMaintenance(pod) {
		return closure{}
	}
	m.sort()
	start := m.ledger.Now()
	if booked := pod.Span().From; booked.After(start) {
		start = booked
	}
	if !m.ends[len(m.ends)-1].After(start) {
		return closure{}
	}
	until, declared := m.stay(pod, start)
	return closure{begunBy: lastBefore(m.begins, until), endedBy: lastBefore(m.ends, start.Add(1)), avoids: !declared}
}

// lastBefore returns the last of some sorted times that is before a limit, or zero.
func lastBefore(times []time.Time, limit time.Time) int64 {
	if count, _ := slices.BinarySearchFunc(times, limit, time.Time.Compare); count > 0 {
		return times[count-1].Unix()
	}
	return 0
}

func (c closure) applies() bool { return c.begunBy != 0 || c.avoids }

func (c closure) isAhead(node *ledger.Node) bool {
	window := &node.Facts.Maintenance
	return window.Exists() && window.Until.Unix() > c.endedBy
}

func (c closure) closes(node *ledger.Node) bool {
	return c.begunBy != 0 && c.isAhead(node) && node.Facts.Maintenance.From.Unix() <= c.begunBy
}

func (s *Subject) closure() closure { return s.maintenance.closureFor(s.Pod) }

// Closed returns the span in which a node's maintenance keeps a pod from starting there, or
// the zero Span. It allows for the pod's run time.
func (p *Placer) Closed(s *Subject, node *ledger.Node) timeline.Span {
	window := node.Facts.Maintenance
	if !window.Exists() || ignoresMaintenance(s.Pod) || !window.Until.After(p.ledger.Now()) {
		return timeline.Span{}
	}
	lifetime, first := s.Pod.Lifetime, p.ledger.Now()
	if span := s.Pod.Span(); !span.Until.IsZero() {
		lifetime.Limit = span.Until.Sub(span.From)
	}
	switch {
	case s.Pod.Span().Exists() && !lifetime.Timed():
		// A booking without an end meets every window.
	case !lifetime.Timed():
		first = window.From.Add(-s.maintenance.drain)
	case !lifetime.Deadline.IsZero() && !lifetime.Deadline.After(window.From):
		first = window.From
	case lifetime.RunTime() > 0:
		first = window.From.Add(1 - lifetime.RunTime())
	}
	return timeline.Span{From: first, Until: window.Until}
}

// WithoutMaintenance returns the nodes that the subject prefers because they have no
// window ahead, or nil if it prefers none to the others.
func (p *Placer) WithoutMaintenance(s *Subject) []*ledger.Node {
	c := s.closure()
	if !c.avoids {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Nodes()), c.isAhead)
}

// explainMaintenance names, of the nodes that only their window keeps the pod from, the
// one that opens first.
func (q *query) explainMaintenance(r *Refusal, slot int32) {
	r.refuse(causeMaintenance, Nodes, "node(s) were closed for maintenance")
	if node := q.mirror.nodes[slot].entry.Facts; r.closed == nil || node.Maintenance.Until.Before(r.closed.Maintenance.Until) {
		r.closed = node
	}
}

func (r *Refusal) maintenanceRemark() string {
	if r.closed == nil {
		return ""
	}
	return fmt.Sprintf("node %s has maintenance %s, and until then takes only pods that end before it, or are interruptible", r.closed.Name, r.closed.Maintenance)
}
