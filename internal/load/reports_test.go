package load

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func unfiltered() model.LoadSettings {
	settings := strict()
	settings.FilterExpired = false
	return settings
}

func TestUnusableReports(t *testing.T) {
	const (
		refuses   = "the node refuses pods that have a usage threshold to meet"
		unchecked = "the node's load is not checked and it scores 0"
		tooOld    = "status.updateTime: is at least 3m0s old, so the report is stale; "
		tooNew    = "status.updateTime: is more than 30s in the future, so a clock is wrong; "
		noDate    = "status.updateTime: is not set, so there is no report yet; "
	)
	old := newReport("n1", list("7", "1Gi"), dated(noon().Add(-3*time.Minute)))
	ancient := newReport("n1", list("7600m", "1Gi"), dated(noon().Add(-10*time.Minute)))
	future := newReport("n1", list("7", "1Gi"), dated(noon().Add(time.Hour)))
	unfilled := newReport("n1", nil, neverFilled)
	noThresholds := strict()
	noThresholds.UsageThresholds = nil

	for _, tc := range []struct {
		name           string
		settings       model.LoadSettings
		report         *model.NodeMetric
		reason, faults string
	}{
		{"stale, strict", strict(), old, staleRefusal, tooOld + refuses},
		{"stale, default", defaults(), ancient, passes, tooOld + unchecked},
		{"stale, unfiltered", unfiltered(), old, cpuExceeded, tooOld + "thresholds are still checked against it, but the node scores 0"},
		{"stale, no thresholds", noThresholds, old, passes, tooOld + refuses},
		{"future, strict", strict(), future, staleRefusal + " (dated in the future)", tooNew + refuses},
		{"future, default", defaults(), future, passes, tooNew + unchecked},
		{"never filled, strict", strict(), unfilled, staleRefusal + " (no report yet)", noDate + refuses},
		{"never filled, unfiltered", unfiltered(), unfilled, passes, noDate + unchecked},
		{"dated but empty", strict(), newReport("n1", nil), passes, "status.nodeMetric.nodeUsage: is empty; " + unchecked},
	} {
		t.Run(tc.name, func(t *testing.T) {
			b := booksOf(tc.settings, tc.report)
			wantReason(t, b, 0, typicalPod("p"), tc.reason)
			wantReason(t, b, 0, typicalPod("daemon", ofDaemonSet), passes)
			wantScores(t, b, typicalPod("p"), 0)
			wantFaults(t, b, "n1", tc.faults)

			b.RemoveReport("n1")
			wantReason(t, b, 0, typicalPod("p"), passes)
			wantScores(t, b, typicalPod("p"), 0)
			wantFaults(t, b, "n1", "")
		})
	}
}

func TestReportExpiresOnTime(t *testing.T) {
	b := booksOf(strict(), newReport("n1", list("2", "8Gi")))
	b.TakeChanged()
	expiry := noon().Add(3 * time.Minute)
	if next, found := b.NextExpiry(); !found || !next.Equal(expiry) {
		t.Fatalf("next expiry is %v (%t), want %v", next, found, expiry)
	}
	b.Advance(expiry.Add(-time.Nanosecond))
	wantScores(t, b, typicalPod("p"), 53)

	for _, step := range []struct {
		now     time.Time
		changed []int
	}{{expiry, []int{0}}, {expiry.Add(time.Hour), nil}} {
		b.Advance(step.now)
		if got := b.TakeChanged(); !slices.Equal(got, step.changed) {
			t.Errorf("at %v, slots %v changed, want %v", step.now, got, step.changed)
		}
		wantExplanation(t, b, 0, typicalPod("p"), "node n1 has stale metrics: its last usage report is at least 3m0s old")
	}
}

func TestReportFromTheFutureSettlesNoPod(t *testing.T) {
	b := booksOf(unfiltered(), newReport("n1", list("2", "1Gi"), dated(noon().Add(time.Hour)),
		measuring("new", slov1alpha1.PriorityProd, only(cpu, "1m"))))
	b.AddPod(0, typicalPod("new", placedAt(noon())))
	wantReason(t, b, 0, typicalPod("p"), cpuExceeded)
}

