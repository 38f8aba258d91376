package scenarios

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// growthCase is a cluster and its work, which both grow with n.
type growthCase struct {
	name  string
	n     int
	build func(p *problem, n int)
}

// problem collects objects, and what must become of them.
type problem struct {
	objects []Object
	// bound is how many pods must have a node in the end, and held how many must have room held.
	bound, held int
}

const growthPriority = 100

func growthCases() []growthCase {
	return []growthCase{
		{"alike-gang", 4000, func(p *problem, n int) {
			p.addNodes(n / 4)
			p.addWaiting(n, func(_ int, pod PodBuilder) { pod.InGang("train", n) })
		}},
		{"unlike-gang", 2000, func(p *problem, n int) {
			p.addNodes(n / 4)
			p.addWaiting(n, func(i int, pod PodBuilder) {
				pod.InGang("train", n).Spec.Containers[0].Resources.Requests = Amounts(fmt.Sprintf("cpu=2,memory=%dMi", 500+i))
			})
		}},
		{"preempting-gang", 2000, func(p *problem, n int) {
			p.addFullNodes(n/4, n, func(int, PodBuilder) {})
			p.addWaiting(n, func(_ int, pod PodBuilder) { pod.InGang("train", n).Priority(growthPriority) })
		}},
		{"reclaiming-gang", 2000, func(p *problem, n int) {
			p.addLoan(n)
			p.addWaiting(n, func(_ int, pod PodBuilder) { pod.InGang("train", n).InQuota("lender") })
		}},
		{"reclaiming-pods", 1000, func(p *problem, n int) {
			p.addLoan(n)
			p.addWaiting(n, func(_ int, pod PodBuilder) { pod.InQuota("lender") })
		}},
		{"reclaiming-quotas", 500, func(p *problem, n int) {
			for i := range n {
				p.objects = append(p.objects, Quota(fmt.Sprint("borrower-", i), "cpu=4", "cpu=64"), Quota(fmt.Sprint("lender-", i), "cpu=4", "cpu=64"))
			}
			p.addFullNodes(n, 2*n, func(i int, pod PodBuilder) { pod.InQuota(fmt.Sprint("borrower-", i/4)) })
			p.addWaiting(2*n, func(i int, pod PodBuilder) { pod.InQuota(fmt.Sprint("lender-", i/2)) })
		}},
		{"empty-racks", 200, func(p *problem, n int) {
			p.addNodes(4 * n)
			p.addRackGangs(n)
		}},
		{"few-free-racks", 1000, func(p *problem, n int) {
			p.addNodes(4 * n)
			for rack := n / 10; rack < n; rack++ {
				p.objects = append(p.objects, Pod(fmt.Sprint("running-", rack), "cpu=1").On(fmt.Sprint("node-", 4*rack)))
				p.bound++
			}
			p.addRackGangs(n / 10)
		}},
		{"holds", 500, func(p *problem, n int) {
			p.addFullNodes(2*n, 0, func(_ int, pod PodBuilder) { pod.Spec.ActiveDeadlineSeconds = new(int64(3600)) })
			for i := range 2 * n {
				p.objects = append(p.objects, Pod(fmt.Sprint("waiting-", i), "cpu=8").InGang(fmt.Sprint("pair-", i/2), 2).With(refusedAnHourAgo).With(endingWithin(time.Minute)))
			}
			// From 3 to 32 pairs hold, on a tenth of the nodes at the most.
			p.held = min(max(n/10, 3), 32) * 2
		}},
		{"budgets", 1500, func(p *problem, n int) {
			for i := range n {
				p.objects = append(p.objects, Budget(fmt.Sprint("app-", i), fmt.Sprint("app=", i), 1))
			}
			p.addFullNodes(n, n/2, func(i int, pod PodBuilder) { pod.Label("app", fmt.Sprint(i%n)) })
			p.addWaiting(n/2, func(_ int, pod PodBuilder) { pod.Priority(growthPriority) })
		}},
		{"gangs-preempting-gangs", 1000, func(p *problem, n int) {
			p.addFullNodes(n, 2*n, func(i int, pod PodBuilder) { pod.InGang(fmt.Sprint("old-", i/8), 8) })
			p.addWaiting(2*n, func(i int, pod PodBuilder) { pod.InGang(fmt.Sprint("new-", i/8), 8).Priority(growthPriority) })
		}},
		{"preempting-controllers", 500, func(p *problem, n int) {
			p.addFullNodes(n, n, func(int, PodBuilder) {})
			p.addWaiting(n, func(i int, pod PodBuilder) {
				name := fmt.Sprint("job-", i/2)
				pod.Priority(growthPriority).OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: name, UID: types.UID(name), Controller: new(true)}}
			})
		}},
	}
}

