package numa_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

func TestScore(t *testing.T) {
	credited := func(s *numa.Scope) {
		s.Credit = func(name corev1.ResourceName) int64 { return model.Resources{corev1.ResourceCPU: 4000}[name] }
	}
	for name, c := range map[string]struct {
		node    *model.Node
		pod     *model.Pod
		edit    func(*model.CPUSettings)
		options []option
		want    int64
	}{
		"the node":           {node: newNode("a", "16 32Gi"), pod: newPod("p", "4 8Gi"), want: (50 + 75) / 2},
		"without memory":     {node: newNode("a", "16"), pod: newPod("p", "4"), want: 50},
		"net of a credit":    {node: newNode("a", "16"), pod: newPod("p", "4"), options: []option{credited}, want: 75},
		"amplified":          {node: newNode("a", "32", doubled), pod: newPod("p", "4"), want: 100 * (32 - 8 - 4) / 32},
		"amplified, pinned":  {node: newNode("a", "32", doubled), pod: newPod("p", "4", lsr), want: 50},
		"only its own zones": {node: newNode("a", "16 32Gi", singleZone), pod: newPod("p", "2 8Gi", lsr), want: (75 + 50) / 2},
		"no requests":        {node: newNode("a", "16"), pod: newPod("p", "")},
		"no weight":          {node: newNode("a", "16"), pod: newPod("p", "4", lsr), edit: func(s *model.CPUSettings) { s.Weight = 0 }},
		"switched off":       {node: newNode("a", "16", singleZone), pod: newPod("p", "10"), edit: func(s *model.CPUSettings) { s.Enabled = false }},
		"the fullest": {
			node: newNode("a", "16"), pod: newPod("p", "8"), edit: func(s *model.CPUSettings) { s.Strategy.Type = model.MostAllocated }, want: 75,
		},
	} {
		r := newRig(c.node, twoZones.topology("a"))
		r.running("other", "4", pinnedTo("0-3"))
		if c.edit != nil {
			c.edit(&r.settings)
		}
		demand, scope := r.ask(c.pod, c.options...)
		if score, verdict := r.Judge(0, demand, scope); score != c.want || verdict != numa.Passes {
			t.Errorf("%s: score is %d (%q), want %d", name, score, r.Reason(verdict), c.want)
		}
	}
}

func TestConcerns(t *testing.T) {
	r := newRig(newNode("a", "16"), twoZones.topology("a"))
	check := func(when string, pod *model.Pod, want bool) {
		t.Helper()
		if demand, _ := r.ask(pod); r.Concerns(demand) != want {
			t.Errorf("%s: concerned = %t", when, !want)
		}
	}
	ordinary := newPod("p", "1")
	check("with a score", ordinary, true)
	r.settings.Weight = 0
	check("without", ordinary, false)
	check("a pinned pod", newPod("p", "1", lsr), true)
	r.SetNode(1, newNode("b", "16", doubled))
	check("a node with a ratio", ordinary, true)
	r.RemoveNode(1)
	check("once it has gone", ordinary, false)
}

func TestOrdinaryPodsAllocateNothing(t *testing.T) {
	r := newRig(newNode("a", "16"), twoZones.topology("a"))
	r.running("other", "4", pinnedTo("0-3"))
	pod := newPod("p", "1")
	demand, scope := r.ask(pod)
	if allocations := testing.AllocsPerRun(10, func() {
		r.Judge(0, demand, scope)
		r.Assign(0, demand, scope)
		r.Add(0, pod, "")
		r.Remove(0, pod.UID)
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		node *model.Node
		pod  *model.Pod
		want string
	}{
		{newNode("a", "16"), newPod("p", "2", lsr), ""},
		{newNode("a", "16"), newPod("p", "14", lsr), "node a can pin 13 CPUs and the pod needs 14"},
		{newNode("a", "16"), newPod("p", "12", lsr, requireFull), "node a can pin 10 CPUs in whole cores and the pod needs 12"},
		{newNode("a", "32", doubled), newPod("p", "27"), "node a has 26 cpu free and the pod needs 27, as each pinned CPU counts 2 times"},
		{
			newNode("a", "16", singleZone), newPod("p", "8"),
			"node a has cpu:6 free in zone 0, cpu:7 free in zone 1; under SingleNUMANode the pod needs cpu:8",
		},
	} {
		r := newRig(c.node, twoZones.topology("a"))
		r.running("other", "3", pinnedTo("0,2,8"))
		demand, scope := r.ask(c.pod)
		expect(t, "explanation", r.Explain(0, demand, scope), c.want)
	}
}

func TestEveryRefusalHasItsOwnReason(t *testing.T) {
	books, seen := numa.NewBooks(), []string{""}
	for verdict := numa.Passes + 1; verdict < numa.Verdicts; verdict++ {
		if slices.Contains(seen, books.Reason(verdict)) {
			t.Errorf("verdict %d has the reason %q", verdict, books.Reason(verdict))
		}
		seen = append(seen, books.Reason(verdict))
	}
}

func TestSummary(t *testing.T) {
	r := newRig(newNode("a", "3", singleZone), hardware{1, 1, 3, 1}.topology("a", reserving("0")))
	r.place(newPod("p", "1", lsr))
	summary, _ := r.Summary("a")
	encoded, err := json.Marshal(summary)
	if err != nil {
		t.Fatal(err)
	}
	cpu := func(id, holders int) string {
		return fmt.Sprintf(`"%d":{"cpuID":%[1]d,"coreID":%[1]d,"nodeID":0,"socketID":0,"refCount":%d}`, id, holders)
	}
	expect(t, "JSON", string(encoded), `{"name":"a",`+
		`"cpuTopology":{"numCPUs":3,"numCores":3,"numNodes":1,"numSockets":1,"cpuDetails":{`+cpu(0, 0)+","+cpu(1, 0)+","+cpu(2, 0)+`}},`+
		`"reservedCPUs":"0","numaTopologyPolicy":"SingleNUMANode","numaNodeResources":[{"node":0,"resources":{"cpu":"2","memory":"16Gi"}}],`+
		`"availableCPUs":"2","allocatedCPUs":{`+cpu(1, 1)+`},`+
		`"allocatedPods":[{"uid":"p","name":"p","cpuset":"1","numaNodeResources":[{"node":0,"resources":{"cpu":"1"}}]}],`+
		`"allocatedNUMANodeResources":[{"node":0,"resources":{"cpu":"1","memory":"0"}}],`+
		`"remainingNUMANodeResources":[{"node":0,"resources":{"cpu":"1","memory":"16Gi"}}]}`)

	r.RemoveTopology("a")
	if _, found := r.Summary("a"); found {
		t.Error("a node without a topology has a summary")
	}
}

func BenchmarkJudge(b *testing.B) {
	large := hardware{sockets: 2, zonesPerSocket: 2, coresPerZone: 16, threads: 2}
	for _, c := range []struct {
		name   string
		node   meta
		pod    *model.Pod
		weight int64
	}{
		{"ordinary", nil, newPod("p", "4 8Gi"), 0},
		{"scored", nil, newPod("p", "4 8Gi"), 1},
		{"pinned", nil, newPod("p", "4 8Gi", lsr), 1},
		{"aligned", meta{keys.LabelNUMATopologyPolicy: "Restricted"}, newPod("p", "4 8Gi", lsr), 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(newNode("a", "128 64Gi", c.node), large.topology("a"))
			r.settings.Weight = c.weight
			demand, scope := r.ask(c.pod)
			b.ReportAllocs()
			for b.Loop() {
				r.Judge(0, demand, scope)
			}
		})
	}
}
