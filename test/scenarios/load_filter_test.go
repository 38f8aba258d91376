package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestLoadEstimates(t *testing.T) {
	limited := Pod("p", "cpu=1").With(func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Limits = Amounts("cpu=2") })
	batch := Pod("p", "kubernetes.io/batch-cpu=4000")
	for name, test := range map[string]struct {
		pod             PodBuilder
		full, estimated string
	}{
		"request":              {loadPod("p"), "cpu=8", "1700m"},
		"request's memory":     {loadPod("p"), "memory=32Gi", "7Gi"},
		"limit":                {limited, "cpu=8", "1700m"},
		"batch":                {batch, "cpu=8", "3400m"},
		"batch without memory": {batch, "memory=32Gi", "200Mi"},
		"no cpu":               {Pod("p", ""), "cpu=8", "250m"},
		"no memory":            {Pod("p", ""), "memory=32Gi", "200Mi"},
		"mid with plain cpu":   {Pod("p", "cpu=4").Priority(7500), "cpu=8", "3400m"},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, loadNode("n"), Usage("n", test.full, Start()), test.pod)
			c.ExpectWaiting("p", model.Unschedulable, "plus "+test.estimated+" estimated for this pod")
		})
	}
}

func TestLoadThresholdIsPassedAtItsRoundedValue(t *testing.T) {
	c := New(t, Options{}, loadNode("n"), Usage("n", "cpu=3540m", Start()), loadPod("p"))
	c.ExpectWaiting("p", model.Unschedulable, loadOverThreshold, "66% cpu usage, 1m over its threshold of 65%")
	c.Apply(Usage("n", "cpu=3539m", c.Clock.Now()))
	c.ExpectPlaced("p")
}

func TestLoadCountsABurstUntilAReportCoversIt(t *testing.T) {
	c := New(t, Options{}, loadNode("n"), Usage("n", "cpu=1,memory=2Gi", Start()), loadPod("p1"), loadPod("p2"))
	c.ExpectPlaced("p1", "p2")
	c.Apply(loadPod("p3"))
	c.ExpectWaiting("p3", model.Unschedulable, loadOverThreshold, "76%")
	reportAt := func(age time.Duration) {
		c.Advance(Start().Add(age).Sub(c.Clock.Now()))
		c.Apply(loadWithPod(loadWithPod(Usage("n", "cpu=1400m,memory=4Gi", c.Clock.Now()), "p1", "cpu=200m,memory=1Gi"), "p2", "cpu=200m,memory=1Gi"))
	}

	reportAt(59 * time.Second)
	c.ExpectWaiting("p3", model.Unschedulable, "76%")
	c.Advance(10 * time.Second)
	c.Restart()
	c.ExpectPlaced("p1", "p2")

	reportAt(90 * time.Second)
	c.ExpectPlaced("p1", "p2", "p3")
}

func TestLoadOfAGangIsCountedWholeAndGivenBack(t *testing.T) {
	c := New(t, Options{}, loadNode("n"), loadResident("n"), Usage("n", "cpu=1", Start()))
	c.Apply(gangOf("g", 3, 3, "cpu=2")...)
	c.ExpectWaiting("g-0", model.Unschedulable, "2 of 3", loadOverThreshold)
	c.Apply(loadPod("p1"), loadPod("p2"))
	c.ExpectPlaced("on-n", "p1", "p2")
}

func TestLoadProdThresholds(t *testing.T) {
	batch := func(name string) PodBuilder { return Pod(name, "kubernetes.io/batch-cpu=1000") }
	on := func(node string, pod PodBuilder) Object { return pod.Selecting(corev1.LabelHostname + "=" + node) }
	c := loadMixedCluster(t, loadArgs("prodUsageThresholds: {cpu: 55}"))
	c.Apply(on("n1", batch("batch-1")), on("n2", loadPod("prod-2")))
	c.ExpectWaiting("batch-1", model.Unschedulable, loadOverThreshold, "73%")
	c.ExpectWaiting("prod-2", model.Unschedulable, loadOverThreshold+" for prod pods", "59%")
	c.Apply(on("n1", loadPod("prod-1")), on("n2", batch("batch-2")))
	c.ExpectPlaced("on-n1", "on-n2", "prod-1", "batch-2")
}

func TestLoadPercentiles(t *testing.T) {
	start := func(duration, usage string) *Cluster {
		report := Usage("n", usage, Start())
		for window, p95 := range map[time.Duration]string{5 * time.Minute: "cpu=3", 30 * time.Minute: "cpu=4"} {
			report.Status.NodeMetric.AggregatedNodeUsages = append(report.Status.NodeMetric.AggregatedNodeUsages, slov1alpha1.AggregatedUsage{
				Duration: metav1.Duration{Duration: window},
				Usage:    map[slov1alpha1.AggregationType]slov1alpha1.Usage{slov1alpha1.AggregationP95: {Resources: Amounts(p95)}},
			})
		}
		args := "aggregated: {usageThresholds: {cpu: 65}, usageAggregationType: p95, usageAggregatedDuration: " + duration + "}"
		return New(t, loadArgs(args), loadNode("n"), report, loadPod("p"))
	}
	start("0s", "cpu=2").ExpectWaiting("p", model.Unschedulable, "1 node(s) cpu aggregated usage exceed threshold", "71%")
	start("5m", "cpu=2").ExpectPlaced("p")
	start("15m", "cpu=2").ExpectPlaced("p")

	// A duration that is not reported must not hide the load.
	c := start("15m", "cpu=5")
	c.ExpectWaiting("p", model.Unschedulable, "84%")
	gangExpectEvent(t, c, "n", "Invalid", "has no p95 over 15m")
}

func TestLoadNodesOwnThresholdWinsAndWakesPods(t *testing.T) {
	c := New(t, loadArgs("aggregated: {usageThresholds: {cpu: 65}, usageAggregationType: p95}"), loadNode("n"), Usage("n", "cpu=5", Start()), loadPod("p"))
	c.ExpectPlaced()
	c.Apply(loadAnnotated(loadNode("n"), keys.AnnotationUsageThresholds, `{"usageThresholds":{"cpu":84}}`))
	c.ExpectPlaced("p")
}

func TestLoadExemptions(t *testing.T) {
	daemon := loadPod("daemon").With(func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", Controller: new(true)}}
	})
	New(t, Options{}, loadNode("n"), Usage("n", "cpu=8", Start()), daemon).ExpectPlaced("daemon")

	// A pod that is over the threshold by itself runs on an idle node, and only there.
	large := Pod("large", "cpu=7")
	New(t, Options{}, loadNode("n"), Usage("n", "cpu=2", Start()), large).ExpectPlaced("large")
	New(t, Options{}, loadNode("n"), Usage("n", "cpu=3", Start()), large).ExpectPlaced()
	New(t, Options{}, loadNode("n"), Usage("n", "cpu=2", Start()), loadResident("n"), large).ExpectPlaced("on-n")
}

func TestLoadChecksAReservationButDoesNotCountIt(t *testing.T) {
	c := New(t, Options{}, loadNode("n"), Usage("n", "cpu=4", Start()), reservationOf("r", "cpu=2"))
	c.ExpectWaiting("r", model.Unschedulable, loadOverThreshold)
	c.Apply(Usage("n", "cpu=3", c.Clock.Now()))
	c.ExpectPlaced("r")
	c.Apply(loadPod("p"))
	c.ExpectPlaced("r", "p")
}
