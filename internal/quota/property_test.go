package quota

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// TestMain fixes the seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestPortionIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.Int64Range(1, math.MaxInt64)
		amount, part := value.Draw(t, "amount"), value.Draw(t, "part")
		whole := widen(part)
		for range rapid.IntRange(0, 9).Draw(t, "others") {
			whole = whole.plus(widen(math.MaxInt64 - value.Draw(t, "other")))
		}
		quotient, remainder := portion(amount, part, whole)
		q, r := new(big.Int).QuoRem(new(big.Int).Mul(big.NewInt(amount), big.NewInt(part)), whole.big(), new(big.Int))
		if quotient != q.Int64() || remainder.big().Cmp(r) != 0 {
			t.Fatalf("got %d rest %s, want %s rest %s", quotient, remainder.big(), q, r)
		}
	})
}

// TestSharesOfRandomTrees draws sound trees with demand on their leaves.
func TestSharesOfRandomTrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]int64{1, 1000003, 1 << 56}).Draw(t, "unit")
		draw := func(name string, most int64) int64 { return rapid.Int64Range(0, most*unit).Draw(t, name) }
		b, capacity := NewBooks(defaults()), draw("capacity", 100)
		b.AddCapacity(model.Resources{"gpu": capacity})

		children, names := map[string][]*model.ElasticQuota{}, []string{""}
		for i := range rapid.IntRange(1, 14).Draw(t, "quotas") {
			name, parent := fmt.Sprint("q", i), rapid.SampledFrom(names).Draw(t, "parent")
			q := newQuota(name, fmt.Sprint("gpu=", draw("min", 20)), fmt.Sprint("gpu=", draw("max", 120)), asParent(), under(parent),
				label(keys.LabelQuotaAllowLentResource, fmt.Sprint(rapid.Bool().Draw(t, "lends"))),
				annotation(keys.AnnotationQuotaSharedWeight, fmt.Sprintf(`{"other":1,"gpu":%d}`, draw("weight", 120))))
			b.SetQuota(q)
			children[parent], names = append(children[parent], q), append(names, name)
		}
		for _, name := range names {
			if children[name] == nil {
				b.SetDemand(newPod(name, name, model.Resources{"gpu": draw("demand", 100)}))
			}
		}

		snapshot := b.Snapshot()
		var verify func(parent string, available int64, minsFit bool, promised int64)
		verify = func(parent string, available int64, minsFit bool, promised int64) {
			var given, mins wide
			for _, q := range children[parent] {
				given, mins = given.plus(widen(snapshot[q.Name].Runtime["gpu"])), mins.plus(widen(q.Min["gpu"]))
			}
			if given.exceeds(available) {
				t.Fatalf("the children of %q get more than %d", parent, available)
			}
			minsFit = minsFit && !mins.exceeds(promised)
			for _, q := range children[parent] {
				share, demand := snapshot[q.Name].Runtime["gpu"], min(snapshot[q.Name].Request["gpu"], q.Max["gpu"])
				switch {
				case share > demand:
					t.Fatalf("%s gets %d, more than its demand or max of %d", q.Name, share, demand)
				case (minsFit || !mins.exceeds(available)) && share < min(demand, q.Min["gpu"]):
					t.Fatalf("%s gets %d, less than its min", q.Name, share)
				case share < demand && q.Weight["gpu"] > 0 && given != widen(available):
					t.Fatalf("%s wants more while some of %d is left", q.Name, available)
				}
				verify(q.Name, share, minsFit, q.Min["gpu"])
			}
		}
		verify("", capacity, true, capacity)
		verifyShortcuts(t, b)
	})
}

// verifyShortcuts compares bounds and caches with a division made afresh.
func verifyShortcuts(t *rapid.T, b *Books) {
	for _, n := range b.current().nodes {
		for _, a := range n.accounts {
			if a.parent == nil || a.builtIn {
				continue
			}
			assured, share := a.assuredShare(), a.share()
			a.parent.divided = false
			a.parent.divide(a.parent.share())
			if assured > share || share != a.allotted {
				t.Fatalf("%s: assured %d, runtime %d, divided afresh %d", n.quota.Name, assured, share, a.allotted)
			}
		}
	}
}

// world is the objects that the books have been told of.
type world struct {
	settings        model.QuotaSettings
	quotas          map[string]*model.ElasticQuota
	waiting, placed map[string]*model.Pod
	nodes           []model.Resources
}

// recount fills new books in a random order.
func (w *world) recount(t *rapid.T) *Books {
	b := NewBooks(w.settings)
	steps := []func(){func() { b.current() }}
	for _, key := range slices.Sorted(maps.Keys(w.quotas)) {
		steps = append(steps, func() { b.SetQuota(w.quotas[key]) })
	}
	for _, uid := range slices.Sorted(maps.Keys(w.waiting)) {
		steps = append(steps, func() { b.SetDemand(w.waiting[uid]) })
	}
	for _, uid := range slices.Sorted(maps.Keys(w.placed)) {
		steps = append(steps, func() { b.Charge(w.placed[uid], w.placed[uid].Requests) })
	}
	for _, node := range w.nodes {
		steps = append(steps, func() { b.AddCapacity(node) })
	}
	for _, step := range rapid.Permutation(steps).Draw(t, "order") {
		step()
	}
	return b
}

func pick(t *rapid.T, name string, values ...string) string {
	return rapid.SampledFrom(values).Draw(t, name)
}

