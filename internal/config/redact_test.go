package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const withSecrets = `# SECRET
healthzBindAddress: SECRET:10251
clientConnection: {kubeconfig: /SECRET}
extenders:
- urlPrefix: https://user:SECRET@SECRET.example/SECRET
  filterVerb: filter?token=SECRET
  bindVerb: SECRET
  managedResources: [{name: example.com/fpga, ignoredByScheduler: true}]
  tlsConfig: {serverName: SECRET, keyFile: /SECRET, keyData: SECRETAA, certData: SECRETAA}
profiles:
- schedulerName: p
  plugins: {multiPoint: {enabled: [{name: ElasticQuota}, {name: LoadAwareScheduling}, {name: DeviceShare}, {name: SelectorSpread}]}}
  pluginConfig:
  - {name: SelectorSpread, args: {token: SECRET}}
  - {name: ElasticQuota, args: {monitorAllQuotas: true, revokePodInterval: 1s, hookPlugins: [{key: k, factoryArgs: SECRET}]}}
  - {name: LoadAwareScheduling, args: {estimator: SECRET}}
  - {name: DeviceShare, args: {allocator: SECRET, gpuSharedResourceTemplatesConfig: {configMapName: sizes}}}
`

func TestRedactedFileMeansTheSame(t *testing.T) {
	for _, body := range []string{"", everyPlugin, withSecrets} {
		want := mustParseVersion(t, v1beta2, body)
		text, err := Redact([]byte(headerOf(v1beta2) + body))
		if err != nil || strings.Contains(string(text), "SECRET") {
			t.Fatalf("%v:\n%s", err, text)
		}
		got, err := Parse(text)
		if err != nil {
			t.Fatalf("%v:\n%s", err, text)
		}
		if diff := cmp.Diff(want.Settings, got.Settings, cmpopts.EquateEmpty()) + cmp.Diff(want.NoEffect, got.NoEffect) +
			cmp.Diff(want.Upstream.Profiles, got.Upstream.Profiles); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		for i, extender := range want.Upstream.Extenders {
			if diff := cmp.Diff(extender.ManagedResources, got.Upstream.Extenders[i].ManagedResources); diff != "" {
				t.Errorf("the extender's resources (-want +got):\n%s", diff)
			}
		}
	}
}

func TestArgsThatAreNotKnownAreNotCopied(t *testing.T) {
	for _, plugin := range []string{"Vendor", "NodeResourcesFit", gangPlugin} {
		if text, err := Redact([]byte(header + withArgs(plugin, "token: SECRET"))); err == nil || text != nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v and:\n%s", plugin, err, text)
		}
	}
}
