package kube

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

func (c *Cluster) watchNodesAndPods() error {
	core := c.Informers.Core().V1()
	if err := follow(c, core.Nodes().Informer(),
		func(node *corev1.Node) { c.inbox.Add(engine.NodeSeen{Node: model.ParseNode(node)}) },
		func(node *corev1.Node) { c.inbox.Add(engine.NodeGone{Name: node.Name}) },
	); err != nil {
		return err
	}
	if err := follow(c, c.Informers.Policy().V1().PodDisruptionBudgets().Informer(),
		func(budget *policyv1.PodDisruptionBudget) {
			c.inbox.Add(engine.BudgetSeen{Budget: model.ParseBudget(budget)})
		},
		func(budget *policyv1.PodDisruptionBudget) {
			c.inbox.Add(engine.BudgetGone{Budget: model.ParseBudget(budget)})
		},
	); err != nil {
		return err
	}
	return follow(c, core.Pods().Informer(),
		func(pod *corev1.Pod) { c.inbox.Add(engine.PodSeen{Pod: model.ParsePod(pod)}) },
		func(pod *corev1.Pod) { c.inbox.Add(engine.PodGone{UID: pod.UID}) },
	)
}

// follow calls seen and gone for each of an informer's objects. After a gap in the
// watch, an informer shows a namesake as an update: that becomes gone, then seen.
func follow[Object metav1.Object](c *Cluster, informer cache.SharedInformer, seen, gone func(Object)) error {
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { seen(object.(Object)) },
		UpdateFunc: func(old, current any) {
			before, after := old.(Object), current.(Object)
			if before.GetUID() != after.GetUID() {
				gone(before)
			} else if before.GetResourceVersion() == after.GetResourceVersion() {
				return
			}
			seen(after)
		},
		DeleteFunc: func(object any) {
			if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
				object = tombstone.Obj
			}
			gone(object.(Object))
		},
	})
	if err == nil {
		c.synced = append(c.synced, registration.HasSyncedChecker())
	}
	return err
}
