package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

const configHeader = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func tempFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func parseFlags(t *testing.T, args ...string) *options {
	t.Helper()
	opts, fs := newOptions(), pflag.NewFlagSet(commandName, pflag.ContinueOnError)
	opts.addFlags(fs)
	if err := fs.Parse(args); err != nil {
		t.Fatal(err)
	}
	return opts
}

func TestOnlyGivenFlagsOverrideTheFile(t *testing.T) {
	path := tempFile(t, configHeader+
		"clientConnection: {kubeconfig: from-file, qps: 7}\nleaderElection: {resourceName: from-file, leaseDuration: 1m}\nenableProfiling: false")
	cfg, err := parseFlags(t, "--config", path, "--kubeconfig=from-flag", "--leader-elect-resource-name=from-flag",
		"--feature-gates=", "--feature-gates=MultiQuotaTree=true").config()
	if err != nil {
		t.Fatal(err)
	}
	client, election := cfg.Upstream.ClientConnection, cfg.Upstream.LeaderElection
	if client.Kubeconfig != "from-flag" || election.ResourceName != "from-flag" || !cfg.Settings.Quotas.MultiTree {
		t.Errorf("a flag was ignored: %+v", cfg)
	}
	if client.QPS != 7 || election.LeaseDuration.Duration != time.Minute || cfg.Upstream.EnableProfiling {
		t.Errorf("a flag's default replaced the file's value: %+v", cfg.Upstream)
	}
}

func TestBadCommandLines(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for want, args := range map[string][]string{
		"pass --kubeconfig":            nil,
		"cannot be used with --config": {"--config", tempFile(t, configHeader), "--scheduler-names=a"},
		"at least one scheduler name":  {"--scheduler-names="},
		"no such file":                 {"--kubeconfig", filepath.Join(t.TempDir(), "absent")},
		"names no server":              {"--kubeconfig", tempFile(t, "")},
		"leaderElection.leaseDuration": {"--leader-elect-lease-duration=5s"},
		"--secure-port":                {"--secure-port=70000"},
	} {
		if _, err := newProcess(parseFlags(t, args...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one containing %q", args, err, want)
		}
	}
}
