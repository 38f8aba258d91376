package sandbox

import (
	"fmt"
	"time"

	"k8s.io/utils/clock"
)

const (
	lookInterval = 500 * time.Millisecond
	// quietPeriod is how long a settled cluster must stay unchanged to be reported.
	quietPeriod = 3 * time.Second
	// stallPeriod is how long an unsettled one may stay unchanged before it is too.
	stallPeriod = time.Minute
)

// narrator prints progress while the cluster changes, and a report each time it comes to rest.
type narrator struct {
	out   *terminal
	clock clock.PassiveClock
	// once makes the first report the last.
	once bool
	// footer follows each report.
	footer string

	changes      int64
	changedAt    time.Time
	reported     bool
	lastProgress string
	lastReport   string
}

// observe takes one look at a cluster that has seen the given number of
// changes. done means that the sandbox should end, with err.
func (n *narrator) observe(changes int64, snapshot func() cluster) (done bool, err error) {
	if changes != n.changes || n.changedAt.IsZero() {
		n.changes, n.changedAt, n.reported = changes, n.clock.Now(), false
	}
	if n.reported {
		return false, nil
	}
	c := snapshot()
	if line := progress(c); line != n.lastProgress {
		n.lastProgress = line
		n.out.printf("%s\n", line)
	}

	quiet, settled := n.clock.Since(n.changedAt), c.settled()
	if quiet < quietPeriod || !settled && quiet < stallPeriod {
		return false, nil
	}
	n.reported = true
	if text := report(c); text != n.lastReport {
		n.lastReport = text
		n.out.printf("\n%s%s", text, n.footer)
	}
	if n.once && !settled {
		return true, fmt.Errorf("the cluster has not settled, and nothing has changed for %s", stallPeriod)
	}
	return n.once, nil
}
