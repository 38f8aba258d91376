package load

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/model"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// world is a cluster as plain objects, and books that have followed its changes.
type world struct {
	settings            model.LoadSettings
	now                 time.Time
	nodeNames, podNames []string
	slots               [3]*model.Node
	pods                [3]map[string]*model.Pod
	reports, fallbacks  map[string]*model.NodeMetric
	books               *Books
}

func newWorld(t *rapid.T) *world {
	w := &world{
		settings: drawSettings(t), now: noon(),
		nodeNames: []string{"n1", "n2", "n3"}, podNames: []string{"a", "b", "c"},
		pods:    [3]map[string]*model.Pod{{}, {}, {}},
		reports: map[string]*model.NodeMetric{}, fallbacks: map[string]*model.NodeMetric{},
	}
	w.books = NewBooks(w.settings)
	return w
}

func (w *world) setNode(t *rapid.T) {
	name := oneOf(t, "node", w.nodeNames...)
	slot := slices.IndexFunc(w.slots[:], func(n *model.Node) bool { return n != nil && n.Name == name })
	if slot < 0 {
		slot = slices.Index(w.slots[:], nil)
	}
	w.slots[slot] = drawNode(t, name)
	w.books.SetNode(slot, w.slots[slot])
}

func (w *world) drawSlot(t *rapid.T) int {
	slot := rapid.IntRange(0, len(w.slots)-1).Draw(t, "slot")
	if w.slots[slot] == nil {
		t.Skip("empty slot")
	}
	return slot
}

func (w *world) removeNode(slot int) {
	for _, pod := range w.pods[slot] {
		w.books.RemovePod(slot, pod.UID)
	}
	w.books.RemoveNode(slot)
	w.slots[slot] = nil
	clear(w.pods[slot])
}

func (w *world) togglePod(t *rapid.T) {
	slot, name := w.drawSlot(t), oneOf(t, "pod", w.podNames...)
	if pod, found := w.pods[slot][name]; found {
		delete(w.pods[slot], name)
		w.books.RemovePod(slot, pod.UID)
		return
	}
	w.pods[slot][name] = drawPod(t, name, w.now)
	w.books.AddPod(slot, w.pods[slot][name])
}

func (w *world) setReport(t *rapid.T) {
	name := oneOf(t, "node", w.nodeNames...)
	w.reports[name] = drawReport(t, name, w.podNames, w.now)
	w.books.SetReport(w.reports[name], w.now)
}

func (w *world) removeReport(t *rapid.T) {
	name := oneOf(t, "node", w.nodeNames...)
	delete(w.reports, name)
	w.books.RemoveReport(name)
}

func (w *world) setFallbacks(t *rapid.T) {
	clear(w.fallbacks)
	var metrics []*model.NodeMetric
	for _, name := range rapid.SliceOfN(rapid.SampledFrom(w.nodeNames), 0, 4).Draw(t, "nodes") {
		w.fallbacks[name] = drawReport(t, name, w.podNames, w.now)
		metrics = append(metrics, w.fallbacks[name])
	}
	w.books.SetFallbackReports(metrics, w.now)
}

func (w *world) advance(t *rapid.T) {
	w.now = w.now.Add(oneOf(t, "wait", 30*time.Second, time.Minute, 5*time.Minute))
	w.books.Advance(w.now)
}

// announced checks that TakeChanged names each node that a change has affected.
func (w *world) announced(change func(*rapid.T)) func(*rapid.T) {
	return func(t *rapid.T) {
		before := w.books.Snapshot()
		change(t)
		after, changed := w.books.Snapshot(), w.books.TakeChanged()
		for slot, n := range w.slots {
			if n != nil && !maps.Equal(before[n.Name].Resources, after[n.Name].Resources) && !slices.Contains(changed, slot) {
				t.Fatalf("slot %d changed, but only %v are announced", slot, changed)
			}
		}
	}
}

func (w *world) run(t *rapid.T, check func(*rapid.T)) {
	t.Repeat(map[string]func(*rapid.T){
		"":              check,
		"set node":      w.setNode,
		"remove node":   func(t *rapid.T) { w.removeNode(w.drawSlot(t)) },
		"toggle pod":    w.togglePod,
		"set report":    w.announced(w.setReport),
		"remove report": w.announced(w.removeReport),
		"set fallbacks": w.announced(w.setFallbacks),
		"advance":       w.announced(w.advance),
	})
}

