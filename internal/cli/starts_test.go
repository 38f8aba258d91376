package cli_test

import (
	"fmt"
	"testing"
)

// The present is noon. A pod that has run for an hour ends in another.
func inLine(t *testing.T, firstStatus string) string {
	t.Helper()
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: %s, creationTimestamp: "2030-01-01T11:%s:00Z"}, status: {%s},
		spec: {schedulerName: berth, activeDeadlineSeconds: 7200, terminationGracePeriodSeconds: 0, %s}}`
	return inFile(t, node("a", 4), fmt.Sprintf(pod, "running", "00", `phase: Running, startTime: "2030-01-01T11:00:00Z"`, "nodeName: a, "+asking(4)),
		fmt.Sprintf(pod, "first", "10", firstStatus, asking(4)), fmt.Sprintf(pod, "second", "20", "", asking(4)))
}

func TestEveryJobInLineHasAStart(t *testing.T) {
	fresh := inLine(t, "")
	expect(t, fresh, "queue", 0, "AGE START REASON", "pod/first 1 0 - 50m Jan 1 13:00 UTC (estimate)", "pod/second 1 0 - 40m Jan 1 15:00 UTC (estimate)", "!held")
	expect(t, fresh, "explain second", 0, "Its start is estimated at Jan 1 15:00 UTC, in 3h.")
	expect(t, fresh, "explain second -o json", 0, `"time": "2030-01-01T15:00:00Z"`, `"promised": false`)
	third := "what-if -f " + inFile(t, pods(1, "third", "", asking(4)))
	expect(t, fresh, third, 3, "Its start is estimated at Jan 1 17:00 UTC, in 5h.")
	expect(t, fresh, third+" -o json", 3, `"time": "2030-01-01T17:00:00Z"`)

	held := inLine(t, `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, lastTransitionTime: "2030-01-01T11:10:00Z"}]`)
	expect(t, held, "queue", 0, "Jan 1 13:00 UTC (promised) the only node that it may use has no cpu free; room is held for it on a\n", "Jan 1 15:00 UTC (estimate)")
	expect(t, held, "queue -o json", 0, `"promised": true`, "\"heldOn\": [\n \"a\"")
	expect(t, held, "explain first", 0, "Its start is promised by Jan 1 13:00 UTC, in 60m.", "Room is being held for it on node a")
	expect(t, held, "what-if --add-nodes 0 --like a", 3, "Room is being held for it on node a", "Its start is promised by Jan 1 13:00 UTC")

	expect(t, inFile(t, node("a", 1), pods(2, "p", "", asking(1))), "queue", 0, "AGE REASON")
}

func TestSweepHasAFirstAndALastStart(t *testing.T) {
	const hour = "activeDeadlineSeconds: 3600, terminationGracePeriodSeconds: 0, "
	sweep := inFile(t, node("a", 2), pods(2, "old", ofJob("sweep"), "nodeName: a, "+hour+asking(1)), pods(5, "sweep", ofJob("sweep"), hour+asking(1)))
	expect(t, sweep, "queue", 0, "job/sweep 5 0 - 0s Jan 1 13:00 UTC (estimate)")
	expect(t, sweep, "explain job/sweep", 0, "The start of the next is estimated at Jan 1 13:00 UTC", "The start of the last is estimated at Jan 1 15:00 UTC")
}
