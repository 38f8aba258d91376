package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/internal/snapshot"
)

// What matters in it is what an API server would not keep: the Reservation's owner knows
// it by UID, the older of two waiting pods is listed last, and all times are long past.
const production = `
{apiVersion: v1, kind: Node, metadata: {name: a, creationTimestamp: "2020-01-01T12:00:00Z"}, status: {capacity: {cpu: 8}}}
---
{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: room, uid: r1, creationTimestamp: "2020-01-01T11:30:00Z"},
 spec: {ttl: 1h, allocateOnce: false, owners: [{object: {name: owner}}], template: {spec: {schedulerName: berth, CPU2}}},
 status: {phase: Available, nodeName: a, allocatable: {cpu: 2}}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, CPU2}, status: {phase: Running},
 metadata: {name: owner, annotations: {scheduling.koordinator.sh/reservation-allocated: '{"name": "room", "uid": "r1"}'}}}
---
{apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: {matchLabels: {app: web}}},
 metadata: {name: web-1, namespace: shop, uid: s1, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: d1, controller: true}]}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, CPU1}, status: {phase: Running},
 metadata: {name: web-1-x, namespace: shop, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: s1, controller: true}]}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, CPU1}, status: {phase: Running},
 metadata: {name: web-1-y, namespace: shop, labels: {app: web}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: s1, controller: true}]}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, CPU1}, status: {phase: Running},
 metadata: {name: agent, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: a1, controller: true}]}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, CPU1}, status: {phase: Running},
 metadata: {name: db-0, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: b1, controller: true}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: train, uid: j1}, spec: {parallelism: 5, template: {spec: {restartPolicy: Never, CPU1}}}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: a, restartPolicy: Never, CPU2}, status: {phase: Running, startTime: "2020-01-01T01:00:00Z"},
 metadata: {name: train-x, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: j1, controller: true}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a-younger, creationTimestamp: "2020-01-01T11:59:00Z"}, spec: {CPU2},
 status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: stale}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: z-older, creationTimestamp: "2020-01-01T11:58:00Z"}, spec: {CPU2}}
---
{apiVersion: v1, kind: Pod, metadata: {name: foreign}, spec: {schedulerName: other, CPU1}}
`

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	const containers = "containers: [{name: main, image: app, resources: {requests: {cpu: %d}}}]"
	text = strings.NewReplacer("CPU1", fmt.Sprintf(containers, 1), "CPU2", fmt.Sprintf(containers, 2)).Replace(text)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectMatches(t *testing.T, out string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(out) {
			t.Errorf("the output does not match %s:\n%s", pattern, out)
		}
	}
}

func TestChangeIsRehearsedOnASnapshot(t *testing.T) {
	t.Parallel()
	cluster, err := snapshot.Read(writeFile(t, "dump.yaml", production), nil)
	if err != nil {
		t.Fatal(err)
	}
	cluster.Berth = &snapshot.Scheduler{Pod: "kube-system/berth", File: `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: berth}, {schedulerName: default-scheduler}]
extenders: [{urlPrefix: "http://127.0.0.1:1", filterVerb: filter}]
`}
	var saved strings.Builder
	if err := cluster.WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	out := runOnce(t, writeFile(t, "cluster.json", saved.String()), writeFile(t, "change.yaml", "{apiVersion: v1, kind: Node, metadata: {name: b}, status: {capacity: {cpu: 2}}}"))
	before, after, _ := strings.Cut(out, "Applying 1 object")
	for _, report := range []string{before, after} {
		expectMatches(t, report, `  a +agent, db-0, owner, shop/web-1-x, shop/web-1-y, train-x\n`, `room +Available +a +cpu:2 +cpu:2\n`,
			`foreign\n +no scheduler named "other" runs in the sandbox`)
	}
	expectMatches(t, before, `a-younger(, z-older)?\n +The only node that it may use has no cpu free`)
	expectMatches(t, after, `2 nodes, 9 pods: 7 running, 0 finished, 2 waiting`, `  b +z-older\n`)
}

func TestDeploymentRollsThePodsOfASnapshot(t *testing.T) {
	t.Parallel()
	out := runOnce(t, "--snapshot", writeFile(t, "dump.yaml", production), writeFile(t, "change.yaml", `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop},
 spec: {strategy: {type: Recreate}, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: next}]}}}}`))
	if _, after, _ := strings.Cut(out, "Applying 1 object"); strings.Contains(after, "web-1-") || !strings.Contains(after, "shop/web-") {
		t.Errorf("the old pods have not made way for a new one:\n%s", out)
	}
}

func TestJobThatOneEvictionFailsIsWarnedOfAndReported(t *testing.T) {
	t.Parallel()
	expectMatches(t, runOnce(t, writeFile(t, "cluster.yaml", `
{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {cpu: 2}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: train}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, CPU2}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: urgent, annotations: {sandbox.berth.dev/stage: "2"}}, spec: {priorityClassName: system-node-critical, CPU1}}
`)), `(?s)Warnings:\n  Job train\n +spec.podFailurePolicy: one eviction would fail this Job.*stage 2.*Failed:\n  Job train\n +BackoffLimitExceeded`)
}

func TestKubernetesPodGroupsAreListed(t *testing.T) {
	t.Parallel()
	expectMatches(t, runOnce(t, writeFile(t, "cluster.yaml", `
{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {cpu: 2}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: train},
 spec: {parallelism: 2, completions: 2, completionMode: Indexed, scheduling: {schedulingPolicy: {gang: {}}}, template: {spec: {restartPolicy: Never, CPU1}}}}
`)), `train\S* \(scheduling.k8s.io\) +Scheduled +2 +2\n`)
}
