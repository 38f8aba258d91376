package cli_test

import (
	"slices"
	"strings"
	"testing"
)

const fairShareExample = " --snapshot ../../examples/fair-share/cluster.yaml"

const untidyQuotas = `
{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: a, labels: {quota.scheduling.koordinator.sh/parent: b}}}
---
{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: b, labels: {quota.scheduling.koordinator.sh/parent: a}, annotations: {berth.dev/usage: "{"}}}
---
{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: flat, namespace: ml}}
`

const longRecord = `
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: old
  annotations:
    berth.dev/usage: '{"quota":"old","since":"2029-01-01T00:00:00Z","at":"2030-01-01T00:00:00Z","resources":{"memory":{"hours":2147483648},"example.com/tpu":{"hours":5}}}'
`

func TestUsageAndFairShare(t *testing.T) {
	const fair = fairShareExample + " --config ../../examples/fair-share/config.yaml"
	for _, tc := range []struct {
		line, stdin string
		status      int
		want        []string
	}{
		{"usage" + fairShareExample, "", 0, []string{"from 2030-01-01 00:00 to 2030-01-08 00:00 UTC", "\nspeech - - -\n", "\nvision 1008.0 0.0 0.0\n"}},
		{"usage --since 90m" + fairShareExample, "", 0, []string{"\nvision 9.0 "}},
		{"usage --since 30d" + fairShareExample, "", 0, []string{"\nvision 1008.0 0.0 0.0 recorded since 2030-01-01 00:00\n"}},
		{"usage --since 2030-01-02 --until 2030-01-04T02:00:00+02:00" + fairShareExample, "", 0, []string{"\nvision 288.0 "}},
		{"usage --until 5d" + fairShareExample, "", 0, []string{"from 2029-12-27 00:00 to 2030-01-03 00:00", "\nvision 288.0 "}},
		{"usage --until 2040-01-01 -o json" + fairShareExample, "", 0, []string{`"kind": "Usage"`, `"until": "2030-01-08T00:00:00Z"`, `"gpu": 1008`}},
		{"usage -n other" + fairShareExample, "", 0, []string{"There are no quotas."}},
		{"usage --since 1h --until 2h" + fairShareExample, "", 1, []string{"which is not before"}},
		{"usage --since yesterday" + fairShareExample, "", 1, []string{"must be a duration"}},
		{"usage --snapshot -", untidyQuotas, 0, []string{"no quota has a record yet", "metrics count ml/flat", "a - - -", "b - - -"}},
		{"check --snapshot -", untidyQuotas, 3, []string{"berth.dev/usage"}},
		{"usage --since 2y --snapshot -", longRecord, 0, []string{"MEMORY (GiB) EXAMPLE.COM/TPU", "old 0.0 0.0 2.0 5.0"}},
		{"usage --since 200d --snapshot -", longRecord, 0, []string{"known only in total"}},

		{"quotas" + fairShareExample, "", 0, []string{"MAX\n", "vision nvidia.com/gpu 0 4 0 4 8\n"}},
		{"quotas" + fair, "", 0, []string{"MAX PAST USE\n", "vision nvidia.com/gpu 0 2 0 4 8 1.49\n"}},
		{"explain pod/train" + fair, "", 0, []string{"number 3 in the queue", "quota vision has used 1.49 times its entitlement"}},
	} {
		output, status := run(t, tc.stdin, "berth "+tc.line)
		if status != tc.status || slices.ContainsFunc(tc.want, func(want string) bool { return !strings.Contains(output, want) }) {
			t.Errorf("%s: want status %d and %q, got %d and:\n%s", tc.line, tc.status, tc.want, status, output)
		}
	}
}

func TestASnapshotKeepsTheRecord(t *testing.T) {
	copied, _ := run(t, "", "berth snapshot -o json"+fairShareExample)
	if output, _ := run(t, copied, "berth usage --snapshot -"); !strings.Contains(output, "\nvision 1008.0 ") {
		t.Errorf("got:\n%s", output)
	}
}