// BenchmarkGrowth reports what four times the cluster and four times the work cost, from
// the engine's first look at the objects until it rests. 4 is linear, and 16 quadratic.
func BenchmarkGrowth(b *testing.B) {
	for _, tc := range growthCases() {
		b.Run(tc.name, func(b *testing.B) {
			var small, large time.Duration
			for b.Loop() {
				small += tc.solve(b, tc.n)
				large += tc.solve(b, 4*tc.n)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(small.Seconds()/float64(b.N), "s/N")
			b.ReportMetric(large.Seconds()/float64(b.N), "s/4N")
			b.ReportMetric(float64(large)/float64(small), "4N/N")
		})
	}
}

func TestGrowthCasesEndAsTheyShould(t *testing.T) {
	for _, tc := range growthCases() {
		t.Run(tc.name, func(t *testing.T) { tc.solve(t, 20) })
	}
}

func (tc growthCase) solve(tb testing.TB, n int) time.Duration {
	tb.Helper()
	var p problem
	tc.build(&p, n)
	c := New(tb, Options{Tune: func(s *model.Settings) { s.Preemption.ReclaimAfter = 0 }}, p.objects...)
	runtime.GC()
	began := time.Now()
	c.Drain()
	took := time.Since(began)
	if bound, held := len(c.Placements()), c.Engine.Ledger().KeptCount(); bound != p.bound || held != p.held {
		tb.Fatalf("at %d, %d pods are bound and %d have room held, want %d and %d", n, bound, held, p.bound, p.held)
	}
	return took
}

// addNodes adds racks of four nodes, which each hold four pods.
func (p *problem) addNodes(count int) {
	for i := range count {
		p.objects = append(p.objects, Node(fmt.Sprint("node-", i), "cpu=8,memory=512Gi").Label("rack", fmt.Sprint(i/4)))
	}
}

// addFullNodes is told how many of the pods on them must be evicted.
func (p *problem) addFullNodes(count, victims int, edit func(int, PodBuilder)) {
	p.addNodes(count)
	for i := range 4 * count {
		pod := Pod(fmt.Sprint("running-", i), "cpu=2").On(fmt.Sprint("node-", i/4))
		edit(i, pod)
		p.objects = append(p.objects, pod)
	}
	p.bound += 4*count - victims
}

func (p *problem) addWaiting(count int, edit func(int, PodBuilder)) {
	for i := range count {
		pod := Pod(fmt.Sprint("waiting-", i), "cpu=2")
		edit(i, pod)
		p.objects = append(p.objects, pod)
	}
	p.bound += count
}

// addLoan fills a cluster with one quota's pods, of which n run on the other's min.
func (p *problem) addLoan(n int) {
	half, whole := fmt.Sprint("cpu=", 2*n), fmt.Sprint("cpu=", 4*n)
	p.objects = append(p.objects, Quota("borrower", half, whole), Quota("lender", half, whole))
	p.addFullNodes(n/2, n, func(_ int, pod PodBuilder) { pod.InQuota("borrower") })
}

// addRackGangs adds gangs that each need all of one rack.
func (p *problem) addRackGangs(count int) {
	const members = 16
	p.addWaiting(members*count, func(i int, pod PodBuilder) {
		name := fmt.Sprint("train-", i/members)
		pod.InGang(name, members).Label("job", name).Beside("job="+name, "rack")
	})
}

func refusedAnHourAgo(pod *corev1.Pod) {
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		LastTransitionTime: metav1.NewTime(Start().Add(-time.Hour)),
	}}
}
