// Package timeline is the time axis: how much of a node or a quota is free at each time
// from now on, and when a job first fits. It is plain arithmetic on requests, so it can
// rule a time out, but only the filters can confirm one.
package timeline

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Span is the time from From up to, but not including, Until. A zero From is now, and a
// zero Until is never.
type Span struct{ From, Until time.Time }

// Overlaps reports whether the spans have a moment in common.
func (s Span) Overlaps(other Span) bool {
	return (s.Until.IsZero() || other.From.Before(s.Until)) && (other.Until.IsZero() || s.From.Before(other.Until))
}

// Axes names the resources that some lines count.
type Axes []corev1.ResourceName

// Room has an amount for each of some axes.
type Room []int64

// Of leaves out the resources that are no axis.
func (a Axes) Of(resources model.Resources) Room {
	room := make(Room, len(a))
	for i, name := range a {
		room[i] = resources[name]
	}
	return room
}

// Unlimited is what a line has of a resource that it does not limit.
const Unlimited = math.MaxInt64 / 4

// Line is the free room of one node or quota, as a step function of time.
type Line struct {
	// at has the start of each step, in order. The first is now, and the last step never ends.
	at []time.Time
	// free has the room of one step after another.
	free []int64
	// barred is when no pod may start, if it has an end.
	barred Span
}

// NewLine returns a line with so much free from now on. It keeps the room's memory.
func NewLine(now time.Time, free Room) *Line { return &Line{at: []time.Time{now}, free: free} }

// Barring returns a view of the line on which no pod may start in a span. A span without an
// end bars nothing. The view is valid until the line changes.
func (l *Line) Barring(starts Span) *Line {
	if starts.Until.IsZero() {
		return l
	}
	return &Line{at: l.at, free: l.free, barred: starts}
}

// Steps is the line's size, by which the cost of using it grows.
func (l *Line) Steps() int { return len(l.at) }

func (l *Line) room(step int) Room {
	axes := len(l.free) / len(l.at)
	return l.free[step*axes : (step+1)*axes]
}

// stepAt returns the step that has the time. The first also has all of the past.
func (l *Line) stepAt(at time.Time) int {
	step, found := slices.BinarySearchFunc(l.at, at, time.Time.Compare)
	if found {
		return step
	}
	return max(step-1, 0)
}

// split returns the step that begins at the time, and makes it if need be.
func (l *Line) split(at time.Time) int {
	step := l.stepAt(at)
	if !l.at[step].Before(at) {
		return step
	}
	room := l.room(step)
	l.free = slices.Insert(l.free, (step+1)*len(room), room...)
	l.at = slices.Insert(l.at, step+1, at)
	return step + 1
}

// Take uses room for a span. The line goes negative if it has too little.
func (l *Line) Take(span Span, room Room) { l.add(span, room, -1) }

// Give frees room for a span.
func (l *Line) Give(span Span, room Room) { l.add(span, room, +1) }

func (l *Line) add(span Span, room Room, sign int64) {
	first := l.split(span.From)
	end := len(l.at)
	if !span.Until.IsZero() {
		end = l.split(model.Later(span.Until, l.at[first]))
	}
	for step := first; step < end; step++ {
		free := l.room(step)
		for i, amount := range room {
			free[i] += sign * amount
		}
	}
}

// Least is the room that stays free for all of a span.
func (l *Line) Least(span Span) Room {
	first := l.stepAt(span.From)
	least := slices.Clone(l.room(first))
	for step := first + 1; step < len(l.at) && (span.Until.IsZero() || l.at[step].Before(span.Until)); step++ {
		for i, amount := range l.room(step) {
			least[i] = min(least[i], amount)
		}
	}
	return least
}

// Holds is how many pods of a size fit the room, but at most limit.
func (r Room) Holds(each Room, limit int) int {
	pods := int64(limit)
	for i, amount := range each {
		if amount > 0 {
			pods = min(pods, max(r[i], 0)/amount)
		}
	}
	return int(pods)
}
