package server

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/engine"
)

type query struct {
	Alert string `json:"alert"`
	Expr  string `json:"expr"`
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func queriesOf(t *testing.T, path string) (queries []query) {
	t.Helper()
	var file struct {
		Groups []struct{ Rules []query }
		Panels []struct{ Targets []query }
	}
	if err := yaml.Unmarshal([]byte(readFile(t, path)), &file); err != nil {
		t.Fatal(err)
	}
	for _, group := range file.Groups {
		queries = append(queries, group.Rules...)
	}
	for _, panel := range file.Panels {
		queries = append(queries, panel.Targets...)
	}
	if len(queries) == 0 {
		t.Fatalf("%s has no queries", path)
	}
	return queries
}

// exportedLabels returns the label names of each series, as Prometheus stores it.
func exportedLabels(t *testing.T) map[string]sets.Set[string] {
	t.Helper()
	monitor := NewMonitor()
	monitor.Decided(engine.Attempt{Profile: "berth", Result: engine.Scheduled, GangMembers: 2})
	monitor.Searched(true, time.Second)
	monitor.Bound(time.Second, 1)
	monitor.Waiting(engine.Backlog{})

	exported := map[string]sets.Set[string]{"up": sets.New("job", "instance")}
	for _, series := range regexp.MustCompile(`(?m)^(\w+)(.*)`).FindAllStringSubmatch(get(t, leading(busyCluster(t)), "/metrics"), -1) {
		exported[series[1]] = labelsIn(series[2]).Insert("job", "instance")
	}
	return exported
}

func labelsIn(text string) sets.Set[string] {
	labels := sets.New[string]()
	for _, matcher := range regexp.MustCompile(`(\w+)[=!~]+"`).FindAllStringSubmatch(text, -1) {
		labels.Insert(matcher[1])
	}
	return labels
}

func TestDashboardAndAlertsUseExportedMetrics(t *testing.T) {
	exported := exportedLabels(t)
	selector := regexp.MustCompile(`(\w+)(\{job="berth"[^}]*\})(\[[^\]]*\])?`)
	// All that may be left of a query once its selectors are taken out.
	operators := regexp.MustCompile(`\b(by|ignoring) \([^)]*\)|\w+\(|\b(sum|max|topk|and|or|unless)\b|[\d\s(),./<>=]`)
	for _, path := range []string{"deploy/monitoring/alerts.yaml", "deploy/monitoring/dashboard.json"} {
		for _, q := range queriesOf(t, path) {
			for _, found := range selector.FindAllStringSubmatch(q.Expr, -1) {
				if missing := labelsIn(found[2]).Difference(exported[found[1]]); len(missing) > 0 {
					t.Errorf("%s: no series %s with the labels %v is exported", path, found[1], sets.List(missing))
				}
			}
			if rest := operators.ReplaceAllString(selector.ReplaceAllString(q.Expr, ""), ""); rest != "" {
				t.Errorf("%s: %q in %q does not select Berth's job", path, rest, q.Expr)
			}
		}
	}
}

func TestManualCoversAlertsRoutesAndMetrics(t *testing.T) {
	manual := readFile(t, "docs/reference/operations.md")
	for _, q := range queriesOf(t, "deploy/monitoring/alerts.yaml") {
		if !strings.Contains(manual, "### "+q.Alert+"\n") {
			t.Errorf("the runbook lacks %s", q.Alert)
		}
	}
	for _, r := range apiRoutes() {
		if !strings.Contains(manual, "`"+strings.TrimPrefix(r.path, apiPrefix)+"`") {
			t.Errorf("the manual lacks %s", r.path)
		}
	}
	exported := exportedLabels(t)
	for _, name := range regexp.MustCompile(`\bscheduler_\w+`).FindAllString(manual, -1) {
		if exported[name] == nil && exported[name+"_count"] == nil {
			t.Errorf("the manual names %s, which is not exported", name)
		}
	}
}
