package policy

import "time"

// holdPatience is how long a hold stands while none of the pods in its way ends.
const holdPatience = time.Hour

// HoldLapses returns when a hold ends, given when it was formed and when a pod in
// its way last left. waitTime is that of a NonStrict gang, and zero for other jobs.
// The gang's owner picks it, so it can only shorten the hold.
func HoldLapses(formed, progressed time.Time, waitTime time.Duration) time.Time {
	lapses := progressed.Add(holdPatience)
	if waited := formed.Add(waitTime); waitTime > 0 && waited.Before(lapses) {
		return waited
	}
	return lapses
}