func (w *world) oracle(slot int) oracle {
	n := w.slots[slot]
	metric, found := w.reports[n.Name]
	if !found {
		metric = w.fallbacks[n.Name]
	}
	return oracle{LoadSettings: w.settings, now: w.now, node: n, pods: slices.Collect(maps.Values(w.pods[slot])), report: metric, fallback: !found}
}

func (w *world) checkAgainstOracle(t *rapid.T) {
	pod := drawPod(t, "incoming", w.now)
	d, active := w.books.Demand(pod), false
	for slot, n := range w.slots {
		if n == nil {
			continue
		}
		o := w.oracle(slot)
		active = active || o.report != nil
		score, verdict := w.books.Judge(slot, &d)
		if reason := w.books.Reason(verdict); reason != o.reason(pod) || score != o.score(pod) {
			t.Fatalf("%s: got %q and %d, want %q and %d", n.Name, reason, score, o.reason(pod), o.score(pod))
		}
		if explanation := w.books.Explain(slot, &d); (explanation == "") != (verdict == Passes) {
			t.Fatalf("%s: verdict %d is explained as %q", n.Name, verdict, explanation)
		}
	}
	if w.books.Active() != active {
		t.Fatalf("active is %t, want %t", w.books.Active(), active)
	}
}

func (w *world) checkAgainstRebuild(t *rapid.T) {
	rebuilt := NewBooks(w.settings)
	for _, metric := range w.reports {
		rebuilt.SetReport(metric, w.now)
	}
	for slot, n := range w.slots {
		if other := len(w.slots) - slot; n != nil {
			rebuilt.SetNode(other, n)
			for _, pod := range w.pods[slot] {
				rebuilt.AddPod(other, pod)
			}
		}
	}
	rebuilt.SetFallbackReports(slices.Collect(maps.Values(w.fallbacks)), w.now)

	if want, got := rebuilt.Snapshot(), w.books.Snapshot(); !reflect.DeepEqual(want, got) {
		t.Fatalf("books differ (-rebuilt +incremental):\n%s", cmp.Diff(want, got))
	}
	want, _ := rebuilt.NextExpiry()
	if got, _ := w.books.NextExpiry(); !got.Equal(want) {
		t.Fatalf("next expiry is %v, want %v", got, want)
	}
}

func TestJudgeFollowsTheRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		for slot, name := range w.nodeNames {
			w.slots[slot], w.reports[name] = drawNode(t, name), drawReport(t, name, w.podNames, w.now)
			w.books.SetNode(slot, w.slots[slot])
			w.books.SetReport(w.reports[name], w.now)
		}
		for range 6 {
			w.togglePod(t)
		}
		w.run(t, w.checkAgainstOracle)
	})
}

func TestHistoryLeavesNoTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.run(t, w.checkAgainstRebuild)

		for slot, n := range w.slots {
			if n != nil {
				w.removeNode(slot)
			}
		}
		for name := range w.reports {
			w.books.RemoveReport(name)
		}
		w.books.SetFallbackReports(nil, w.now)
		_, due := w.books.NextExpiry()
		if left, changed := w.books.Snapshot(), w.books.TakeChanged(); len(left) > 0 || changed != nil || due || w.books.Active() {
			t.Fatalf("emptied books hold %v, changed %v, due %t, active %t", left, changed, due, w.books.Active())
		}
	})
}

func TestKeysTellDemandsApart(t *testing.T) {
	demands := rapid.Custom(func(t *rapid.T) Demand {
		return Demand{
			estimates: rapid.SliceOfN(rapid.SampledFrom([]int64{0, 1, 128}), 2, 2).Draw(t, "estimates"),
			audience:  oneOf(t, "audience", otherPods, prodPods),
			exempt:    chance(t, "exempt"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := demands.Draw(t, "a"), demands.Draw(t, "b")
		if bytes.HasPrefix(a.AppendKey(nil), b.AppendKey(nil)) != reflect.DeepEqual(a, b) {
			t.Fatalf("%+v has the key %q and %+v has %q", a, a.AppendKey(nil), b, b.AppendKey(nil))
		}
	})
}

func TestPercentIsExactAtEveryStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		capacity := rapid.Int64Range(1, model.MaxAmount).Draw(t, "capacity")
		c := cell{capacity: capacity, perUnit: maxScore / float64(capacity)}
		for step := range int64(maxScore + 1) {
			edge := capacity * step / maxScore
			for amount := max(edge-1, 0); amount <= min(edge+1, capacity); amount++ {
				if got, want := c.percent(amount), maxScore*amount/capacity; got != want {
					t.Fatalf("%d of %d is %d%%, want %d%%", amount, capacity, got, want)
				}
			}
		}
	})
}
