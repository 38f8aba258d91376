package kube

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

func (c *Cluster) feedNodesAndPods(keepWhole bool) {
	client := c.clients.Builtin.CoreV1().RESTClient()
	nodes := newFeed(typed(client, corev1.SchemeGroupVersion.WithResource("nodes")), tellEach(c.inbox,
		func(node *corev1.Node) engine.Change { return engine.NodeSeen{Node: model.ParseNode(node)} },
		func(node *corev1.Node) engine.Change { return engine.NodeGone{Name: node.Name} }))
	pods := newFeed(typed(client, corev1.SchemeGroupVersion.WithResource("pods")), tellEach(c.inbox,
		func(pod *corev1.Pod) engine.Change { return engine.PodSeen{Pod: c.settings.ParsePod(pod)} },
		func(pod *corev1.Pod) engine.Change { return engine.PodGone{UID: pod.UID} }))

	nodes.store, pods.store = c.installLister(&corev1.Node{}), c.installLister(&corev1.Pod{})
	nodes.trim = func(node *corev1.Node) { trimCachedNode(node, keepWhole) }
	pods.trim = func(pod *corev1.Pod) { trimCachedPod(pod, keepWhole) }
	c.builtin = append(c.builtin, nodes, pods)
}

func (c *Cluster) feedBudgets() {
	const resource = "poddisruptionbudgets"
	versions := allowed(c.settings.APIs.Budgets,
		c.asJSON(policyv1.SchemeGroupVersion.WithResource(resource), parser[*model.Budget](parseBudget).decode),
		c.asJSON(policyv1beta1.SchemeGroupVersion.WithResource(resource), parser[*model.Budget](parseBetaBudget).decode))
	c.builtin = append(c.builtin, newFeed(c.optional(versions...), tellFacts(c.inbox,
		func(budget *model.Budget) engine.Change { return engine.BudgetSeen{Budget: budget} },
		func(budget *model.Budget) engine.Change { return engine.BudgetGone{Budget: budget} })))
}

func parseBudget(document []byte) (metav1.Object, *model.Budget) {
	object, _ := DecodeParts[policyv1.PodDisruptionBudget](document)
	return object, model.ParseBudget(object)
}

// parseBetaBudget allows for the one difference: an empty selector matched no
// pod, where it now matches all.
func parseBetaBudget(document []byte) (metav1.Object, *model.Budget) {
	object, _ := DecodeParts[policyv1.PodDisruptionBudget](document)
	if selector := object.Spec.Selector; selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		object.Spec.Selector = nil
	}
	return object, model.ParseBudget(object)
}
