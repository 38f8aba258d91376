package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const operatorExamples = "../../examples/operators/"

func operatorExample(t *testing.T, kind string) string {
	t.Helper()
	text, err := os.ReadFile(operatorExamples + kind + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expectOutput(t *testing.T, stdin, line string, wantStatus int, phrases ...string) {
	t.Helper()
	out, status := run(t, stdin, line)
	for _, want := range phrases {
		if !strings.Contains(out, want) || status != wantStatus {
			t.Fatalf("want status %d and %q, but got %d and:\n%s", wantStatus, want, status, out)
		}
	}
}

func TestWhatIfTakesOperatorsJobs(t *testing.T) {
	const (
		oneNode        = "--remove-node gpu-2"
		asGang         = `berth.dev/gang: "true"`
		exclusiveJobs  = "name: pretrain\n  annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: kubernetes.io/hostname}"
		exclusiveGroup = "name: serve\n  annotations: {leaderworkerset.sigs.k8s.io/exclusive-topology: kubernetes.io/hostname}"
		loader         = `  replicatedJobs:
    - {name: load, template: {spec: {template: {spec: {containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 8}}}]}}}}}`
	)
	for _, tc := range []struct {
		name, kind, flags string
		// edits are pairs of old and new text.
		edits  []string
		status int
		want   []string
	}{
		{name: "waits whole", kind: "pytorchjob", status: 3, want: []string{
			"Only 2 of 3 required members", "3 of 3 would wait.",
			"PyTorchJob default/train is taken to be a gang with a minimum of 3, as it is if the operator runs with --gang-scheduler-name=berth.",
		}},
		{name: "fits another node", kind: "pytorchjob", flags: "--add-nodes 1 --like gpu-1", want: []string{"all 3 would be placed"}},
		{name: "has a lower minimum", kind: "pytorchjob", edits: []string{"\nspec:", "\nspec:\n  runPolicy: {suspend: true, schedulingPolicy: {minAvailable: 2}}"},
			status: 3, want: []string{"1 of 3 would wait.", "a minimum of 2", "A suspended PyTorchJob is shown as if it were resumed."}},
		{name: "names its own gang", kind: "pytorchjob", edits: []string{"      template:", `      template:
        metadata: {annotations: {gang.scheduling.koordinator.sh/name: own, gang.scheduling.koordinator.sh/min-available: "2"}}`},
			status: 3, want: []string{"1 of 3 would wait."}},
		{name: "is for Volcano", kind: "pytorchjob", status: 3, want: []string{"3 of 3 would wait.", "volcano:default/train", "--gang-scheduler-name=volcano"},
			edits: []string{"        spec:", "        spec:\n          schedulerName: volcano"}},
		{name: "is for YuniKorn", kind: "pytorchjob", flags: "--add-nodes 1 --like gpu-1", status: 3, want: []string{"a gang of YuniKorn's"},
			edits: []string{"      template:", "      template:\n        metadata: {annotations: {yunikorn.apache.org/task-group-name: g}}"}},
		{name: "is queued", kind: "pytorchjob", edits: []string{"name: train", "name: train\n  labels: {kueue.x-k8s.io/queue-name: q}"}, status: 3, want: []string{"as if it were admitted"}},

		{name: "fits", kind: "mpijob", want: []string{"all 3 would be placed", "--gang-scheduling=berth"}},
		{name: "counts its late launcher", kind: "mpijob", edits: []string{"minAvailable: 2", "{}"}, status: 3, want: []string{
			"3 of 3 would wait.", "default/solve-launcher-new-1:\n It is created only once the workers are ready.", "Blocking: MPIJob default/solve",
			"its minimum of 3 includes pods that are created only once the workers are ready; set spec.runPolicy.schedulingPolicy.minAvailable to 2",
		}},

		{name: "fits", kind: "jobset", want: []string{"JobSet default/pretrain: all 4 would be placed"}},
		{name: "waits whole", kind: "jobset", flags: oneNode, status: 3, want: []string{"Only 2 of 4 required members", "4 of 4 would wait."}},
		{name: "asks for a gang with followers", kind: "jobset", edits: []string{"name: pretrain", exclusiveJobs}, status: 3, want: []string{"could never start", "4 of 4 would wait."}},
		{name: "names no gang", kind: "jobset", flags: oneNode, edits: []string{asGang, "{}"}, status: 3, want: []string{"2 of 4 would wait.", "names no gang"}},
		{name: "takes the room of a job that has ended", kind: "jobset", want: []string{"all 5 would be placed"},
			edits: []string{asGang, "{}", "  replicatedJobs:", loader, "replicas: 2", "replicas: 2\n      dependsOn: [{name: load, status: Complete}]"}},
		{name: "runs beside a job that is ready", kind: "jobset", status: 3, want: []string{"2 of 5 would wait."},
			edits: []string{asGang, "{}", "  replicatedJobs:", loader, "replicas: 2", "replicas: 2\n      dependsOn: [{name: load, status: Ready}]"}},
		{name: "shares no domain", kind: "jobset", flags: oneNode, edits: []string{asGang, "{}", `"4"`, `"1"`, "name: pretrain", exclusiveJobs},
			status: 3, want: []string{"2 of 4 would wait.", "anti-affinity", "It is created only once the Job's first pod has a node."}},
		{name: "counts the followers", kind: "jobset", status: 3, want: []string{"4 of 4 would wait.", "it would never start", "lower the minimum to 2"},
			edits: []string{asGang, `{gang.scheduling.koordinator.sh/name: g, gang.scheduling.koordinator.sh/min-available: "4"}`, "name: pretrain", exclusiveJobs}},

		{name: "fits", kind: "leaderworkerset", want: []string{"LeaderWorkerSet default/serve: all 4 would be placed"}},
		{name: "starts one group", kind: "leaderworkerset", flags: oneNode, edits: []string{`"4"`, `"2"`, "size: 2", "size: 3"}, status: 3, want: []string{"3 of 6 would wait."}},
		{name: "starts no leader without room for its workers", kind: "leaderworkerset", flags: oneNode, status: 3, want: []string{"3 of 3 would wait.", "a minimum of 1"},
			edits: []string{asGang, "{}", "Name: berth", "Name: volcano", "replicas: 2", "startupPolicy: LeaderReady", "size: 2", "size: 3"}},
		{name: "starts one group under Volcano", kind: "leaderworkerset", flags: oneNode, edits: []string{asGang, "{}", "Name: berth", "Name: volcano", `"4"`, `"2"`, "size: 2", "size: 3"},
			status: 3, want: []string{"3 of 6 would wait.", "Each group of LeaderWorkerSet default/serve is taken to be a gang with a minimum of 3"}},
		{name: "keeps workers by their leader", kind: "leaderworkerset", edits: []string{asGang, "{}", "replicas: 2", "replicas: 1", "size: 2", "size: 3", "name: serve", exclusiveGroup},
			status: 3, want: []string{"1 of 3 would wait."}},
		{name: "counts its late workers", kind: "leaderworkerset", edits: []string{asGang, "{}", "Name: berth", "Name: volcano", "name: serve", exclusiveGroup},
			status: 3, want: []string{"4 of 4 would wait.", "set spec.startupPolicy to LeaderReady"}},

		{name: "fits", kind: "raycluster", want: []string{"all 3 would be placed", "--batch-scheduler=scheduler-plugins"}},
		{name: "waits whole", kind: "raycluster", flags: oneNode, status: 3, want: []string{"3 of 3 would wait."}},
		{name: "has not opted in", kind: "raycluster", flags: oneNode, edits: []string{"ray.io/gang-scheduling-enabled", "other"}, status: 3, want: []string{"1 of 3 would wait.", "asks for no gang"}},

		{name: "fits", kind: "rayjob", want: []string{"all 4 would be placed", "a minimum of 3, as it is if the operator runs with --batch-scheduler=volcano"}},
		{name: "waits whole", kind: "rayjob", flags: oneNode, status: 3, want: []string{"4 of 4 would wait.", "It is created only once the Ray cluster is ready."}},
	} {
		t.Run(tc.kind+" "+tc.name, func(t *testing.T) {
			text := strings.NewReplacer(tc.edits...).Replace(operatorExample(t, tc.kind))
			expectOutput(t, text, "berth what-if --snapshot "+operatorExamples+"nodes.yaml -f - "+tc.flags, tc.status, tc.want...)
		})
	}
}

func TestWhatIfMakesTheGangThatAJobAsksFor(t *testing.T) {
	const (
		spec = `{parallelism: 3, %s template: {metadata: {%s}, spec: {containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 8}}}]}}}`
		job  = `{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: ` + spec + `}`
		cron = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: j}, spec: {jobTemplate: {spec: ` + spec + `}}}`

		annotated = `annotations: {berth.dev/gang: "true"}`
	)
	policy := func(text string) string { return "scheduling: {schedulingPolicy: {" + text + "}}," }
	for text, want := range map[string][]string{
		fmt.Sprintf(job, policy("gang: {}"), ""):            {"Only 2 of 3 required members", "3 of 3 would wait.", "WorkloadWithJob"},
		fmt.Sprintf(job, policy("gang: {minCount: 2}"), ""): {"1 of 3 would wait."},
		fmt.Sprintf(job, policy("basic: {}"), ""):           {"1 of 3 would wait."},
		fmt.Sprintf(cron, policy("gang: {}"), ""):           {"1 of 3 would wait.", "spec.scheduling has no effect"},
		fmt.Sprintf(job, "", annotated):                     {"Only 2 of 3 required members", "3 of 3 would wait."},
		fmt.Sprintf(cron, "", annotated):                    {"Only 2 of 3 required members", "3 of 3 would wait."},
	} {
		expectOutput(t, text, "berth what-if -f - --snapshot "+operatorExamples+"nodes.yaml", 3, want...)
	}
}

func TestAnOperatorsJobThatExistsIsKnownByItsPods(t *testing.T) {
	const pods = `---
{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: pretrain, uid: old}, spec: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pretrain-slice-0-0-x7k2p
  labels: {jobset.sigs.k8s.io/jobset-name: pretrain}
  ownerReferences: [{kind: Job, name: pretrain-slice-0, controller: true}]
spec: {nodeName: gpu-1, containers: [{name: c, resources: {limits: {nvidia.com/gpu: 8}}}]}
`
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	if err := os.WriteFile(file, []byte(operatorExample(t, "nodes")+pods), 0o600); err != nil {
		t.Fatal(err)
	}
	expectOutput(t, "", "berth explain jobset/pretrain --snapshot "+file, 0, "JobSet default/pretrain", "gpu-1")
	expectOutput(t, operatorExample(t, "jobset"), "berth what-if -f - --snapshot "+file, 0, "taken to be deleted first", "All would be placed.")
}

func TestOperatorsSchedulerNamesAreAnsweredAsTheSchedulerDoes(t *testing.T) {
	const forVolcano = `---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {schedulerName: volcano, containers: [{name: c}]}}
`
	const running = `---
apiVersion: v1
kind: Pod
metadata: {name: berth, namespace: kube-system}
spec: {nodeName: gpu-1, containers: [{name: c, command: [/berth-scheduler], args: ["--scheduler-names=NAMES"]}]}
status: {phase: Running}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: berth, namespace: kube-system}, spec: {holderIdentity: berth_1}}
`
	cluster := operatorExample(t, "nodes") + forVolcano
	expectOutput(t, cluster, "berth explain p --snapshot -", 0, "volcano, scheduler-plugins-scheduler", "would go to")
	for names, want := range map[string]string{"berth,volcano": "would go to", "berth,batch": `names the scheduler "volcano", and Berth answers to berth, batch`} {
		saved, _ := run(t, cluster+strings.Replace(running, "NAMES", names, 1), "berth snapshot --snapshot -")
		expectOutput(t, saved, "berth explain p --snapshot -", 0, "the scheduler in pod kube-system/berth", want)
	}
}
