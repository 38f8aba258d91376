package policy

import (
	"cmp"
	"time"
)

// The figures in this file were chosen by replaying job logs: see docs/reference/performance.md.

// HoldsAreFull reports whether a job must wait for a hold, because the jobs ahead of it in its
// quota have enough. members counts the holders' pods. Each hold idles room, so beyond the first
// few they stay under a tenth of the nodes. Each is also planned over all nodes as pods end, so
// their number must not grow with the cluster.
func HoldsAreFull(holders, members, nodes int) bool {
	const fewHolders, mostHolders, shareOfNodes = 3, 32, 10
	return holders >= mostHolders || holders >= fewHolders && members*shareOfNodes >= nodes
}

// HoldBehindOthers is how long a job waits before it holds room behind one whose start is known.
// Its hold would close the gaps that short jobs fill, and the longer it runs, the less a wait
// matters to it. A job gains nothing by declaring no run time, which is given as zero.
func HoldBehindOthers(runTime time.Duration) time.Duration {
	const runTimes, longest = 3, 24 * time.Hour
	return min(cmp.Or(runTime, longest), longest) * runTimes
}

// HoldLapses returns when a hold ends. progressed is when a pod in its way last left or, if
// that is later, its known start. The longer the job had waited by then, the longer the hold
// stands. waitTime is that of a NonStrict gang, and zero for other jobs. The gang's owner picks
// it, so it can only shorten the hold.
func HoldLapses(waitingSince, formed, progressed time.Time, waitTime time.Duration) time.Time {
	const leastPatience, mostPatience = time.Hour, 24 * time.Hour
	lapses := progressed.Add(min(max(progressed.Sub(waitingSince)/2, leastPatience), mostPatience))
	if waited := formed.Add(waitTime); waitTime > 0 && waited.Before(lapses) {
		return waited
	}
	return lapses
}
