//go:build unix

package e2e

import (
	"encoding/json"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/cli"
	"github.com/berth/berth/internal/model"
)

// awaitUsing returns the quota's record once that has it using so many cores.
func (c *cluster) awaitUsing(name string, cores float64) (record model.UsageRecord) {
	c.t.Helper()
	awaitStored(c, c.quotas(), name, "recorded", func(q stored[sigsv1alpha1.ElasticQuotaStatus]) bool {
		record = model.UsageRecord{}
		return json.Unmarshal([]byte(q.Annotations[keys.AnnotationQuotaUsage]), &record) == nil && record.Resources[corev1.ResourceCPU].Using == cores
	})
	return record
}

func TestUsage(t *testing.T) {
	s := newServer(t)

	s.run(t, "each second is counted once, across a restart and a failover", func(t *testing.T, c *cluster) {
		c.addNode("node", "8")
		c.addQuotas(quota{name: "team", max: 8})
		first := c.startReplica()
		c.create(newPod("first", "2").inQuota("team"))
		began := c.awaitUsing("team", 2)

		check(t, first.Stop())
		second := c.startReplica()
		c.create(newPod("second", "3").inQuota("team"))
		grew := c.awaitUsing("team", 5)

		c.startReplica()
		second.Kill()
		c.remove("first", "second")
		ended := c.awaitUsing("team", 0)

		want := 2*grew.At.Sub(began.At).Hours() + 5*ended.At.Sub(grew.At).Hours()
		near := func(hours float64) bool {
			return time.Duration((hours-want)*float64(time.Hour)).Abs() < 10*time.Millisecond
		}
		if got := ended.Resources[corev1.ResourceCPU].Hours; !near(got) || !ended.Since.Equal(began.Since) {
			t.Errorf("got %v core-hours since %v, want %v since %v", got, ended.Since, want, began.Since)
		}

		// The command counts until the last whole second.
		c.eventually("berth usage says so", func() bool {
			out, _, _ := c.ask("", "usage", "-o", "json")
			var report cli.Report[advice.Usage]
			check(t, json.Unmarshal([]byte(out), &report))
			return len(report.Result.Quotas) == 1 && near(report.Result.Quotas[0].Hours[corev1.ResourceCPU])
		})
	})

	s.run(t, "after a restart, the quota that has used less borrows first", func(t *testing.T, c *cluster) {
		c.addNode("node", "1")
		c.addQuotas(quota{name: "heavy", max: 1}, quota{name: "light", max: 1})
		const fair = `
profiles:
- schedulerName: berth
  pluginConfig: [{name: Berth, args: {fairShareHalfLife: 168h}}]`
		scheduler := c.newScheduler(berth).configf(fair).start()
		c.create(newPod("hog", "1").inQuota("heavy"))
		c.awaitUsing("heavy", 1)
		c.remove("hog")
		c.awaitUsing("heavy", 0)
		check(t, scheduler.Stop())

		c.create(newPod("older", "1").inQuota("heavy"))
		c.create(newPod("younger", "1").inQuota("light"))
		c.newScheduler(berth).configf(fair).start()
		c.awaitBound("younger")
	})
}
