package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/cli"
	"github.com/berth/berth/internal/snapshot"
)

const cluster = "testdata/cluster.yaml"

var spaces = regexp.MustCompile(" +")

// run returns both streams as one, with each run of spaces as one space.
func run(t testing.TB, stdin, line string) (output string, status int) {
	var out strings.Builder
	status = cli.Run(t.Context(), strings.Fields(line), cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &out})
	return spaces.ReplaceAllString(out.String(), " "), status
}

func pod(cpu, more string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: new}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: ` + cpu + `}}}], ` + more + `}}`
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 3
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: main, image: app, resources: {requests: {cpu: "1"}}}]
`

func TestCommands(t *testing.T) {
	for _, tc := range []struct {
		line, stdin string
		status      int
		want        []string
	}{
		{line: "explain large", want: []string{
			"Using Berth's default configuration", "Pod default/large is waiting.", "created 2m ago", "The nearest fit, a, is short of 1 cpu.",
			"Add 1 node like a.", "Ask for 1 cpu instead of 2.", "Wait for 1 pod to end, by about Jan 1 13:00 UTC (in 60m).",
		}},
		{line: "explain podgroup/train -n ml", want: []string{"cpu 1 1 1 1", "Beyond that, the nodes have room.", "Raise the max cpu of quota team from 1 to 2."}},
		{line: "explain job.batch train -n ml", want: []string{"Job ml/train is waiting.", "Gang ml/train (2 members waiting)"}},
		{line: "explain po/web", want: []string{"it is on a."}},
		{line: "explain train-0", status: 1, want: []string{"Pod default/train-0 does not exist, but there is one in namespace ml"}},
		{line: "explain secret/x", status: 1, want: []string{`cannot explain a "secret"`}},
		{line: "explain", status: 1, want: []string{"name one object"}},
		{line: "queue", want: []string{"1 pod/large 1 0", "Not shown: 1 job outside namespace default."}},
		{line: "queue -A", want: []string{"2 ml podgroup/train 2 0 team"}},
		{line: "quotas", want: []string{"QUOTA RESOURCE MIN SHARE USED REQUESTED MAX", "team cpu 0 0 0 0 1"}},
		{line: "check", want: []string{"Berth implements all of it.", "Warning: Pod ml/train-0, Pod ml/train-1\n spec.schedulerName: is missing"}},
		{line: "queue -o wide", status: 1, want: []string{"must be json or yaml"}},

		{line: "what-if -f -", stdin: pod("1", ""), want: []string{"would go to a", "All would be placed."}},
		{line: "what-if -f -", stdin: deployment, status: 3, want: []string{"1 of 3 would wait; the rest would go to a, b"}},
		{line: "what-if -f - --add-nodes 1 --like b", stdin: deployment, want: []string{"all 3 would be placed", "would start too\n default/large"}},
		{line: "what-if -f -", stdin: pod("4", "priorityClassName: urgent"), want: []string{"Would be evicted", "default/web a priority 0 Pod default/new"}},
		{line: "what-if --remove-node a", status: 3, want: []string{"The pods of node a: would wait"}},
		{line: "what-if -f - -n ml", status: 3, want: []string{"PodGroup ml/train: all 2 would be placed"},
			stdin: `{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: team}, spec: {max: {cpu: 2}}}`},
		{line: "what-if --remove-node z", status: 1, want: []string{"Node z does not exist"}},
		{line: "what-if -f -", stdin: "---\n---\n" + pod("1", "nodeSelecter: {}"), status: 1, want: []string{"standard input: document 2 (line 3)", `"spec.nodeSelecter"`}},
		{line: "what-if -f -", stdin: "{apiVersion: v1, kind: Pdo, metadata: {name: x}}", status: 1, want: []string{`unknown kind "Pdo"`}},
		{line: "what-if -f -", stdin: pod("1", "priorityClassName: none"), status: 1, want: []string{`PriorityClass "none" does not exist`}},
		{line: "what-if -f -", stdin: strings.Replace(deployment, "3", "2000000", 1), status: 1, want: []string{"from 0 to 150000"}},
		{line: "what-if -f -", stdin: pod("1GB", ""), status: 1, want: []string{`spec.containers[0].resources.requests.cpu`, `"1GB" is not a quantity`}},
		{line: "what-if -f -", stdin: strings.Replace(deployment, `"1"`, "two", 1), status: 1, want: []string{`spec.template.spec.containers[0].resources.requests.cpu`}},
		{line: "what-if -f -", stdin: strings.Replace(deployment, "app: api", "app: apo", 1), status: 1, want: []string{"spec.selector does not match"}},
		{line: "what-if -f - -n ml2", stdin: "{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}\n---\n" + pod("1", ""), status: 1, want: []string{`namespace "ml2" does not exist`}},
		{line: "what-if -f missing.yaml", status: 1, want: []string{"missing.yaml: no such file"}},
	} {
		t.Run(tc.line, func(t *testing.T) {
			out, status := run(t, tc.stdin, "berth --snapshot "+cluster+" "+tc.line)
			for _, want := range tc.want {
				if !strings.Contains(out, want) || status != tc.status {
					t.Fatalf("want status %d and %q, but got %d and:\n%s", tc.status, want, status, out)
				}
			}
		})
	}
}

