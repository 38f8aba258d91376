package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func inFile(t *testing.T, documents ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(strings.NewReplacer("\t", " ").Replace(strings.Join(documents, "\n---\n"))), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// expect fails unless the output has each phrase, and none of those that begin with "!".
func expect(t *testing.T, snapshot, line string, status int, phrases ...string) {
	t.Helper()
	out, got := run(t, "", "berth --snapshot "+snapshot+" "+line)
	for _, phrase := range phrases {
		if text, unwanted := strings.CutPrefix(phrase, "!"); strings.Contains(out, text) == unwanted || got != status {
			t.Errorf("%s: want status %d and %q, but got %d and:\n%s", line, status, phrase, got, out)
			return
		}
	}
}

func node(name string, cpus int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, creationTimestamp: "2030-01-01T12:00:00Z"}, status: {capacity: {cpu: %d}}}`, name, cpus)
}

func asking(cpus int) string {
	return fmt.Sprintf("containers: [{name: main, image: app, resources: {requests: {cpu: %d}}}]", cpus)
}

// pods makes some that are alike, but for their names.
func pods(count int, prefix, metadata, spec string) string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, %s}, spec: {schedulerName: berth, %s}}", prefix, i, metadata, spec)
	}
	return strings.Join(all, "\n---\n")
}

func ofJob(name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: batch/v1, kind: Job, name: %s, uid: %[1]s, controller: true}]", name)
}

func inGang(name string, minimum int) string {
	return fmt.Sprintf(`annotations: {gang.scheduling.koordinator.sh/name: %s, gang.scheduling.koordinator.sh/min-available: "%d"}`, name, minimum)
}

func inQuota(name string) string {
	return "labels: {quota.scheduling.koordinator.sh/name: " + name + "}"
}

func cpuQuota(name string, least, most int) string {
	return fmt.Sprintf("{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: %s}, spec: {min: {cpu: %d}, max: {cpu: %d}}}", name, least, most)
}

// batchJob takes fields that each end with a comma.
func batchJob(name, metadata, spec, podMetadata, status string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {%s name: %s, creationTimestamp: "2030-01-01T11:00:00Z"}, status: {%s},
		spec: {%s template: {metadata: {%s}, spec: {schedulerName: berth, restartPolicy: Never, %s}}}}`, metadata, name, status, spec, podMetadata, asking(1))
}

func TestSweepIsOneRowAndOneBacklog(t *testing.T) {
	sweep := inFile(t, node("a", 4), batchJob("sweep", "uid: sweep,", "parallelism: 14, completions: 20,", "", "succeeded: 1"),
		pods(3, "old", ofJob("sweep"), "nodeName: a, "+asking(1)), pods(11, "sweep", ofJob("sweep"), asking(1)))
	expect(t, sweep, "queue", 0, "1 job/sweep 11 0 - 0s 1 can start; for the rest, the only node that it may use has no cpu free", "!\n2 ")
	expect(t, sweep, "queue -o json", 0, `"position": 11`, `"jobs": 11`)
	expect(t, sweep, "explain job/sweep", 0, "11 of its pods wait, and ask for 11 cpu in all; 1 of them can start now; 3 running; 5 yet to be created.",
		"This would let all 11 run\n 1. Add 3 nodes like a.", "This would let the next run\n 1. Add 1 node like a.")
	expect(t, sweep, "what-if --add-nodes 1 --like a", 3, "Job default/sweep: 6 of 10 would wait", "!Pod default/sweep")
}

func TestBacklogIsSizedAgainstItsQuotaToo(t *testing.T) {
	sweep := inFile(t, node("a", 4), cpuQuota("q", 0, 2), pods(9, "sweep", ofJob("sweep")+", "+inQuota("q"), asking(1)))
	expect(t, sweep, "explain job/sweep", 0, "Raise the max cpu of quota q from 2 to 9, and add 2 nodes like a.")
}

func TestPodsOfAGangAreOneRow(t *testing.T) {
	expect(t, inFile(t, node("a", 2)), "what-if -f "+inFile(t, pods(3, "w", inGang("g", 3), asking(1))), 3,
		"PodGroup default/g: would wait\n Only 2 of 3 required members", "!Pod default/w")
	expect(t, inFile(t, node("a", 2)), "what-if -f "+inFile(t, pods(3, "w", inGang("g", 3), asking(3))), 3, `Gang "default/g" needs 3 members, and none fits: `, "!Only 0")
}

func TestBrokenGangsAreCalledSo(t *testing.T) {
	const broken = `Gang "default/g" is broken: it runs with 2 of the 3 members that it needs.`
	running := node("a", 2) + "\n---\n" + pods(2, "w", inGang("g", 3), "nodeName: a, "+asking(1))
	for _, snapshot := range []string{inFile(t, running), inFile(t, running, pods(1, "new", inGang("g", 3), asking(1)))} {
		expect(t, snapshot, "queue", 0, broken)
		expect(t, snapshot, "explain podgroup/g", 0, broken)
	}
	whole := inFile(t, running, node("b", 1), pods(1, "last", inGang("g", 3), "nodeName: b, "+asking(1)))
	expect(t, whole, "queue", 0, "!broken")
	expect(t, whole, "what-if --remove-node b", 3, broken)
	expect(t, whole, "what-if --remove-node b --add-nodes 1 --like b", 0, "!broken")
}

