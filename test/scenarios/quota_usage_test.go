package scenarios

import (
	"fmt"
	"math"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func storedUsage(c *Cluster, name string) *model.UsageRecord {
	return model.ParseElasticQuota(Get[*quotaObject](c, name)).Usage
}

// expectHours takes each quota's stored total as "a=4,b=0.5". It allows for the second that figures lag.
func expectHours(t *testing.T, c *Cluster, resource corev1.ResourceName, want string) {
	t.Helper()
	c.Settle()
	for name, hours := range Amounts(want) {
		var got float64
		if record := storedUsage(c, string(name)); record != nil {
			got = record.Resources[resource].Hours
		}
		if want := hours.AsApproximateFloat64(); math.Abs(got-want) > want/1000 {
			t.Errorf("quota %s has used %v hours of %s, want %v", name, got, resource, want)
		}
	}
}

func TestUsageIsKeptOnTheQuota(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		train, serve := Pod("train", "cpu=2,memory=1Gi,nvidia.com/gpu=3").InQuota("a"), Pod("serve", "cpu=500m,amd.com/gpu=1").InQuota("b")
		part := Pod("part", "koordinator.sh/gpu-core=50,koordinator.sh/gpu-memory-ratio=50").InQuota("b").On("node")
		c := New(t, options, Node("node", "cpu=8,memory=8Gi,nvidia.com/gpu=4,amd.com/gpu=1"),
			Quota("org", "cpu=8", "cpu=8").Parent(), Quota("a", "", "cpu=8").Under("org"), Quota("b", "", "cpu=8").Under("org"), Quota("idle", "", "cpu=8"),
			train, serve, part)
		c.Advance(2 * time.Hour)
		c.Delete(train)
		c.Advance(8 * time.Hour)
		c.Delete(serve, part)
		expectHours(t, c, model.GPUs, "a=6,b=15,org=21")
		expectHours(t, c, corev1.ResourceCPU, "a=4,b=5,org=9")
		expectHours(t, c, corev1.ResourceMemory, "a=2Gi,b=0")

		writes := c.Writes
		if c.Advance(48 * time.Hour); c.Writes != writes || storedUsage(c, "idle") != nil {
			t.Errorf("idle quotas took %d writes, and one that was never used has the record %v", c.Writes-writes, storedUsage(c, "idle"))
		}
	})
}

func TestUsageLeavesOutRoomThatIsOnlyHeld(t *testing.T) {
	c := New(t, Options{}, Node("node", "cpu=4"), Quota("a", "", "cpu=8"),
		Pod("running", "cpu=1").On("node").With(func(pod *corev1.Pod) { pod.Spec.ActiveDeadlineSeconds = new(int64(7200)) }), Pod("large", "cpu=4").InQuota("a"))
	c.Advance(30 * time.Minute)
	c.ExpectWaiting("large", model.Unschedulable, model.RoomHeld)
	c.Apply(Pod("other", ""))
	if c.Settle(); storedUsage(c, "a") != nil {
		t.Errorf("got the record %+v", storedUsage(c, "a"))
	}
}

