package cli_test

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/policy"
)

func TestQueueSaysThatAQuotaCountsWaitingPods(t *testing.T) {
	idle := inFile(t, node("a", 2), cpuQuota("q", 0, 4), pods(1, "busy", "", "nodeName: a, "+asking(2)), pods(3, "w", inQuota("q"), asking(2)))
	expect(t, idle, "queue", 0, "quota q would be 2 cpu over its max, counting the pods that wait for nodes before it\n")
	expect(t, idle, "queue -o json", 0, `"countsWaiting": true`)

	full := inFile(t, node("a", 8), cpuQuota("q", 0, 2), pods(1, "busy", inQuota("q"), "nodeName: a, "+asking(2)), pods(1, "w", inQuota("q"), asking(2)))
	expect(t, full, "queue", 0, "quota q would be 2 cpu over its max\n")
}

func TestQueueSaysThatIdleRoomIsKept(t *testing.T) {
	const holder = `{apiVersion: v1, kind: Pod, metadata: {name: big, creationTimestamp: "2030-01-01T11:00:00Z"}, spec: {schedulerName: berth, %s},
		status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, lastTransitionTime: "2030-01-01T11:00:00Z"}]}}`
	held := func(busy int, waiting string, more ...string) string {
		return inFile(t, append(more, node("a", 8), fmt.Sprintf(holder, asking(8)),
			pods(1, "running", "", "nodeName: a, activeDeadlineSeconds: 7200, "+asking(busy)), pods(1, "small", "", waiting))...)
	}
	expect(t, held(3, asking(1)), "queue", 0, "has no cpu free; room there is kept for a job ahead of it\n", "free; room is held for it on a\n")
	expect(t, held(8, asking(1)), "queue", 0, "room is held for it on a", "!is kept for")
	expect(t, held(3, "nodeSelector: {kubernetes.io/hostname: b}, "+asking(1), node("b", 1), pods(1, "full", "", "nodeName: b, "+asking(1))),
		"queue", 0, "room is held for it on a", "!is kept for")

	booked := inFile(t, node("a", 8), booking("class", "2031-01-01T08:00:00Z", "phase: Waiting, nodeName: a, allocatable: {cpu: 8}"), pods(1, "endless", "", asking(1)))
	expect(t, booked, "queue", 0, "has no cpu free; room there is kept for a booking\n")

	const old = `creationTimestamp: "2030-01-01T10:00:00Z"`
	moving := inFile(t, node("a", 4), node("b", 4), pods(1, "fixed", "", "nodeName: b, "+asking(2)), pods(1, "large", old, asking(4)), pods(1, "stranger", "", asking(2)),
		pods(1, "small", old+`, labels: {berth.dev/interruptible: "true"}, `+ofJob("j"), "nodeName: a, "+asking(2)))
	expect(t, moving, "queue", 0, "have no cpu free; room there is kept for a pod that was moved\n")
}

func TestExplainTellsOfEveryCauseOfEviction(t *testing.T) {
	for _, cause := range policy.Causes() {
		for _, job := range []string{"Pod default/urgent", "Reservation class"} {
			message := "Evicted from node a " + cause.Purpose(job)
			dump := inFile(t, node("a", 4),
				fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: e, namespace: default}, involvedObject: {kind: Pod, name: gone},
					reason: Preempted, message: %q, lastTimestamp: "2030-01-01T11:54:00Z"}`, message),
				fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: marked}, spec: {nodeName: a, %s}, status: {phase: Failed,
					conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler, message: %q}]}}`, asking(1), "berth: "+message))
			saved, _ := run(t, "", "berth snapshot --snapshot "+dump)
			for _, pod := range []string{"gone", "marked"} {
				expect(t, inFile(t, saved), "explain pod/"+pod, 0, "1 pod evicted", message+".")
			}
		}
	}
}
