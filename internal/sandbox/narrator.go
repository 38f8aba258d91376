package sandbox

import (
	"time"

	"k8s.io/utils/clock"
)

const (
	lookInterval = 500 * time.Millisecond
	// quietPeriod is how long a settled cluster must stay unchanged to be reported.
	quietPeriod = 3 * time.Second
	// lagPeriod takes its place while statuses are behind the pods. Some never catch up,
	// such as those of a feature that is off.
	lagPeriod = 20 * time.Second
	// stallPeriod is how long an unsettled one may stay unchanged before it is too.
	stallPeriod = time.Minute
)

// standstill is how a cluster has come to rest.
type standstill int

const (
	noStandstill standstill = iota
	settled
	stalled
)

// narrator prints progress while the cluster changes, and a report each time it comes to rest.
type narrator struct {
	out   *terminal
	clock clock.PassiveClock
	// reclaimDelay is how long a job waits before it takes back lent quota, if it ever does.
	reclaimDelay time.Duration

	changes      int64
	changedAt    time.Time
	reported     bool
	lastProgress string
	lastReport   string
}

// expectChanges starts the wait for rest again.
func (n *narrator) expectChanges() { n.changedAt, n.reported = n.clock.Now(), false }

// observe takes one look at a cluster that has seen the given number of changes.
// It returns each standstill once, and says whether the report was news.
func (n *narrator) observe(changes int64, snapshot func() cluster) (_ standstill, printed bool) {
	if changes != n.changes || n.changedAt.IsZero() {
		n.changes = changes
		n.expectChanges()
	}
	if n.reported {
		return noStandstill, false
	}
	c := snapshot()
	state, patience, line := settled, quietPeriod, progress(c)
	switch {
	case !c.settled():
		state, patience = stalled, stallPeriod
	case n.reclaimDelay > 0 && c.mayReclaim():
		patience += n.reclaimDelay
		line += "; allowing " + n.reclaimDelay.String() + " for lent quota to be taken back"
	}
	if line != n.lastProgress {
		n.lastProgress = line
		n.out.printf("%s\n", line)
	}
	if quiet := n.clock.Since(n.changedAt); quiet < patience || quiet < lagPeriod && c.statusesLag() {
		return noStandstill, false
	}

	text := report(c)
	if printed = text != n.lastReport; printed {
		n.out.printf("\n%s", text)
	}
	n.reported, n.lastReport = true, text
	return state, printed
}
