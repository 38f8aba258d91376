package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// contest is a pool of full nodes, and a pod that must evict to run on one.
type contest struct {
	Name string
	// Cores is each node's size, and Allowed what each disruption budget has left.
	Cores, Allowed []int
	Tenants        []contender
	Urgent         contender
}

type contender struct {
	Name                       string
	Node, Cores, GiB, Priority int
	// Budget is the index of the one that covers it, if there is such a one. With
	// two, kube-scheduler's choice depends on the order in which it lists them.
	Budget int
	// Age differs between all pods, so that no choice is a tie.
	Age time.Duration
}

const (
	contestNodeGiB  = 32
	highestPriority = 4
)

// drawContest draws until the urgent pod can run on some node, but on none as it is.
func drawContest(seed uint64) contest {
	random := rand.New(rand.NewPCG(seed, 0))
	for {
		k := contest{Name: fmt.Sprintf("seed%d", seed), Allowed: []int{random.IntN(2), random.IntN(3)}}
		k.Urgent = contender{Name: k.Name + "-urgent", Cores: 2 + random.IntN(4), GiB: 1 + random.IntN(20), Priority: highestPriority - random.IntN(2)}
		ages := random.Perm(100)
		for node := range 1 + random.IntN(4) {
			cores := random.IntN(2)
			for i := range 2 + random.IntN(4) {
				tenant := contender{
					Name: fmt.Sprintf("%s-%d", k.nodeName(node), i), Node: node, Age: time.Duration(ages[len(k.Tenants)]) * time.Minute,
					Cores: 1 + random.IntN(3), GiB: 1 + random.IntN(6), Priority: random.IntN(highestPriority), Budget: random.IntN(3),
				}
				k.Tenants, cores = append(k.Tenants, tenant), cores+tenant.Cores
			}
			k.Cores = append(k.Cores, cores)
		}
		for node := range k.Cores {
			if k.fitsWithout(node, func(tenant contender) bool { return tenant.Priority < k.Urgent.Priority }) {
				return k
			}
		}
	}
}

func (k contest) nodeName(node int) string { return fmt.Sprintf("%s-n%d", k.Name, node) }

func (k contest) budgetName(budget int) string { return fmt.Sprintf("%s-b%d", k.Name, budget) }

func (k contest) fitsWithout(node int, gone func(contender) bool) bool {
	cores, gib := k.Urgent.Cores, k.Urgent.GiB
	for _, tenant := range k.Tenants {
		if tenant.Node == node && !gone(tenant) {
			cores, gib = cores+tenant.Cores, gib+tenant.GiB
		}
	}
	return cores <= k.Cores[node] && gib <= contestNodeGiB
}

func TestEvictsTheSamePodsAsKubeScheduler(t *testing.T) {
	s := newServer(t)
	contests := make([]contest, 48)
	for seed := range contests {
		contests[seed] = drawContest(uint64(seed))
	}
	var theirs, ours [][]string

	s.run(t, "kube-scheduler", func(_ *testing.T, c *cluster) {
		c.needs(sinceDRA)
		theirs = victimsOf(c, contests, c.newScheduler(kubeScheduler).as(stockAccount).flags(fmt.Sprint("--emulated-version=1.", c.minor)))
	})
	s.run(t, "Berth", func(_ *testing.T, c *cluster) {
		c.needs(sinceDRA)
		ours = victimsOf(c, contests, c.newScheduler(berth).flags("--scheduler-names="+corev1.DefaultSchedulerName))
	})
	if theirs == nil || ours == nil {
		return // One has failed or been skipped, or -run has left it out.
	}
	for i, k := range contests {
		if !slices.Equal(ours[i], theirs[i]) {
			t.Errorf("Berth evicted %v, and kube-scheduler %v, in %+v", ours[i], theirs[i], k)
		}
	}
}

// victimsOf runs no kubelet, so the victims stay to be counted.
func victimsOf(c *cluster, contests []contest, s *scheduler) [][]string {
	for priority := range highestPriority + 1 {
		c.addPriorities(priority)
	}
	now := time.Now()
	for _, k := range contests {
		c.addContest(k, now)
	}
	s.start()

	victims := make([][]string, len(contests))
	for i, k := range contests {
		nominated := c.awaitNominated(k.Urgent.Name)
		victims[i] = await(c, "room is made on node "+nominated, func() (leaving []string) {
			for _, pod := range c.podsLabelled("contest=" + k.Name) {
				if pod.DeletionTimestamp != nil {
					leaving = append(leaving, pod.Name)
				}
			}
			return leaving
		}, func(leaving []string) bool {
			on := slices.IndexFunc(k.Tenants, func(tenant contender) bool { return k.nodeName(tenant.Node) == nominated })
			return k.fitsWithout(k.Tenants[on].Node, func(tenant contender) bool { return slices.Contains(leaving, tenant.Name) })
		})
	}
	return victims
}

func (c *cluster) addContest(k contest, now time.Time) {
	c.t.Helper()
	podOf := func(p contender) podBuilder {
		return newPod(p.Name, strconv.Itoa(p.Cores)).memory(fmt.Sprintf("%dGi", p.GiB)).priority(p.Priority).
			scheduler(corev1.DefaultSchedulerName).label("contest", k.Name).selecting("contest", k.Name).
			spec(func(spec *corev1.PodSpec) { spec.TerminationGracePeriodSeconds = new(int64(3600)) })
	}
	for node, cores := range k.Cores {
		c.addNode(k.nodeName(node), strconv.Itoa(cores), func(n *corev1.Node) { n.Labels["contest"] = k.Name })
	}
	for _, tenant := range k.Tenants {
		pod := podOf(tenant).on(k.nodeName(tenant.Node)).label("budget", k.budgetName(tenant.Budget))
		c.createOnceAdmitted(pod)
		c.patchPod(pod.Name, fmt.Sprintf(`{"status": {"phase": "Running", "startTime": %q}}`, now.Add(-tenant.Age).Format(time.RFC3339)), "status")
	}
	budgets := c.client.PolicyV1().PodDisruptionBudgets(c.namespace)
	for i, allowed := range k.Allowed {
		budget, err := budgets.Create(c.t.Context(), &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: k.budgetName(i)},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"budget": k.budgetName(i)}}},
		}, metav1.CreateOptions{})
		check(c.t, err)
		budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, DisruptionsAllowed: int32(allowed)}
		_, err = budgets.UpdateStatus(c.t.Context(), budget, metav1.UpdateOptions{})
		check(c.t, err)
	}
	c.createOnceAdmitted(podOf(k.Urgent))
}
