package timeline

import (
	"cmp"
	"slices"
	"time"
)

// Need is pods of one size that start together.
type Need struct {
	Each  Room
	Count int
	// Length is how long they may run, or zero for ever.
	Length time.Duration
	// NotBefore may be zero.
	NotBefore time.Time
}

// From is the span for which the pods need their room if they start at that time.
func (n *Need) From(start time.Time) Span {
	if n.Length == 0 {
		return Span{From: start}
	}
	return Span{From: start, Until: start.Add(n.Length)}
}

// edge is where a range of possible starts opens or closes. Both ends are in the range.
type edge struct {
	at time.Time
	// pods and quotas are what the range adds to the pods that fit and to the quotas that admit them.
	pods, quotas int
}

// Earliest returns the first time at which the nodes between them, and each of the
// quotas, have room for as long as it is needed.
func Earliest(need Need, nodes, quotas []*Line) (start time.Time, found bool) {
	var edges []edge
	for _, node := range nodes {
		for pods := 1; pods <= need.Count; pods++ {
			before := len(edges)
			if edges = node.appendStarts(edges, &need, pods, edge{pods: 1}); len(edges) == before {
				break
			}
		}
	}
	for _, quota := range quotas {
		edges = quota.appendStarts(edges, &need, need.Count, edge{quotas: 1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(a.at.Compare(b.at), b.pods+b.quotas-a.pods-a.quotas) })
	var open edge
	for _, e := range edges {
		if open.pods, open.quotas = open.pods+e.pods, open.quotas+e.quotas; open.pods >= need.Count && open.quotas == len(quotas) {
			return e.at, true
		}
	}
	return time.Time{}, false
}

// appendStarts adds the ranges of starts at which so many of the pods fit the line.
func (l *Line) appendStarts(edges []edge, need *Need, pods int, opens edge) []edge {
	opens.at = time.Time{}
	for step := l.stepAt(need.NotBefore); step < len(l.at); step++ {
		switch fits := l.room(step).Holds(need.Each, pods) == pods; {
		case fits && opens.at.IsZero():
			if opens.at = l.at[step]; opens.at.Before(need.NotBefore) {
				opens.at = need.NotBefore
			}
		case !fits && !opens.at.IsZero():
			if last := l.at[step].Add(-need.Length); need.Length > 0 && !last.Before(opens.at) {
				edges = l.appendRange(edges, opens, last)
			}
			opens.at = time.Time{}
		}
	}
	if !opens.at.IsZero() {
		edges = l.appendRange(edges, opens, time.Time{})
	}
	return edges
}

// appendRange adds the starts up to last, or for ever if that is zero, less those that are barred.
func (l *Line) appendRange(edges []edge, opens edge, last time.Time) []edge {
	closes := edge{at: last, pods: -opens.pods, quotas: -opens.quotas}
	if l.barred.Until.After(opens.at) && (last.IsZero() || !last.Before(l.barred.From)) {
		if opens.at.Before(l.barred.From) {
			edges = append(edges, opens, edge{at: l.barred.From.Add(-1), pods: closes.pods, quotas: closes.quotas})
		}
		opens.at = l.barred.Until
	}
	switch {
	case last.IsZero():
		return append(edges, opens)
	case last.Before(opens.at):
		return edges
	}
	return append(edges, opens, closes)
}

// Place is some pods of a need on one node.
type Place struct {
	// Node is an index into the lines.
	Node int
	Pods int
	// Since is when their room falls free, to stay so until they start.
	Since time.Time
}

// Places returns the nodes that could take pods which start at that time. Those whose
// room falls free last come first, since keeping them leaves the least room idle.
func Places(need Need, start time.Time, nodes []*Line) (places []Place) {
	for i, line := range nodes {
		pods := line.Least(need.From(start)).Holds(need.Each, need.Count)
		if pods == 0 || !start.Before(line.barred.From) && start.Before(line.barred.Until) {
			continue
		}
		step := line.stepAt(start)
		for step > 0 && line.room(step-1).Holds(need.Each, pods) == pods {
			step--
		}
		places = append(places, Place{Node: i, Pods: pods, Since: line.at[step]})
	}
	slices.SortStableFunc(places, func(a, b Place) int { return b.Since.Compare(a.Since) })
	return places
}
