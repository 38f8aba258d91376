package load

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func TestThresholdBoundary(t *testing.T) {
	b := booksOf(defaults(), newReport("n1", list("3539m", "1Gi")), newReport("n2", list("3540m", "1Gi")))
	wantReason(t, b, 0, typicalPod("p"), passes)
	wantReason(t, b, 1, typicalPod("p"), cpuExceeded)
	wantReason(t, b, 1, typicalPod("daemon", ofDaemonSet), passes)
	wantExplanation(t, b, 1, typicalPod("p"), "node n2 would be at 66% cpu usage, 1m over its threshold of 65%: "+
		"3540m used or expected plus 1700m estimated for this pod, out of 8")
}

func TestMemoryIsExplainedInMebibytes(t *testing.T) {
	b := booksOf(defaults(), newReport("n1", list("1", "27000000001")))
	wantExplanation(t, b, 0, typicalPod("p"), "node n1 would be at 100% memory usage, 1624Mi over its threshold of 95%: "+
		"25750Mi used or expected plus 7Gi estimated for this pod, out of 32Gi")
}

func TestBurstWaitsForTheNextReport(t *testing.T) {
	b := booksOf(defaults(), newReport("n1", list("1", "2Gi")))
	for _, name := range []string{"first", "second"} {
		wantReason(t, b, 0, typicalPod(name), passes)
		b.AddPod(0, typicalPod(name, placedAt(noon())))
	}
	wantReason(t, b, 0, typicalPod("third"), cpuExceeded)

	later := noon().Add(61 * time.Second)
	b.SetReport(newReport("n1", list("1400m", "3Gi"), dated(later),
		measuring("first", slov1alpha1.PriorityProd, list("200m", "512Mi")),
		measuring("second", slov1alpha1.PriorityProd, list("200m", "512Mi"))), later)
	wantReason(t, b, 0, typicalPod("third"), passes)
}

func TestScores(t *testing.T) {
	reports := []*model.NodeMetric{newReport("n1", list("2", "8Gi")), newReport("n2", list("1", "20Gi"))}
	settings := defaults()
	wantScores(t, booksOf(settings, reports...), typicalPod("p"), 53, 40)
	wantScores(t, booksOf(settings, reports...), typicalPod("daemon", ofDaemonSet), 53, 40)

	settings.DominantWeight = 2
	wantScores(t, booksOf(settings, reports...), typicalPod("p"), 53, 27)

	settings.Resources = []corev1.ResourceName{cpu, gpu, memory}
	wantScores(t, booksOf(settings, reports...), typicalPod("no node has a gpu"), 53, 27)
}

// mixedBooks has n1, which batch work keeps busy, and n2, which runs prod alone.
func mixedBooks(settings model.LoadSettings) *Books {
	b := booksOf(settings,
		newReport("n1", list("5", "16Gi"), measuring("a", slov1alpha1.PriorityProd, list("1", "4Gi"))),
		newReport("n2", list("3", "8Gi"), measuring("b", slov1alpha1.PriorityProd, list("3", "8Gi"))))
	b.AddPod(0, typicalPod("a", placedAt(noon().Add(-time.Hour))))
	b.AddPod(1, typicalPod("b", placedAt(noon().Add(-time.Hour))))
	return b
}

func TestScoringByProdUsage(t *testing.T) {
	settings := defaults()
	settings.UsageThresholds = keys.Percentages{cpu: 0, memory: 0}
	wantScores(t, mixedBooks(settings), typicalPod("p"), 22, 47)

	settings.ScoreByProdUsage = true
	wantScores(t, mixedBooks(settings), typicalPod("p"), 65, 47)
	wantScores(t, mixedBooks(settings), typicalPod("mid", inClass(slov1alpha1.PriorityMid)), 22, 47)
}

