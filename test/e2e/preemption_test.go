package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/test/harness"
)

func TestPreemption(t *testing.T) {
	s := newServer(t)

	s.run(t, "a gang evicts once, and its victims' replacements wait", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.addNode("b", "4")
		c.addPriorities(100)
		c.addReplicaSet(4, newPod("low", "2"))
		c.startControllers()
		scheduler := c.newScheduler(berth).serving().start().awaitSync()
		c.awaitReplicas("low", replicas{Bound: 4})
		member := func(name, gang string, minimum int) podBuilder {
			return newPod(name, "4").priority(100).inGang(gang, minimum)
		}

		tooMany := []string{"three-0", "three-1", "three-2"}
		for _, name := range tooMany {
			c.createOnceAdmitted(member(name, "three", 3))
		}
		c.awaitWaiting(tooMany[0], unschedulable, "Insufficient cpu")
		c.requireUnbound(tooMany...)
		c.awaitReplicas("low", replicas{Bound: 4})
		c.remove(tooMany...)

		// The victims linger until there are kubelets to stop them.
		c.create(member("two-0", "two", 2), member("two-1", "two", 2))
		for _, victim := range c.awaitReplicas("low", replicas{Leaving: 4, Waiting: 4}) {
			c.requireMarked(victim, "Preempted by gang "+c.namespace+"/two on node "+victim.Spec.NodeName)
		}
		first, second := c.awaitNominated("two-0"), c.awaitNominated("two-1")
		if first == second {
			t.Fatalf("both members are nominated for node %s", first)
		}
		scheduler.awaitEvictions("priority", 4)

		scheduler.Kill()
		successor := c.startBerth()
		c.startKubelets()
		c.awaitBoundTo(first, "two-0")
		c.awaitBoundTo(second, "two-1")
		c.catchUp()
		c.awaitReplicas("low", replicas{Waiting: 4})
		if deletions := successor.proxy.Count(func(r harness.Request) bool { return r.Method == http.MethodDelete }); deletions > 0 {
			t.Errorf("the successor deleted %d more pods", deletions)
		}
	})

	s.run(t, "a pod does not evict for a device", func(_ *testing.T, c *cluster) {
		c.addPriorities(100)
		c.addOneDevice("with-gpu", "first", "second")
		c.startBerth()
		c.create(newPod("low", "4").label("app", "low").device("first"))
		c.awaitBoundTo("with-gpu", "low")
		c.createOnceAdmitted(newPod("urgent", "4").priority(100).device("second"))
		c.awaitWaiting("urgent", unschedulable)
		c.requireUnbound("urgent")
		c.awaitReplicas("low", replicas{Bound: 1})
	})
}

func priorityClassOf(priority int) string { return fmt.Sprintf("priority-%d", priority) }

func (c *cluster) addPriorities(priorities ...int) {
	c.t.Helper()
	for _, priority := range priorities {
		c.applyf(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d}`, priorityClassOf(priority), priority)
	}
}

// priority needs its class from [cluster.addPriorities].
func (p podBuilder) priority(priority int) podBuilder {
	p.Spec.PriorityClassName = priorityClassOf(priority)
	return p
}

// addReplicaSet labels its pods app=<the template's name>. Call it before the
// controllers start, so that they stop before it is removed.
func (c *cluster) addReplicaSet(count int32, template podBuilder) {
	c.t.Helper()
	sets := c.client.AppsV1().ReplicaSets(c.namespace)
	template.label("app", template.Name)
	_, err := sets.Create(c.t.Context(), &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: template.Name},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &count,
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": template.Name}},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}, Spec: template.Spec},
		},
	}, metav1.CreateOptions{})
	check(c.t, err)
	c.t.Cleanup(func() {
		check(c.t, sets.Delete(context.WithoutCancel(c.t.Context()), template.Name, metav1.DeleteOptions{}))
	})
}

// replicas counts the pods of one app. Running ones are not counted as Bound.
type replicas struct{ Waiting, Bound, Running, Leaving int }

// awaitReplicas returns the pods that are leaving.
func (c *cluster) awaitReplicas(app string, want replicas) (leaving []corev1.Pod) {
	c.t.Helper()
	await(c, fmt.Sprintf("the pods of %s are %+v", app, want), func() (got replicas) {
		leaving = nil
		for _, pod := range c.podsLabelled("app=" + app) {
			switch {
			case pod.DeletionTimestamp != nil:
				got.Leaving++
				leaving = append(leaving, pod)
			case pod.Status.Phase == corev1.PodRunning:
				got.Running++
			case isBound(&pod):
				got.Bound++
			default:
				got.Waiting++
			}
		}
		return got
	}, func(got replicas) bool { return got == want })
	return leaving
}

func (c *cluster) podsLabelled(selector string) []corev1.Pod {
	c.t.Helper()
	list, err := c.pods().List(c.t.Context(), metav1.ListOptions{LabelSelector: selector})
	check(c.t, err)
	return list.Items
}

// requireMarked waits until a victim's condition and event both say why it goes.
func (c *cluster) requireMarked(victim corev1.Pod, why string) {
	c.t.Helper()
	c.awaitPod(victim.Name, "a disruption target", func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue &&
				condition.Reason == corev1.PodReasonPreemptionByScheduler && strings.Contains(condition.Message, why)
		})
	})
	c.awaitEvent(victim.UID, "Normal Preempted: "+why)
}

func (c *cluster) awaitNominated(name string) (node string) {
	c.t.Helper()
	return c.awaitPod(name, "nominated", func(pod *corev1.Pod) bool { return pod.Status.NominatedNodeName != "" }).Status.NominatedNodeName
}

// awaitEvictions waits until the metric has this one sample.
func (s *scheduler) awaitEvictions(cause string, count int) {
	c := s.cluster
	c.t.Helper()
	want := fmt.Sprintf("scheduler_evictions_total{cause=%q} %d\n", cause, count)
	await(c, "the metrics say "+want, func() (found string) {
		metrics, err := s.fetch("/metrics", c.Config().BearerToken)
		check(c.t, err)
		for line := range strings.Lines(metrics) {
			if strings.HasPrefix(line, "scheduler_evictions_total") && !strings.HasSuffix(line, " 0\n") {
				found += line
			}
		}
		return found
	}, func(found string) bool { return found == want })
}
