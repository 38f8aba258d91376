package model

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
)

func rewritablePod(labels, annotations map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			"cpu": resource.MustParse("1500m"), "a.io/a": resource.MustParse("1"), "a.io/b": resource.MustParse("2"),
		}}}}},
	}
}

// parseRewritten also checks that the object, which a cache shares, is left alone.
func parseRewritten(t *testing.T, object *corev1.Pod) *Pod {
	t.Helper()
	before := object.DeepCopy()
	settings := Settings{Rewrites: Rewrites{Priority: true, PreemptionPolicy: true, Resources: true}}
	pod := settings.ParsePod(object)
	if diff := cmp.Diff(before, object); diff != "" {
		t.Errorf("the object was edited (-before +after):\n%s", diff)
	}
	return pod
}

func TestResourcesAreReplaced(t *testing.T) {
	for value, want := range map[string]Resources{
		"":                            {"cpu": 1500, "a.io/a": 1, "a.io/b": 2},
		" a.io/a : a.io/c , a.io/b:,": {"cpu": 1500, "a.io/c": 1},
		"a.io/a:a.io/b,a.io/b:a.io/a": {"cpu": 1500, "a.io/a": 2, "a.io/b": 1},
		"a.io/a:a.io/b":               {"cpu": 1500, "a.io/b": 3},
		"cpu:kubernetes.io/batch-cpu": {keys.ResourceBatchCPU: 1500, "a.io/a": 1, "a.io/b": 2},
	} {
		pod := parseRewritten(t, rewritablePod(nil, map[string]string{keys.AnnotationReplaceResources: value}))
		if diff := cmp.Diff(want, pod.Requests); diff != "" || len(pod.Faults) > 0 {
			t.Errorf("%q: faults %v, requests (-want +got):\n%s", value, pod.Faults, diff)
		}
	}
	for _, value := range []string{"cpu", ":cpu", "cpu:a:b", "cpu:a,cpu:b", "a.io/a:,cpu:not a name"} {
		pod := parseRewritten(t, rewritablePod(nil, map[string]string{keys.AnnotationReplaceResources: value}))
		if faults := pod.Faults.Blocking(); !strings.Contains(faults.String(), keys.AnnotationReplaceResources) || len(pod.Requests) != 3 {
			t.Errorf("%q: got faults %q and requests %v, want a blocking fault and no change", value, faults, pod.Requests)
		}
	}
}

func TestPriorityComesFromTheClass(t *testing.T) {
	for class, want := range map[string]int32{"koord-prod": 9500, "koord-mid": 7500, "koord-batch": 5500, "koord-free": 3500} {
		object := rewritablePod(map[string]string{keys.LabelPriorityClass: class}, nil)
		if got := parseRewritten(t, object).Priority; got != want {
			t.Errorf("%s: got priority %d, want %d", class, got, want)
		}
		object.Spec.Priority = new(int32(-1))
		if got := parseRewritten(t, object).Priority; got != -1 {
			t.Errorf("%s: the pod's own priority became %d", class, got)
		}
	}
	if burstable, bestEffort := parseRewritten(t, rewritablePod(nil, nil)), parseRewritten(t, &corev1.Pod{}); burstable.Priority != 9500 || bestEffort.Priority != 5500 {
		t.Errorf("without a label: got %d and %d, want 9500 and 5500", burstable.Priority, bestEffort.Priority)
	}
}

func TestPreemptionPolicyComesFromTheLabel(t *testing.T) {
	for value, want := range map[string]struct {
		mayEvict bool
		warnings int
	}{"": {false, 0}, "preemptLowerPriority": {true, 0}, "Never": {false, 0}, "Sometimes": {false, 1}} {
		object := rewritablePod(map[string]string{keys.LabelPreemptionPolicy: value}, nil)
		object.Spec.PreemptionPolicy = new(corev1.PreemptNever)
		if pod := parseRewritten(t, object); pod.MayEvict() != want.mayEvict || len(pod.Faults) != want.warnings || len(pod.Faults.Blocking()) > 0 {
			t.Errorf("%q: MayEvict() is %v with faults %v, want %+v", value, pod.MayEvict(), pod.Faults, want)
		}
	}
}

// FuzzHint checks that a hint either stops its pod or survives being written again.
func FuzzHint(f *testing.F) {
	for _, seed := range []string{
		`{"nodeNames":["a"],"preferredNodeNames":["b","a"],"extensions":{"other":1}}`,
		`{"extensions":{"DeviceShare":null}}`, `{"nodeNames":"a"}`, `{"nodeNames":["a",1]}`, `null`, `[]`, `{`, " ",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		hint, faults := parseHint(map[string]string{keys.AnnotationLegacySchedulingHint: value})
		if len(faults.Blocking()) > 0 {
			return
		}
		if trimmed := strings.TrimSpace(value); trimmed != "" && !json.Valid([]byte(trimmed)) {
			t.Fatalf("%q is not JSON, but does not stop the pod", value)
		}
		written, err := json.Marshal(keys.SchedulingHint{NodeNames: hint.Nodes, PreferredNodeNames: hint.Preferred})
		if err != nil {
			t.Fatal(err)
		}
		again, faults := parseHint(map[string]string{keys.AnnotationSchedulingHint: string(written)})
		if diff := cmp.Diff(Hint{Nodes: hint.Nodes, Preferred: hint.Preferred}, again, cmpopts.EquateEmpty()); diff != "" || len(faults) > 0 {
			t.Errorf("faults %v, hint (-first +second):\n%s", faults, diff)
		}
	})
}
