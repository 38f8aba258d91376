package snapshot

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/kube"
)

const (
	berthImage       = "containers: [{name: main, image: registry.example.com/berth:1}]"
	koordinatorImage = "containers: [{name: main, image: koord-scheduler:1}]"
)

func running(name, created, spec string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf(`
---
{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, creationTimestamp: "2030-01-01T%s:00Z"}, spec: {nodeName: n1, %s}, status: {phase: Running}}`,
		namespace, name, created, spec)
}

// leased returns a Lease that was acquired at noon.
func leased(name, identity string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf(`
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %s, name: %s},
 spec: {holderIdentity: %q, acquireTime: "2030-01-01T12:00:00.000000Z"}}`, namespace, name, identity)
}

func TestOnlyTheHolderOfATrustedLeaseIsBelieved(t *testing.T) {
	genuine, namesake := running("ops/s", "11:00", berthImage), running("a-team/s", "11:00", berthImage)
	signed := kube.Holder{Host: "s", Namespace: "ops"}.NewIdentity()
	for name, tc := range map[string]struct {
		file               string
		trusted            []string
		berth, koordinator string
	}{
		"an image alone":                {file: namesake},
		"a Lease of one's own":          {file: namesake + leased("a-team/berth", "s_1_a-team")},
		"a namespace that is given":     {file: genuine + leased("ops/batch", signed), trusted: []string{"ops"}, berth: "ops/s"},
		"the holder, not its namesake":  {file: namesake + genuine + leased("kube-system/berth", signed), berth: "ops/s"},
		"the holder, not a standby":     {file: running("ops/a", "11:00", berthImage) + genuine + leased("kube-system/batch", signed), berth: "ops/s"},
		"a Lease that is released":      {file: genuine + leased("kube-system/berth", "")},
		"a holder outside the cluster":  {file: namesake + leased("kube-system/berth", kube.Holder{Host: "s"}.NewIdentity())},
		"no namespace, and one pod":     {file: genuine + leased("kube-system/berth", "s_1"), berth: "ops/s"},
		"no namespace, and two pods":    {file: namesake + genuine + leased("kube-system/berth", "s_1")},
		"a pod that took the name":      {file: running("a-team/s", "12:30", berthImage) + leased("kube-system/berth", "s_1")},
		"the name of another's holder":  {file: namesake + leased("kube-system/kube-scheduler", "s_1")},
		"the network of the right node": {file: running("a-team/s", "11:00", "hostNetwork: true, "+berthImage) + leased("kube-system/berth", "n1_1")},
		"a holder on the host's network": {
			file: running("ops/s", "11:00", "hostNetwork: true, "+berthImage) + leased("kube-system/berth", "n1_1_ops"), berth: "ops/s",
		},
		"koord-scheduler": {
			file: running("a-team/k", "11:00", koordinatorImage) + running("koordinator-system/k", "11:00", koordinatorImage) +
				leased("koordinator-system/koord-scheduler", "k_1"),
			koordinator: "koordinator-system/k",
		},
		"Berth under koord-scheduler's name": {
			file:  running("koordinator-system/k", "11:00", koordinatorImage) + leased("koordinator-system/koord-scheduler", "k_1_koordinator-system"),
			berth: "koordinator-system/k",
		},
		"a tenant's ConfigMap that poses as the header": {file: namesake + `
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a-team, name: berth-snapshot},
 data: {snapshot.json: '{"format": 2, "taken": "2030-01-01T12:00:00Z", "berth": {"pod": "a-team/s"}}'}}`},
	} {
		s, err := Read("-", strings.NewReader(tc.file), tc.trusted...)
		check(t, err)
		podOf := func(s *Scheduler) string {
			if s == nil {
				return ""
			}
			return s.Pod
		}
		if podOf(s.Berth) != tc.berth || podOf(s.Koordinator) != tc.koordinator {
			t.Errorf("%s: found Berth in %q and koord-scheduler in %q", name, podOf(s.Berth), podOf(s.Koordinator))
		}
		if warned := strings.Contains(strings.Join(s.Warnings, ""), "--lease-namespace"); warned != (tc.berth+tc.koordinator == "") {
			t.Errorf("%s: the warnings are %q", name, s.Warnings)
		}
	}
}

func TestConfigurationLosesItsSecrets(t *testing.T) {
	for body, refused := range map[string]bool{
		"extenders: [{urlPrefix: 'https://SECRET@example.com', filterVerb: filter}] # SECRET": false,
		"profiles: [{pluginConfig: [{name: Vendor, args: {token: SECRET}}]}]":                 true,
	} {
		file := leased("kube-system/berth", "s_1_ops") + running("ops/s", "11:00", `volumes: [{name: v, configMap: {name: c}}],
 containers: [{name: main, image: berth, args: [--config=/etc/f, --token=SECRET], volumeMounts: [{name: v, mountPath: /etc}]}]`) + `
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: ops, name: c}
data:
  other: SECRET
  f: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    ` + body
		s, err := Read("-", strings.NewReader(file))
		check(t, err)
		var written strings.Builder
		check(t, s.WriteYAML(&written))
		if strings.Contains(written.String(), "SECRET") || (s.Berth.File == "") != refused || (s.Berth.Problem != "") != refused {
			t.Errorf("%s:\n%s", body, &written)
		}
	}
}
