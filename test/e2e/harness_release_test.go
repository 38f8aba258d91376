//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// lastRelease is the revision that users upgrade from.
const lastRelease = "84c2b87"

// pastRelease is the folder with its source, and its programs under bin.
type pastRelease string

func (r pastRelease) chart() string { return filepath.Join(string(r), "deploy", "chart") }

func (r pastRelease) program(name string) string { return filepath.Join(string(r), "bin", name) }

// buildLastRelease always uses one folder, so that Go's build cache serves every run but the first.
func buildLastRelease(t *testing.T) pastRelease {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a build of the last release")
	}
	const checkout = "../.."
	if output, err := exec.CommandContext(t.Context(), "git", "-C", checkout, "cat-file", "-e", lastRelease+"^{commit}").CombinedOutput(); err != nil {
		t.Skipf("needs git, and a history with %s: %v %s", lastRelease, err, output)
	}
	cache, err := os.UserCacheDir()
	check(t, err)
	dir := filepath.Join(cache, "berth", "release-"+lastRelease)
	check(t, os.MkdirAll(dir, 0o755))
	archive := filepath.Join(t.TempDir(), "source.tar")
	outputOf(t, checkout, "git", "archive", "--output", archive, lastRelease)
	outputOf(t, dir, "tar", "-xf", archive)
	outputOf(t, dir, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "bin/", "./cmd/berth-scheduler", "./cmd/berth")
	return pastRelease(dir)
}

func outputOf(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return string(output)
}