func drawAmounts(t *rapid.T, most int) string {
	text := fmt.Sprint("gpu=", rapid.IntRange(0, most).Draw(t, "gpu"))
	if rapid.Bool().Draw(t, "with cpu") {
		text += fmt.Sprintf(" %dm", rapid.IntRange(0, most).Draw(t, "cpu"))
	}
	return text
}

func drawQuota(t *rapid.T) *model.ElasticQuota {
	options := []quotaOption{
		in(pick(t, "namespace", "quotas", "quotas", "quotas", "koordinator-system")), under(pick(t, "parent", "", "", "", "a", "b")),
		label(keys.LabelQuotaAllowLentResource, pick(t, "lends", "true", "false")),
		annotation(keys.AnnotationQuotaNamespaces, pick(t, "namespaces", "", `["default"]`)),
		annotation(keys.AnnotationQuotaSharedWeight, pick(t, "weight", "", `{"gpu":0,"cpu":1}`)),
	}
	if pick(t, "tree", "main", "main", "main", "own") == "own" {
		options = append(options, treeRoot("7", `{"gpu":6}`)...)
	}
	return newQuota(pick(t, "name", "a", "b", "c", "d", keys.DefaultQuota), drawAmounts(t, 6), drawAmounts(t, 30), options...)
}

func drawPod(t *rapid.T) *model.Pod {
	uid := fmt.Sprint(rapid.IntRange(0, 7).Draw(t, "uid"))
	pod := newPod(uid, pick(t, "quota", "a", "b", "c", "d", ""), amounts(drawAmounts(t, 8)))
	switch pick(t, "kind", "plain", "plain", "protected", "stand-in") {
	case "protected":
		return nonPreemptible(pod)
	case "stand-in":
		return standIn(pod)
	}
	return pod
}

func drawWorld(t *rapid.T) *world {
	s := defaults()
	for _, flag := range []*bool{
		&s.CheckParents, &s.RuntimeQuota, &s.ScaleMin, &s.Reclaim, &s.ChargeReservations, &s.MultiTree, &s.GuaranteeUsage, &s.AllowMaxKeySubset,
		&s.IsolateTenants,
	} {
		*flag = *flag != rapid.Bool().Draw(t, "flip")
	}
	return &world{settings: s, quotas: map[string]*model.ElasticQuota{}, waiting: map[string]*model.Pod{}, placed: map[string]*model.Pod{}}
}

func (w *world) actions(b *Books) map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"set quota": func(t *rapid.T) {
			q := drawQuota(t)
			w.quotas[q.String()] = q
			b.SetQuota(q)
		},
		"remove quota": func(t *rapid.T) {
			q := drawQuota(t)
			delete(w.quotas, q.String())
			b.RemoveQuota(q)
		},
		"add node": func(t *rapid.T) {
			w.nodes = append(w.nodes, amounts(drawAmounts(t, 10)))
			b.AddCapacity(w.nodes[len(w.nodes)-1])
		},
		"remove node": func(t *rapid.T) {
			if len(w.nodes) == 0 {
				t.Skip("no node")
			}
			b.RemoveCapacity(w.nodes[0])
			w.nodes = w.nodes[1:]
		},
		"set demand": func(t *rapid.T) {
			pod := drawPod(t)
			w.waiting[string(pod.UID)] = pod
			b.SetDemand(pod)
		},
		"remove demand": func(t *rapid.T) {
			pod := drawPod(t)
			delete(w.waiting, string(pod.UID))
			b.RemoveDemand(pod.UID)
		},
		"charge": func(t *rapid.T) {
			pod := drawPod(t)
			w.placed[string(pod.UID)] = pod
			b.Charge(pod, pod.Requests)
		},
		"release": func(t *rapid.T) {
			pod := drawPod(t)
			delete(w.placed, string(pod.UID))
			b.Release(pod.UID)
		},
	}
}

func TestIncrementalBooksEqualARecount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		b, faults := NewBooks(w.settings), map[model.Ref]model.Faults{}
		probe := drawPod(t)
		probe.UID = "probe"
		var refusal *Refusal

		actions := w.actions(b)
		actions[""] = func(t *rapid.T) {
			fresh := w.recount(t)
			got, want := b.Admit(probe, nil), fresh.Admit(probe, nil)
			if (got == nil) != (want == nil) || got != nil && got.Code() != want.Code() {
				t.Fatalf("got %v, a recount gives %v", got, want)
			}
			if refusal != nil && (got == nil || got.Code() != refusal.Code()) && !b.Relieved(refusal) {
				t.Fatalf("not relieved, although %v became %v", refusal, got)
			}
			if refusal = got; got != nil && b.Relieved(got) {
				t.Fatalf("relieved at once: %s", got)
			}
			maps.Copy(faults, b.TakeFaults())
			maps.DeleteFunc(faults, func(_ model.Ref, f model.Faults) bool { return len(f) == 0 })
			if diff := cmp.Diff(fresh.Snapshot(), b.Snapshot()) + cmp.Diff(fresh.TakeFaults(), faults); diff != "" {
				t.Fatal(diff)
			}
			verifyShortcuts(t, b)
		}
		t.Repeat(actions)

		for _, pod := range w.waiting {
			b.RemoveDemand(pod.UID)
		}
		for _, pod := range w.placed {
			b.Release(pod.UID)
		}
		for _, q := range w.quotas {
			b.RemoveQuota(q)
		}
		for _, node := range w.nodes {
			b.RemoveCapacity(node)
		}
		b.TakeFaults()
		if left := len(b.entries) + len(b.groups) + len(b.objects) + len(b.capacity) + len(b.faults); left > 0 {
			t.Fatalf("emptied books hold %+v", b)
		}
	})
}