func TestProdThresholds(t *testing.T) {
	settings := defaults()
	settings.ProdUsageThresholds = keys.Percentages{cpu: 55}
	b := mixedBooks(settings)
	wantReason(t, b, 0, typicalPod("p"), passes)
	wantReason(t, b, 1, typicalPod("p"), "node(s) cpu usage exceed threshold for prod pods")
	wantExplanation(t, b, 1, typicalPod("p"), "node n2 would be at 59% prod cpu usage, 261m over its threshold of 55%: "+
		"3 used or expected plus 1700m estimated for this pod, out of 8")
	wantScores(t, b, typicalPod("p"), 22, 47)

	batch := newPod("batch", only(keys.ResourceBatchCPU, "1000"))
	wantReason(t, b, 0, batch, cpuExceeded)
	wantReason(t, b, 1, batch, passes)
}

func percentileBooks(window time.Duration) *Books {
	settings := defaults()
	settings.AggregatedThresholds = keys.Percentages{cpu: 65}
	settings.FilterWindow = model.UsageWindow{Aggregation: model.AggregationP95, Duration: window}
	return booksOf(settings, newReport("n1", list("2", "1Gi"), p95(30*time.Minute, only(cpu, "4")), p95(5*time.Minute, only(cpu, "3"))))
}

func TestPercentiles(t *testing.T) {
	longest := percentileBooks(0)
	wantReason(t, longest, 0, typicalPod("p"), "node(s) cpu aggregated usage exceed threshold")
	wantExplanation(t, longest, 0, typicalPod("p"), "node n1 would be at 71% p95 cpu usage, 461m over its threshold of 65%: "+
		"4 used or expected plus 1700m estimated for this pod, out of 8")
	wantFaults(t, longest, "n1", "")

	wantReason(t, percentileBooks(5*time.Minute), 0, typicalPod("p"), passes)
}

func TestUnreportedDurationFallsBackToNodeUsage(t *testing.T) {
	b := percentileBooks(15 * time.Minute)
	wantReason(t, b, 0, typicalPod("p"), passes)
	wantFaults(t, b, "n1", "status.nodeMetric.aggregatedNodeUsages: has no p95 over 15m0s; nodeUsage is used in its place")

	b.SetReport(newReport("n1", list("7", "1Gi")), noon())
	wantReason(t, b, 0, typicalPod("p"), "node(s) cpu aggregated usage exceed threshold")
}

func TestNodeAnnotations(t *testing.T) {
	const aggregated = "node(s) cpu aggregated usage exceed threshold"
	// With the pod, the node is at 46% cpu, 59% over 5m, 71% over 30m, and 25% memory.
	for _, tc := range []struct{ key, value, want string }{
		{keys.AnnotationUsageThresholds, `{"usageThresholds":{"cpu":46}}`, passes},
		{keys.AnnotationUsageThresholds, `{"usageThresholds":{"cpu":45}}`, cpuExceeded},
		{keys.AnnotationUsageThresholds, `{"usageThresholds":{"memory":90}}`, passes},
		{keys.AnnotationUsageThresholds, `{"usageThresholds":{"untracked":90}}`, aggregated},
		{keys.AnnotationUsageThresholds, `{"prodUsageThresholds":{"cpu":50}}`, passes},
		{keys.AnnotationUsageThresholds, `{"prodUsageThresholds":{"cpu":0}}`, aggregated},
		{keys.AnnotationUsageThresholds, `{"usageThresholds":{"cpu":1},"aggregatedUsage":{"usageThresholds":{"cpu":60},` +
			`"usageAggregationType":"p95","usageAggregatedDuration":"5m"}}`, passes},
		{keys.AnnotationUsageThresholds, `{"aggregatedUsage":{"usageThresholds":{"cpu":99}}}`, aggregated},
		{keys.AnnotationUsageThresholds, `not json`, aggregated},
		{keys.AnnotationNodeRawAllocatable, `{"cpu":"16"}`, passes},
	} {
		t.Run(tc.value, func(t *testing.T) {
			b := percentileBooks(0)
			b.SetNode(0, newNode("n1", map[string]string{tc.key: tc.value}))
			wantReason(t, b, 0, typicalPod("p"), tc.want)
		})
	}
}

