package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandsKnowPreAllocationAndPlaceholders(t *testing.T) {
	adopter := func(cpu string) string {
		return `{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: new}, spec: {preAllocation: true,
  allocatePolicy: Restricted, allocateOnce: false, owners: [{labelSelector: {matchLabels: {app: cache}}}],
  template: {spec: {schedulerName: berth, containers: [{name: main, resources: {requests: {cpu: ` + cpu + `}}}]}}}}`
	}
	owner := func(app, cpu string) string {
		return strings.Replace(pod(cpu, ""), "name: new", "name: new, labels: {app: "+app+"}", 1)
	}
	// Both must come through a snapshot whole.
	copied := filepath.Join(t.TempDir(), "snapshot.json")
	written, _ := run(t, "", "berth --snapshot testdata/adoption.yaml snapshot")
	if err := os.WriteFile(copied, []byte(written), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		line, stdin string
		status      int
		want        string
	}{
		{line: "check", want: "All are valid, and ask for nothing that Berth lacks."},
		{line: "what-if -f -", stdin: adopter("4"), want: "would go to cache-node (adopting default/cache-0)"},
		{line: "what-if -f - -o json", stdin: adopter("4"), want: `"adopts": [`},
		{line: "what-if -f -", stdin: owner("web", "6"), want: "would go to web-node (Reservation placeholder)"},
		{line: "what-if -f -", stdin: owner("db", "2"), want: "would go to db-node (Reservation db)"},
		{line: "explain reservation/hopeful", want: "no pod match reservation with pre allocation required"},
	} {
		t.Run(tc.line, func(t *testing.T) {
			if out, status := run(t, tc.stdin, "berth --snapshot "+copied+" "+tc.line); !strings.Contains(out, tc.want) || status != tc.status {
				t.Fatalf("want %q and status %d, but got %d:\n%s", tc.want, tc.status, status, out)
			}
		})
	}
}
