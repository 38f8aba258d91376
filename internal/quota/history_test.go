package quota

import (
	"math"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
)

var newYear = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func recordUsing(gpus float64, at time.Time) *model.UsageRecord {
	return &model.UsageRecord{Quota: "q", Since: at, At: at, Resources: map[corev1.ResourceName]model.ResourceUsage{model.GPUs: {Using: gpus}}}
}

func thenUsing(r *model.UsageRecord, gpus float64, at time.Time) *model.UsageRecord {
	r = advanced(r, at)
	usage := r.Resources[model.GPUs]
	usage.Using = gpus
	r.Resources[model.GPUs] = usage
	return r
}

func withRecord(annotation string) *model.ElasticQuota {
	return model.ParseElasticQuota(&sigsv1alpha1.ElasticQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "q", Annotations: map[string]string{keys.AnnotationQuotaUsage: annotation}},
	})
}

// The record is stored and read back at every change, and compared with a list of all changes.
func TestARecordIsExactAtTheEdgesOfItsBuckets(t *testing.T) {
	type stretch struct {
		from, to time.Time
		gpus     float64
	}
	rapid.Check(t, func(t *rapid.T) {
		now := newYear.Add(time.Duration(rapid.IntRange(0, 86400).Draw(t, "start")) * time.Second)
		r := recordUsing(0, now)
		var past []stretch
		for range rapid.IntRange(1, 20).Draw(t, "changes") {
			unit := rapid.SampledFrom([]time.Duration{time.Second, time.Minute, time.Hour, 25 * time.Hour}).Draw(t, "unit")
			s := stretch{now, now.Add(unit * time.Duration(rapid.IntRange(0, 100).Draw(t, "length"))), float64(rapid.IntRange(0, 64).Draw(t, "gpus"))}
			stored := withRecord(advanced(thenUsing(r, s.gpus, s.from), s.to).Annotation())
			if r, now, past = stored.Usage, s.to, append(past, s); r == nil {
				t.Fatalf("the record cannot be read back: %v", stored.Faults)
			}
		}
		check := func(since time.Time) {
			var want float64
			for _, s := range past {
				want += s.gpus * max(min(s.to.Sub(s.from), s.to.Sub(since)), 0).Hours()
			}
			if got := HoursBetween(r, model.GPUs, since, now); math.Abs(got-want) > want*2e-3+1e-9 {
				t.Fatalf("since %v: got %v GPU-hours, want %v", since, got, want)
			}
		}
		check(newYear)
		for _, resolution := range model.Resolutions {
			for i := range resolution.Kept {
				check(now.Truncate(resolution.Width).Add(-time.Duration(i) * resolution.Width))
			}
		}
	})
}

func TestARecordStaysSmall(t *testing.T) {
	r := recordUsing(1, newYear)
	for i := range 10_000 {
		r = thenUsing(r, float64(i%977)/7, r.At.Add(53*time.Minute))
	}
	if size := len(r.Annotation()); size > 1400 {
		t.Errorf("a year of one resource takes %d bytes", size)
	}
}

func TestPastUseHalvesWithEachHalfLife(t *testing.T) {
	const day = 24 * time.Hour
	stopped := thenUsing(recordUsing(8, newYear), 0, newYear.Add(200*day))
	for idle, want := range map[time.Duration]float64{0: 8, 7 * day: 4, 14 * day: 2} {
		if got := curveOf(advanced(stopped, stopped.At.Add(idle)), model.GPUs).decayedMean(7 * day); math.Abs(got-want) > 1e-3 {
			t.Errorf("after %v: got %v, want %v", idle, got, want)
		}
	}
}

func TestResuming(t *testing.T) {
	for name, tc := range map[string]struct {
		after         time.Duration
		present, want float64
	}{
		"a short outage counts as recorded":          {90 * time.Minute, 0, 12},
		"a long one counts what is still there":      {12 * time.Hour, 3, 2*8 + 10*3},
		"but not what has come since":                {12 * time.Hour, 20, 12 * 8},
		"a clock that is behind counts nothing":      {-time.Minute, 8, 0},
		"a record from the future counts nothing":    {-1000 * time.Hour, 8, 0},
		"a record of this moment counts nothing yet": {0, 8, 0},
	} {
		now := newYear.Add(tc.after)
		r := resumed(recordUsing(8, newYear), now, rates{model.GPUs: tc.present})
		if got := r.Resources[model.GPUs].Hours; got != tc.want || r.At.Sub(now).Abs() > time.Minute {
			t.Errorf("%s: got %v GPU-hours until %v, want %v", name, got, r.At, tc.want)
		}
	}
}

func TestBadRecordsAreIgnored(t *testing.T) {
	const times = `"since":"2030-01-01T00:00:00Z","at":"2030-01-02T00:00:00Z"`
	for _, annotation := range []string{
		`{`, `null`, `{"quota":"q"}`, `{"quota":"other",` + times + `}`,
		`{"quota":"q","since":"2030-01-02T00:00:00Z","at":"2030-01-01T00:00:00Z"}`,
		`{"quota":"q",` + times + `,"resources":{"gpu":{"using":-1}}}`,
		`{"quota":"q",` + times + `,"resources":{"gpu":{"hours":1e308}}}`,
		`{"quota":"q",` + times + `,"resources":{"gpu":{"buckets":[[1,1,1,1,1,1,1,1,1,1,1,1,1,1]]}}}`,
		`{"quota":"q",` + times + `,"resources":{"a":{},"b":{},"c":{},"d":{},"e":{},"f":{},"g":{},"h":{},"i":{}}}`,
	} {
		if q := withRecord(annotation); q.Usage != nil || len(q.Faults) != 1 || len(q.Faults.Blocking()) > 0 {
			t.Errorf("%s: got the record %v and the faults %v", annotation, q.Usage, q.Faults)
		}
	}
}

func TestADivisorMovesInSteps(t *testing.T) {
	for _, tc := range []struct{ inForce, exact, want float64 }{{1, 1.09, 1}, {1, 1.114, 1.11}, {2, 1.85, 2}, {2, 1.8, 1.8}, {1.05, 1.001, 1}} {
		if got := nextDivisor(tc.inForce, tc.exact); got != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}
