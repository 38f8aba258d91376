package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
)

func numaPod(qos, cpu, node string, annotations map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{keys.LabelQoSClass: qos}, Annotations: annotations},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}}},
	}
}

func numaZone(name, cpu string) topologyv1alpha1.Zone {
	return topologyv1alpha1.Zone{Name: name, Type: "Node", Resources: []topologyv1alpha1.ZoneResource{{Name: "cpu", Allocatable: resource.MustParse(cpu)}}}
}

func TestParseCPUSet(t *testing.T) {
	for list, want := range map[string]string{
		"": "", " 5, 0 - 2,1\n": "0-2,5", strings.Repeat("0-8191,", 30_000) + "1": "0-8191",
		"8192": "error", "0-99999999999": "error", "3-1": "error", "-1": "error", "1--2": "error", "1,": "error", "all": "error",
	} {
		cpus, err := ParseCPUSet(list)
		got := cpus.String()
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%.20q: got %s, want %s", list, got, want)
		}
	}
}

func TestPodCPUFaults(t *testing.T) {
	const spec, policy, status = keys.AnnotationResourceSpec, keys.AnnotationNUMATopologySpec, keys.AnnotationResourceStatus
	for _, c := range []struct {
		cpu, key, value, want string
		blocking              bool
	}{
		{"1500m", spec, " ", "the requested CPUs must be integer", true},
		{"1", spec, "{", "unexpected end", true},
		{"1", spec, `{"requiredCPUBindPolicy":"Tight"}`, `requiredCPUBindPolicy "Tight"`, true},
		{"1", spec, `{"preferredCPUBindPolicy":"Tight"}`, "Default is used", false},
		{"1", spec, `{"preferredCPUExclusivePolicy":"Tight"}`, "None is used", false},
		{"1", policy, "[]", "cannot unmarshal", true},
		{"1", policy, `{"numaTopologyPolicy":"Tight"}`, `numaTopologyPolicy "Tight"`, true},
		{"1", policy, `{"singleNUMANodeExclusive":"Tight"}`, "Required or Preferred", true},
		{"1", status, `{"cpuset":"0-9999999"}`, "CPUs are not counted", false},
		{"1", status, `{"numaNodeResources":[{"node":64}]}`, "zone 64", false},
		{"1", status, `{"numaNodeResources":[{"node":1},{"node":1}]}`, "twice", false},
	} {
		pod := ParsePod(numaPod("LSR", c.cpu, "a", map[string]string{c.key: c.value}))
		if faults := pod.CPUs.Faults; len(faults) != 1 || faults[0].Blocking != c.blocking || !strings.Contains(faults.String(), c.want) || pod.Faults != nil {
			t.Errorf("%s: faults are %#v and %q, want %q", c.value, faults, pod.Faults, c.want)
		}
	}
}

func TestPodCPUsOnceBound(t *testing.T) {
	annotations := map[string]string{
		keys.AnnotationResourceSpec:     `{"requiredCPUBindPolicy":" fullpcpus "}`,
		keys.AnnotationNUMATopologySpec: `{"numaTopologyPolicy":"restricted"}`,
		keys.AnnotationResourceStatus:   `{"cpuset":"2-3","numaNodeResources":[{"node":1,"resources":{"cpu":"2"}}]}`,
	}
	want := PodCPUs{Pinned: true, Spec: keys.ResourceSpec{RequiredCPUBindPolicy: keys.CPUBindFullPCPUs}, Policy: keys.NUMARestricted, ZoneExclusive: true}
	if diff := cmp.Diff(want, ParsePod(numaPod(" lse", "2", "", annotations)).CPUs); diff != "" {
		t.Errorf("pending (-want +got):\n%s", diff)
	}
	want.Granted = CPUGrant{CPUs: CPUSet{2, 3}, Amounts: []ZoneAmounts{{1, Resources{corev1.ResourceCPU: 2000}}}, Zones: 0b10}
	if diff := cmp.Diff(want, ParsePod(numaPod(" lse", "2", "a", annotations)).CPUs); diff != "" {
		t.Errorf("bound (-want +got):\n%s", diff)
	}
}

func TestStandInCPUs(t *testing.T) {
	copied := numaPod("LSR", "2", "a", map[string]string{keys.AnnotationResourceStatus: `{"cpuset":"8-9"}`, keys.AnnotationNUMATopologySpec: "{"})
	for _, c := range []struct {
		phase       schedulingv1alpha1.ReservationPhase
		own, wanted string
	}{
		{schedulingv1alpha1.ReservationPending, `{"cpuset":"0-1"}`, ""},
		{schedulingv1alpha1.ReservationAvailable, `{"cpuset":"0-1"}`, "0-1"},
		{schedulingv1alpha1.ReservationAvailable, "", ""},
	} {
		object := &schedulingv1alpha1.Reservation{}
		object.Spec.Template = &corev1.PodTemplateSpec{ObjectMeta: copied.ObjectMeta, Spec: copied.Spec}
		object.Status.Phase, object.Status.NodeName = c.phase, "a"
		if c.own != "" {
			object.Annotations = map[string]string{keys.AnnotationResourceStatus: c.own}
		}
		standIn := ParseReservation(object, nil)
		if got := standIn.CPUs; got.Granted.CPUs.String() != c.wanted || !strings.HasPrefix(got.Faults.String(), "spec.template.metadata") {
			t.Errorf("%s with %q: CPUs are %q, and faults %q", c.phase, c.own, got.Granted.CPUs, got.Faults)
		}
	}
}

