package scenarios

import (
	"testing"
	"time"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestLoadExpiry(t *testing.T) {
	start := func(options Options, age time.Duration) *Cluster {
		return New(t, options, loadNode("n"), Usage("n", "cpu=7", Start().Add(-age)), loadPod("p"))
	}
	const expiry = 180 * time.Second
	start(loadArgs(""), expiry).ExpectWaiting("p", model.Unschedulable, "1 node(s) nodeMetric expired", "stale metrics")
	start(loadArgs("enableScheduleWhenNodeMetricsExpired: true"), expiry).ExpectPlaced("p")
	start(loadArgs("filterExpiredNodeMetrics: false"), expiry).ExpectWaiting("p", model.Unschedulable, loadOverThreshold, "109%")
	start(loadArgs(loadNoThresholds), expiry).ExpectPlaced("p")
	New(t, loadArgs(""), loadNode("n"), loadPod("p")).ExpectPlaced("p")

	// Time alone lets the pod in.
	c := start(Options{}, 0)
	if c.Advance(expiry - time.Second); len(c.Placements()) > 0 {
		t.Fatalf("placed before the report expired: %v", c.Placements())
	}
	c.Advance(time.Second)
	c.ExpectPlaced("p")
}

func TestLoadReportThatIsBadSaysSoOnce(t *testing.T) {
	const nearlyFull = "cpu=7600m"
	for name, test := range map[string]struct {
		report *slov1alpha1.NodeMetric
		cause  string
		// strictly is the refusal where expired reports keep pods out, if any.
		strictly string
	}{
		"stale":           {Usage("n", nearlyFull, Start().Add(-10*time.Minute)), "the report is stale", "stale metrics"},
		"from the future": {Usage("n", nearlyFull, Start().Add(24*time.Hour)), "in the future", "dated in the future"},
		"never filled":    {&slov1alpha1.NodeMetric{ObjectMeta: loadNode("n").ObjectMeta}, "no report yet", "no report yet"},
		"empty":           {Usage("n", "", Start()), "nodeUsage: is empty", ""},
		"negative":        {Usage("n", "cpu=-5", Start()), "negative", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, loadNode("n"), test.report, loadPod("p"))
			c.ExpectPlaced("p")
			c.Advance(time.Minute)
			gangExpectEvent(t, c, "n", "Invalid", test.cause)

			c = New(t, loadArgs(""), loadNode("n"), test.report, loadPod("p"))
			if test.strictly != "" {
				c.ExpectWaiting("p", model.Unschedulable, "nodeMetric expired", test.strictly)
				c.Apply(Usage("n", "cpu=1", c.Clock.Now()))
			}
			c.ExpectPlaced("p")
		})
	}
}

func TestLoadReportThatIsHugeRefusesOnlyItsNode(t *testing.T) {
	c := New(t, Options{}, loadNode("n1"), loadNode("n2"), Usage("n1", "cpu=1e30,memory=1e30", Start()), Usage("n2", "cpu=3", Start()),
		loadPod("p1"), loadPod("p2").Priority(-1))
	c.ExpectPlacements(Placements{"p1": "n2"})
	gangExpectEvent(t, c, "n1", "Invalid", "absurdly large")
}

func TestLoadAnnotationThatIsBadLiftsNoThreshold(t *testing.T) {
	const thresholds, factors = keys.AnnotationUsageThresholds, keys.AnnotationLoadScalingFactors
	for name, test := range map[string]struct{ about, key, value string }{
		"thresholds are not JSON": {"n", thresholds, "{"},
		"threshold above 100":     {"n", thresholds, `{"usageThresholds":{"cpu":650}}`},
		"negative threshold":      {"n", thresholds, `{"usageThresholds":{"cpu":-1}}`},
		"misspelt section":        {"n", thresholds, `{"usageTresholds":{"cpu":99}}`},
		"unknown statistic":       {"n", thresholds, `{"aggregatedUsage":{"usageThresholds":{"cpu":99},"usageAggregationType":"p42"}}`},
		"raw allocatable":         {"n", keys.AnnotationNodeRawAllocatable, `{"cpu":"1e30"}`},
		"factors are not JSON":    {"p", factors, "cpu=1"},
		"negative factor":         {"p", factors, `{"cpu":-85}`},
	} {
		t.Run(name, func(t *testing.T) {
			node, pod := loadNode("n"), loadPod("p")
			map[string]Object{"n": node, "p": pod}[test.about].GetAnnotations()[test.key] = test.value
			c := New(t, loadArgs("allowCustomizeEstimation: true"), node, Usage("n", "cpu=4", Start()), pod)
			c.ExpectWaiting("p", model.Unschedulable, loadOverThreshold, "71%")
			gangExpectEvent(t, c, test.about, "Invalid", test.key)
		})
	}
}
