package model

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

func TestADemandOnTheNetworkThatCannotBeReadBlocks(t *testing.T) {
	rules := func(text string) string { return `{"gatherStrategy":[` + text + `]}` }
	for _, tc := range []struct {
		key, value string
		blocks     bool
	}{
		{keys.AnnotationRequiredDomain, "not a key", true},
		{keys.AnnotationPreferredDomain, "not a key", false},
		{keys.AnnotationGangNetworkTopologyIndex, "-1", false},
		{keys.AnnotationGangNetworkTopologySpec, rules(`{"layer":"rack","strategy":"Scatter"}`), true},
		{keys.AnnotationGangNetworkTopologySpec, rules(`{"strategy":"MustGather"}`), true},
		{keys.AnnotationGangNetworkTopologySpec, rules(`{"layer":"rack","stratgy":"MustGather"}`), true},
		{keys.AnnotationGangNetworkTopologySpec, rules(`{"layer":"rack","podCountMultiple":-2}`), true},
		{keys.AnnotationGangNetworkTopologySpec, rules(strings.Repeat("{},", MaxLevels) + "{}"), true},
		{keys.AnnotationKueueRequiredTopology, "a/b/c", true},
		{keys.AnnotationKueueSliceTopology, "rack", true},
		{keys.AnnotationKueueSliceConstraints, `{}`, true},
		{keys.AnnotationKueueSliceConstraints, `[{"topology":"rack"}]`, true},
		{keys.AnnotationKueueSliceConstraints, `[{"topology":"block","size":6},{"topology":"rack","size":4}]`, true},
	} {
		pod := ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
			tc.key: tc.value, keys.AnnotationGangName: "g", keys.AnnotationGangMinAvailable: "2",
		}}})
		if len(pod.Faults) != 1 || pod.Faults[0].Blocking != tc.blocks {
			t.Errorf("%s=%s has the faults %+v, want one with Blocking %t", tc.key, tc.value, pod.Faults, tc.blocks)
		}
	}
}

func TestNamesAreComparedWithTheirNumbersAsNumbers(t *testing.T) {
	sorted := []string{"", "a", "w", "w-01", "w-1", "w-1-a", "w-2", "w-10", "w-10-2", "w-10-11", "w-99999999999999999999999", "w-a", "x1"}
	for i, a := range sorted {
		for _, b := range sorted[i+1:] {
			if CompareNames(a, b) >= 0 || CompareNames(b, a) <= 0 {
				t.Errorf("%q does not come before %q", a, b)
			}
		}
	}
}

func TestLayersMustFormOneChain(t *testing.T) {
	// Each layer is "name parent label".
	for listed, want := range map[string]string{
		"NodeTopologyLayer Rack, Row ClusterTopologyLayer row, Rack Row rack": "Row Rack",
		"NodeTopologyLayer":                                   "",
		"Rack  rack":                                          `must list the layer "NodeTopologyLayer"`,
		"NodeTopologyLayer Rack":                              `must list the layer "Rack"`,
		"NodeTopologyLayer Rack, Rack":                        "has no labelKey",
		"NodeTopologyLayer Rack, Rack  a/b/c":                 "is not the key of a node label",
		"NodeTopologyLayer Rack, Rack  rack, Row  row":        `"Row" is listed twice, or is not on the way up`,
		"NodeTopologyLayer Rack, Rack Row rack, Row Rack row": "not as its own ancestor",
	} {
		object := &schedulingv1alpha1.ClusterNetworkTopology{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
		for layer := range strings.SplitSeq(listed, ", ") {
			fields := append(strings.Split(layer, " "), "", "")
			object.Spec.NetworkTopologySpec = append(object.Spec.NetworkTopologySpec, schedulingv1alpha1.NetworkLayer{
				TopologyLayer: schedulingv1alpha1.TopologyLayer(fields[0]), ParentTopologyLayer: schedulingv1alpha1.TopologyLayer(fields[1]),
				LabelKey: slices.DeleteFunc(fields[2:3], func(key string) bool { return key == "" }),
			})
		}
		topology := ParseNetworkTopology(object)
		var names []string
		for _, layer := range topology.Layers {
			names = append(names, string(layer.TopologyLayer))
		}
		if got := strings.Join(names, " "); got != want && (want == "" || got != "" || !strings.Contains(topology.Faults.String(), want)) {
			t.Errorf("%s: got the layers %q and the faults %q, want %q", listed, got, topology.Faults, want)
		}
	}
}