func TestSlightClockSkewIsTolerated(t *testing.T) {
	b := booksOf(strict(), newReport("n1", list("2", "8Gi"), dated(noon().Add(30*time.Second))))
	wantScores(t, b, typicalPod("p"), 53)
	wantFaults(t, b, "n1", "")
}

func TestNodeMetricBeatsFallback(t *testing.T) {
	b := booksOf(defaults(), newReport("n1", list("2", "8Gi")))
	b.TakeChanged()
	b.SetFallbackReports([]*model.NodeMetric{newReport("n1", list("1", "20Gi"))}, noon())
	wantScores(t, b, typicalPod("p"), 53)
	if changed := b.TakeChanged(); changed != nil {
		t.Errorf("an unused fallback changed slots %v", changed)
	}
	b.RemoveReport("n1")
	wantScores(t, b, typicalPod("p"), 40)
	b.SetFallbackReports(nil, noon())
	wantScores(t, b, typicalPod("p"), 0)
}

func TestFallbackFiltersOnlyByThresholdsSetByHand(t *testing.T) {
	byHand := defaults()
	byHand.ThresholdsByHand = true
	for name, c := range map[string]struct {
		settings    model.LoadSettings
		annotations map[string]string
		want        string
	}{
		"built in":    {defaults(), nil, passes},
		"in the args": {byHand, nil, cpuExceeded},
		"on the node": {defaults(), map[string]string{keys.AnnotationUsageThresholds: `{"usageThresholds":{"cpu":65}}`}, cpuExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			b := NewBooks(c.settings)
			b.SetNode(0, newNode("n1", c.annotations))
			b.SetFallbackReports([]*model.NodeMetric{newReport("n1", list("6", "9Gi"))}, noon())
			wantReason(t, b, 0, typicalPod("p"), c.want)
			wantScores(t, b, typicalPod("p"), 26)
		})
	}
}

func TestFromMetricsAPI(t *testing.T) {
	on := func(nodeName string) podOption { return func(pod *corev1.Pod) { pod.Spec.NodeName = nodeName } }
	known := map[string]*model.Pod{
		"web":       typicalPod("web", on("n1")),
		"batch":     newPod("batch", nil, on("n1")),
		"starting":  typicalPod("starting", on("n1")),
		"recreated": typicalPod("recreated", on("n1"), placedAt(noon().Add(time.Second))),
		"elsewhere": typicalPod("elsewhere", on("n2")),
	}
	sample := func(name string, usages ...corev1.ResourceList) metricsv1beta1.PodMetrics {
		metrics := metricsv1beta1.PodMetrics{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}, Timestamp: metav1.NewTime(noon())}
		for _, usage := range usages {
			metrics.Containers = append(metrics.Containers, metricsv1beta1.ContainerMetrics{Usage: usage})
		}
		return metrics
	}
	got := FromMetricsAPI(
		[]metricsv1beta1.NodeMetrics{{
			ObjectMeta: metav1.ObjectMeta{Name: "n1"},
			Timestamp:  metav1.NewTime(noon()),
			Window:     metav1.Duration{Duration: 15 * time.Second},
			Usage:      list("2999999999n", "2Gi"),
		}},
		[]metricsv1beta1.PodMetrics{
			sample("web", list("400000u", "1Gi"), list("100m", "1Gi")), sample("batch", list("1", "1Gi")), sample("starting"),
			sample("recreated", list("1", "1Gi")), sample("elsewhere", list("1", "1Gi")), sample("deleted", list("1", "1Gi")),
		},
		func(_, name string) (*model.Pod, bool) { return known[name], known[name] != nil })

	amounts := func(cpus, bytes string) model.LoadAmounts { return model.LoadAmountsOf(list(cpus, bytes)) }
	want := []*model.NodeMetric{{
		Ref:     model.Ref{Kind: model.KindNodeMetric, Name: "n1"},
		Updated: noon(), Interval: time.Minute,
		Usage: amounts("3", "2Gi"), System: amounts("1500m", "0"),
		Pods: map[types.NamespacedName]model.PodUsage{
			{Namespace: "team", Name: "web"}:   {Usage: amounts("500m", "2Gi"), Prod: true},
			{Namespace: "team", Name: "batch"}: {Usage: amounts("1", "1Gi")},
		},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("reports (-want +got):\n%s", diff)
	}
}
