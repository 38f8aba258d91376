package cli_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryPairOfAddedNodesCounts(t *testing.T) {
	snapshot := inFile(t, node("a", 1), node("b", 2), pods(10, "w", ofJob("w"), asking(1)))
	expect(t, snapshot, "what-if --add-nodes 1 --like a --add-nodes 3 --like b", 0, "all 7 would be placed, on a-new-1, b-new-1 ×2, b-new-2 ×2, b-new-3 ×2")
	expect(t, snapshot, "what-if --like b --add-nodes 1 --like b --add-nodes 1", 3, "b-new-1 ×2, b-new-2 ×2")
	expect(t, snapshot, "what-if --add-nodes 1 --like a --like b", 1, "go in pairs")
	expect(t, snapshot, "what-if --add-nodes 9000 --like a --add-nodes 9000 --like b", 1, "the limit is 10000")

	racks := inFile(t, node("a", 1), pods(1, "x", "", "nodeSelector: {rack: rx}, "+asking(1)), pods(1, "z", "", "nodeSelector: {rack: rz}, "+asking(1)))
	expect(t, racks, "what-if --add-nodes 1 --like a --domain rack=rx --add-nodes 1 --like a --domain rack=rz", 0, "x-0: would go to a-new-1", "z-0: would go to a-new-2")
}

func TestDeploymentIsRolledByItsStrategy(t *testing.T) {
	const old = "labels: {app: api, pod-template-hash: bcdfg}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-bcdfg, uid: u, controller: true}]"
	whatIf := func(replicas int, image, strategy string) string {
		return "what-if -f " + inFile(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: api}, spec: {replicas: %d, strategy: {%s},
			selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: api}}, spec: {schedulerName: berth, %s}}}}`,
			replicas, strategy, strings.Replace(asking(1), "app", image, 1)))
	}
	on := func(cpus int) string {
		return inFile(t, node("a", cpus), pods(3, "api", old, "nodeName: a, "+asking(1)))
	}

	expect(t, on(3), whatIf(3, "next", ""), 3, "the rollout would hang with 0 of 3 new pods running and 3 old pods left", "maxSurge 1 and maxUnavailable 0")
	expect(t, on(4), whatIf(3, "next", ""), 0, "all 3 would be placed", "!hang")
	expect(t, on(3), whatIf(3, "next", "rollingUpdate: {maxSurge: 0, maxUnavailable: 1}"), 0, "all 3 would be placed", "!hang")
	expect(t, on(3), whatIf(3, "next", "rollingUpdate: {maxUnavailable: 34%}"), 0, "all 3 would be placed", "!hang")
	expect(t, on(3), whatIf(3, "next", "type: Recreate"), 0, "all 3 would be placed", "deleted first")
	expect(t, on(4), whatIf(4, "app", "rollingUpdate: {maxUnavailable: 0}"), 0, "scaled from 3 to 4", "!hang")
	expect(t, on(4), whatIf(4, "next", "rollingUpdate: {maxUnavailable: 0}"), 3, "hang with 1 of 4 new pods running and 3 old pods left")
	expect(t, on(3), whatIf(3, "next", "rollingUpdate: {maxSurge: many}"), 1, "spec.strategy: maxSurge and maxUnavailable must")

	expect(t, on(3), whatIf(3, "app", ""), 0, "Warning: Deployment default/api", "if its template has changed, the rollout would hang", "taken to be unchanged", "!Blocking", "!would wait")
	expect(t, on(4), whatIf(3, "app", ""), 0, "!hang")
	for _, change := range []string{"tolerations: [{key: spot, operator: Exists}]", "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]"} {
		expect(t, on(3), "what-if -f "+inFile(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: api}, spec: {replicas: 3,
			selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: api}}, spec: {schedulerName: berth, %s, %s}}}}`, change, asking(1))),
			3, "Blocking: Deployment default/api", "!if its template")
	}

	for strategy, want := range map[string]string{
		"rollingUpdate: {maxSurge: 0, maxUnavailable: 0}":   "may not both be 0",
		"rollingUpdate: {maxSurge: 0%, maxUnavailable: 0%}": "may not both be 0",
		"rollingUpdate: {maxUnavailable: 101%}":             "may not be more than 100%",
		"rollingUpdate: {maxSurge: -1%}":                    "must each be a number of pods",
		"type: Recreate, rollingUpdate: {maxSurge: 1}":      "may not be given with the type Recreate",
	} {
		expect(t, on(3), whatIf(3, "next", strategy), 1, want)
	}
	expect(t, on(3), whatIf(3, "next", "rollingUpdate: {maxSurge: 0, maxUnavailable: 1%}"), 0, "maxSurge 0 and maxUnavailable 1")
}