func TestUsageIsCountedOnce(t *testing.T) {
	for name, disturb := range map[string]func(c *Cluster, earlier string){
		"restarts": func(c *Cluster, _ string) { c.Restart() },
		"a standby that takes over after ten minutes": func(c *Cluster, _ string) {
			c.Restart()
			c.CatchUp()
			c.Clock.Step(10 * time.Minute)
		},
		"an old write that lands late": func(c *Cluster, earlier string) {
			Edit(c, "a", func(q *quotaObject) { q.Annotations[keys.AnnotationQuotaUsage] = earlier })
		},
		"a manifest that replaces the quota, and then a restart": func(c *Cluster, _ string) {
			c.Apply(Quota("a", "cpu=1", "cpu=9"))
			c.Settle()
			c.Restart()
		},
		"a record that is garbled": func(c *Cluster, _ string) {
			Edit(c, "a", func(q *quotaObject) { q.Annotations[keys.AnnotationQuotaUsage] = "{" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := Pod("train", "cpu=2").InQuota("a")
			c := New(t, Options{}, Node("node", "cpu=8"), Quota("a", "", "cpu=8"), pod)
			c.Settle()
			first := Get[*quotaObject](c, "a").Annotations[keys.AnnotationQuotaUsage]
			for range 5 {
				c.Advance(100 * time.Minute)
				disturb(c, first)
			}
			c.Advance(Start().Add(10 * time.Hour).Sub(c.Clock.Now()))
			c.Delete(pod)
			expectHours(t, c, corev1.ResourceCPU, "a=20")
		})
	}
}

func TestAQuotaInSteadyUseIsWrittenOnceAnHour(t *testing.T) {
	c := New(t, Options{}, Node("node", "cpu=8"), Quota("a", "", "cpu=8"), Pod("train", "cpu=2").InQuota("a"))
	c.Settle()
	writes := c.Writes
	c.Restart()
	if c.Advance(330 * time.Minute); c.Writes != writes+5 {
		t.Errorf("got %d writes in five and a half hours", c.Writes-writes)
	}
}

func TestARecordHasRoomForTheUsualResources(t *testing.T) {
	var many string
	for i := range 12 {
		many += fmt.Sprintf("example.com/device-%d=1,", i)
	}
	c := New(t, Options{}, Node("node", many+"cpu=8,memory=1Gi,nvidia.com/gpu=1"), Quota("a", "", many), Pod("devices", many).InQuota("a"))
	c.Settle()
	c.Apply(Pod("usual", "cpu=1,memory=1Gi,nvidia.com/gpu=1").InQuota("a"))
	c.Settle()
	if got := storedUsage(c, "a").Resources; len(got) != model.MaxRecordedResources || got[model.GPUs].Using != 1 || got["example.com/device-0"].Using != 1 {
		t.Errorf("got %+v", got)
	}
}

func fairShare(halfLife time.Duration) Options {
	return Options{Tune: func(s *model.Settings) { s.Quotas.FairShareHalfLife = halfLife }}
}

// afterHogging returns an empty node of 12 cores, all of which the quota "heavy" has had for a week.
func afterHogging(t *testing.T, options Options, minimum string) *Cluster {
	hog := Pod("hog", "cpu=12").InQuota("heavy")
	c := New(t, options, Node("node", "cpu=12"), Quota("heavy", minimum, "cpu=12"), Quota("light", "", "cpu=12"), hog)
	c.Advance(7 * 24 * time.Hour)
	c.Delete(hog)
	c.Settle()
	return c
}

func TestFairShareDecidesHowMuchIsBorrowed(t *testing.T) {
	for name, tc := range map[string]struct {
		options       Options
		minimum, want string
		restarts      bool
	}{
		"it is off by default": {Options{}, "", "heavy=6,light=6", false},
		// Heavy has used twice its entitlement, so its weight is divided by three.
		"past use lowers the weight": {fairShare(time.Hour), "", "heavy=3,light=9", false},
		"also after a restart":       {fairShare(time.Hour), "", "heavy=3,light=9", true},
		"but not the min":            {fairShare(time.Hour), "cpu=8", "heavy=9,light=2", false},
	} {
		t.Run(name, func(t *testing.T) {
			c := afterHogging(t, tc.options, tc.minimum)
			if tc.restarts {
				c.Restart()
			}
			c.Apply(append(quotaPods("heavy", 12, "cpu=1"), quotaPods("light", 12, "cpu=1")...)...)
			c.Settle()
			for name, want := range Amounts(tc.want) {
				share := model.ParseElasticQuota(Get[*quotaObject](c, string(name))).Published[keys.AnnotationQuotaRuntime][corev1.ResourceCPU]
				used := Get[*quotaObject](c, string(name)).Status.Used[corev1.ResourceCPU]
				if share < want.MilliValue()-200 || share >= want.MilliValue()+1000 || math.Abs(float64(used.MilliValue()-share)) >= 1000 {
					t.Errorf("%s has a share of %dm and uses %s, want about %s", name, share, &used, &want)
				}
			}
		})
	}
}

func TestFairShareDecidesWhoBorrowsFirst(t *testing.T) {
	// With this half-life a week's use is too little to move a weight.
	const long = 500 * 24 * time.Hour
	for name, tc := range map[string]struct {
		options  Options
		minimum  string
		priority int32
		want     string
	}{
		"without it, the older job":  {Options{}, "", 0, "older"},
		"with it, the lighter user":  {fairShare(long), "", 0, "younger"},
		"but not before a guarantee": {fairShare(long), "cpu=12", 0, "older"},
		"or a higher priority":       {fairShare(long), "", 1, "older"},
	} {
		t.Run(name, func(t *testing.T) {
			c := afterHogging(t, tc.options, tc.minimum)
			c.Restart()
			c.Apply(Pod("older", "cpu=12").InQuota("heavy").Priority(tc.priority), Pod("younger", "cpu=12").InQuota("light"))
			c.ExpectPlaced(tc.want)
		})
	}
}

func TestFairShareLeavesNoRoomIdle(t *testing.T) {
	c := afterHogging(t, fairShare(time.Hour), "")
	c.Apply(quotaPods("heavy", 12, "cpu=1")...)
	quotaExpectUsed(t, c, "heavy=12")
}

func TestSharesEvenOutAsPastUseFades(t *testing.T) {
	c := afterHogging(t, fairShare(time.Hour), "")
	c.OnEvicted = func(pod *corev1.Pod) {
		c.Apply(Pod(pod.Name+"-again", "cpu=1").InQuota(pod.Labels[keys.LabelQuotaName]))
	}
	c.Apply(append(quotaPods("heavy", 8, "cpu=1"), quotaPods("light", 12, "cpu=1")...)...)
	c.Advance(6 * time.Hour)
	// A share that is a little short of a whole pod reclaims none.
	if used := Get[*quotaObject](c, "heavy").Status.Used[corev1.ResourceCPU]; used.Value() < 5 || used.Value() > 6 || len(c.Evicted) > 4 {
		t.Errorf("heavy uses %s after the evictions %v", &used, c.Evicted)
	}
}

func TestADeviceThatCannotBeSplitChangesHandsSeldom(t *testing.T) {
	c := New(t, fairShare(time.Hour), Node("node", "nvidia.com/gpu=3"), Quota("a", "", "nvidia.com/gpu=3"), Quota("b", "", "nvidia.com/gpu=3"))
	c.OnEvicted = func(pod *corev1.Pod) {
		c.Apply(Pod(fmt.Sprint("again-", len(c.Evicted)), "nvidia.com/gpu=1").InQuota(pod.Labels[keys.LabelQuotaName]))
	}
	c.Apply(append(quotaPods("a", 2, "nvidia.com/gpu=1"), quotaPods("b", 2, "nvidia.com/gpu=1")...)...)
	const halfLives = 12
	c.Advance(halfLives * time.Hour)
	a, b := storedUsage(c, "a").Resources[model.GPUs].Hours, storedUsage(c, "b").Resources[model.GPUs].Hours
	// Without fair share, one would have twice as much as the other.
	if math.Abs(a/b-1) > 0.25 || len(c.Evicted) > 3*halfLives {
		t.Errorf("the quotas had %.1f and %.1f GPU-hours, with %d evictions", a, b, len(c.Evicted))
	}
}
