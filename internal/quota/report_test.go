package quota

import (
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

func written(report Report) *model.ElasticQuota {
	object := report.Quota.Object.DeepCopy()
	object.Status.Used = report.Used
	maps.Copy(object.Annotations, report.Annotations)
	return model.ParseElasticQuota(object)
}

func (c *cluster) wantReports(count int) []Report {
	c.t.Helper()
	reports := c.TakeReports()
	if len(reports) != count {
		c.t.Fatalf("got %d reports, want %d: %v", len(reports), count, reports)
	}
	return reports
}

func TestReportsFollowChanges(t *testing.T) {
	idle := newQuota("q", "4", "10")
	c := newCluster(t, defaults(), "100", idle)
	c.wantReports(0)

	running, waiting := c.running(nonPreemptible(c.pod("q", "3"))), c.pod("q", "9")
	c.SetDemand(waiting)
	report := c.wantReports(1)[0]
	want := map[string]string{
		keys.AnnotationQuotaRuntime: `{"cpu":"10"}`, keys.AnnotationQuotaRequest: `{"cpu":"12"}`,
		keys.AnnotationQuotaChildRequest:          `{"cpu":"12"}`,
		keys.AnnotationQuotaNonPreemptibleRequest: `{"cpu":"3"}`, keys.AnnotationQuotaNonPreemptibleUsed: `{"cpu":"3"}`,
	}
	if diff := cmp.Diff(want, report.Annotations) + cmp.Diff(list("3"), report.Used); diff != "" {
		t.Error(diff)
	}
	c.wantReports(0)

	version := c.Version()
	if c.SetQuota(written(report)) || c.Version() != version {
		t.Error("the write-back counts as an edit")
	}
	c.wantReports(0)
	c.SetQuota(idle)
	c.SetQuota(written(c.wantReports(1)[0]))

	c.Release(running.UID)
	c.RemoveDemand(waiting.UID)
	if diff := cmp.Diff(list("0"), c.wantReports(1)[0].Used); diff != "" {
		t.Error(diff)
	}
}

func TestUnreadableWriteBackIsOverwritten(t *testing.T) {
	c := newCluster(t, defaults(), "100", newQuota("q", "4", "10", annotation(keys.AnnotationQuotaRuntime, "oops")))
	c.SetQuota(written(c.wantReports(1)[0]))
	c.wantReports(0)
}
