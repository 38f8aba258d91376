package quota

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// havingUsed gives a quota the record of a year in which it used so many GPUs.
func havingUsed(name string, gpus int) quotaOption {
	r := thenUsing(recordUsing(float64(gpus), newYear.AddDate(-1, 0, 0)), 0, newYear)
	r.Quota = name
	return annotation(keys.AnnotationQuotaUsage, r.Annotation())
}

func withFairShare(settings model.QuotaSettings) model.QuotaSettings {
	settings.FairShareHalfLife = 24 * time.Hour
	return settings
}

func TestADepartmentAnswersForItsTeams(t *testing.T) {
	const all = "nvidia.com/gpu=24"
	for _, settings := range []model.QuotaSettings{defaults(), koordinator()} {
		c := newCluster(t, withFairShare(settings), all,
			newQuota("org", "", all, asParent(), havingUsed("org", 12)), newQuota("other", "", all),
			newQuota("heavy", "", all, under("org"), havingUsed("heavy", 12)), newQuota("light", "", all, under("org")))
		for _, name := range []string{"heavy", "light", "other"} {
			c.SetDemand(c.pod(name, all))
		}
		c.Weigh(newYear)
		// Org has had just its entitlement, and heavy twice its entitlement of that.
		c.wantRuntimes(map[string]string{"org": "nvidia.com/gpu:8", "other": "nvidia.com/gpu:16", "heavy": "nvidia.com/gpu:2", "light": "nvidia.com/gpu:6"})
		c.Weigh(newYear.AddDate(0, 1, 0))
		c.wantRuntimes(map[string]string{"org": "nvidia.com/gpu:12", "other": "nvidia.com/gpu:12", "heavy": "nvidia.com/gpu:6", "light": "nvidia.com/gpu:6"})
	}
}

func TestFairShareMovesOnlyWhatIsBorrowed(t *testing.T) {
	const gpu = keys.ResourceNvidiaGPU
	gpus := func(count int64) string { return fmt.Sprintf("%s=%d", gpu, count) }
	rapid.Check(t, func(r *rapid.T) {
		var quotas []*model.ElasticQuota
		demand := map[string]int64{}
		for i := range rapid.IntRange(2, 6).Draw(r, "quotas") {
			name, lower := fmt.Sprint("q", i), rapid.Int64Range(0, 8).Draw(r, "min")
			quotas = append(quotas, newQuota(name, gpus(lower), gpus(rapid.Int64Range(lower, 64).Draw(r, "max")), havingUsed(name, rapid.IntRange(0, 48).Draw(r, "past"))))
			demand[name] = rapid.Int64Range(1, 48).Draw(r, "demand")
		}
		build := func(settings model.QuotaSettings) *cluster {
			c := newCluster(t, settings, gpus(48), quotas...)
			for name, amount := range demand {
				c.SetDemand(c.pod(name, gpus(amount)))
			}
			return c
		}
		fair, plain := build(withFairShare(defaults())), build(defaults()).Snapshot()
		for day := range 4 {
			now, fresh := newYear.AddDate(0, 0, day), build(withFairShare(defaults()))
			fair.Weigh(now)
			fresh.Weigh(now)
			got := fair.Snapshot()
			if diff := cmp.Diff(fresh.Snapshot(), got); diff != "" {
				r.Fatalf("on day %d (-fresh +kept):\n%s", day, diff)
			}
			var gained int64
			for _, q := range quotas {
				share := got[q.Name].Runtime[gpu]
				if gained += share - plain[q.Name].Runtime[gpu]; share < min(q.Min[gpu], demand[q.Name]) || share > q.Max[gpu] {
					r.Fatalf("on day %d, %s has a share of %d", day, q.Name, share)
				}
			}
			if gained != 0 {
				r.Fatalf("on day %d, fair share hands out %d more", day, gained)
			}
		}
	})
}

// BenchmarkUsage has 1,000 quotas in use, each with a year on record.
func BenchmarkUsage(b *testing.B) {
	books := NewBooks(withFairShare(defaults()))
	books.AddCapacity(amounts("nvidia.com/gpu=1000"))
	for i := range 1000 {
		name := fmt.Sprint("q", i)
		books.SetQuota(newQuota(name, "", "nvidia.com/gpu=8", havingUsed(name, 1+i%8)))
		pod := newPod(name, name, amounts("cpu=8 memory=64Gi nvidia.com/gpu=1"))
		books.Charge(pod, pod.Requests)
	}
	books.RecordUsage(newYear)
	b.Run("record", func(b *testing.B) {
		for b.Loop() {
			books.RecordUsage(newYear)
		}
	})
	b.Run("weigh", func(b *testing.B) {
		books.Weigh(newYear)
		for b.Loop() {
			books.Weigh(books.NextWeighing())
		}
	})
}