func TestAnswersOnOtherClusters(t *testing.T) {
	const containers = `containers: [{name: main, resources: {requests: {cpu: 4}}}]`
	for _, tc := range []struct {
		line, more string
		status     int
		want       []string
	}{
		{line: "explain deploy/api", want: []string{"Deployment default/api is waiting."}, more: `{apiVersion: v1, kind: Pod, spec: {` + containers + `},
			metadata: {name: x, labels: {pod-template-hash: abc}, ownerReferences: [{kind: ReplicaSet, name: api-abc, controller: true}]}}`},
		{line: "queue", want: []string{"it can start by evicting 1 pod"}, more: pod("4", "priority: 9")},
		{line: "explain new", want: []string{"it can start by evicting 1 pod", "They must leave first."}, more: pod("4", "priority: 9")},
		{line: "what-if --remove-node a", status: 3, want: []string{"default/new:\n No node matches its node selector (kubernetes.io/hostname=a).", "default/web:\n The only node that it may use has "},
			more: pod("1", "nodeName: a, nodeSelector: {kubernetes.io/hostname: a}")},
		{line: "check", status: 3, want: []string{"Blocking: Pod default/x"}, more: `{apiVersion: v1, kind: Pod, spec: {` + containers + `},
			metadata: {name: x, annotations: {gang.scheduling.koordinator.sh/name: g, gang.scheduling.koordinator.sh/min-available: two}}}`},
		{line: "check", want: []string{`not an owner of Reservation "r"`, "lists more than the pod requests"}, more: `{apiVersion: v1, kind: Pod,
			spec: {nodeName: a, ` + containers + `}, metadata: {name: x, annotations: {
			scheduling.koordinator.sh/reservation-allocated: '{"uid": "r"}', scheduling.koordinator.sh/resource-status: '{"cpuset": "0-63"}'}}}
---
{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: r, uid: r}, status: {phase: Available, nodeName: a},
			spec: {ttl: 0s, owners: [{object: {namespace: ml}}], template: {spec: {` + containers + `}}}}`},
		{line: "check --config testdata/no-features.yaml", want: []string{
			"Warning: Pod ml/train-0", "metadata.labels[quota.scheduling.koordinator.sh/name]: has no effect, because the plugin ElasticQuota is not enabled",
		}},
		{line: "quotas --config testdata/no-features.yaml", want: []string{"the plugin ElasticQuota is not enabled in profile default-scheduler, although it is used by 2 pods"}},
	} {
		out, status := run(t, readCluster(t)+"---\n"+strings.ReplaceAll(tc.more, "\t", " "), "berth --snapshot - "+tc.line)
		for _, want := range tc.want {
			if !strings.Contains(out, want) || status != tc.status {
				t.Errorf("%s: want status %d and %q, but got %d and:\n%s", tc.line, tc.status, want, status, out)
			}
		}
	}
}

func readCluster(t testing.TB) string {
	text, err := os.ReadFile(cluster)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	clean := readCluster(t)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	asJSON, _ := run(t, clean, "berth snapshot --snapshot -")
	var asYAML strings.Builder
	cli.Run(t.Context(), []string{"berth", "snapshot", "--snapshot", cluster, "-o", "yaml"}, cli.Streams{Out: &asYAML, Err: t.Output()})
	const line = "berth explain large --snapshot -"
	want, _ := run(t, clean, line)
	for name, text := range map[string]string{
		"CRLF":                           strings.ReplaceAll(clean, "\n", "\r\n"),
		"a byte-order mark":              "\ufeff" + clean,
		"UTF-16":                         utf16,
		"empty documents":                "---\n# nothing\n---\n" + clean + "---\n",
		"a JSON List":                    asJSON,
		"JSON with a mark":               "\ufeff" + asJSON,
		"a YAML List":                    asYAML.String(),
		"a List too long to parse whole": strings.Replace(asYAML.String(), "items:\n", "items:\n"+strings.Repeat("# padding\n", 120_000), 1),
	} {
		if got, status := run(t, text, line); got != want || status != 0 {
			t.Errorf("%s: status %d and:\n%s\nwant:\n%s", name, status, got, want)
		}
	}
}

// A snapshot that a release has written must always open.
func TestStoredSnapshotOpens(t *testing.T) {
	want, _ := run(t, "", "berth queue -A --snapshot "+cluster)
	if got, status := run(t, "", "berth queue -A --snapshot testdata/snapshot.json"); got != want || status != 0 {
		t.Errorf("status %d and:\n%s\nwant:\n%s", status, got, want)
	}
}

