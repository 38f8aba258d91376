package scenarios

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestSmallGPUPodsLeaveANodeWhole(t *testing.T) {
	for _, requests := range []string{"", "cpu=1", "cpu=12,memory=96Gi", "cpu=18,memory=16Gi"} {
		forEachOffer(t, func(_ *testing.T, c gpuCluster) {
			c.addGPUNodes("n1", "n2")
			c.submit(Pod("a", requests), 1)
			c.submit(Pod("b", requests), 1)
			c.submit(Pod("eight", "cpu=90,memory=700Gi"), 8)
			c.ExpectPlacements(Placements{"a": "n1", "b": "n1", "eight": "n2"})
		})
	}
}

func TestAGPUPodFillsTheTightestGap(t *testing.T) {
	for cards, want := range map[int]string{1: "one-free", 2: "three-free", 4: "six-free", 7: "idle"} {
		forEachOffer(t, func(t *testing.T, c gpuCluster) {
			c.addGPUNodes("idle", "six-free", "three-free", "one-free")
			c.occupy("six-free", 2)
			c.occupy("three-free", 5)
			c.occupy("one-free", 7)
			if got := c.submit(Pod("pod", "cpu=8"), cards); got != want {
				t.Errorf("a pod of %d GPUs is on %q, want %s", cards, got, want)
			}
		})
	}
}

func TestAGPUPodOpensANodeRatherThanStarveCards(t *testing.T) {
	forEachOffer(t, func(_ *testing.T, c gpuCluster) {
		c.addGPUNodes("idle", "used")
		c.submit(Pod("first", "cpu=56").Selecting(corev1.LabelHostname+"=used"), 1)
		c.submit(Pod("hungry", "cpu=40"), 1)
		c.submit(Pod("modest", "cpu=2"), 1)
		c.ExpectPlacements(Placements{"first": "used", "hungry": "idle", "modest": "used"})
	})
}

func TestAPodWithoutGPUsGoesWhereNoCardNeedsItsRoom(t *testing.T) {
	forEachOffer(t, func(t *testing.T, c gpuCluster) {
		c.addGPUNodes("a-idle", "b-half", "c-taken")
		c.occupy("b-half", 4)
		c.occupy("c-taken", 8)
		c.Apply(Node("d-no-gpus", "cpu=20,memory=64Gi"))
		for i, want := range []string{"d-no-gpus", "c-taken", "c-taken", "b-half"} {
			if got := c.submit(Pod(fmt.Sprint("pod-", i), "cpu=16"), 0); got != want {
				t.Fatalf("pod %d is on %q, want %s", i, got, want)
			}
		}
	})
}

func TestPodsWithoutGPUsLeaveEveryCardItsCPUs(t *testing.T) {
	forEachOffer(t, func(t *testing.T, c gpuCluster) {
		c.addGPUNodes("n1", "n2", "n3")
		for i := range 6 {
			c.submit(Pod(fmt.Sprint("service-", i), "cpu=16"), 0)
		}
		for i := range 24 {
			if c.submit(Pod(fmt.Sprint("worker-", i), "cpu=8"), 1) == "" {
				t.Fatalf("only %d of 24 GPUs can be used: %v", i, c.Placements())
			}
		}
	})
}

func TestTinyPodsDoNotTakeAllOfAGPUNodesPodSlots(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=96,pods=20,nvidia.com/gpu=8"), Node("n2", "cpu=96,pods=20,nvidia.com/gpu=8"))
	for i := range 24 {
		c.Apply(Pod(fmt.Sprint("tiny-", i), "cpu=10m"))
	}
	c.Settle()
	for i := range 16 {
		c.Apply(Pod(fmt.Sprint("worker-", i), "nvidia.com/gpu=1"))
	}
	if c.Settle(); len(c.Waits()) > 0 {
		t.Errorf("some wait: %v", c.Waits())
	}
}

func TestAPreferredNodeOutweighsPacking(t *testing.T) {
	for _, cards := range []int{0, 1} {
		forEachOffer(t, func(t *testing.T, c gpuCluster) {
			c.addGPUNodes("other", "preferred")
			c.Apply(Node("no-gpus", "cpu=96,memory=768Gi"))
			c.occupy("other", 7)
			pod := Pod("pod", "cpu=12")
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: corev1.NodeSelectorTerm{
					MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"preferred"}}},
				}}},
			}}
			if got := c.submit(pod, cards); got != "preferred" {
				t.Errorf("a pod of %d GPUs is on %q", cards, got)
			}
		})
	}
}

func TestReplicasWithGPUsAreSpreadOnlyIfTheyAsk(t *testing.T) {
	for want, constraints := range map[string][]corev1.TopologySpreadConstraint{
		"n1": nil,
		"n2": {{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: Pairs("app=a")}}},
	} {
		forEachOffer(t, func(_ *testing.T, c gpuCluster) {
			c.addGPUNodes("n1", "n2")
			c.Apply(replicaSet("a"))
			for _, name := range []string{"first", "second"} {
				pod := Pod(name, "cpu=8").Label("app", "a")
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "a", Controller: new(true)}}
				pod.Spec.TopologySpreadConstraints = constraints
				c.submit(pod, 1)
			}
			c.ExpectPlacements(Placements{"first": "n1", "second": want})
		})
	}
}

