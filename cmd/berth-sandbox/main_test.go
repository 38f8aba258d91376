package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cli"
)

const (
	// asMainEnv makes the test binary the program itself, and asBerthEnv the berth command.
	asMainEnv  = "BERTH_TEST_AS_MAIN"
	asBerthEnv = "BERTH_TEST_AS_BERTH"
)

func TestMain(m *testing.M) {
	if os.Getenv(asMainEnv) != "" {
		main()
		return
	}
	if os.Getenv(asBerthEnv) != "" {
		os.Exit(cli.Run(context.Background(), os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}
	m.Run()
}

// runOnce returns the output of a run that must succeed and leave nothing behind.
func runOnce(t *testing.T, args ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// The comma must not split a flag that has the folder's path. The name is short, since a socket is in it.
	tmp, err := os.MkdirTemp("", "a,b")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(tmp)
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), self, append([]string{"--once", "--job-run-time=1h"}, args...)...)
	cmd.Env = append(os.Environ(), asMainEnv+"=1", "TMPDIR="+tmp)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || stderr.Len() > 0 {
		t.Fatalf("%v\n%s%s", err, out, &stderr)
	}
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	return string(out)
}

func TestSchedulerNames(t *testing.T) {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: node-1}, status: {capacity: {cpu: 1}}}"
	for flag, names := range map[string][]string{"--once": {"volcano", "scheduler-plugins-scheduler"}, "--scheduler-names=batch,other": {"batch", "other"}} {
		t.Run(names[0], func(t *testing.T) {
			t.Parallel()
			text, file := node, filepath.Join(t.TempDir(), "cluster.yaml")
			for _, name := range names {
				text += fmt.Sprintf("\n---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {schedulerName: %[1]s, containers: [{name: c, image: i}]}}", name)
			}
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			if out := runOnce(t, flag, file); !strings.Contains(out, "1 node, 2 pods: 2 running") {
				t.Errorf("got:\n%s", out)
			}
		})
	}
}
