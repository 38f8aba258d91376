package cli_test

import (
	"fmt"
	"testing"
)

func booking(name, start, status string) string {
	return fmt.Sprintf(`{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: %s, annotations: {berth.dev/start-time: %q}},
		spec: {ttl: 8h, owners: [{labelSelector: {matchLabels: {app: a}}}], template: {spec: {schedulerName: berth, %s}}}, status: {%s}}`, name, start, asking(8), status)
}

func TestBookings(t *testing.T) {
	cluster := inFile(t, node("a", 8), booking("class", "2031-01-01T08:00:00Z", `phase: Waiting, nodeName: a, allocatable: {cpu: 8},
		conditions: [{type: Ready, status: "False", reason: Booked, message: "Booked from 2031-01-01T08:00:00Z until 2031-01-01T16:00:00Z. Private."}]`))
	expect(t, cluster, "snapshot", 0, "until 2031-01-01T16:00:00Z.", "!Private")
	expect(t, cluster, "explain reservation/class", 0, "waits for its start time: it has room on a", "Booked from 2031-01-01T08:00:00Z")
	expect(t, cluster, "what-if --remove-node a", 3, "would wait", "!Nothing needs a node")
	expect(t, cluster, "queue", 0, "Booked from 2031-01-01T08:00:00Z")
	expect(t, cluster, "what-if -f "+inFile(t, booking("later", "2031-01-02T08:00:00Z", "")), 0,
		"would go to a", "booked from 2031-01-02T08:00:00Z", "!class")
	expect(t, cluster, "what-if -f "+inFile(t, booking("clash", "2031-01-01T04:00:00Z", "")), 3,
		"would wait", "The earliest start time that it could have instead is 2031-01-01T16:00:00Z")
}

func TestCheckReadsTimes(t *testing.T) {
	cluster := inFile(t, booking("class", "Monday", ""), `{apiVersion: v1, kind: Node, metadata: {name: a, annotations: {berth.dev/maintenance: soon}}}`)
	expect(t, cluster, "check", 3, `"Monday" is not a time`, `"soon" is not two times`)
}