func TestNodeCPUs(t *testing.T) {
	const ratio = keys.AnnotationAmplificationRatio
	for _, c := range []struct {
		key, value string
		want       NodeCPUs
		faults     int
	}{
		{keys.LabelNodeCPUBindPolicy, "spreadbypcpus", NodeCPUs{BindPolicy: SpreadByPCPUs}, 0},
		{keys.LabelNodeCPUBindPolicy, "Tight", NodeCPUs{}, 1},
		{keys.LabelNUMATopologyPolicy, "None", NodeCPUs{}, 0},
		{keys.LabelNUMATopologyPolicy, "Tight", NodeCPUs{BadPolicy: true}, 1},
		{keys.LabelNUMAAllocateStrategy, "Tight", NodeCPUs{ZoneOrder: LeastAllocated}, 1},
		{ratio, `{"cpu":1.1,"memory":0.5}`, NodeCPUs{Ratios: map[corev1.ResourceName]Ratio{corev1.ResourceCPU: 1_100_000}}, 0},
		{ratio, `{"cpu":1e30}`, NodeCPUs{BadRatios: true}, 1},
		{ratio, `{"cpu":"2"}`, NodeCPUs{BadRatios: true}, 1},
		{keys.AnnotationNodeReservation, `{"reservedCPUs":"all"}`, NodeCPUs{}, 1},
		{keys.AnnotationNodeReservation, `{"reservedCPUs":"all","applyPolicy":"ReservedCPUsOnly"}`, NodeCPUs{}, 1},
	} {
		written := map[string]string{c.key: c.value}
		node := ParseNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: written, Annotations: written}})
		if diff := cmp.Diff(c.want, node.CPUs); diff != "" || len(node.Faults) != c.faults {
			t.Errorf("%s=%s: faults are %q (-want +got):\n%s", c.key, c.value, node.Faults, diff)
		}
	}
}

func TestAmplify(t *testing.T) {
	for _, c := range []struct {
		ratio        Ratio
		amount, want int64
	}{{0, 7, 7}, {1_100_000, 1000, 1100}, {1_500_000, 1, 2}, {maxRatio * ratioOne, MaxAmount, MaxAmount}} {
		if got := c.ratio.Amplify(c.amount); got != c.want {
			t.Errorf("%g times %d is %d, want %d", c.ratio.Float(), c.amount, got, c.want)
		}
	}
}

func TestTopologyFaultsSpareTheOtherHalf(t *testing.T) {
	const layout = `{"detail":[{"id":1},{"id":0}]}`
	sound := []topologyv1alpha1.Zone{numaZone("node-1", "4"), numaZone("node-0", "4"), numaZone("node-2", "0"), {Name: "die", Type: "Die"}}
	var many []topologyv1alpha1.Zone
	for id := range MaxZones + 1 {
		many = append(many, numaZone(fmt.Sprint("node-", id), "1"))
	}
	for _, c := range []struct {
		layout      string
		zones       []topologyv1alpha1.Zone
		cpus, width int
		want        string
	}{
		{layout, sound, 2, 2, ""},
		{`{"detail":[{"id":0},{}]}`, sound, 0, 2, "CPU 0 is listed twice"},
		{`{"detail":[{"id":999999999}]}`, sound, 0, 2, "CPU id 999999999"},
		{`{"detail":[{"node":-1}]}`, sound, 0, 2, "has node -1"},
		{`{"detail":[{"socket":64}]}`, sound, 0, 2, "has socket 64"},
		{layout, []topologyv1alpha1.Zone{sound[0], numaZone("node-64", "1")}, 2, 0, "zones[1].name"},
		{layout, []topologyv1alpha1.Zone{sound[0], sound[0]}, 2, 0, "zone 1 is listed twice"},
		{layout, []topologyv1alpha1.Zone{numaZone("node-0", "-1")}, 2, 0, "zones[0].resources[0].allocatable"},
		{layout, many, 2, 0, "the limit is 16"},
	} {
		topology := ParseTopology(&topologyv1alpha1.NodeResourceTopology{
			ObjectMeta:       metav1.ObjectMeta{Annotations: map[string]string{keys.AnnotationCPUTopology: c.layout}},
			TopologyPolicies: []topologyv1alpha1.TopologyPolicy{"SingleNUMANodeContainerLevel", "SingleNUMANodePodLevel"}, Zones: c.zones,
		})
		faults := topology.Faults.String()
		if len(topology.CPUs) != c.cpus || len(topology.Zones) != c.width || topology.Policy != keys.NUMASingleNode ||
			!strings.Contains(faults, c.want) || c.want == "" && faults != "" {
			t.Errorf("want %q, got %+v", c.want, topology)
		}
	}
}

func FuzzCPUSet(f *testing.F) {
	for _, seed := range []string{"0-3,8", " 1 ", "8191", "5-1", "0-99999999999999999999", "+1-+2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		cpus, _ := ParseCPUSet(list)
		again, err := ParseCPUSet(cpus.String())
		if err != nil || !slices.Equal(cpus, again) || !slices.IsSorted(cpus) {
			t.Errorf("%q gives %v, and then %v (%v)", list, cpus, again, err)
		}
	})
}
