package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// asMainEnv makes the test binary the program itself.
const asMainEnv = "BERTH_TEST_AS_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asMainEnv) != "" {
		main()
		return
	}
	m.Run()
}

func TestBundledExample(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	tmp := t.TempDir()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), self, "--once", "--job-run-time=1h")
	cmd.Env = append(os.Environ(), asMainEnv+"=1", "TMPDIR="+tmp)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || stderr.Len() > 0 {
		t.Fatalf("%v\n%s%s", err, out, &stderr)
	}
	for _, want := range []string{
		`4 nodes, 9 pods: 8 running, 0 finished, 1 waiting\n`,
		`gpu-b-1 +train-\w+, train-\w+\n`,
		`too-big\n.*Insufficient nvidia.com/gpu`,
	} {
		if !regexp.MustCompile(want).Match(out) {
			t.Errorf("the output does not match %s:\n%s", want, out)
		}
	}
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