func TestExplainTellsWhatHappened(t *testing.T) {
	const condition = `conditions: [{type: %s, status: "True", reason: %s, lastTransitionTime: "2030-01-01T11:55:00Z"}]`
	evicted := func(pod string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: %s, namespace: default}, involvedObject: {kind: Pod, name: %[1]s},
			reason: Preempted, message: Preempted by Pod default/urgent on node a, lastTimestamp: "2030-01-01T11:54:00Z"}`, pod)
	}
	dump := inFile(t, node("a", 4), evicted("train-0-bcdfg"), evicted("train-1-bcdfg"), evicted("train-more-bcdfg"), evicted("lone"),
		batchJob("train", "", "completionMode: Indexed, backoffLimit: 1,", inGang("g", 2), fmt.Sprintf(condition, "Failed", "BackoffLimitExceeded")),
		batchJob("done", "", "", "", "succeeded: 3, "+fmt.Sprintf(condition, "Complete", "CompletionsReached")), batchJob("paused", "", "suspend: true,", "", ""))
	saved, _ := run(t, "", "berth snapshot --snapshot "+dump)
	for _, snapshot := range []string{dump, inFile(t, saved)} {
		for _, target := range []string{"job/train", "podgroup/g"} {
			expect(t, snapshot, "explain "+target, 0, "Job default/train failed 5m ago (BackoffLimitExceeded).", "backoffLimit of 1", "podFailurePolicy",
				"2 pods evicted\n train-0-bcdfg, train-1-bcdfg, 6m ago:\n Preempted by Pod default/urgent on node a.")
		}
		expect(t, snapshot, "explain job/done", 0, "Job default/done finished 5m ago.\n3 pods succeeded.", "!evicted")
		expect(t, snapshot, "explain job/paused", 0, "Job default/paused is suspended")
		expect(t, snapshot, "explain pod/lone", 0, "Pod default/lone no longer exists.", "Preempted by Pod default/urgent")
		expect(t, snapshot, "explain job/trian", 1, "Job default/trian does not exist\n")
	}
}

func TestAdviceOnReservations(t *testing.T) {
	const reservation = `{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: r}, status: {%s},
		spec: {ttl: 0s, owners: [{object: {namespace: default}}], template: {metadata: {namespace: default, %s}, spec: {schedulerName: berth, %s}}}}`
	full := inFile(t, node("a", 4), pods(1, "low", "", "nodeName: a, priority: 7, "+asking(2)), pods(1, "high", "", "nodeName: a, priority: 70, "+asking(2)),
		fmt.Sprintf(reservation, "", "", asking(2)))
	expect(t, full, "explain reservation/r", 0, "; no priority;", "so nobody is evicted for it", "Give it a priority of at least 8,", "evicting default/low-0", "!2147483647")
	expect(t, full, "queue", 0, "reservation/r 1 - ", "!2147483647")

	owned := inFile(t, node("a", 8), cpuQuota("llm", 4, 4), cpuQuota("rl", 1, 1), pods(1, "owner", inQuota("rl"), asking(4)),
		fmt.Sprintf(reservation, "phase: Available, nodeName: a, allocatable: {cpu: 4}", inQuota("llm"), asking(4)))
	expect(t, owned, "explain owner-0", 0, "It owns Reservation r, which is charged to quota llm.",
		"Label it quota.scheduling.koordinator.sh/name=llm, the quota of Reservation r.\n It would go to a (Reservation r).")
}

func TestExplainCompositePodGroup(t *testing.T) {
	const group = `{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: %s}, spec: {parentCompositePodGroupName: all, schedulingPolicy: {gang: {minCount: 1}}}}`
	snapshot := inFile(t, node("a", 1), fmt.Sprintf(group, "left"), fmt.Sprintf(group, "right"),
		`{apiVersion: scheduling.k8s.io/v1alpha3, kind: CompositePodGroup, metadata: {name: all}, spec: {schedulingPolicy: {gang: {minGroupCount: 2}}}}`,
		pods(1, "left", "", "schedulingGroup: {podGroupName: left}, "+asking(1)), pods(1, "right", "", "schedulingGroup: {podGroupName: right}, "+asking(1)))
	expect(t, snapshot, "explain compositepodgroup/all", 0, "CompositePodGroup default/all is waiting.", "(2 members waiting)", "Add 1 node like a.")
	expect(t, snapshot, "explain compositepodgroup/none", 1, "does not exist")
}

// The first member is within the min, and takes back a pod that is large enough for both.
func TestLowerMinimumAccountsForAllThatWouldStart(t *testing.T) {
	snapshot := inFile(t, node("a", 4), cpuQuota("q", 2, 4), cpuQuota("other", 2, 4), pods(1, "large", inQuota("other"), "nodeName: a, "+asking(4)),
		pods(2, "w", inQuota("q")+", "+inGang("g", 2), asking(2)))
	expect(t, snapshot, "explain podgroup/g", 0, "Let gang default/g start with 1 member (1 more would then follow, one at a time).\n It would go to a ×2")
}
