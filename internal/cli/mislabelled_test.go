package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandsNameALabelThatDoesNotServe(t *testing.T) {
	labelled := func(name, labels, node string) string {
		return `{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `, namespace: default, labels: {` + labels +
			`}}, spec: {schedulerName: berth, nodeName: "` + node + `", containers: [{name: main, image: app}]}}`
	}
	const typo, missing = "quota.scheduling.koordinator.sh/name: taem", `quota "taem" does not exist`
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	objects := "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {cpu: 4}}}\n---\n" + labelled("runs", typo, "a")
	if err := os.WriteFile(file, []byte(objects), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		line, stdin, says string
		status            int
	}{
		{"check", "", missing, 3},
		{"queue", "", missing, 0},
		{"explain runs", "", missing, 0},
		{"what-if -f -", labelled("new", typo, ""), missing, 3},
		{"what-if -f -", labelled("new", `scheduling.koordinator.sh/reservation-ignored: "true"`, ""), "serves only system-critical pods", 0},
	} {
		if out, status := run(t, tc.stdin, "berth --snapshot "+file+" "+tc.line); status != tc.status || !strings.Contains(out, tc.says) {
			t.Errorf("%s: got status %d, want %d and %q in:\n%s", tc.line, status, tc.status, tc.says, out)
		}
	}
	if out, _ := run(t, "", "berth --snapshot "+file+" queue -n other"); strings.Contains(out, missing) {
		t.Errorf("another namespace is shown:\n%s", out)
	}
}

func TestQuotasSaysWhatIsUsedOutsideThem(t *testing.T) {
	// The quota is not named after its namespace, and so does not serve it.
	const objects = `{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {cpu: 4, memory: 4Gi}}}
---
{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: cv, namespace: vision}, spec: {max: {cpu: 2}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: vision}, spec: {nodeName: a, containers: [{name: c, image: app, resources: {requests: {cpu: 3, memory: 1Gi}}}]}}`
	if out, _ := run(t, objects, "berth --snapshot - quotas"); !strings.Contains(out, "Pods outside any quota use 3 cpu.") {
		t.Errorf("got:\n%s", out)
	}
}