func TestReplicasWithoutGPUsAreSpreadOverGPUNodesOnlyIfThereAreNoOthers(t *testing.T) {
	for want, others := range map[string][]Object{
		"map[c1:6 c2:6]": {Node("c1", "cpu=16,memory=64Gi"), Node("c2", "cpu=16,memory=64Gi")},
		"map[g1:6 g2:6]": nil,
	} {
		for _, plainOnly := range []bool{false, true} {
			const gpuNode = "cpu=96,memory=768Gi,nvidia.com/gpu=8"
			c := New(t, Options{PlainOnly: plainOnly}, append(others, Node("g1", gpuNode), Node("g2", gpuNode), replicaSet("a"))...)
			for i := range 12 {
				pod := Pod(fmt.Sprint("web-", i), "cpu=1").Label("app", "a")
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "a", Controller: new(true)}}
				c.Apply(pod)
			}
			c.Settle()
			perNode := map[string]int{}
			for _, node := range c.Placements() {
				perNode[node]++
			}
			if got := fmt.Sprint(perNode); got != want {
				t.Errorf("the replicas are on %s, want %s", got, want)
			}
		}
	}
}

func TestLoadDoesNotSpreadGPUPods(t *testing.T) {
	forEachOffer(t, func(t *testing.T, c gpuCluster) {
		c.addGPUNodes("idle", "used")
		c.occupy("used", 6)
		c.Apply(Usage("idle", "cpu=0,memory=0", Start()), Usage("used", "cpu=10,memory=100Gi", Start()))
		if got := c.submit(Pod("pod", "cpu=1"), 1); got != "used" {
			t.Errorf("the pod is on %q", got)
		}
	})
}

func TestAGangOfSmallPodsTakesFewNodes(t *testing.T) {
	forEachOffer(t, func(_ *testing.T, c gpuCluster) {
		c.addGPUNodes("n1", "n2", "n3")
		want := Placements{}
		for i := range 4 {
			name := fmt.Sprint("worker-", i)
			c.Apply(c.gpus.ask(Pod(name, "cpu=8").InGang("train", 4), 2)...)
			want[name] = "n1"
		}
		c.ExpectPlacements(want)
	})
}

func TestAPodThatOpensANodeLeavesRacksWhole(t *testing.T) {
	const block, rack = "network.topology.nvidia.com/spine", "network.topology.nvidia.com/leaf"
	forEachOffer(t, func(t *testing.T, c gpuCluster) {
		// Names alternate between the racks, and the blocks have racks 0 and 2, and 1 and 3.
		for i := range 12 {
			node := Node(fmt.Sprintf("n%02d", i), "cpu=96").Label(block, fmt.Sprint(i%2)).Label(rack, fmt.Sprint(i%4))
			c.Apply(c.gpus.offer(node, 8)...)
		}
		c.occupy("n11", 8)
		var got []string
		for i := range 8 {
			got = append(got, c.submit(Pod(fmt.Sprint("pod-", i), "cpu=8"), 8))
		}
		if want := []string{"n03", "n07", "n01", "n05", "n09", "n00", "n04", "n08"}; !slices.Equal(got, want) {
			t.Errorf("the pods took %v, want %v", got, want)
		}
	})
}

func TestAKoordinatorFilePacksOnlyIfItAsks(t *testing.T) {
	const file = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles:\n- schedulerName: berth\n" +
		"  plugins: {multiPoint: {enabled: [{name: DeviceShare}]}}\n"
	for config, want := range map[string]string{
		file: "n2",
		file + "  pluginConfig: [{name: DeviceShare, args: {scoringStrategy: {type: LeastStranded}}}]\n": "n1",
	} {
		c := New(t, Options{Config: config}, Node("n1", "cpu=96,nvidia.com/gpu=8"), Node("n2", "cpu=96,nvidia.com/gpu=8"))
		c.Apply(Pod("a", "cpu=8,nvidia.com/gpu=1"), Pod("b", "cpu=8,nvidia.com/gpu=1"))
		c.ExpectPlacements(Placements{"a": "n1", "b": want})
	}
}

// BenchmarkPacking is what a decision costs on 5,000 nodes of 8 GPUs, in racks of 20.
func BenchmarkPacking(b *testing.B) {
	const nodes, pods = 5000, 3000
	for _, offer := range gpuOffers() {
		for _, load := range []struct {
			name   string
			cards  []int
			shapes int
		}{{"gpus", []int{1, 1, 2, 8}, 20}, {"gpus-unique", []int{1, 1, 2, 8}, pods}, {"no-gpus", nil, 20}} {
			b.Run(offer.name+"/"+load.name, func(b *testing.B) {
				measure(b, func() *Cluster {
					c := New(b, Options{}, offer.shared...)
					for i := range nodes {
						c.Apply(offer.offer(Node(fmt.Sprint("node-", i), "cpu=96,memory=768Gi").Label("network.topology.nvidia.com/leaf", fmt.Sprint(i/20)), 8)...)
					}
					for i := range pods {
						pod := Pod(fmt.Sprint("pod-", i), fmt.Sprintf("cpu=%dm,memory=32Gi", 4000+i%load.shapes))
						if load.cards == nil {
							c.Apply(pod)
						} else {
							c.Apply(offer.ask(pod, load.cards[i%len(load.cards)])...)
						}
					}
					return c
				}, expectPlaced(b, pods))
			})
		}
	}
}
