package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth/berth/test/manual"
)

const repositoryDir = "../.."

// givens has the commands that make what a guide takes its reader to have already.
func givens() map[string][]string {
	return map[string][]string{
		"cluster.md": {"berth-sandbox --job-run-time=1h examples/two-racks"},
		"replace-koord-scheduler.md": {
			"berth-sandbox examples/two-racks",
			"kubectl -n koordinator-system create deployment koord-scheduler --image=koord-scheduler",
		},
	}
}

// TestGuides follows each guide as a reader would: it saves the manifests, runs the
// commands of the console blocks in a shell, and expects the output that they show.
func TestGuides(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	pages, err := manual.Pages(os.DirFS(repositoryDir))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		name := path.Base(page.Path)
		if !page.IsGuide() || len(page.Steps()) == 0 {
			continue
		}
		t.Run(strings.TrimSuffix(name, ".md"), func(t *testing.T) {
			t.Parallel()
			var steps []manual.Step
			for _, command := range givens()[name] {
				steps = append(steps, manual.Step{Command: command})
			}
			steps = append(steps, page.Steps()...)
			for _, tool := range []string{"kubectl", "helm"} {
				needed := slices.ContainsFunc(steps, func(s manual.Step) bool { return strings.Contains(s.Command, tool) })
				if _, err := exec.LookPath(tool); needed && err != nil {
					t.Skipf("needs %s on the PATH", tool)
				}
			}
			r := newReader(t, page)
			for _, step := range steps {
				r.follow(step)
			}
		})
	}
}

// reader has a folder that looks like a checkout, and the commands on its PATH.
type reader struct {
	t   *testing.T
	dir string
	// kubeconfig is the sandbox's, once that runs.
	kubeconfig string
}

func newReader(t *testing.T, page manual.Page) *reader {
	r := &reader{t: t, dir: t.TempDir()}
	self, err := os.Executable()
	r.must(err)
	for _, folder := range []string{"examples", "deploy"} {
		r.must(os.CopyFS(filepath.Join(r.dir, folder), os.DirFS(filepath.Join(repositoryDir, folder))))
	}
	for command, env := range map[string]string{
		"berth":           asBerthEnv + "=1",
		"berth-sandbox":   asMainEnv + "=1",
		"berth-scheduler": asMainEnv + "=1 " + schedulerEnv + "=" + berth,
	} {
		r.must(os.WriteFile(filepath.Join(r.dir, command), fmt.Appendf(nil, "#!/bin/sh\n%s exec '%s' \"$@\"\n", env, self), 0o700))
	}
	for _, block := range page.Blocks {
		if name := block.FileName(); name != "" {
			r.must(os.WriteFile(filepath.Join(r.dir, name), []byte(block.Text), 0o600))
		}
	}
	return r
}

func (r *reader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *reader) shell(line string) *exec.Cmd {
	cmd := exec.CommandContext(r.t.Context(), "sh", "-c", line)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "HOME="+r.dir, "KUBECONFIG="+r.kubeconfig, "PATH="+r.dir+":"+os.Getenv("PATH"))
	return cmd
}

var (
	// onlyReads matches the commands that a reader repeats until the cluster has caught up.
	onlyReads      = regexp.MustCompile(`^(berth |kubectl (-n \S+ )?get )[^|]*$`)
	kubeconfigLine = regexp.MustCompile(`export KUBECONFIG='?([^'\n]+)'?\n`)
)

func (r *reader) follow(step manual.Step) {
	run := func() (string, error) {
		out, err := r.shell(step.Command).CombinedOutput()
		return string(out), err
	}
	switch {
	case strings.HasPrefix(step.Command, "berth-sandbox"):
		r.startSandbox(step)
	case r.kubeconfig == "" && !strings.Contains(step.Command, "--snapshot"):
		r.t.Fatalf("$ %s\nThe guide must start a sandbox first, or be given one.", step.Command)
	case onlyReads.MatchString(step.Command):
		r.await(step, func() (string, bool) {
			out, err := run()
			// With this status, berth answers that something would wait.
			return out, (err == nil || err.Error() == "exit status 3") && step.Matches(out)
		})
	default:
		if out, err := run(); err != nil || !step.Matches(out) {
			r.fail(step, fmt.Sprintln(out, err))
		}
	}
}

// startSandbox leaves it running until the test ends.
func (r *reader) startSandbox(step manual.Step) {
	log, err := os.Create(filepath.Join(r.dir, "sandbox.log"))
	r.must(err)
	defer log.Close()
	cmd := r.shell("exec " + step.Command)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	r.must(cmd.Start())
	r.t.Cleanup(func() { _ = cmd.Wait() }) // It can only report that the test has ended.
	r.await(step, func() (string, bool) {
		out, err := os.ReadFile(log.Name())
		r.must(err)
		match := kubeconfigLine.FindSubmatch(out)
		if match != nil {
			r.kubeconfig = string(match[1])
		}
		return string(out), match != nil && step.Matches(string(out))
	})
}

func (r *reader) await(step manual.Step, look func() (out string, done bool)) {
	var out string
	err := wait.PollUntilContextTimeout(r.t.Context(), time.Second, 3*time.Minute, true, func(context.Context) (done bool, _ error) {
		out, done = look()
		return done, nil
	})
	if err != nil {
		r.fail(step, out)
	}
}

func (r *reader) fail(step manual.Step, out string) {
	r.t.Fatalf("$ %s\nThe page shows:\n%s\nbut the command printed:\n%s", step.Command, strings.Join(step.Output, ""), out)
}
