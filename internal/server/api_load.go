package server

import (
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
)

// loadBody has sums, and the pods that add to each.
type loadBody struct {
	Pods              []string            `json:"pods"`
	ProdUsage         corev1.ResourceList `json:"prodUsage"`
	NodeDelta         corev1.ResourceList `json:"nodeDelta"`
	NodeDeltaPods     []string            `json:"nodeDeltaPods"`
	ProdDelta         corev1.ResourceList `json:"prodDelta"`
	ProdDeltaPods     []string            `json:"prodDeltaPods"`
	NodeEstimated     corev1.ResourceList `json:"nodeEstimated"`
	NodeEstimatedPods []string            `json:"nodeEstimatedPods"`
}

func findLoad(e *engine.Engine, req *http.Request) ([]load.PodView, error) {
	node := e.Ledger().Node(req.PathValue("nodeName"))
	if node == nil {
		return nil, unknownNode(req)
	}
	return e.Ledger().Load.PodViews(node.Slot), nil
}

func newLoadBody(pods []load.PodView) loadBody {
	sum := func(part func(load.PodView) model.Resources) (corev1.ResourceList, []string) {
		total, names := corev1.ResourceList{}, []string{}
		for _, pod := range pods {
			if amounts := part(pod); len(amounts) > 0 {
				total, names = quotav1.Add(total, amounts.List()), append(names, pod.Pod.String())
			}
		}
		slices.Sort(names)
		return total, names
	}
	body := loadBody{Pods: []string{}}
	for _, pod := range pods {
		body.Pods = append(body.Pods, pod.Pod.String())
	}
	slices.Sort(body.Pods)
	body.ProdUsage, _ = sum(func(pod load.PodView) model.Resources { return pod.ProdReported })
	body.NodeDelta, body.NodeDeltaPods = sum(func(pod load.PodView) model.Resources { return pod.Unreported })
	body.ProdDelta, body.ProdDeltaPods = sum(func(pod load.PodView) model.Resources { return pod.ProdUnreported })
	body.NodeEstimated, body.NodeEstimatedPods = sum(func(pod load.PodView) model.Resources { return pod.Estimate })
	return body
}
