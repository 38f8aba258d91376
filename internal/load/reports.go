package load

import (
	"container/heap"
	"time"

	"github.com/berth/berth/internal/model"
)

// maxClockSkew is how far ahead of the scheduler's clock a report may be dated.
const maxClockSkew = 30 * time.Second

// freshness is what a report's date says about it. All but fresh count as expired.
type freshness string

const (
	fresh      freshness = "fresh"
	stale      freshness = "stale"
	fromFuture freshness = "from the future"
	undated    freshness = "undated"
)

type report struct {
	*model.NodeMetric
	// fallback is set if it comes from the metrics API.
	fallback  bool
	freshness freshness
	// due is when freshness next changes. Unless it is zero, the report is in
	// the agenda at position.
	due      time.Time
	position int
}

func (r *report) empty() bool { return len(r.Usage) == 0 }

// SetReport adds or replaces a NodeMetric, which may come before its node or
// outlive it.
func (b *Books) SetReport(metric *model.NodeMetric, now time.Time) {
	b.file(b.reports, &report{NodeMetric: metric}, now)
	b.review(metric.Name)
}

// RemoveReport forgets a NodeMetric.
func (b *Books) RemoveReport(nodeName string) {
	b.discard(b.reports, nodeName)
	b.review(nodeName)
}

// SetFallbackReports replaces all the reports that come from the metrics API.
// They serve the nodes that have no NodeMetric.
func (b *Books) SetFallbackReports(metrics []*model.NodeMetric, now time.Time) {
	previous := b.fallbacks
	b.fallbacks = make(map[string]*report, len(metrics))
	for _, metric := range metrics {
		b.file(b.fallbacks, &report{NodeMetric: metric, fallback: true}, now)
		b.review(metric.Name)
	}
	for name := range previous {
		b.discard(previous, name)
		b.review(name)
	}
}

// Advance brings every report's freshness up to date.
func (b *Books) Advance(now time.Time) {
	for len(b.agenda) > 0 && !b.agenda[0].due.After(now) {
		r := b.agenda[0]
		heap.Pop(&b.agenda)
		b.date(r, now)
		if n := b.named(r.Name); n != nil && n.report == r {
			b.refresh(n, r)
		}
	}
}

// NextExpiry is when [Books.Advance] next has something to do, if ever.
func (b *Books) NextExpiry() (time.Time, bool) {
	if len(b.agenda) == 0 {
		return time.Time{}, false
	}
	return b.agenda[0].due, true
}

func (b *Books) file(shelf map[string]*report, r *report, now time.Time) {
	b.discard(shelf, r.Name)
	b.date(r, now)
	shelf[r.Name] = r
}

func (b *Books) discard(shelf map[string]*report, nodeName string) {
	if r := shelf[nodeName]; r != nil && !r.due.IsZero() {
		heap.Remove(&b.agenda, r.position)
	}
	delete(shelf, nodeName)
}

// date sets the freshness of a report that is not in the agenda, and enters its
// next change there. When the report arrived plays no part, so that a restart
// changes nothing.
func (b *Books) date(r *report, now time.Time) {
	from, until := r.Updated.Add(-maxClockSkew), r.Updated.Add(b.settings.Expiry)
	switch {
	case r.Updated.IsZero():
		r.freshness, r.due = undated, time.Time{}
	case now.Before(from):
		r.freshness, r.due = fromFuture, from
	case now.Before(until):
		r.freshness, r.due = fresh, until
	default:
		r.freshness, r.due = stale, time.Time{}
	}
	if !r.due.IsZero() {
		heap.Push(&b.agenda, r)
	}
}

// review moves a node to the report that now applies to it.
func (b *Books) review(nodeName string) {
	if n, r := b.named(nodeName), b.reportFor(nodeName); n != nil && n.report != r {
		b.refresh(n, r)
	}
}

func (b *Books) refresh(n *node, r *report) {
	b.recount(n, r)
	b.publish(n)
	b.changed.Insert(n.slot)
}

func (b *Books) reportFor(nodeName string) *report {
	if r, found := b.reports[nodeName]; found {
		return r
	}
	return b.fallbacks[nodeName]
}

func (b *Books) named(nodeName string) *node {
	if slot, found := b.slots[nodeName]; found {
		return b.nodes[slot]
	}
	return nil
}
