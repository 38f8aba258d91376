package quota

import (
	"fmt"
	"testing"

	"github.com/berth/berth/internal/model"
)

const benchmarkPods = 20000

// benchmarkTree returns quotas with fanOut children each, and pods spread over the leaves.
func benchmarkTree(size, fanOut int) ([]*model.ElasticQuota, []*model.Pod) {
	var quotas []*model.ElasticQuota
	var leaves []string
	for i := range size {
		name, parent := fmt.Sprint("q", i), ""
		if i >= fanOut {
			parent = fmt.Sprint("q", i/fanOut-1)
		}
		quotas = append(quotas, newQuota(name, "", "1M memory=1Pi", asParent(), under(parent)))
		if (i+1)*fanOut >= size {
			leaves = append(leaves, name)
		}
	}
	if size == 0 {
		leaves = []string{""}
	}
	pods := make([]*model.Pod, benchmarkPods)
	for i := range pods {
		pods[i] = newPod(fmt.Sprint("pod-", i), leaves[i*7919%len(leaves)], amounts("1 memory=1Gi"))
	}
	return quotas, pods
}

func benchmarkTrees(b *testing.B, cores int, run func(*testing.B, *Books, []*model.Pod)) {
	for _, shape := range []struct {
		name         string
		size, fanOut int
	}{{"none", 0, 1}, {"flat", 500, 500}, {"flat", 5000, 5000}, {"deep", 500, 4}, {"deep", 5000, 4}} {
		b.Run(fmt.Sprintf("%s/%d", shape.name, shape.size), func(b *testing.B) {
			books := NewBooks(defaults())
			books.AddCapacity(amounts(fmt.Sprint(cores, " memory=1Pi")))
			quotas, pods := benchmarkTree(shape.size, shape.fanOut)
			for _, q := range quotas {
				books.SetQuota(q)
			}
			books.current()
			b.ReportAllocs()
			run(b, books, pods)
		})
	}
}

func decide(books *Books, pod *model.Pod) {
	if books.Admit(pod, nil) == nil {
		books.Charge(pod, pod.Requests)
		books.RemoveDemand(pod.UID)
	}
}

// backlog lets all pods wait before any is decided.
func backlog(b *testing.B, books *Books, pods []*model.Pod) {
	for i := 0; b.Loop(); i++ {
		if i%len(pods) == 0 {
			for _, pod := range pods {
				books.Release(pod.UID)
				books.SetDemand(pod)
			}
		}
		decide(books, pods[i%len(pods)])
	}
}

// stream has one pod leave for each that arrives, with half of them present. In a
// flat tree the two are of one quota.
func stream(b *testing.B, books *Books, pods []*model.Pod) { streamWith(b, books, pods, len(pods)/2) }

// drift is a stream in which the two are of different quotas.
func drift(b *testing.B, books *Books, pods []*model.Pod) { streamWith(b, books, pods, len(pods)/2+1) }

func streamWith(b *testing.B, books *Books, pods []*model.Pod, offset int) {
	step := func(i int) {
		leaving, arriving := pods[(i+offset)%len(pods)], pods[i%len(pods)]
		books.Release(leaving.UID)
		books.RemoveDemand(leaving.UID)
		books.SetDemand(arriving)
		decide(books, arriving)
	}
	for i := range len(pods) / 2 {
		step(i)
	}
	for i := len(pods) / 2; b.Loop(); i++ {
		step(i)
	}
}

func BenchmarkBacklog(b *testing.B) { benchmarkTrees(b, benchmarkPods, backlog) }

func BenchmarkStream(b *testing.B) { benchmarkTrees(b, benchmarkPods, stream) }

func BenchmarkContendedBacklog(b *testing.B) { benchmarkTrees(b, benchmarkPods*3/4, backlog) }

func BenchmarkContendedStream(b *testing.B) { benchmarkTrees(b, benchmarkPods*3/8, stream) }

func BenchmarkContendedDrift(b *testing.B) { benchmarkTrees(b, benchmarkPods*3/8, drift) }

// BenchmarkEdit measures the rebuild that follows any number of edits.
func BenchmarkEdit(b *testing.B) {
	benchmarkTrees(b, benchmarkPods, func(b *testing.B, books *Books, pods []*model.Pod) {
		for _, pod := range pods {
			books.Charge(pod, pod.Requests)
		}
		for b.Loop() {
			books.edited()
			books.current()
		}
	})
}
