package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/version"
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
		"--port 70000":                 {"--port=70000"},
		"--secure-port":                {"--secure-port=70000"},
	} {
		if _, err := newProcess(parseFlags(t, args...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one containing %q", args, err, want)
		}
	}
}

func TestKoordinatorCommandLine(t *testing.T) {
	stock := []string{"--port=10251", "--authentication-skip-lookup=true", "--v=4", "--feature-gates=", "--config=" + tempFile(t, configHeader)}
	for _, tc := range []struct{ more, noEffect []string }{
		{},
		{
			[]string{"-s", "10", "-f", "--controller-plugins=*,-Reservation", "--scheduling-timeout=1m", "--logtostderr", "--feature-gates=SyncBarrier=true"},
			[]string{"--controller-plugins", "--debug-filters", "--debug-scores", "--logtostderr", "--scheduling-timeout", "feature gate SyncBarrier"},
		},
	} {
		cfg, err := parseFlags(t, append(stock, tc.more...)...).config()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(tc.noEffect, cfg.NoEffect, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%q: named as without effect (-want +got):\n%s", tc.more, diff)
		}
	}
}

func TestWrittenConfigKeepsTheFlags(t *testing.T) {
	path := filepath.Join(t.TempDir(), "written.yaml")
	if err := parseFlags(t, "--write-config-to", path, "--scheduler-names=a", "--kube-api-qps=7").writeConfig(); err != nil {
		t.Fatal(err)
	}
	cfg, err := parseFlags(t, "--config", path).config()
	if err != nil {
		t.Fatal(err)
	}
	if cfg.Upstream.ClientConnection.QPS != 7 || !cfg.Settings.Profiles["a"].Gangs {
		t.Errorf("got %+v", cfg)
	}
}

func TestVersionFlag(t *testing.T) {
	var out strings.Builder
	cmd := NewCommand()
	cmd.SetOut(&out)
	cmd.SetArgs([]string{"--version"})
	if err := cmd.Execute(); err != nil {
		t.Fatal(err)
	}
	if want := "berth-scheduler version " + version.String() + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
