package e2e

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// createRanked creates pods of a priority.
func (c *cluster) createRanked(priority int, pods ...podBuilder) {
	c.t.Helper()
	class := fmt.Sprint("rank-", priority)
	c.applyf(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d}`, class, priority)
	for _, pod := range pods {
		pod.Spec.PriorityClassName = class
		c.createOnceAdmitted(pod)
	}
}

// guard adds a budget that allows no disruption of the pods with the label app.
// It writes the status too, since the stand-in controller needs policy/v1.
func (c *cluster) guard(app string) {
	c.t.Helper()
	budgets := schema.GroupVersionResource{Group: "policy", Version: c.stableSince(sinceStableBudgets), Resource: "poddisruptionbudgets"}
	c.applyf(`{apiVersion: %s, kind: PodDisruptionBudget, metadata: {name: %[2]s}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: %[2]s}}}}`,
		budgets.GroupVersion(), app)
	_, err := c.dynamic.Resource(budgets).Namespace(c.namespace).Patch(c.t.Context(), app, types.MergePatchType,
		[]byte(`{"status": {"observedGeneration": 1, "disruptionsAllowed": 0}}`), metav1.PatchOptions{}, "status")
	check(c.t, err)
}

// finishEviction waits until pods are being deleted, and plays their kubelet.
func (c *cluster) finishEviction(names ...string) {
	c.t.Helper()
	for _, name := range names {
		pod := c.awaitPod(name, "terminating", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		c.awaitEvent(pod.UID, "Normal Preempted")
	}
	c.remove(names...)
}

func (c *cluster) requireSpared(names ...string) {
	c.t.Helper()
	for _, name := range names {
		if c.pod(name).DeletionTimestamp != nil {
			c.t.Errorf("pod %s is being deleted", name)
		}
	}
}
