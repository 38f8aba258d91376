package crowd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	quotav1alpha1 "github.com/berth/berth/api/quota/v1alpha1"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
)

const (
	rackLabel = "rack"
	poolLabel = "pool"
	// guardedLabel is on the pods under the disruption budget.
	guardedLabel = "guarded"
	// spare begins the name of the node that always comes new, and in maintenance. So no
	// scheduler can have seen it without its window, however late its watches are.
	spare = "spare-"
)

// classes has the names of the priority classes, from priority 1 up.
var classes = []string{"low", "middle", "high"}

// poolsOfNodes is by the number in a node's name.
var poolsOfNodes = []string{"", "", "", "retail", "retail", tenantsPool, tenantsPool}

func cardsOf(node string) DeviceBuilder {
	return GPUs(node, 2, "16Gi").NICs(2).At("0a 1b 0a 1b").Functions(2).Annotate(keys.AnnotationGPUPartitions, `{"1":[{"minors":[1]}],"2":[{"minors":[0,1]}]}`)
}

func (c *Crowd) furnish() {
	for i, name := range classes {
		c.create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: int32(i + 1)})
	}
	for i, pool := range poolsOfNodes {
		name := fmt.Sprint("node-", i)
		node := Node(name, "cpu=8,memory=64Gi").Label(rackLabel, fmt.Sprint("rack-", i%2)).Label(poolLabel, pool).Offering(cardsOf(name))
		if node.Status.Capacity = node.Status.Allocatable; i == 1 {
			// Pods with no declared end avoid it.
			const decade = 10 * 365 * 24 * time.Hour
			node.InMaintenance(c.fromStart(0)+decade, c.fromStart(1)+decade)
		}
		c.create(node, cardsOf(name), Topology(name, "cpu=4,memory=32Gi", "cpu=4,memory=32Gi"))
	}
	c.create(c.newSpare(), NetworkTopology("Rack="+rackLabel), Usage("node-0", "", c.server.Now()), Budget("careful", guardedLabel+"=true", 0),
		Quota("org", "cpu=20", "cpu=30").Parent().Serving(metav1.NamespaceDefault),
		Quota("vision", "cpu=10", "cpu=24").Under("org"), Quota("speech", "cpu=10", "cpu=24").Under("org"),
		Pool("retail", poolLabel+"=retail"), Quota("stores", "cpu=12", "cpu=20").Parent().Under("retail").Serving(metav1.NamespaceDefault),
		Quota("shop", "cpu=6", "cpu=14").Under("stores"), Quota("outlet", "cpu=6", "cpu=14").Under("stores"))
	c.furnishTenants()
	c.furnishVolume()
	if c.Claims {
		c.furnishDevices()
	}
	c.fixtures.Nodes, c.fixtures.Devices = list[corev1.Node](c), list[schedulingv1alpha1.Device](c)
	c.fixtures.Quotas, c.fixtures.Pools = list[sigsv1alpha1.ElasticQuota](c), list[quotav1alpha1.ElasticQuotaProfile](c)
}

func (c *Crowd) newSpare() *corev1.Node {
	c.named++
	node := Node(fmt.Sprint(spare, c.named), "cpu=4,memory=64Gi").Label(rackLabel, "rack-1").InMaintenance(c.fromStart(0)-time.Hour, c.fromStart(20))
	node.Status.Capacity = node.Status.Allocatable
	return node.Node
}

// LoseNode deletes a node. Its pods are made again at once, and so is the node by restore.
func (c *Crowd) LoseNode() (restore func()) {
	node := pick(c, c.fixtures.Nodes...)
	if last := c.fixtures.Nodes[len(c.fixtures.Nodes)-1]; c.oneIn(4) {
		node = last
	}
	c.round.excuseAll = true
	c.round.tenantsShort = c.round.tenantsShort || node.Labels[poolLabel] == tenantsPool
	c.server.Remove(node)
	c.fixtures.Nodes = slices.DeleteFunc(slices.Clone(c.fixtures.Nodes), func(other *corev1.Node) bool { return other == node })
	c.tend(c.glance())
	return func() {
		if strings.HasPrefix(node.Name, spare) {
			node = c.newSpare()
		}
		c.create(node)
		c.fixtures.Nodes = list[corev1.Node](c)
	}
}

// reportLoad now and then puts a node over its threshold.
func (c *Crowd) reportLoad() {
	report := list[slov1alpha1.NodeMetric](c)[0].DeepCopy()
	report.Status = Usage(report.Name, pick(c, "cpu=1,memory=4Gi", "cpu=1,memory=4Gi", "cpu=1,memory=4Gi", "cpu=7,memory=4Gi"), c.server.Now()).Status
	c.server.SetStatus(report)
}

// renewBudget does what the budget's controller would.
func (c *Crowd) renewBudget() {
	budget := list[policyv1.PodDisruptionBudget](c)[0].DeepCopy()
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, DisruptionsAllowed: pick[int32](c, 0, 1, 2),
		// A status that is the same as before would not be news.
		ExpectedPods: budget.Status.ExpectedPods + 1,
	}
	c.server.SetStatus(budget)
}
