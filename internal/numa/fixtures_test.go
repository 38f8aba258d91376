package numa_test

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

// meta is labels and annotations together. Values that are JSON become annotations.
type meta map[string]string

func objectMeta(name string, all ...meta) metav1.ObjectMeta {
	object := metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{}, Annotations: map[string]string{}}
	for _, some := range all {
		for key, value := range some {
			if strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[") {
				object.Annotations[key] = value
			} else {
				object.Labels[key] = value
			}
		}
	}
	return object
}

var (
	lsr           = meta{keys.LabelQoSClass: "LSR"}
	preferSpread  = meta{keys.AnnotationResourceSpec: `{"preferredCPUBindPolicy":"SpreadByPCPUs"}`}
	requireSpread = meta{keys.AnnotationResourceSpec: `{"requiredCPUBindPolicy":"SpreadByPCPUs"}`}
	requireFull   = meta{keys.AnnotationResourceSpec: `{"requiredCPUBindPolicy":"FullPCPUs"}`}

	singleZone = meta{keys.LabelNUMATopologyPolicy: "SingleNUMANode"}
	restricted = meta{keys.LabelNUMATopologyPolicy: "Restricted"}
	bestEffort = meta{keys.LabelNUMATopologyPolicy: "BestEffort"}
	fullOnly   = meta{keys.LabelNodeCPUBindPolicy: "FullPCPUsOnly"}
	mostFirst  = meta{keys.LabelNUMAAllocateStrategy: "MostAllocated"}
	doubled    = meta{keys.AnnotationAmplificationRatio: `{"cpu":2}`}
)

func reserving(cpus string) meta {
	return meta{keys.AnnotationKubeletCPUManagerPolicy: `{"reservedCPUs":"` + cpus + `"}`}
}

func ownPolicy(policy keys.NUMAPolicy) meta {
	return meta{keys.AnnotationNUMATopologySpec: `{"numaTopologyPolicy":"` + string(policy) + `"}`}
}

// list reads "4" as cpu, and "4 1Gi" as cpu and memory.
func list(amounts string) corev1.ResourceList {
	resources := corev1.ResourceList{}
	for i, amount := range strings.Fields(amounts) {
		resources[[...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}[i]] = resource.MustParse(amount)
	}
	return resources
}

func newPod(name, requests string, all ...meta) *model.Pod {
	return model.ParsePod(&corev1.Pod{
		ObjectMeta: objectMeta(name, all...),
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: list(requests)}}}},
	})
}

func newReservation(name, requests string, all ...meta) *model.Pod {
	standIn := newPod(name, requests, all...)
	standIn.Reservation = &model.Reservation{}
	return standIn
}

// bound is the pod as it comes back from the API server.
func bound(pod *model.Pod, annotations map[string]string) *model.Pod {
	object := pod.Object.DeepCopy()
	object.Spec.NodeName, object.Annotations = "a", labels.Merge(object.Annotations, annotations)
	parsed := model.ParsePod(object)
	parsed.Reservation = pod.Reservation
	return parsed
}

func newNode(name, allocatable string, all ...meta) *model.Node {
	return model.ParseNode(&corev1.Node{ObjectMeta: objectMeta(name, all...), Status: corev1.NodeStatus{Allocatable: list(allocatable)}})
}

// hardware is a regular machine with 16Gi in each zone. Siblings have adjacent ids.
type hardware struct{ sockets, zonesPerSocket, coresPerZone, threads int }

// twoZones has CPUs 0-7 and 8-15.
var twoZones = hardware{sockets: 2, zonesPerSocket: 1, coresPerZone: 4, threads: 2}

func (h hardware) zones() int       { return h.sockets * h.zonesPerSocket }
func (h hardware) cpusPerZone() int { return h.coresPerZone * h.threads }

