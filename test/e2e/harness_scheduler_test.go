package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/sandbox/child"
	"github.com/berth/berth/test/harness"
)

// scheduler is a child process, and the proxy through which it reaches the server.
type scheduler struct {
	*child.Process
	proxy *harness.Proxy

	cluster *cluster
	program harness.Program
	// executable is empty for this code.
	executable string
	account    account
	dir        string
	// args are flags, of which the last of a name wins.
	args []string
	port int
}

// startBerth starts Berth with its own defaults, and waits until it is in sync.
func (c *cluster) startBerth() *scheduler {
	c.t.Helper()
	return c.newScheduler(berth).start().awaitSync()
}

func (c *cluster) newScheduler(p harness.Program) *scheduler {
	c.t.Helper()
	s := &scheduler{
		cluster: c, program: p, account: berthAccount, proxy: harness.NewProxy(c.t, c.Config()), dir: c.t.TempDir(),
		args: []string{"--secure-port=0", "--bind-address=127.0.0.1", "--leader-elect=false"},
	}
	if p == berth {
		s.flags("--port=0")
	}
	return s
}

func (s *scheduler) path(name string) string { return filepath.Join(s.dir, name) }

func (s *scheduler) as(a account) *scheduler {
	s.account = a
	return s
}

func (s *scheduler) flags(args ...string) *scheduler {
	s.args = append(s.args, args...)
	return s
}

// configf gives the scheduler a configuration file, less its header.
func (s *scheduler) configf(format string, args ...any) *scheduler {
	s.cluster.t.Helper()
	const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	check(s.cluster.t, os.WriteFile(s.path("config.yaml"), []byte(header+fmt.Sprintf(format, args...)), 0o600))
	return s.flags("--config=" + s.path("config.yaml"))
}

// plugin configures one profile with one of Berth's features. args is in YAML's flow style.
func (s *scheduler) plugin(name, args string) *scheduler {
	s.cluster.t.Helper()
	return s.configf(`
profiles:
- schedulerName: berth
  plugins: {multiPoint: {enabled: [{name: %[1]s}]}}
  pluginConfig: [{name: %[1]s, args: {%[2]s}}]`, name, args)
}

// serving switches the health and metrics endpoints on.
func (s *scheduler) serving() *scheduler {
	s.cluster.t.Helper()
	s.port = s.cluster.freePort()
	return s.flags("--secure-port="+strconv.Itoa(s.port), "--cert-dir="+s.dir)
}

// freePort returns a loopback port for a child to listen on.
func (c *cluster) freePort() int {
	t := c.t
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	// A closed connection lingers, and keeps the port from all who do not ask for it by number.
	client, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	check(t, err)
	accepted, err := listener.Accept()
	check(t, err)
	check(t, errors.Join(accepted.Close(), client.Close(), listener.Close()))
	return listener.Addr().(*net.TCPAddr).Port
}

func (s *scheduler) start() *scheduler {
	t := s.cluster.t
	t.Helper()
	s.Process = harness.Launch{Program: s.program, Executable: s.executable, Args: s.args, Proxy: s.proxy, Token: s.cluster.token(t, s.account), Dir: s.dir}.Start(t)
	t.Cleanup(func() {
		s.Kill()
		if log := s.log(); t.Failed() || strings.Contains(log, "panic") || strings.Contains(log, "DATA RACE") {
			t.Errorf("the log of %s:\n%s", s.program, log)
		}
	})
	return s
}

func (s *scheduler) log() string {
	s.cluster.t.Helper()
	text, err := os.ReadFile(s.path("log"))
	check(s.cluster.t, err)
	return string(text)
}

func (s *scheduler) awaitLog(text string) {
	s.cluster.t.Helper()
	s.cluster.eventually(fmt.Sprintf("the log says %q", text), func() bool {
		check(s.cluster.t, s.Err())
		return strings.Contains(s.log(), text)
	})
}

func (s *scheduler) awaitSync() *scheduler {
	s.cluster.t.Helper()
	s.awaitLog("In sync with the cluster")
	return s
}

// probe asks an endpoint without credentials, as a kubelet does.
func (s *scheduler) probe(path string) error {
	_, err := s.fetch(path, "")
	return err
}

func (s *scheduler) fetch(path, token string) (string, error) {
	client, err := kubernetes.NewForConfig(&rest.Config{
		Host:            fmt.Sprintf("https://127.0.0.1:%d", s.port),
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAFile: s.path("berth-scheduler.crt")},
	})
	if err != nil {
		return "", err
	}
	body, err := client.RESTClient().Get().AbsPath(path).DoRaw(s.cluster.t.Context())
	return string(body), err
}

// pending counts pods by the queue label of scheduler_pending_pods.
type pending struct{ Active, Backoff, Unschedulable, Gated int }

func (s *scheduler) awaitPending(want pending) {
	c := s.cluster
	c.t.Helper()
	var samples []string
	for queue, pods := range map[string]int{"active": want.Active, "backoff": want.Backoff, "unschedulable": want.Unschedulable, "gated": want.Gated} {
		samples = append(samples, fmt.Sprintf("scheduler_pending_pods{queue=%q} %d\n", queue, pods))
	}
	await(c, fmt.Sprintf("the pending pods are %+v", want), func() (found string) {
		metrics, err := s.fetch("/metrics", c.Config().BearerToken)
		check(c.t, err)
		for line := range strings.Lines(metrics) {
			if strings.HasPrefix(line, "scheduler_pending_pods") {
				found += line
			}
		}
		return found
	}, func(found string) bool { return containsAll(found, samples) })
}

// requireQuiet checks that the scheduler sends no matching request while several
// rounds of its delayed writes pass.
func (s *scheduler) requireQuiet(matches harness.Matcher) {
	s.cluster.t.Helper()
	s.cluster.catchUp()
	before := s.proxy.Count(matches)
	for range 3 {
		s.cluster.catchUp()
	}
	for _, r := range s.proxy.Seen(matches)[before:] {
		s.cluster.t.Errorf("the scheduler sent %s %s while nothing changed", r.Method, r.Path)
	}
}

// delayWatches returns once the scheduler's watch of the resource is held.
func (s *scheduler) delayWatches(resource string) (resume func()) {
	s.cluster.t.Helper()
	watches := harness.WatchesOf("/" + resource)
	before := s.proxy.Count(watches)
	resume = s.proxy.DelayWatches(resource)
	s.cluster.eventually("a watch of "+resource+" is held", func() bool { return s.proxy.Count(watches) > before })
	return resume
}
