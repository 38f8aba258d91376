package load

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

const (
	cpu    = corev1.ResourceCPU
	memory = corev1.ResourceMemory
	gpu    = corev1.ResourceName("example.com/gpu")

	passes       = ""
	cpuExceeded  = "node(s) cpu usage exceed threshold"
	staleRefusal = "node(s) nodeMetric expired"
)

func noon() time.Time { return time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC) }

func defaults() model.LoadSettings { return model.DefaultSettings().Load }

func strict() model.LoadSettings {
	settings := defaults()
	settings.ScheduleWhenExpired = false
	return settings
}

func list(cpus, bytes string) corev1.ResourceList {
	return corev1.ResourceList{cpu: resource.MustParse(cpus), memory: resource.MustParse(bytes)}
}

func only(name corev1.ResourceName, amount string) corev1.ResourceList {
	return corev1.ResourceList{name: resource.MustParse(amount)}
}

// newNode has 8 cpus and 32Gi.
func newNode(name string, annotations map[string]string) *model.Node {
	return model.ParseNode(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations},
		Status:     corev1.NodeStatus{Allocatable: list("8", "32Gi")},
	})
}

type podOption func(*corev1.Pod)

func newPod(name string, requests corev1.ResourceList, options ...podOption) *model.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
	for _, option := range options {
		option(pod)
	}
	return model.ParsePod(pod)
}

// typicalPod is a prod pod that is estimated at 1700m and 7Gi.
func typicalPod(name string, options ...podOption) *model.Pod {
	return newPod(name, list("2", "10Gi"), options...)
}

func limited(limits corev1.ResourceList) podOption {
	return func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Limits = limits }
}

func inClass(class slov1alpha1.PriorityClass) podOption {
	return func(pod *corev1.Pod) {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, keys.LabelPriorityClass, string(class))
	}
}

func annotated(key, value string) podOption {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

func ofDaemonSet(pod *corev1.Pod) { pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet"}} }

func since(kind corev1.PodConditionType, when time.Time) podOption {
	return func(pod *corev1.Pod) {
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(when)})
	}
}

func placedAt(when time.Time) podOption { return since(corev1.PodScheduled, when) }

type reportOption func(*slov1alpha1.NodeMetric)

// newReport is dated noon.
func newReport(nodeName string, usage corev1.ResourceList, options ...reportOption) *model.NodeMetric {
	metric := &slov1alpha1.NodeMetric{ObjectMeta: metav1.ObjectMeta{Name: nodeName}}
	metric.Status.NodeMetric = &slov1alpha1.NodeMetricInfo{NodeUsage: slov1alpha1.Usage{Resources: usage}}
	dated(noon())(metric)
	for _, option := range options {
		option(metric)
	}
	return model.ParseNodeMetric(metric)
}

func dated(when time.Time) reportOption {
	return func(metric *slov1alpha1.NodeMetric) { metric.Status.UpdateTime = &metav1.Time{Time: when} }
}

func neverFilled(metric *slov1alpha1.NodeMetric) { metric.Status = slov1alpha1.NodeMetricStatus{} }

func measuring(podName string, class slov1alpha1.PriorityClass, usage corev1.ResourceList) reportOption {
	return func(metric *slov1alpha1.NodeMetric) {
		metric.Status.PodsMetric = append(metric.Status.PodsMetric, slov1alpha1.PodMetricInfo{
			Namespace: "team", Name: podName, Priority: class, PodUsage: slov1alpha1.Usage{Resources: usage},
		})
	}
}

func p95(window time.Duration, usage corev1.ResourceList) reportOption {
	return func(metric *slov1alpha1.NodeMetric) {
		machine := metric.Status.NodeMetric
		machine.AggregatedNodeUsages = append(machine.AggregatedNodeUsages, slov1alpha1.AggregatedUsage{
			Duration: metav1.Duration{Duration: window},
			Usage:    map[slov1alpha1.AggregationType]slov1alpha1.Usage{slov1alpha1.AggregationP95: {Resources: usage}},
		})
	}
}

// booksOf gives each report a node, in slots from 0, at noon.
func booksOf(settings model.LoadSettings, reports ...*model.NodeMetric) *Books {
	b := NewBooks(settings)
	for slot, metric := range reports {
		b.SetNode(slot, newNode(metric.Name, nil))
		b.SetReport(metric, noon())
	}
	return b
}

func wantReason(t *testing.T, b *Books, slot int, pod *model.Pod, want string) {
	t.Helper()
	d := b.Demand(pod)
	if _, verdict := b.Judge(slot, &d); b.Reason(verdict) != want {
		t.Errorf("slot %d gives pod %s the reason %q (%s), want %q", slot, pod.Name, b.Reason(verdict), b.Explain(slot, &d), want)
	}
}

func wantScores(t *testing.T, b *Books, pod *model.Pod, wants ...int64) {
	t.Helper()
	d := b.Demand(pod)
	for slot, want := range wants {
		if score, _ := b.Judge(slot, &d); score != want {
			t.Errorf("slot %d scores %d for pod %s, want %d", slot, score, pod.Name, want)
		}
	}
}

func wantExplanation(t *testing.T, b *Books, slot int, pod *model.Pod, want string) {
	t.Helper()
	d := b.Demand(pod)
	if got := b.Explain(slot, &d); got != want {
		t.Errorf("explanation:\n got %q\nwant %q", got, want)
	}
}

func wantFaults(t *testing.T, b *Books, nodeName, want string) {
	t.Helper()
	if _, faults := b.Faults(nodeName); faults.String() != want {
		t.Errorf("faults:\n got %q\nwant %q", faults, want)
	}
}
