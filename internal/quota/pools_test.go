package quota

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	quotav1alpha1 "github.com/berth/berth/api/quota/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// addPool adds the pool "root" with one node, beside the capacity that the cluster has.
func (c *cluster) addPool(allocatable, ratio string, rootLabels map[string]string) {
	labels := map[string]string{"pool": "a"}
	c.SetPool(model.ParsePool(&quotav1alpha1.ElasticQuotaProfile{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "pool-a"},
		Spec: quotav1alpha1.ElasticQuotaProfileSpec{
			QuotaName: "root", NodeSelector: &metav1.LabelSelector{MatchLabels: labels}, ResourceRatio: &ratio, QuotaLabels: rootLabels,
		},
	}))
	c.AddCapacity(amounts(allocatable))
	c.SetNode(model.ParseNode(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node", Labels: labels}, Status: corev1.NodeStatus{Allocatable: list(allocatable)},
	}))
}

func TestWhatAPoolAndTheMainTreeShare(t *testing.T) {
	gated := koordinator()
	gated.Pools, gated.MultiTree = false, true
	for name, test := range map[string]struct {
		settings               model.QuotaSettings
		rest, pool, ratio, ask string
		rootLabels             map[string]string
		inPool, inMain         string
	}{
		"the rest of a closed pool is nobody's": {settings: defaults(), rest: "10", pool: "48", ratio: "0.75", ask: "99", inPool: "cpu:36", inMain: "cpu:10"},
		"the rest of an open pool is shared":    {settings: gated, rest: "10", pool: "48", ratio: "0.75", ask: "99", inPool: "cpu:36", inMain: "cpu:22"},
		"a pool can be left to the main tree too": {
			settings: defaults(), rest: "10", pool: "48", ask: "99", inPool: "cpu:48", inMain: "cpu:58",
			rootLabels: map[string]string{keys.LabelQuotaIgnoreDefaultTree: "true"},
		},
		"a ratio is exact, and leaves whole cards": {
			settings: defaults(), pool: "cpu=100m nvidia.com/gpu=8", ratio: "0.29", ask: "cpu=99 nvidia.com/gpu=99",
			inPool: "cpu:29m,nvidia.com/gpu:2", inMain: "<empty>",
		},
		"another vendor's cards take nothing from the main tree": {
			settings: defaults(), rest: "nvidia.com/gpu=4", pool: "amd.com/gpu=8", ask: "nvidia.com/gpu=99",
			inPool: "nvidia.com/gpu:8", inMain: "nvidia.com/gpu:4",
		},
	} {
		t.Run(name, func(t *testing.T) {
			// This is the id that Koordinator's manager gives the profile.
			inTree := label(keys.LabelQuotaTreeID, "13778220790914240367")
			c := newCluster(t, test.settings, test.rest, newQuota("pooled", "", test.ask, inTree), newQuota("main", "", test.ask))
			c.addPool(test.pool, test.ratio, test.rootLabels)
			c.SetDemand(c.pod("pooled", test.ask))
			c.SetDemand(c.pod("main", test.ask))
			c.wantRuntimes(map[string]string{"pooled": test.inPool, "main": test.inMain})
		})
	}
}

func TestPodOutsideAnyQuotaComesOffThePoolOfItsNode(t *testing.T) {
	c := newCluster(t, defaults(), "10", newQuota("pooled", "", "99", under("root")), newQuota("main", "", "99"))
	c.addPool("20", "", nil)
	c.SetDemand(c.pod("pooled", "99"))
	c.SetDemand(c.pod("main", "99"))
	agent := c.pod("", "3")
	c.ChargeIn("root", agent, agent.Requests)
	c.wantRuntimes(map[string]string{"pooled": "cpu:17", "main": "cpu:10"})
	c.ChargeIn(model.Unpooled, agent, agent.Requests)
	c.wantRuntimes(map[string]string{"pooled": "cpu:20", "main": "cpu:7"})
	c.wantUsed(keys.DefaultQuota, "cpu:3")
}

func TestMaxOfAPoolsRootBindsItsChildren(t *testing.T) {
	c := newCluster(t, defaults(), "", newQuota("root", "", "4"), newQuota("team", "", "memory=9", under("root")))
	c.addPool("cpu=20 memory=20", "", nil)
	c.admitted(c.submit(c.pod("team", "3")))
	c.refused(c.submit(c.pod("team", "2")), model.WaitingForQuota, "over its max of 4 cpu")
}
