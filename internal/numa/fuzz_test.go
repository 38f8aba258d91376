package numa_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/api/keys"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

// FuzzAnnotations takes whatever the parsers let through all the way to a grant.
func FuzzAnnotations(f *testing.F) {
	const uneven = `{"detail":[{"id":0},{"id":7},{"id":1,"core":1},{"id":2,"core":2,"node":5},{"id":3,"socket":1,"node":1}]}`
	f.Add(uneven, "node-1", `{"reservedCPUs":"1"}`, `{"cpu":1.5}`, `{}`, `{}`, pinnedTo("7,900"))
	f.Add(uneven, "node-63", `[{"cpuset":"0-8191"}]`, `{}`, requireFull[keys.AnnotationResourceSpec], `{"numaTopologyPolicy":"BestEffort"}`, cpuIn(63, "9E"))
	f.Add(uneven, "node-5", `{"cpuset":"2"}`, `{"cpu":1000}`, requireSpread[keys.AnnotationResourceSpec], `{"numaTopologyPolicy":"Restricted"}`, cpuIn(9, "-1"))
	f.Add(`{"detail":[{"id":-1}]}`, "node--1", `{"resources":{"cpu":"1e-999999999"}}`, `{"cpu":-1e99}`, `null`, ``, cpuIn(0, "1e999999999"))

	f.Fuzz(func(t *testing.T, layout, zone, reserved, ratios, spec, policy, status string) {
		object := metav1.ObjectMeta{Name: "a", Annotations: meta{
			keys.AnnotationCPUTopology: layout, keys.AnnotationAmplificationRatio: ratios,
			keys.AnnotationKubeletCPUManagerPolicy: reserved, keys.AnnotationNodeReservation: reserved, keys.AnnotationSystemQoSResource: reserved,
		}}
		offered := []topologyv1alpha1.ZoneResource{{Name: "cpu", Allocatable: list("4000")[corev1.ResourceCPU]}}
		r := newRig(
			model.ParseNode(&corev1.Node{ObjectMeta: object, Status: corev1.NodeStatus{Allocatable: list("8000")}}),
			model.ParseTopology(&topologyv1alpha1.NodeResourceTopology{ObjectMeta: object, Zones: []topologyv1alpha1.Zone{
				{Name: "node-0", Type: "Node", Resources: offered}, {Name: zone, Type: "Node", Resources: offered},
			}}),
		)
		other := bound(newReservation("other", "1"), meta{keys.AnnotationResourceStatus: status})
		r.Add(0, other, "")

		pod := bound(newPod("p", "2", lsr), meta{keys.AnnotationResourceSpec: spec, keys.AnnotationNUMATopologySpec: policy})
		for _, options := range [][]option{nil, {drawingOn("other")}, {ignoring}} {
			demand, scope := r.ask(pod, options...)
			_, verdict := r.Judge(0, demand, scope)
			granted := sets.New(r.Assign(0, demand, scope).CPUs...)
			if (verdict == numa.Passes && pod.CPUs.Pinned) != (granted.Len() == 2) || options == nil && granted.HasAny(other.CPUs.Granted.CPUs...) {
				t.Errorf("%q, and granted %v", r.Reason(verdict), sets.List(granted))
			}
			if explained := r.Explain(0, demand, scope) != ""; explained != verdict.Shortage() {
				t.Errorf("%q, and explained = %t", r.Reason(verdict), explained)
			}
		}
		if _, found := r.Summary("a"); !found {
			t.Error("no summary")
		}
	})
}
