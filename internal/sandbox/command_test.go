package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/sandbox/child"
)

func runCommand(t *testing.T, scheduler child.Command, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	cmd := NewCommand(scheduler)
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestBadInputStartsNothing(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.yaml")
	for arg, want := range map[string]string{
		missing:               "missing.yaml: no such file",
		"--config=" + missing: "--config: ",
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
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	_, err := runCommand(t, child.Command{Name: "echo", Path: "echo"}, "--config="+os.DevNull)
	const want = "echo ended (exit status 0); its log ends with:\n--config=/dev/null --kubeconfig="
	if err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want it to start with %q", err, want)
	}
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
