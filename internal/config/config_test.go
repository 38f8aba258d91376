package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"

	"github.com/berth/berth/internal/model"
)

const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func headerOf(version string) string { return strings.Replace(header, v1, version, 1) }

func withPlugins(plugins string) string {
	return "profiles: [{schedulerName: p, plugins: {" + plugins + "}}]"
}

func withArgs(name, args string) string {
	return "profiles: [{schedulerName: p, pluginConfig: [{name: " + name + ", args: {" + args + "}}]}]"
}

// koordinatorWithArgs enables a plugin of Koordinator's that switches no feature on.
func koordinatorWithArgs(name, args string) string {
	return strings.Replace(withArgs(name, args), "pluginConfig", "plugins: {preBind: {enabled: [{name: DefaultPreBind}]}}, pluginConfig", 1)
}

func mustParse(t *testing.T, body string, overrides ...Override) *Config {
	t.Helper()
	return mustParseVersion(t, v1, body, overrides...)
}

func mustParseVersion(t *testing.T, version, body string, overrides ...Override) *Config {
	t.Helper()
	cfg, err := Parse([]byte(headerOf(version)+body), overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one containing %q", err, want)
	}
}

func TestDefault(t *testing.T) {
	cfg, err := Default([]string{"berth", "default-scheduler"})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(model.DefaultSettings("berth", "default-scheduler"), cfg.Settings); diff != "" {
		t.Errorf("settings (-want +got):\n%s", diff)
	}
	election := cfg.Upstream.LeaderElection
	if !election.LeaderElect || election.ResourceNamespace != "kube-system" || election.ResourceName != "berth" {
		t.Errorf("leader election is %+v, want it on, under kube-system/berth", election)
	}
	if len(cfg.Upstream.Profiles) != 2 || cfg.Upstream.EnableContentionProfiling {
		t.Errorf("got %+v, want two profiles and no contention profiling", cfg.Upstream)
	}
	for _, plugin := range cfg.Upstream.Profiles[0].Plugins.MultiPoint.Enabled {
		if inTreePlugins()[plugin.Name] == nil {
			t.Errorf("default plugin %s is not one that Berth runs", plugin.Name)
		}
	}

	for _, names := range [][]string{nil, {""}, {"a", "a"}, {"Not A Name"}} {
		if _, err := Default(names); err == nil {
			t.Errorf("Default(%q) succeeded", names)
		}
	}
}

func TestEveryUpstreamPluginIsClassified(t *testing.T) {
	for name := range plugins.NewInTreeRegistry() {
		if (inTreePlugins()[name] != nil) == isUnimplemented(name) {
			t.Errorf("%s must be either run or listed as unimplemented", name)
		}
	}
}