// Programs read these names.
func TestJSONKeepsItsNames(t *testing.T) {
	out, _ := run(t, "", "berth explain pg/train -n ml -o json --snapshot "+cluster)
	var report struct {
		Kind   string
		Basis  struct{ Configuration struct{ Source string } }
		Result struct {
			State       string
			Obstacles   []struct{ Kind string }
			Suggestions []struct{ Changes []struct{ Action, To string } }
		}
	}
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	result := report.Result
	got := []string{report.Kind, report.Basis.Configuration.Source, result.State, result.Obstacles[0].Kind, result.Suggestions[0].Changes[0].Action, result.Suggestions[0].Changes[0].To}
	if want := "Explanation defaults Waiting Quota RaiseQuotaMax 2"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUsersTextCannotActOnTheTerminal(t *testing.T) {
	hostile := readCluster(t) + `---
{apiVersion: v1, kind: Pod, metadata: {name: "evil\e[2J\nerror: forged", annotations: {gang.scheduling.koordinator.sh/name: "g\e]0;x\a"}}, spec: {containers: []}}`
	for _, command := range []string{"queue", "check", "queue -o json", "queue -o yaml", "snapshot"} {
		out, _ := run(t, hostile, "berth --snapshot - "+command)
		if strings.ContainsAny(out, "\x1b\a") || strings.Contains(out, "\nerror: forged") || !strings.Contains(out, "]0;x") && !strings.Contains(out, "[2J") {
			t.Errorf("%s printed %q", command, out)
		}
	}
}

func TestConfigurationIsThatOfTheRunningScheduler(t *testing.T) {
	running := readCluster(t) + `---
apiVersion: v1
kind: Pod
metadata: {name: scheduler, namespace: system}
spec:
  nodeName: a
  containers: [{name: main, image: x, command: [/koord-scheduler, --config=/etc/s/file], volumeMounts: [{name: v, mountPath: /etc/s}]}]
  volumes: [{name: v, configMap: {name: settings}}]
status: {phase: Running}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: koord-scheduler, namespace: system}
spec: {holderIdentity: scheduler_1}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: system}
data:
  file: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    profiles: [{schedulerName: default-scheduler, plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}}]
---
{apiVersion: v1, kind: Pod, metadata: {name: odd, annotations: {gang.scheduling.koordinator.sh/name: g}}, spec: {containers: []}}`
	if out, _ := run(t, running, "berth check --snapshot -"); !strings.Contains(out, "Using Berth's default") || !strings.Contains(out, "give --lease-namespace") {
		t.Errorf("a Lease in any namespace is believed:\n%s", out)
	}
	out, status := run(t, running, "berth check --snapshot - --lease-namespace system")
	if !strings.Contains(out, "the scheduler in pod system/scheduler") || !strings.Contains(out, "Blocking: Pod default/odd") || status != 3 {
		t.Errorf("status %d and:\n%s", status, out)
	}
}

func TestOversizedSnapshotIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse.json")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, snapshot.MaxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	if out, status := run(t, "", "berth queue --snapshot "+path); status != 1 || !strings.Contains(out, "larger than the limit of 8 GiB") {
		t.Errorf("status %d and:\n%s", status, out)
	}
}

func TestAsAKubectlPlugin(t *testing.T) {
	if out, _ := run(t, "", "kubectl-berth explain --help"); !strings.Contains(out, "kubectl berth explain") {
		t.Errorf("the help does not name the plugin:\n%s", out)
	}
	if out, _ := run(t, "", "kubectl_complete-berth explain --snapshot "+cluster+" pod/la"); !strings.Contains(out, "pod/large") {
		t.Errorf("the pod is not offered:\n%s", out)
	}
}

func TestCompletionOffersTheOwnersOfWaitingPods(t *testing.T) {
	owned := func(name, labels, kind, owner string) string {
		return "---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", labels: {" + labels + "}, ownerReferences: [{apiVersion: v1, kind: " + kind +
			", name: " + owner + ", uid: u, controller: true}]}, spec: {containers: [{name: c, image: i}]}}\n"
	}
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	text := owned("a", "pod-template-hash: h", "ReplicaSet", "web-h") + owned("b", "jobset.sigs.k8s.io/jobset-name: train", "Job", "train-w-0") +
		owned("c", "leaderworkerset.sigs.k8s.io/name: serve", "StatefulSet", "serve-0")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for typed, want := range map[string]string{"deploy/": "web", "jobset/": "train", "job/": "train-w-0", "lws/": "serve", "sts/": "serve-0"} {
		if out, _ := run(t, "", "kubectl_complete-berth explain --snapshot "+file+" "+typed); !strings.HasPrefix(out, typed+want+"\n:") {
			t.Errorf("%s is completed as %q, want %s alone", typed, out, want)
		}
	}
}

// Whatever the file, there is an answer or an error, and no control character in either.
func FuzzFiles(f *testing.F) {
	for _, seed := range []string{readCluster(f), deployment, pod("1", "nodeName: a"), "items:\n- {}\nkind: List\n", `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"x"}}]}`, "\xff\xfe{\x00", "a: &a [*a]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, line := range []string{"berth queue -A --snapshot -", "berth what-if -f - --snapshot " + cluster} {
			if out, _ := run(t, text, line); out == "" || strings.ContainsAny(out, "\x00\x1b\r") {
				t.Fatalf("%s printed %q", line, out)
			}
		}
	})
}
