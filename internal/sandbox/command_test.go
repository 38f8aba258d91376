package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/sandbox/child"
)

func runCommand(t *testing.T, scheduler child.Command, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	cmd := NewCommand(scheduler, scheduler)
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

const emptyConfig = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBadInputStartsNothing(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.yaml")
	const node = "{apiVersion: v1, kind: Node, metadata: {name: a, annotations: {sandbox.berth.dev/%s: '%s'}}}"
	for arg, want := range map[string]string{
		fileWith(t, fmt.Sprintf(node, "stage", "last")):              "(line 1): annotation sandbox.berth.dev/stage: must be",
		fileWith(t, fmt.Sprintf(node, "system-usage", "6")):          "(line 1): annotation sandbox.berth.dev/system-usage: must be",
		fileWith(t, fmt.Sprintf(node, "system-usage", `{"cpu":-1}`)): "must not be negative",
		"--config=" + fileWith(t, emptyConfig+"parallelism: many"):   "parallelism",
		missing:               "missing.yaml: no such file",
		"--config=" + missing: "--config: ",
		"--scheduler-names=":  "--scheduler-names: at least one",
		"--job-run-time=0":    "must be positive",
	} {
		if out, err := runCommand(t, child.Command{}, arg); out != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got output %q and error %v, want only an error with %q", arg, out, err, want)
		}
	}
}

func TestSchedulerThatExitsEndsTheSandbox(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	config, tmp := fileWith(t, emptyConfig), t.TempDir()
	t.Setenv("TMPDIR", tmp)
	_, err := runCommand(t, child.Command{Name: "echo", Path: "echo"}, "--config="+config)
	want := "echo ended (exit status 0); its log ends with:\n--"
	if err == nil || !strings.HasPrefix(err.Error(), want) || !strings.Contains(err.Error(), "--config="+config) {
		t.Errorf("got %v, want it to start with %q and name the file", err, want)
	}
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