func TestNodeReservationLowersCapacity(t *testing.T) {
	b := booksOf(defaults(), newReport("n1", list("3", "1Gi")))
	wantReason(t, b, 0, typicalPod("p"), passes)
	b.SetNode(0, newNode("n1", map[string]string{keys.AnnotationNodeReservation: `{"resources":{"cpu":"1"}}`}))
	wantReason(t, b, 0, typicalPod("p"), cpuExceeded)
}

func TestIdleNodeTakesAnyPod(t *testing.T) {
	large := newPod("large", list("8", "30Gi"))
	b := booksOf(defaults(), newReport("n1", list("2599m", "1Gi")), newReport("n2", list("2600m", "1Gi")), newReport("n3", list("1", "16Gi")))
	wantReason(t, b, 0, large, passes)
	wantReason(t, b, 1, large, cpuExceeded)
	wantReason(t, b, 2, large, cpuExceeded)

	b.SetReport(newReport("n1", list("1", "1Gi")), noon())
	b.AddPod(0, newPod("daemon", only(cpu, "100m"), ofDaemonSet))
	wantReason(t, b, 0, large, passes)
	b.AddPod(0, newPod("workload", only(cpu, "100m")))
	wantReason(t, b, 0, large, cpuExceeded)
	b.RemovePod(0, "workload")
	wantReason(t, b, 0, large, passes)
}

func TestVerdictsStayUnder64WithManyResources(t *testing.T) {
	settings := defaults()
	for i := range 30 {
		settings.Resources = append(settings.Resources, corev1.ResourceName(fmt.Sprintf("vendor.io/r%02d", i)))
	}
	const last = "vendor.io/r29"
	settings.ProdUsageThresholds = keys.Percentages{last: 50}
	b := booksOf(settings, newReport("n1", list("1", "1Gi"), measuring("a", slov1alpha1.PriorityProd, only(last, "9"))))
	b.SetNode(0, newNode("n1", map[string]string{keys.AnnotationNodeRawAllocatable: `{"vendor.io/r29":"10"}`}))
	b.AddPod(0, typicalPod("a"))

	d := b.Demand(typicalPod("p"))
	if _, verdict := b.Judge(0, &d); verdict >= 64 {
		t.Errorf("verdict is %d, want it under 64", verdict)
	}
	wantReason(t, b, 0, typicalPod("p"), "node(s) resource usage exceed threshold for prod pods")
	wantExplanation(t, b, 0, typicalPod("p"), "node n1 would be at 90% prod vendor.io/r29 usage, 4 over its threshold of 50%: "+
		"9 used or expected plus 0 estimated for this pod, out of 10")
}

func busyCluster(nodes int) *Books {
	reports := make([]*model.NodeMetric, nodes)
	for i := range reports {
		reports[i] = newReport("n"+strconv.Itoa(i), list(strconv.Itoa(i*7919%4500)+"m", strconv.Itoa(i*104729%20000)+"Mi"))
	}
	return booksOf(defaults(), reports...)
}

func BenchmarkScan5000Nodes(b *testing.B) {
	const nodes = 5000
	books := busyCluster(nodes)
	d := books.Demand(typicalPod("p"))
	b.ReportAllocs()
	for b.Loop() {
		best := int64(0)
		for slot := range nodes {
			if score, verdict := books.Judge(slot, &d); verdict == Passes {
				best = max(best, score)
			}
		}
		if best == 0 {
			b.Fatal("no node passed with a score")
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/nodes, "ns/node")
}

func BenchmarkAddAndRemovePod(b *testing.B) {
	books, pod := busyCluster(1), typicalPod("p")
	b.ReportAllocs()
	for b.Loop() {
		books.AddPod(0, pod)
		books.RemovePod(0, pod.UID)
	}
}
