package quota

import (
	"testing"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

func treeRoot(id, total string) []quotaOption {
	return []quotaOption{
		asParent(), label(keys.LabelQuotaTreeID, id), label(keys.LabelQuotaIsRoot, "true"),
		annotation(keys.AnnotationQuotaTotalResource, total),
	}
}

func TestShares(t *testing.T) {
	type quotas = []*model.ElasticQuota
	type byQuota = map[string]string
	tests := map[string]struct {
		settings           func(*model.QuotaSettings)
		capacity           string
		quotas             quotas
		demand, used, want byQuota
	}{
		"idle min is lent by weight": {
			capacity: "60",
			quotas:   quotas{newQuota("a", "12", "60"), newQuota("b", "12", "20"), newQuota("c", "6", "60")},
			demand:   byQuota{"a": "4", "b": "18", "c": "50"},
			want:     byQuota{"a": "cpu:4", "b": "cpu:18", "c": "cpu:38"},
		},
		"a quota that does not lend": {
			capacity: "60",
			quotas:   quotas{newQuota("a", "12", "60", notLending()), newQuota("b", "12", "20"), newQuota("c", "6", "60")},
			demand:   byQuota{"a": "4", "b": "18", "c": "50"},
			want:     byQuota{"a": "cpu:12", "b": "cpu:18", "c": "cpu:30"},
		},
		"the odd unit goes by name": {
			capacity: "10",
			quotas:   quotas{newQuota("z", "0", "10", createdAt(1)), newQuota("y", "0", "10", createdAt(2)), newQuota("x", "0", "10", createdAt(3))},
			demand:   byQuota{"x": "10", "y": "10", "z": "10"},
			want:     byQuota{"x": "cpu:3334m", "y": "cpu:3333m", "z": "cpu:3333m"},
		},
		"mins shrink to what the default quota leaves": {
			capacity: "24",
			quotas:   quotas{newQuota("a", "20", "40"), newQuota("b", "10", "40")},
			demand:   byQuota{"a": "40", "b": "40"},
			used:     byQuota{"": "3"},
			want:     byQuota{"a": "cpu:14", "b": "cpu:7", keys.DefaultQuota: "<empty>"},
		},
		"a resource that no node reports is not scaled": {
			capacity: "24",
			quotas:   quotas{newQuota("a", "gpu=2", "gpu=4")},
			demand:   byQuota{"a": "gpu=3"},
			want:     byQuota{"a": "gpu:2"},
		},
		"no weight, but a min under an idle parent": {
			capacity: "100",
			quotas: quotas{
				newQuota("org", "10", "10", asParent()), newQuota("b", "5", "10", under("org")),
				newQuota("a", "5", "10", under("org"), annotation(keys.AnnotationQuotaSharedWeight, `{"cpu":0,"memory":1}`)),
			},
			demand: byQuota{"a": "7"},
			want:   byQuota{"a": "cpu:5"},
		},
		"weights that add up past 64 bits": {
			capacity: "9",
			quotas:   quotas{newQuota("a", "", "1e18"), newQuota("b", "", "1e18"), newQuota("c", "", "1e18")},
			demand:   byQuota{"a": "9", "b": "9", "c": "1"},
			want:     byQuota{"a": "cpu:4", "b": "cpu:4", "c": "cpu:1"},
		},
		"usage is guaranteed": {
			settings: func(s *model.QuotaSettings) { s.GuaranteeUsage = true },
			capacity: "12",
			quotas:   quotas{newQuota("a", "1", "12"), newQuota("b", "1", "12"), newQuota("c", "2", "12")},
			demand:   byQuota{"b": "12"},
			used:     byQuota{"a": "8"},
			want:     byQuota{"a": "cpu:8", "b": "cpu:2", "c": "cpu:2"},
		},
		"a separate tree takes its total off the main pool": {
			settings: func(s *model.QuotaSettings) { s.MultiTree = true },
			capacity: "48",
			quotas:   quotas{newQuota("pool", "36", "99", treeRoot("7", `{"cpu":36}`)...), newQuota("a", "", "99", under("pool")), newQuota("b", "", "99")},
			demand:   byQuota{"a": "48", "b": "48"},
			want:     byQuota{"a": "cpu:36", "b": "cpu:12"},
		},
		"without the gate there is one tree": {
			capacity: "48",
			quotas:   quotas{newQuota("pool", "", "99", treeRoot("7", `{"cpu":36}`)...), newQuota("a", "", "99", under("pool")), newQuota("b", "", "99")},
			demand:   byQuota{"a": "48", "b": "48"},
			want:     byQuota{"a": "cpu:24", "b": "cpu:24"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			settings := koordinator()
			if test.settings != nil {
				test.settings(&settings)
			}
			c := newCluster(t, settings, test.capacity, test.quotas...)
			for quota, requests := range test.demand {
				c.SetDemand(c.pod(quota, requests))
			}
			for quota, requests := range test.used {
				c.running(c.pod(quota, requests))
			}
			c.wantRuntimes(test.want)
		})
	}
}

func TestMinsShrinkOnceANodeReportsNoneOfAResource(t *testing.T) {
	c := newCluster(t, defaults(), "1", newQuota("q", "gpu=1", "gpu=2"))
	c.SetDemand(c.pod("q", "gpu=2"))
	c.wantRuntimes(map[string]string{"q": "gpu:1"})
	c.AddCapacity(amounts("gpu=0"))
	c.wantRuntimes(map[string]string{"q": "<empty>"})
}
