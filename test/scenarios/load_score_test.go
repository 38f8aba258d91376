package scenarios

import (
	"testing"
	"time"

	. "github.com/berth/berth/internal/engine/enginetest"
)

const loadNoThresholds = "usageThresholds: {cpu: 0, memory: 0}, "

// loadMixedCluster has a busy node with little prod load, and a quieter one with only prod load.
func loadMixedCluster(t *testing.T, options Options) *Cluster {
	t.Helper()
	return New(t, options, loadNode("n1"), loadNode("n2"), loadResident("n1"), loadResident("n2"),
		loadWithPod(Usage("n1", "cpu=5,memory=16Gi", Start()), "on-n1", "cpu=1,memory=4Gi"),
		loadWithPod(Usage("n2", "cpu=3,memory=8Gi", Start()), "on-n2", "cpu=3,memory=8Gi"))
}

func TestLoadScoring(t *testing.T) {
	const (
		even     = "cpu=2,memory=8Gi"      // 53 and 53
		lopsided = "cpu=1,memory=20Gi"     // 66 and 15: 40, or 27 with a dominant weight of 2
		busy     = "cpu=3500m,memory=14Gi" // 35 and 34
		dominant = "resourceWeights: {cpu: 1, memory: 1}, dominantResourceWeight: 2"
	)
	for name, test := range map[string]struct{ args, better, worse string }{
		"mean":                      {"", even, lopsided},
		"mean hides a full one":     {"", lopsided, busy},
		"dominant":                  {dominant, even, lopsided},
		"dominant shows a full one": {dominant, busy, lopsided},
		"cpu alone":                 {"resourceWeights: {cpu: 1}", lopsided, even},
	} {
		t.Run(name, func(t *testing.T) {
			// Both ways round, so that no tie can pass.
			for better, worse := range map[string]string{"n1": "n2", "n2": "n1"} {
				c := New(t, loadArgs(test.args), loadNode("n1"), loadNode("n2"),
					Usage(better, test.better, Start()), Usage(worse, test.worse, Start()), loadPod("p"))
				loadExpectNode(t, c, "p", better)
			}
		})
	}
}

func TestLoadScoringByProdUsage(t *testing.T) {
	const on = loadNoThresholds + "scoreAccordingProdUsage: true"
	for name, test := range map[string]struct {
		options Options
		pod     PodBuilder
		want    string
	}{
		"off":                   {loadArgs(loadNoThresholds), loadPod("p"), "n2"},
		"on":                    {loadArgs(on), loadPod("p"), "n1"},
		"on, for a batch pod":   {loadArgs(on), loadPod("p").Priority(5500), "n2"},
		"prod thresholds alone": {loadArgs(loadNoThresholds + "prodUsageThresholds: {cpu: 99}"), loadPod("p"), "n2"},
		"off by default":        {Options{}, Pod("p", "cpu=100m,memory=1Gi"), "n2"},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadMixedCluster(t, test.options)
			c.Apply(test.pod)
			loadExpectNode(t, c, "p", test.want)
		})
	}
}

func TestLoadScoresUnknownUsageLowest(t *testing.T) {
	for _, args := range []string{"enableScheduleWhenNodeMetricsExpired: true", "filterExpiredNodeMetrics: false"} {
		c := New(t, loadArgs(args), loadNode("absent"), loadNode("empty"), loadNode("expired"), loadNode("known"),
			Usage("empty", "", Start()), Usage("expired", "cpu=1m", Start().Add(-3*time.Minute)), Usage("known", "cpu=3,memory=20Gi", Start()), loadPod("p"))
		loadExpectNode(t, c, "p", "known")
	}
}