func TestSpellingsReadTheSame(t *testing.T) {
	const body = "parallelism: 3\nprofiles:\n- schedulerName: p\n  pluginConfig:\n  - name: Coscheduling\n    args:\n      defaultTimeout: 1m\n"
	const asJSON = "{\n\t\"apiVersion\": \"kubescheduler.config.k8s.io/v1\",\n\t\"kind\": \"KubeSchedulerConfiguration\",\n\t\"parallelism\": 3,\n" +
		"\t\"profiles\": [{\"schedulerName\": \"p\", \"pluginConfig\": [{\"name\": \"Coscheduling\", \"args\": {\"defaultTimeout\": \"1m\"}}]}]\n}"
	const bom = "\xef\xbb\xbf"
	want := mustParse(t, body)
	for name, text := range map[string]string{
		"BOM":             bom + header + body,
		"CRLF":            strings.ReplaceAll(header+body, "\n", "\r\n"),
		"JSON":            asJSON,
		"JSON with a BOM": bom + asJSON,
		"empty documents": "---\n# nothing\n---\n" + header + body + "---\n\n---\n",
		"all at once":     bom + strings.ReplaceAll("---\n---\n"+header+body+"---\n", "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Parse([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestBadFiles(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"empty":         {"# nothing\n", "holds 0 documents"},
		"two documents": {header + "---\n" + header, "holds 2 documents"},
		"too large":     {header + strings.Repeat("#", maxFileSize), "limit of 1 MiB"},
		"not YAML":      {"---\n---\n" + header + "a: b: c", "line 5"},
		"repeated key":  {header + "parallelism: 1\nparallelism: 2", `line 4: key "parallelism" already set`},
		"not an object": {"- a", "expected object, found array"},
		"a List":        {"apiVersion: v1\nkind: List\nitems: []", `kind: Unsupported value: "List"`},
		"no version":    {"kind: KubeSchedulerConfiguration", `apiVersion: Unsupported value: ""`},
		"too old a version": {
			strings.Replace(header, "/v1", "/v1beta1", 1),
			`apiVersion: Unsupported value: "kubescheduler.config.k8s.io/v1beta1": supported values: "kubescheduler.config.k8s.io/v1beta2"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "config.yaml")
			if err := os.WriteFile(path, []byte(tc.text), 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := Load(path)
			wantError(t, err, tc.want)
			wantError(t, err, path)
		})
	}
}

func TestBadFields(t *testing.T) {
	const args = "profiles[0].pluginConfig[0].args"
	for _, tc := range []struct{ body, want string }{
		{"paralelism: 1", "paralelism: Forbidden: unknown field"},
		{"healthzBindAddress: ''", "healthzBindAddress: Forbidden: unknown field; only kubescheduler.config.k8s.io/v1beta2 has it"},
		{"parallelism: many", "parallelism: Invalid value: expected int32, found string"},
		{"parallelism: 0", "parallelism: Invalid value: 0"},
		{"profiles: [{schedulerName: a}, {schedulerName: [b]}]", "profiles[1].schedulerName: Invalid value: expected string, found array"},
		{"profiles: [{schedulerName: a}, {SchedulerName: b}]", "profiles[1].SchedulerName: Forbidden"},
		{"profiles: [{schedulerName: a}, {schedulerName: a}]", "profiles[1].schedulerName: Duplicate"},
		{"profiles: [{schedulerName: a}, {}]", "profiles[1].schedulerName: Required"},
		{"leaderElection: {leaseDuration: soon}", `leaderElection.leaseDuration: Invalid value: time: invalid duration "soon"`},
		{"leaderElection: {retryPeriod: 9s}", "leaderElection.renewDeadline: Invalid value"},
		{"leaderElection: {leaseDuration: 900ms, renewDeadline: 500ms, retryPeriod: 100ms}", "leaderElection.leaseDuration: Invalid value"},
		{"leaderElection: {resourceName: My Lease}", "leaderElection.resourceName: Invalid value"},
		{"clientConnection: {contentType: protobuf}", "clientConnection.contentType: Unsupported value"},
		{"extenders: [{urlPrefix: 'localhost:80', filterVerb: f}]", "extenders[0].urlPrefix: Invalid value"},

		{withPlugins("filter: {enabled: [{name: Reservation}, {name: Nope}]}"), `profiles[0].plugins.filter.enabled[1].name: Invalid value: "Nope": unknown plugin`},
		{withPlugins("multiPoint: {disabled: [{name: Nope}]}"), "profiles[0].plugins.multiPoint.disabled[0].name: Invalid"},
		{withPlugins("score: {enabled: [{name: NodePorts}]}"), "does not extend score"},
		{withPlugins("score: {enabled: [{name: Reservation, weight: -1}]}"), "profiles[0].plugins.score.enabled[0].weight: Invalid"},
		{withPlugins("filter: {enabled: [{name: NodePorts}, {name: NodePorts}]}"), "profiles[0].plugins.filter.enabled[1].name: Duplicate"},
		{withPlugins("bind: {disabled: [{name: '*'}], enabled: [{name: Reservation}]}"), "profiles[0].plugins.bind: Required"},
		{withPlugins("multiPoint: {disabled: [{name: PrioritySort}]}"), "profiles[0].plugins.queueSort: Required"},

		{withArgs("Nope", ""), "profiles[0].pluginConfig[0].name: Invalid"},
		{withArgs("NodePorts", "a: 1"), args + ".a: Forbidden"},
		{withArgs("DefaultPreBind", "b: 1"), args + ".b: Forbidden"},
		{withArgs("NodeResourcesFit", "kind: VolumeBindingArgs"), args + ".kind: Unsupported"},
		{withArgs("NodeResourcesFit", "scoringStrategy: {typ: x}"), args + ".scoringStrategy.typ: Forbidden"},
		{withArgs("NodeResourcesFit", "scoringStrategy: {type: Best}"), args + ".scoringStrategy.type: Unsupported"},
		{
			"profiles: [{pluginConfig: [{name: Berth}, {name: InterPodAffinity, args: {hardPodAffinityWeight: 101}}]}]",
			"profiles[0].pluginConfig[1].args.hardPodAffinityWeight: Invalid",
		},
		{"profiles: [{pluginConfig: [{name: Berth}, {name: Berth}]}]", "profiles[0].pluginConfig[1]: Duplicate"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			_, err := Parse([]byte(header + tc.body))
			wantError(t, err, tc.want)
		})
	}
}

func TestLease(t *testing.T) {
	for body, want := range map[string]string{
		"profiles: [{schedulerName: berth}]":                                 "berth",
		"profiles: [{schedulerName: a}]\nleaderElection: {resourceName: b}":  "b",
		"profiles: [{schedulerName: a}, {schedulerName: default-scheduler}]": "kube-scheduler",
		"": "kube-scheduler",
	} {
		cfg := mustParse(t, body)
		if got := cfg.Upstream.LeaderElection.ResourceName; got != want {
			t.Errorf("%q: lease is %s, want %s", body, got, want)
		}
		if got := cfg.SharesKubeSchedulerLease(); got != (want == "kube-scheduler") {
			t.Errorf("%q: SharesKubeSchedulerLease() = %v", body, got)
		}
	}
}

func TestClientRate(t *testing.T) {
	raise := func(c *configv1.KubeSchedulerConfiguration) { c.ClientConnection.QPS = 300 }
	for _, tc := range []struct {
		body      string
		overrides []Override
		qps       float32
		burst     int32
	}{
		{"", nil, 5000, 10000},
		{"clientConnection: {qps: 50}", nil, 50, 100},
		{"clientConnection: {qps: 0.1}", nil, 0.1, 1},
		{"clientConnection: {qps: 50, burst: 7}", nil, 50, 7},
		{"clientConnection: {qps: 50}", []Override{raise}, 300, 600},
	} {
		if got := mustParse(t, tc.body, tc.overrides...).Upstream.ClientConnection; got.QPS != tc.qps || got.Burst != tc.burst {
			t.Errorf("%q: got %v/%v, want %v/%v", tc.body, got.QPS, got.Burst, tc.qps, tc.burst)
		}
	}
}

func TestReportHidesPrivateKeys(t *testing.T) {
	const key = "c2VjcmV0"
	cfg := mustParse(t, "extenders: [{urlPrefix: 'https://127.0.0.1', filterVerb: f, tlsConfig: {keyData: "+key+"}}]")
	report, err := cfg.Report()
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(text), key) || !strings.Contains(string(text), `"type":"LeastAllocated"`) {
		t.Errorf("want the plugins' args and no key in %s", text)
	}
	if got := string(cfg.Upstream.Extenders[0].TLSConfig.KeyData); got != "secret" {
		t.Errorf("the key in use is now %q", got)
	}
}

func TestSavedFileMeansTheSame(t *testing.T) {
	rate := func(c *configv1.KubeSchedulerConfiguration) { c.ClientConnection.QPS = 300 }
	defaults, err := Default([]string{"berth", "other"}, rate)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]*Config{
		"the defaults":  defaults,
		"an empty file": mustParse(t, ""),
		"an old file":   mustParseVersion(t, v1beta2, everyPlugin),
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "config.yaml")
			if err := want.Save(path); err != nil {
				t.Fatal(err)
			}
			got, err := Load(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Config{}, "File"), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, version := range []string{v1beta2, v1beta3, v1} {
		f.Add([]byte(headerOf(version) + everyPlugin))
	}
	f.Add([]byte(header + "extenders: [{urlPrefix: 'http://127.0.0.1', filterVerb: f, httpTimeout: 1s}]\nleaderElection: {leaseDuration: 1m}"))
	f.Add([]byte(header + withArgs("ElasticQuota", "defaultQuotaGroupMax: {cpu: 1e9}, delayEvictTime: 1h")))
	f.Add([]byte(header + "profiles: [null, {plugins: null, pluginConfig: [null, {name: NodeAffinity, args: null}]}]"))
	f.Add([]byte("\xef\xbb\xbf---\r\na: &a [*a]\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		cfg, err := Parse(data)
		if err != nil {
			return
		}
		if len(cfg.Settings.Profiles) == 0 || len(cfg.Settings.Profiles) != len(cfg.Upstream.Profiles) {
			t.Errorf("settings for %d of %d profiles", len(cfg.Settings.Profiles), len(cfg.Upstream.Profiles))
		}
		expectOnlyInTreePlugins(t, cfg)
		if _, err := cfg.Report(); err != nil {
			t.Error(err)
		}
	})
}
