package quota

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

func TestFaultyTrees(t *testing.T) {
	type quotas = []*model.ElasticQuota
	chain := quotas{newQuota("level-0", "", "9", asParent())}
	for level := 1; level < maxDepth; level++ {
		chain = append(chain, newQuota(fmt.Sprint("level-", level), "", "9", asParent(), under(fmt.Sprint("level-", level-1))))
	}
	lists := annotation(keys.AnnotationQuotaNamespaces, `["shop"]`)
	// Each case submits 2 cpu to q. An empty refusal means that they are admitted.
	tests := map[string]struct {
		quotas                 quotas
		faulty, fault, refusal string
	}{
		"missing parent": {
			quotas: quotas{newQuota("p", "", "9", asParent(), under("gone")), newQuota("q", "", "9", under("p"))},
			faulty: "quotas/p", fault: "parent gone does not exist", refusal: "quota p admits no pods",
		},
		"own parent": {quotas: quotas{newQuota("q", "", "9", under("q"))}, faulty: "quotas/q", fault: "cycle", refusal: "cycle"},
		"below a cycle": {
			quotas: quotas{newQuota("q", "", "9", under("x")), newQuota("x", "", "9", asParent(), under("y")), newQuota("y", "", "9", asParent(), under("x"))},
			faulty: "quotas/y", fault: "cycle", refusal: "cycle",
		},
		"too deep": {
			quotas: append(chain, newQuota("q", "", "9", under(fmt.Sprint("level-", maxDepth-1)))),
			faulty: "quotas/q", fault: "32 quotas deep", refusal: "32 quotas deep",
		},
		"duplicate name": {
			quotas: quotas{newQuota("q", "", "9", in("new"), createdAt(2)), newQuota("q", "", "1", createdAt(1))},
			faulty: "new/q", fault: "taken by quotas/q", refusal: "max of 1 cpu",
		},
		"negative max": {quotas: quotas{newQuota("q", "", "-1")}, faulty: "quotas/q", fault: "negative", refusal: "spec.max[cpu]"},
		"parent is a leaf": {
			quotas: quotas{newQuota("p", "", "1"), newQuota("q", "", "9", under("p"))},
			faulty: "quotas/q", fault: "is-parent", refusal: "quotaNameTopo: [p q]",
		},
		"parent is built in": {
			quotas: quotas{newQuota("q", "", "9", under(keys.DefaultQuota))},
			faulty: "quotas/q", fault: "cannot have children", refusal: "cannot have children",
		},
		"child leaves a resource out": {
			quotas: quotas{newQuota("p", "", "1", asParent()), newQuota("q", "", "", under("p"))},
			faulty: "quotas/q", fault: "spec.max[cpu]: is missing", refusal: "max of 1 cpu",
		},
		"parent leaves a resource out": {
			quotas: quotas{newQuota("p", "", "", asParent()), newQuota("q", "", "9", under("p"))},
			faulty: "quotas/q", fault: "does not list",
		},
		"children's mins": {
			quotas: quotas{newQuota("p", "3", "9", asParent()), newQuota("q", "2", "9", under("p")), newQuota("r", "2", "9", under("p"))},
			faulty: "quotas/p", fault: "is 3, but the children's mins add up to 4",
		},
		"namespace listed twice": {
			quotas: quotas{newQuota("p", "", "9", lists), newQuota("q", "", "9", lists)},
			faulty: "quotas/q", fault: "already listed by quota p",
		},
		"tree without a root": {
			quotas: quotas{newQuota("q", "", "9", label(keys.LabelQuotaTreeID, "7"))},
			faulty: "quotas/q", fault: "no valid root", refusal: "no valid root",
		},
		"tree without a total": {
			quotas: quotas{newQuota("q", "", "9", treeRoot("7", "{")...)},
			faulty: "quotas/q", fault: "JSON", refusal: "total-resource",
		},
		"strict max missing": {
			quotas: quotas{newQuota("q", "", "9", annotation(keys.AnnotationQuotaMaxStrictCheckResourceKeys, `["gpu"]`))},
			faulty: "quotas/q", fault: "spec.max[gpu]: is missing",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			settings := defaults()
			settings.MultiTree, settings.IsolateTenants = true, false
			c := newCluster(t, settings, "100", append(test.quotas, newQuota("bystander", "", "9"))...)
			faults := faultsByName(c.Books)
			if !strings.Contains(faults[test.faulty], test.fault) || faults["quotas/bystander"] != "" {
				t.Errorf("faults = %q, want %q on %s", faults, test.fault, test.faulty)
			}
			if refusal := c.submit(c.pod("q", "2")); test.refusal == "" {
				c.admitted(refusal)
			} else {
				c.wantRelieved(c.refused(refusal, model.WaitingForQuota, test.refusal), false)
			}
			c.admitted(c.submit(c.pod("bystander", "9")))
		})
	}
}

func faultsByName(b *Books) map[string]string {
	byName := map[string]string{}
	for ref, faults := range b.TakeFaults() {
		byName[ref.String()] = faults.String()
	}
	return byName
}

func TestMinsBeyondTheCluster(t *testing.T) {
	c := newCluster(t, defaults(), "gpu=16", newQuota("x", "gpu=8", "gpu=8"), newQuota("y", "gpu=10", "gpu=16"))
	c.admitted(c.submit(c.pod("x", "gpu=4")))
	c.admitted(c.submit(c.pod("x", "gpu=4")))
	if faults := faultsByName(c.Books); !strings.Contains(faults["quotas/y"], "more than the cluster has") {
		t.Errorf("faults = %q", faults)
	}
	c.AddCapacity(amounts("gpu=1"))
	if faults := c.TakeFaults(); len(faults) > 0 {
		t.Errorf("reported again: %q", faults)
	}
	c.AddCapacity(amounts("gpu=1"))
	if faults := faultsByName(c.Books); len(faults) != 2 || faults["quotas/x"]+faults["quotas/y"] != "" {
		t.Errorf("faults = %q, want both cleared", faults)
	}
}

func TestStrictMaxFollowsUse(t *testing.T) {
	c := newCluster(t, defaults(), "9", newQuota("q", "", "1", annotation(keys.AnnotationQuotaMaxStrictCheckResourceKeys, `["cpu"]`)))
	if faults := c.TakeFaults(); len(faults) > 0 {
		t.Errorf("faults = %q, want none", faults)
	}
	c.running(c.pod("q", "2"))
	if faults := faultsByName(c.Books); faults["quotas/q"] != "spec.max[cpu]: is below what the quota uses" {
		t.Errorf("faults = %q", faults)
	}
}