func (h hardware) topology(name string, all ...meta) *model.Topology {
	object := &topologyv1alpha1.NodeResourceTopology{ObjectMeta: objectMeta(name, all...)}
	var layout keys.CPUTopology
	for id := range h.zones() * h.cpusPerZone() {
		zone := id / h.cpusPerZone()
		layout.Detail = append(layout.Detail, keys.CPUInfo{
			ID: id, Core: id / h.threads % (h.coresPerZone * h.zonesPerSocket), Socket: zone / h.zonesPerSocket, Node: zone,
		})
	}
	encoded, _ := json.Marshal(layout)
	object.Annotations[keys.AnnotationCPUTopology] = string(encoded)
	for zone := range h.zones() {
		object.Zones = append(object.Zones, topologyv1alpha1.Zone{
			Name: fmt.Sprint("node-", zone), Type: topologyv1alpha1.ZoneTypeNode,
			Resources: []topologyv1alpha1.ZoneResource{
				{Name: "cpu", Allocatable: *resource.NewQuantity(int64(h.cpusPerZone()), resource.DecimalSI)},
				{Name: "memory", Allocatable: resource.MustParse("16Gi")},
			},
		})
	}
	return model.ParseTopology(object)
}

func scoring() model.CPUSettings {
	emptiest := model.Strategy{Type: model.LeastAllocated, Resources: []model.WeightedResource{
		{Name: corev1.ResourceCPU, Weight: 1}, {Name: corev1.ResourceMemory, Weight: 1},
	}}
	return model.CPUSettings{Enabled: true, Weight: 1, DefaultBindPolicy: model.FullPCPUs, Strategy: emptiest, ZoneStrategy: emptiest}
}

// rig is books with one node, "a", in slot 0.
type rig struct {
	*numa.Books
	settings               model.CPUSettings
	allocatable, requested model.Resources
}

func newRig(node *model.Node, topology *model.Topology) *rig {
	r := &rig{Books: numa.NewBooks(), settings: scoring(), allocatable: node.Allocatable, requested: model.Resources{}}
	r.SetNode(0, node)
	if topology != nil {
		r.SetTopology(topology)
	}
	return r
}

type option func(*numa.Scope)

func drawingOn(uid types.UID) option { return func(s *numa.Scope) { s.DrawsOn = uid } }
func confined(s *numa.Scope)         { s.Restricted = true }
func ignoring(s *numa.Scope)         { s.IgnoresReservations = true }

func (r *rig) ask(pod *model.Pod, options ...option) (*numa.Demand, *numa.Scope) {
	demand := r.Demand(pod, r.settings)
	scope := demand.Scope(func(name corev1.ResourceName) numa.Column {
		return numa.Column{Allocatable: []int64{r.allocatable[name]}, Requested: []int64{r.requested[name]}}
	})
	for _, set := range options {
		set(&scope)
	}
	return &demand, &scope
}

// try returns the reason of a refusal, or else the grant in words.
func (r *rig) try(pod *model.Pod, options ...option) string {
	demand, scope := r.ask(pod, options...)
	if _, verdict := r.Judge(0, demand, scope); verdict != numa.Passes {
		return r.Reason(verdict)
	}
	grant := r.Assign(0, demand, scope)
	words := grant.CPUs.String()
	for _, zone := range grant.Amounts {
		words += fmt.Sprintf(" %d=%s", zone.Zone, zone.Resources)
	}
	return strings.TrimSpace(words)
}

// place is try, and then binds the pod.
func (r *rig) place(pod *model.Pod, options ...option) string {
	outcome := r.try(pod, options...)
	demand, scope := r.ask(pod, options...)
	if _, verdict := r.Judge(0, demand, scope); verdict == numa.Passes {
		r.Add(0, bound(pod, numa.Annotations(pod, r.Assign(0, demand, scope))), scope.DrawsOn)
		r.requested.Add(pod.Requests)
	}
	return outcome
}

// running adds a pod that an earlier scheduler has bound. It holds all that its
// status says, and the node counts only the given requests for it.
func (r *rig) running(name, requests, status string) {
	r.Add(0, bound(newPod(name, "64 1Ti"), meta{keys.AnnotationResourceStatus: status}), "")
	r.requested.Add(newPod(name, requests).Requests)
}

func pinnedTo(cpus string) string { return `{"cpuset":"` + cpus + `"}` }

func cpuIn(zone int, cpu string) string {
	return fmt.Sprintf(`{"numaNodeResources":[{"node":%d,"resources":{"cpu":%q}}]}`, zone, cpu)
}
