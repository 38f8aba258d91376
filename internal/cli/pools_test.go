package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandsKnowPools(t *testing.T) {
	const quotaInH100 = `{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, spec: {max: {cpu: 8}}, metadata: {name: speech-h100,
  labels: {quota.scheduling.koordinator.sh/parent: h100}, annotations: {quota.scheduling.koordinator.sh/namespaces: '["speech"]'}}}`
	const widerPool = `{apiVersion: quota.koordinator.sh/v1alpha1, kind: ElasticQuotaProfile, metadata: {name: a100},
  spec: {quotaName: a100, nodeSelector: {}, resourceRatio: much}}`
	// The pools must come through a snapshot whole.
	copied := filepath.Join(t.TempDir(), "snapshot.json")
	written, _ := run(t, "", "berth --snapshot testdata/pools.yaml snapshot")
	if err := os.WriteFile(copied, []byte(written), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		line, stdin string
		want        []string
	}{
		{line: "quotas", want: []string{"a100 (pool) cpu 4 ", "└─ speech-a100 cpu 4 4 4 8 16", "a100 1 model=a100 cpu 4 4 0", "h100 1 model=h100 cpu 8 0 1"}},
		{line: "quotas -o json", want: []string{`"selector": "model=h100"`, `"others": "1"`}},
		{line: "explain more -n speech", want: []string{"quota speech-a100; for pool a100", "The only node that it may use in pool a100 has no cpu free.", "Add 1 node like a100-1."}},
		{line: "check", want: []string{"quota speech-a100 does not cover pool h100, so it can be reclaimed at any time", "speech/stray"}},
		{line: "what-if -f -", stdin: quotaInH100, want: []string{"would go to h100-1"}},
		{line: "what-if -f -", stdin: widerPool, want: []string{"would go to h100-1", "spec.resourceRatio"}},
	} {
		t.Run(tc.line, func(t *testing.T) {
			out, _ := run(t, tc.stdin, "berth --snapshot "+copied+" "+tc.line)
			for _, want := range tc.want {
				if !strings.Contains(out, want) {
					t.Fatalf("want %q, but got:\n%s", want, out)
				}
			}
		})
	}
}
