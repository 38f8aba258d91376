package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// The tuned path keeps its answers while time passes, and must not keep one for too long.
func TestRandomClustersWithMaintenance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := &dice{T: t}
		const drain = time.Hour
		tune := func(s *model.Settings) { s.DrainBefore, s.Preemption.HoldAfter = drain, 0 }
		tuned, plain := New(d, Options{Tune: tune}), New(d, Options{Tune: tune, PlainOnly: true})
		minutes := func(most int) time.Duration {
			return time.Duration(rapid.IntRange(1, most).Draw(t, "tens")) * 10 * time.Minute
		}
		for range rapid.IntRange(5, 30).Draw(t, "rounds") {
			var object Object
			if d.oneIn(3) {
				from := tuned.Clock.Since(Start()) + minutes(12) - 20*time.Minute
				node := Node(d.nodeName(), "cpu=8,memory=32Gi")
				if object = node; !d.oneIn(4) {
					node.InMaintenance(from, from+minutes(6))
				}
			} else {
				pod := Pod(d.name("pod"), pick(d, "cpu=1", "cpu=3"))
				object = pick(d, func() PodBuilder { return pod }, func() PodBuilder { return yielding(pod) },
					func() PodBuilder { return declaring(minutes(9), pod) }, func() PodBuilder { return declaring(minutes(9), pod) })()
			}
			before := tuned.Placements()
			for _, c := range []*Cluster{tuned, plain} {
				c.Apply(object)
				c.Drain()
			}
			for name, on := range tuned.Placements() {
				life, window := model.ParsePod(Get[*corev1.Pod](tuned, name)).Lifetime, model.ParseNode(Get[*corev1.Node](tuned, on)).Maintenance
				now, stay := tuned.Clock.Now(), drain
				if life.Timed() {
					stay = life.Declared
				}
				if before[name] == "" && !life.Interruptible && now.Before(window.Until) && now.Add(stay).After(window.From) {
					t.Fatalf("%s, to stay for %v, was put on %s at %v, which has maintenance %v", name, stay, on, now, window)
				}
			}
			passes := minutes(3)
			for _, c := range []*Cluster{tuned, plain} {
				c.Advance(passes)
			}
			checkSameAnswers(d, tuned, plain)
			checkAgainstFreshEngine(d, tuned)
		}
	})
}
