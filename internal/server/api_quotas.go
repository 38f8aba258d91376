package server

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/engine"
)

type quotaBody struct {
	Name                  string                  `json:"name"`
	Parent                string                  `json:"parentName"`
	IsParent              bool                    `json:"isParent"`
	Tree                  string                  `json:"tree"`
	Lends                 bool                    `json:"allowLentResource"`
	Min                   corev1.ResourceList     `json:"min"`
	ScaledMin             corev1.ResourceList     `json:"autoScaleMin"`
	Max                   corev1.ResourceList     `json:"max"`
	Weight                corev1.ResourceList     `json:"sharedWeight"`
	Used                  corev1.ResourceList     `json:"used"`
	Runtime               corev1.ResourceList     `json:"runtime"`
	Request               corev1.ResourceList     `json:"request"`
	ChildRequest          corev1.ResourceList     `json:"childRequest"`
	NonPreemptibleUsed    corev1.ResourceList     `json:"nonPreemptibleUsed"`
	NonPreemptibleRequest corev1.ResourceList     `json:"nonPreemptibleRequest"`
	Guaranteed            corev1.ResourceList     `json:"guaranteed"`
	Allocated             corev1.ResourceList     `json:"allocated"`
	Pods                  map[string]quotaPodBody `json:"podCache,omitempty"`
}

type quotaPodBody struct {
	Assigned bool                `json:"isAssigned"`
	Resource corev1.ResourceList `json:"resource"`
}

func viewQuotas(e *engine.Engine, req *http.Request) []engine.QuotaView {
	withPods, _ := strconv.ParseBool(req.URL.Query().Get("includePods"))
	return e.ViewQuotas(withPods)
}

func listQuotas(e *engine.Engine, req *http.Request) ([]engine.QuotaView, error) {
	tree := req.URL.Query().Get("tree")
	return slices.DeleteFunc(viewQuotas(e, req), func(view engine.QuotaView) bool { return tree != "" && view.Tree != tree }), nil
}

func findQuota(e *engine.Engine, req *http.Request) (engine.QuotaView, error) {
	name := req.PathValue("name")
	for _, view := range viewQuotas(e, req) {
		if view.Name == name {
			return view, nil
		}
	}
	return engine.QuotaView{}, fmt.Errorf("cannot find quota %s", name)
}

func newQuotaBodies(views []engine.QuotaView) map[string]quotaBody {
	bodies := make(map[string]quotaBody, len(views))
	for _, view := range views {
		bodies[view.Name] = newQuotaBody(view)
	}
	return bodies
}

func newQuotaBody(view engine.QuotaView) quotaBody {
	pods := make(map[string]quotaPodBody, len(view.Pods))
	for ref, pod := range view.Pods {
		pods[ref.String()] = quotaPodBody{Assigned: pod.Used, Resource: pod.Amounts.List()}
	}
	return quotaBody{
		Name: view.Name, Parent: view.Parent, IsParent: view.Quota.IsParent, Tree: view.Tree, Lends: view.Quota.Lends,
		Min: view.Min.List(), ScaledMin: view.ScaledMin.List(), Max: view.Max.List(), Weight: view.Weight.List(),
		Used: view.Used.List(), Runtime: view.Runtime.List(), Request: view.Request.List(), ChildRequest: view.ChildRequest.List(),
		NonPreemptibleUsed: view.NonPreemptibleUsed.List(), NonPreemptibleRequest: view.NonPreemptibleRequest.List(),
		Guaranteed: view.Guaranteed.List(), Allocated: view.Allocated.List(), Pods: pods,
	}
}