func TestSweepHasOneReason(t *testing.T) {
	const byNodes, byQuota = "has no cpu free", "!over its max"
	sweep := batchJob("sweep", "", "parallelism: 6,", inQuota("q"), "")
	expect(t, inFile(t, node("a", 2), cpuQuota("q", 0, 4)), "what-if -f "+inFile(t, sweep), 3, "4 of 6 would wait", byNodes, byQuota)

	ofSweep := ofJob("sweep") + ", " + inQuota("q")
	running := inFile(t, node("a", 3), node("b", 1), cpuQuota("q", 0, 2), pods(3, "on-a", ofSweep, "nodeName: a, "+asking(1)), pods(1, "on-b", ofSweep, "nodeName: b, "+asking(1)))
	expect(t, running, "what-if --remove-node a", 3, "default/on-a-0, default/on-a-1, default/on-a-2:", byNodes, byQuota)

	// The pods of the node come after those of the sweep that wait already.
	backlog := inFile(t, node("a", 1), node("b", 1), cpuQuota("q", 0, 3), pods(4, "next", ofSweep, asking(1)),
		pods(1, "on-a", ofSweep, "nodeName: a, "+asking(1)), pods(1, "on-b", ofSweep, "nodeName: b, "+asking(1)))
	expect(t, backlog, "what-if --remove-node a", 3, "default/on-a-0:", byNodes, byQuota)
	expect(t, backlog, "what-if --remove-node a -o json", 3, `"countsWaiting": true`, `"behind": {`)
}

func TestLoweredQuotaNamesWhoIsAtRisk(t *testing.T) {
	snapshot := inFile(t, node("a", 8), cpuQuota("q", 6, 8), cpuQuota("other", 2, 8), pods(2, "calm", inQuota("other"), "nodeName: a, "+asking(1)),
		pods(2, "serve", inQuota("q")+", "+ofJob("serve"), "nodeName: a, priority: 9, "+asking(1)), pods(4, "sweep", inQuota("q")+", "+ofJob("sweep"), "nodeName: a, "+asking(1)))
	expect(t, snapshot, "what-if -f "+inFile(t, cpuQuota("q", 2, 8)), 0, "Quota q would use 6 cpu, 4 over its min of 2. Other quotas may take that back",
		"Job default/sweep 4 pods 4 cpu priority 0\n Job default/serve 2 pods 2 cpu priority 9", "!calm", "!its max")
	expect(t, snapshot, "what-if -f "+inFile(t, cpuQuota("q", 5, 5)), 0, "1 over its max of 5. Until its use falls")
	expect(t, snapshot, "what-if -f "+inFile(t, cpuQuota("q", 6, 7)), 0, "!at risk")
}

func TestTraps(t *testing.T) {
	const (
		fails  = "spec.podFailurePolicy: one eviction would fail this Job"
		ignore = "{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}"
		onExit = "{action: FailJob, onExitCodes: {operator: NotIn, values: [1]}}"
	)
	for name, tc := range map[string]struct{ manifest, want string }{
		"a gang key on the Job": {
			batchJob("j", inGang("g", 1)+",", "", "", ""),
			"metadata.annotations[gang.scheduling.koordinator.sh/name]: has no effect here, because Berth reads it from pods: move it to the metadata of the pod template",
		},
		"a gang key on both":           {batchJob("j", inGang("g", 1)+",", "", inGang("g", 1), ""), "!Warning"},
		"no schedulerName":             {strings.Replace(batchJob("j", "", "", inGang("g", 1), ""), "schedulerName: berth,", "", 1), "spec.schedulerName: is missing"},
		"a gang beyond backoffLimit":   {batchJob("j", "", "parallelism: 7,", inGang("g", 7), ""), fails + ": its gang is evicted whole, each of its 7 pods"},
		"a gang within backoffLimit":   {batchJob("j", "", "parallelism: 6,", inGang("g", 6), ""), "!Warning"},
		"a sweep":                      {batchJob("j", "", "parallelism: 7,", "", ""), "!Warning"},
		"no retries":                   {batchJob("j", "", "backoffLimit: 0,", "", ""), fails},
		"no retries for an index":      {batchJob("j", "", "completionMode: Indexed, completions: 1, backoffLimitPerIndex: 0,", "", ""), fails},
		"evictions are ignored":        {batchJob("j", "", "backoffLimit: 0, podFailurePolicy: {rules: ["+ignore+", "+onExit+"]},", "", ""), "!Warning"},
		"another rule matches earlier": {batchJob("j", "", "podFailurePolicy: {rules: ["+onExit+", "+ignore+"]},", "", ""), fails + ": the exit code"},
		"a mistyped key":               {batchJob("j", "", "", `annotations: {berth.dev/gangs: "true"}`, ""), "metadata.annotations[berth.dev/gangs]: has no effect: under berth.dev/, Berth knows only gang, "},
		"a label for an annotation":    {pods(1, "p", `labels: {berth.dev/gang: "true"}`, asking(1)), "metadata.labels[berth.dev/gang]: has no effect here: it must be an annotation"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, inFile(t, node("a", 8)), "what-if -f "+inFile(t, tc.manifest), 0, tc.want)
			expect(t, inFile(t, node("a", 8), tc.manifest), "check", 0, tc.want)
		})
	}
}

func TestMissingSchedulerNameUnderAKnownConfiguration(t *testing.T) {
	const file = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{schedulerName: %s}]}"
	line := "what-if -f " + inFile(t, pod("1", "")) + " --config "
	expect(t, cluster, line+inFile(t, fmt.Sprintf(file, "batch")), 0, "spec.schedulerName: is missing, so the default scheduler places it", "set it to batch")
	expect(t, cluster, line+inFile(t, fmt.Sprintf(file, "default-scheduler")), 0, "!is missing")
}

func TestCheckSaysWhenAllIsWell(t *testing.T) {
	expect(t, inFile(t, node("a", 8), pods(2, "w", inGang("g", 2), asking(1))), "check", 0, "All are valid")
}
