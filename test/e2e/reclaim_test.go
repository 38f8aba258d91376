package e2e

import (
	"net/http"
	"sync"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/sandbox/kubelet"
	"github.com/berth/berth/test/harness"
)

func TestReclaim(t *testing.T) {
	s := newServer(t)
	lent := func(c *cluster) *scheduler {
		c.addNode("node", "4")
		c.addQuotas(quota{name: "borrower", min: 0, max: 4}, quota{name: "lender", min: 4, max: 4})
		return c.newScheduler(berth).serving().configf(`
profiles:
- schedulerName: berth
  plugins: {multiPoint: {enabled: [{name: Coscheduling}, {name: ElasticQuota}]}}
  pluginConfig: [{name: ElasticQuota, args: {monitorAllQuotas: true, delayEvictTime: 1s}}]`)
	}

	s.run(t, "a guarantee comes back as far as a budget allows", func(t *testing.T, c *cluster) {
		c.needs(sinceStableBudgets)
		scheduler := lent(c)
		c.addReplicaSet(2, newPod("batch", "1").inQuota("borrower"))
		c.addReplicaSet(2, newPod("service", "1").inQuota("borrower"))
		c.startControllers()
		stopKubelets, err := kubelet.Start(t.Context(), c.Config(), kubelet.Options{})
		check(t, err)
		stopKubelets = sync.OnceFunc(stopKubelets)
		t.Cleanup(stopKubelets)
		scheduler.start().awaitSync()
		c.awaitReplicas("batch", replicas{Running: 2})
		c.awaitReplicas("service", replicas{Running: 2})
		c.keepAvailable("service", 2)

		// Without kubelets, the victims linger.
		stopKubelets()
		c.create(newPod("first", "2").inQuota("lender"))
		for _, victim := range c.awaitReplicas("batch", replicas{Leaving: 2, Waiting: 2}) {
			c.requireMarked(victim, "Evicted from node node to return borrowed quota to Pod "+c.namespace+"/first")
		}
		c.awaitNominated("first")
		c.startKubelets()
		c.awaitBound("first")

		c.create(newPod("second", "1").inQuota("lender"))
		c.awaitWaiting("second", unschedulable, "PodDisruptionBudget "+c.namespace+"/service")
		c.awaitReplicas("service", replicas{Running: 2})
		scheduler.awaitEvictions("reclaim", 2)

		c.keepAvailable("service", 1)
		c.awaitBound("second")
		c.catchUp()
		c.awaitReplicas("service", replicas{Running: 1, Waiting: 1})
		c.awaitReplicas("batch", replicas{Waiting: 2})
		c.awaitQuotaUsed("lender", "3")
		scheduler.awaitEvictions("reclaim", 3)
	})

	s.run(t, "a refused eviction costs no other pod, and is planned around", func(t *testing.T, c *cluster) {
		scheduler := lent(c)
		c.addPriorities(1, 2, 3)
		borrower := func(name, cpu string, priority int) podBuilder {
			return newPod(name, cpu).label("app", name).priority(priority).inQuota("borrower").on("node")
		}
		for _, pod := range []podBuilder{borrower("willing", "1", 1), borrower("stubborn", "1", 2), borrower("large", "2", 3)} {
			c.createOnceAdmitted(pod)
		}
		scheduler.proxy.Intercept(harness.WritesTo("/pods/stubborn/eviction"), func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "not now", http.StatusTooManyRequests)
		})
		scheduler.start().awaitSync()

		c.create(newPod("owed", "2").inQuota("lender"))
		c.awaitReplicas("large", replicas{Leaving: 1})
		c.remove("large")
		c.awaitBound("owed")
		c.awaitReplicas("willing", replicas{Bound: 1})
		c.awaitReplicas("stubborn", replicas{Bound: 1})
		scheduler.awaitEvictions("reclaim", 1)
		if scheduler.proxy.Count(harness.WritesTo("/pods/stubborn/eviction")) == 0 {
			t.Error("no eviction was refused")
		}
	})
}

// keepAvailable sets an app's disruption budget, and waits for its status.
func (c *cluster) keepAvailable(app string, minimum int) {
	c.t.Helper()
	c.applyf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %[1]s}, spec: {minAvailable: %[2]d, selector: {matchLabels: {app: %[1]s}}}}`, app, minimum)
	await(c, "budget "+app+" is up to date", func() *policyv1.PodDisruptionBudget {
		budget, err := c.client.PolicyV1().PodDisruptionBudgets(c.namespace).Get(c.t.Context(), app, metav1.GetOptions{})
		check(c.t, err)
		return budget
	}, func(budget *policyv1.PodDisruptionBudget) bool {
		return budget.Status.ObservedGeneration == budget.Generation
	})
}
