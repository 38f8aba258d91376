package child_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth/berth/internal/sandbox/child"
)

// shell runs a script, and waits until it has logged something.
func shell(t *testing.T, script string) *child.Process {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	p, err := child.Start(child.Command{Name: "script", Path: "sh", Args: []string{"-c", script}, Env: []string{"WORD=hello"}, LogFile: log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	err = wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		data, err := os.ReadFile(log)
		return len(data) > 0, err
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEarlyExitQuotesTheEndOfTheLog(t *testing.T) {
	p := shell(t, `seq 10000; echo $WORD >&2; exit 3`)
	<-p.Done()
	const want = "script ended (exit status 3); its log ends with:\n9997\n9998\n9999\n10000\nhello"
	for _, err := range []error{p.Err(), p.Stop()} {
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestStopAllowsACleanExit(t *testing.T) {
	p := shell(t, `trap 'exit 0' TERM; echo up; while :; do :; done`)
	if err := p.Err(); err != nil {
		t.Errorf("Err while running: %v", err)
	}
	if err := p.Stop(); err != nil {
		t.Errorf("Stop: %v", err)
	}
}

func TestKillCannotBeIgnored(t *testing.T) {
	p := shell(t, `trap '' TERM; echo up; while :; do :; done`)
	p.Kill()
	if err := p.Err(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("got %v, want the process killed", err)
	}
}

func TestMissingProgramIsNamed(t *testing.T) {
	dir := t.TempDir()
	_, err := child.Start(child.Command{Name: "ghost", Path: filepath.Join(dir, "none"), LogFile: filepath.Join(dir, "log")})
	if err == nil || !strings.HasPrefix(err.Error(), "start ghost:") {
		t.Errorf("got %v, want an error that names the process", err)
	}
}
