package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/sandbox/child"
	"github.com/berth/berth/test/harness"
)

const election = "leaderElection: {leaderElect: true, resourceName: berth, leaseDuration: 4s, renewDeadline: 3s, retryPeriod: 250ms}"

// pair is two replicas behind one proxy.
type pair struct {
	*harness.Proxy
	t        *testing.T
	launch   harness.Launch
	replicas [2]running
}

type running struct {
	*child.Process
	dir string
}

func (r running) log() string {
	text, _ := os.ReadFile(filepath.Join(r.dir, "log")) // A replica that has just started may have none.
	return string(text)
}

func newPair(t *testing.T, c *cluster, configuration string) *pair {
	t.Helper()
	file := filepath.Join(t.TempDir(), "config.yaml")
	check(t, os.WriteFile(file, []byte(configuration+election), 0o600))
	p := &pair{Proxy: harness.NewProxy(t, c.Config()), t: t}
	p.launch = harness.Launch{Program: berth, Proxy: p.Proxy, Token: c.Config().BearerToken, Args: []string{"--config=" + file, "--secure-port=0", "--port=0"}}
	for i := range p.replicas {
		p.start(i)
	}
	return p
}

func (p *pair) start(i int) {
	p.launch.Dir = p.t.TempDir()
	p.replicas[i] = running{Process: p.launch.Start(p.t), dir: p.launch.Dir}
}

// revive starts again the replicas that have exited, as their kubelet would.
func (p *pair) revive() error {
	for i, r := range p.replicas {
		if log := r.log(); strings.Contains(log, "panic") || strings.Contains(log, "DATA RACE") {
			return fmt.Errorf("a replica has met a bug:\n%s", log)
		}
		if r.Err() != nil {
			p.start(i)
		}
	}
	return nil
}

// killLeader reports whether there was one.
func (p *pair) killLeader() bool {
	for _, r := range p.replicas {
		if r.Err() == nil && strings.Contains(r.log(), "and leading") {
			r.Kill()
			return true
		}
	}
	return false
}

func (p *pair) logs() string {
	return "one replica:\n" + p.replicas[0].log() + "the other:\n" + p.replicas[1].log()
}
