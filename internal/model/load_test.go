package model

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

func loadTestPod() *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
	}}}}
}

// loadWantFault expects one warning that contains want, or none if want is empty.
func loadWantFault(t *testing.T, faults Faults, want string) {
	t.Helper()
	if len(faults) != min(len(want), 1) || len(faults.Blocking()) > 0 || !strings.Contains(faults.String(), want) {
		t.Errorf("faults are %q, want a warning with %q", faults, want)
	}
}

func TestLoadClass(t *testing.T) {
	const prod, mid, batch, free = slov1alpha1.PriorityProd, slov1alpha1.PriorityMid, slov1alpha1.PriorityBatch, slov1alpha1.PriorityFree
	for _, tc := range []struct {
		name, label, value string
		priority           int32
		bestEffort         bool
		want               slov1alpha1.PriorityClass
		fault              string
	}{
		{name: "ordinary", want: prod},
		{name: "no requests", bestEffort: true, want: batch},
		{name: "prod band", priority: 9000, bestEffort: true, want: prod},
		{name: "mid band", priority: 7999, want: mid},
		{name: "batch band", priority: 5000, want: batch},
		{name: "free band", priority: 3500, want: free},
		{name: "between bands", priority: 8000, bestEffort: true, want: batch},
		{name: "negative priority", priority: -5000, want: prod},
		{name: "label first", label: keys.LabelPriorityClass, value: " Koord-Mid", priority: 9000, want: mid},
		{name: "bad label", label: keys.LabelPriorityClass, value: "gold", priority: 5000, want: prod, fault: `priority-class]: "gold"`},
		{name: "qos BE", label: keys.LabelQoSClass, value: "be", want: batch},
		{name: "qos LS", label: keys.LabelQoSClass, value: "LS", bestEffort: true, want: prod},
		{name: "bad qos", label: keys.LabelQoSClass, value: "fast", bestEffort: true, want: batch, fault: `qosClass]: "fast"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			object := loadTestPod()
			object.Spec.Priority = &tc.priority
			if tc.label != "" {
				object.Labels = map[string]string{tc.label: tc.value}
			}
			if tc.bestEffort {
				object.Spec.Containers[0].Resources.Requests = nil
			}
			pod := ParsePod(object)
			if pod.Load.Class != tc.want {
				t.Errorf("class is %s, want %s", pod.Load.Class, tc.want)
			}
			loadWantFault(t, pod.Faults, tc.fault)
		})
	}
}

func TestLoadPodAnnotations(t *testing.T) {
	for _, tc := range []struct {
		key, value string
		want       PodLoad
		fault      string
	}{
		{key: keys.AnnotationLoadScalingFactors, value: " {\"cpu\":150}\r\n", want: PodLoad{ScalingFactors: Resources{"cpu": 150}}},
		{keys.AnnotationLoadScalingFactors, `{"cpu":-1,"memory":5}`, PodLoad{ScalingFactors: Resources{"memory": 5}}, `"cpu" must not be negative`},
		{key: keys.AnnotationLoadScalingFactors, value: `{"memory":5,"cpu":"50"}`, fault: "load-estimated-scaling-factors]"},
		{key: keys.AnnotationLoadSecondsAfterScheduled, value: " 90 ", want: PodLoad{AfterScheduled: ptr.To(90 * time.Second)}},
		{key: keys.AnnotationLoadSecondsAfterScheduled, value: "-1"},
		{key: keys.AnnotationLoadSecondsAfterScheduled, value: "5m", fault: `"5m" is not a whole number of seconds`},
		{key: keys.AnnotationLoadSecondsAfterInitialized, value: "0", want: PodLoad{AfterInitialized: new(time.Duration)}},
		{key: keys.AnnotationLoadSecondsAfterInitialized, value: "9223372036854775807", want: PodLoad{AfterInitialized: ptr.To(9223372036 * time.Second)}},
	} {
		t.Run(tc.value, func(t *testing.T) {
			object := loadTestPod()
			object.Annotations = map[string]string{tc.key: tc.value}
			pod := ParsePod(object)
			tc.want.Class = slov1alpha1.PriorityProd
			if diff := cmp.Diff(tc.want, pod.Load); diff != "" {
				t.Errorf("load (-want +got):\n%s", diff)
			}
			loadWantFault(t, pod.Faults, tc.fault)
		})
	}
}

func TestLoadOfPlainPodAllocatesNothing(t *testing.T) {
	pod := ParsePod(loadTestPod())
	if allocations := testing.AllocsPerRun(10, pod.parseLoad); allocations != 0 {
		t.Errorf("parsing made %v allocations, want none", allocations)
	}
}

func TestLoadNodeAnnotations(t *testing.T) {
	const thresholds, raw = keys.AnnotationUsageThresholds, keys.AnnotationNodeRawAllocatable
	cpu70 := keys.Percentages{"cpu": 70}
	aggregated := func(rest string) string { return `{"aggregatedUsage":{"usageThresholds":{"cpu":70}` + rest + `}}` }
	for _, tc := range []struct {
		key, value string
		want       NodeLoad
		fault      string
	}{
		{thresholds, `{}`, NodeLoad{}, ""},
		{thresholds, `{"usageThresholds":{"cpu":70},"prodUsageThresholds":{"cpu":70}}`, NodeLoad{UsageThresholds: cpu70, ProdUsageThresholds: cpu70}, ""},
		{thresholds, `{"usageThresholds":{"cpu":70}`, NodeLoad{}, "usage-thresholds]: unexpected end of JSON input"},
		{thresholds, `{"usageThresholds":{"cpu":70},"prod":{}}`, NodeLoad{UsageThresholds: cpu70}, `unknown field "prod"`},
		{thresholds, `{"usageThresholds":{"cpu":101},"prodUsageThresholds":{"cpu":70}}`, NodeLoad{ProdUsageThresholds: cpu70}, "not 101"},
		{thresholds, `{"prodUsageThresholds":{"cpu":-1}}`, NodeLoad{}, `prodUsageThresholds["cpu"] must be between 0 and 100`},
		{thresholds, aggregated(""), NodeLoad{}, "usageAggregationType must be"},
		{
			thresholds, aggregated(`,"usageAggregationType":"P95","usageAggregatedDuration":"5m"`),
			NodeLoad{AggregatedThresholds: cpu70, FilterWindow: UsageWindow{AggregationP95, 5 * time.Minute}}, "",
		},
		{
			thresholds, aggregated(`,"usageAggregationType":"avg","usageAggregatedDuration":"-5m"`),
			NodeLoad{AggregatedThresholds: cpu70, FilterWindow: UsageWindow{Aggregation: AggregationAvg}}, "must not be negative",
		},
		{raw, `{"cpu":"8","memory":"-1"}`, NodeLoad{RawAllocatable: Resources{"cpu": 8000}}, `"memory" must be between 0 and`},
		{raw, `{"cpu":"eight"}`, NodeLoad{}, "raw-allocatable]"},
	} {
		t.Run(tc.value, func(t *testing.T) {
			node := ParseNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{tc.key: tc.value}}})
			if diff := cmp.Diff(tc.want, node.Load); diff != "" {
				t.Errorf("load (-want +got):\n%s", diff)
			}
			loadWantFault(t, node.Faults, tc.fault)
		})
	}
}

func loadParseMetric(t *testing.T, document string) *NodeMetric {
	t.Helper()
	var object slov1alpha1.NodeMetric
	if err := json.Unmarshal([]byte(document), &object); err != nil {
		t.Fatal(err)
	}
	return ParseNodeMetric(&object)
}

func TestLoadNodeMetric(t *testing.T) {
	got := loadParseMetric(t, `{
		"metadata": {"name": "n1", "uid": "u1"},
		"spec": {"metricCollectPolicy": {"reportIntervalSeconds": 30}},
		"status": {
			"updateTime": "2026-03-01T12:00:00Z",
			"nodeMetric": {
				"nodeUsage": {"resources": {"memory": "1Ki", "cpu": "2"}},
				"systemUsage": {"resources": {"cpu": "100m"}},
				"aggregatedNodeUsages": [
					{"duration": "5m0s", "usage": {"p95": {"resources": {"cpu": "3"}}, "p42": {"resources": {"cpu": "1"}}}},
					{"duration": "30m0s", "usage": {"p95": {}}}]},
			"podsMetric": [
				{"namespace": "a", "name": "web", "priority": "koord-prod", "podUsage": {"resources": {"cpu": "1"}}},
				{"namespace": "a", "name": "job", "priority": "koord-batch", "podUsage": {"resources": {"cpu": "0"}}},
				{"namespace": "a", "name": "starting", "priority": "koord-prod"}]}}`)
	want := &NodeMetric{
		Ref:      Ref{Kind: KindNodeMetric, Name: "n1", UID: "u1"},
		Updated:  time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC),
		Interval: 30 * time.Second,
		Usage:    LoadAmounts{{"cpu", 2000}, {"memory", 1024}},
		System:   LoadAmounts{{"cpu", 100}},
		Windows:  []WindowUsage{{UsageWindow{AggregationP95, 5 * time.Minute}, LoadAmounts{{"cpu", 3000}}}},
		Pods: map[types.NamespacedName]PodUsage{
			{Namespace: "a", Name: "web"}: {Usage: LoadAmounts{{"cpu", 1000}}, Prod: true},
			{Namespace: "a", Name: "job"}: {Usage: LoadAmounts{{"cpu", 0}}},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("report (-want +got):\n%s", diff)
	}
}

func TestLoadNodeMetricWithBadValues(t *testing.T) {
	metric := loadParseMetric(t, `{"status": {"nodeMetric": {"nodeUsage": {"resources": {"cpu": "-1", "memory": "1e30"}}}}}`)
	if diff := cmp.Diff(LoadAmounts{{"cpu", 0}, {"memory", MaxAmount}}, metric.Usage); diff != "" {
		t.Errorf("usage (-want +got):\n%s", diff)
	}
	loadWantFault(t, metric.Faults, "status.nodeMetric.nodeUsage: has an amount that is negative or absurdly large")

	metric = loadParseMetric(t, `{"spec": {"metricCollectPolicy": {"reportIntervalSeconds": -5}}}`)
	if metric.Interval != time.Minute {
		t.Errorf("interval is %s, want 1m", metric.Interval)
	}
	loadWantFault(t, metric.Faults, "reportIntervalSeconds: must not be negative")
}
