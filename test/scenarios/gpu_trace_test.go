package scenarios

import (
	"encoding/csv"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

var (
	gpuTraceNodes = flag.String("gpu-trace.nodes", traceDir+"/openb_node_list_all_node.csv", "the nodes that BenchmarkGPUTrace fills")
	gpuTracePods  = flag.String("gpu-trace.pods", traceDir+"/openb_pod_list_default.csv", "the pods that BenchmarkGPUTrace submits")
	gpuTraceSeeds = flag.Int("gpu-trace.seeds", 10, "how many orders of arrival BenchmarkGPUTrace averages")
)

const (
	milliPerCard     = 1000
	gpuDemandPercent = 130
	gpuModelLabel    = "gpu-model"
)

// BenchmarkGPUTrace reports the share of GPU capacity that each strategy manages
// to allocate, by the method of "Beware of Fragmentation" (Weng and others, USENIX
// ATC 2023). Pods arrive one at a time and never leave.
func BenchmarkGPUTrace(b *testing.B) {
	trace := readGPUTrace(b)
	for _, strategy := range []model.StrategyType{model.LeastStranded, model.MostAllocated, model.LeastAllocated} {
		b.Run(string(strategy), func(b *testing.B) {
			shares := make([]float64, *gpuTraceSeeds)
			for b.Loop() {
				for seed := range shares {
					shares[seed] = trace.replay(b, strategy, uint64(seed))
				}
			}
			var sum float64
			for _, share := range shares {
				sum += share
			}
			b.ReportMetric(sum/float64(len(shares)), "%allocated")
			b.ReportMetric(slices.Min(shares), "%worst")
			b.ReportMetric(slices.Max(shares), "%best")
		})
	}
}

// gpuTraceRow is a node with its capacity, or a pod with its requests.
type gpuTraceRow struct {
	milliCPU, mebibytes, milliGPU int64
	// model is a node's GPU model, or those that a pod accepts, as in "T4|A10".
	model string
}

// amounts rounds GPUs up to whole percentages.
func (r gpuTraceRow) amounts() string {
	return fmt.Sprintf("cpu=%dm,memory=%dMi,%s=%d", r.milliCPU, r.mebibytes, keys.ResourceGPU, (r.milliGPU*model.WholeCard+milliPerCard-1)/milliPerCard)
}

type gpuTrace struct {
	nodes, pods []gpuTraceRow
	milliGPU    int64
}

// replay returns the percentage of the GPUs that is allocated in the end.
func (trace *gpuTrace) replay(b *testing.B, strategy model.StrategyType, seed uint64) float64 {
	c := New(b, Options{Tune: func(settings *model.Settings) {
		for name, profile := range settings.Profiles {
			profile.Devices.Strategy.Type = strategy
			settings.Profiles[name] = profile
		}
	}})
	for i, row := range trace.nodes {
		name := fmt.Sprintf("node-%05d", i)
		c.Apply(Node(name, row.amounts()+",pods=1000").Label(gpuModelLabel, row.model), GPUs(name, int(row.milliGPU/milliPerCard), "16Gi"))
	}
	arrivals := trace.arrivals(seed)
	for i, row := range arrivals {
		c.Apply(tracePod(i, row))
		c.Drain()
	}

	checkNothingOverfull(b, c)
	type card struct {
		node  string
		minor int32
	}
	var allocated int64
	used := map[card]int64{}
	for i, row := range arrivals {
		pod := model.ParsePod(Get[*corev1.Pod](c, tracePodName(i)))
		if pod.NodeName == "" {
			continue
		}
		allocated += row.milliGPU
		var granted int64
		for _, grant := range pod.Devices.Granted {
			granted += grant.Amounts.Share
			at := card{pod.NodeName, grant.Minor}
			if used[at] += grant.Amounts.Share; used[at] > model.WholeCard {
				b.Fatalf("%d%% of %+v is handed out", used[at], at)
			}
		}
		if granted != pod.Requests[keys.ResourceGPU] {
			b.Fatalf("%s asks for %s, and has %+v", pod.Name, pod.Requests, pod.Devices.Granted)
		}
	}
	return 100 * float64(allocated) / float64(trace.milliGPU)
}

// arrivals is the pods in random order, and then random repeats, up to the demand.
func (trace *gpuTrace) arrivals(seed uint64) (arrivals []gpuTraceRow) {
	random := rand.New(rand.NewPCG(seed, 0))
	order := random.Perm(len(trace.pods))
	for room := trace.milliGPU * gpuDemandPercent / 100; ; {
		if len(arrivals) == len(order) {
			order = append(order, random.IntN(len(trace.pods)))
		}
		next := trace.pods[order[len(arrivals)]]
		if room -= next.milliGPU; room < 0 {
			return arrivals
		}
		arrivals = append(arrivals, next)
	}
}

func tracePodName(index int) string { return fmt.Sprintf("pod-%06d", index) }

func tracePod(index int, row gpuTraceRow) PodBuilder {
	return Pod(tracePodName(index), row.amounts()).With(func(pod *corev1.Pod) {
		if row.model == "" {
			return
		}
		accepted := corev1.NodeSelectorRequirement{Key: gpuModelLabel, Operator: corev1.NodeSelectorOpIn, Values: strings.Split(row.model, "|")}
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{accepted}}},
		}}}
	})
}

// readGPUTrace keeps only the nodes that have GPUs.
func readGPUTrace(b *testing.B) *gpuTrace {
	if strings.HasPrefix(*gpuTraceNodes, traceDir) || strings.HasPrefix(*gpuTracePods, traceDir) {
		skipWithoutTrace(b)
	}
	trace := &gpuTrace{}
	readTraceTable(b, *gpuTraceNodes, func(text func(string) string, number func(string) int64) {
		if cards := number("gpu"); cards > 0 {
			trace.nodes = append(trace.nodes, gpuTraceRow{number("cpu_milli"), number("memory_mib"), cards * milliPerCard, text("model")})
			trace.milliGPU += cards * milliPerCard
		}
	})
	readTraceTable(b, *gpuTracePods, func(text func(string) string, number func(string) int64) {
		row := gpuTraceRow{number("cpu_milli"), number("memory_mib"), number("num_gpu") * milliPerCard, text("gpu_spec")}
		if row.milliGPU == milliPerCard {
			row.milliGPU = number("gpu_milli")
		}
		trace.pods = append(trace.pods, row)
	})
	if trace.milliGPU == 0 || !slices.ContainsFunc(trace.pods, func(row gpuTraceRow) bool { return row.milliGPU > 0 }) || *gpuTraceSeeds < 1 {
		b.Fatal("the replay needs a node with GPUs, a pod that asks for some, and a seed")
	}
	return trace
}

// readTraceTable visits each row of a CSV file. A column of text may be absent.
func readTraceTable(b *testing.B, path string, visit func(text func(column string) string, number func(column string) int64)) {
	data, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(data), "\ufeff"))).ReadAll()
	if err != nil {
		b.Fatalf("%s: %v", path, err)
	}
	for row := 1; row < len(records); row++ {
		text := func(column string) string {
			if at := slices.Index(records[0], column); at >= 0 {
				return strings.TrimSpace(records[row][at])
			}
			return ""
		}
		visit(text, func(column string) int64 {
			number, err := strconv.ParseUint(text(column), 10, 31)
			if err != nil {
				b.Fatalf("%s: row %d: column %s: %v", path, row, column, err)
			}
			return int64(number)
		})
	}
}
