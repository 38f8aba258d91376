package device_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/model"
)

// neutral is the score of stranding nothing. Stranding a whole card scores zero.
const neutral = device.MaxScore / 2

func TestTheCardIsChosenByWhatOtherPodsCouldUse(t *testing.T) {
	// 30 on the first card leaves 20, and on the second 50.
	for common, want := range map[string]string{"gpu=50": "gpu1", "gpu=80": "gpu0", "gpu-memory=8Gi": "gpu1"} {
		c := oneNode(model.LeastStranded, gpus(2, "16Gi"))
		c.occupy(0, 0, 50)
		c.occupy(0, 1, 20)
		c.see(20, common)
		c.see(1, "gpu=30")
		if got := c.seat(0, c.pod("gpu=30"), device.Scope{}); got != want {
			t.Errorf("among pods of %s: got %s, want %s", common, got, want)
		}
	}
}

func TestASliverIsWorthOnlyThePodsThatAreThereToFillIt(t *testing.T) {
	opening := func(fillers int) int64 {
		c := oneNode(model.LeastStranded, gpus(1, "16Gi"))
		c.see(32, "gpu=80")
		c.see(fillers, "gpu=20")
		return c.score(0, "gpu=80")
	}
	const fifthOfACard = neutral / 5
	if rare, common := opening(4), opening(128); rare > neutral-fifthOfACard+3 || common < neutral-fifthOfACard/2 {
		t.Errorf("leaving 20%% scores %d if such pods are rare and %d if common, want about %d and near %d", rare, common, neutral-fifthOfACard, neutral)
	}
}

func TestCardsAreKeptWholeForPodsNotSeenYet(t *testing.T) {
	c := newCluster(model.LeastStranded)
	idle, half := c.addNode("cpu=64", gpus(1, "16Gi")), c.addNode("cpu=64", gpus(1, "16Gi"))
	c.occupy(half, 0, 50)
	c.see(2, "gpu=50")
	if a, b := c.score(idle, "gpu=50"), c.score(half, "gpu=50"); b-a < neutral/20 {
		t.Errorf("opening a card scores %d, and filling one only %d", a, b)
	}
}

func TestAPodWithoutGPUsKeepsOffTheCPUAndMemoryThatCardsNeed(t *testing.T) {
	for _, requests := range []string{"cpu=8", "memory=32Gi"} {
		c := newCluster(model.LeastStranded)
		tight, roomy := c.addNode("cpu=16 memory=64Gi", gpus(2, "16Gi")), c.addNode("cpu=64 memory=256Gi", gpus(2, "16Gi"))
		bare := c.addNode("cpu=16 memory=64Gi")
		c.see(4, "gpu=100 cpu=8 memory=32Gi")
		if got := c.score(tight, requests); got > neutral/10 {
			t.Errorf("%s: stranding a card scores %d, want about 0", requests, got)
		}
		if a, b := c.score(roomy, requests), c.score(bare, requests); a != neutral || b != neutral {
			t.Errorf("%s: stranding nothing scores %d with GPUs and %d without, want %d", requests, a, b, neutral)
		}
	}
}

func TestAnIdleNodeIsKeptForPodsThatNeedAllOfIt(t *testing.T) {
	c := newCluster(model.LeastStranded)
	idle, used := c.addNode("cpu=64", gpus(4, "16Gi")), c.addNode("cpu=64", gpus(4, "16Gi"))
	c.occupy(used, 0, 100)
	c.see(16, "gpu=100")
	if a, b := c.score(idle, "gpu=100"), c.score(used, "gpu=100"); a != b {
		t.Errorf("with single cards only, the idle node scores %d and the other %d", a, b)
	}
	c.see(1, "gpu=400")
	if a, b := c.score(idle, "gpu=100"), c.score(used, "gpu=100"); a >= b {
		t.Errorf("with a pod of four cards, the idle node scores %d and the other %d", a, b)
	}
}

func TestLeastStrandedFillsMoreThanTheOtherStrategies(t *testing.T) {
	for name, shapes := range map[string][]string{
		"sizes that pair up": {"gpu=60 cpu=1", "gpu=40 cpu=1", "gpu=70 cpu=1", "gpu=30 cpu=1", "gpu=50 cpu=1"},
		"scarce cpu":         {"gpu=100 cpu=2", "gpu=100 cpu=14", "gpu=50 cpu=4", "gpu=200 cpu=20", "cpu=6"},
	} {
		stranded := fill(model.LeastStranded, shapes)
		for _, other := range []model.StrategyType{model.LeastAllocated, model.MostAllocated} {
			if got := fill(other, shapes); got >= stranded {
				t.Errorf("%s: %s allocates %d, and LeastStranded %d", name, other, got, stranded)
			}
		}
	}
}

// fill offers a cluster as much as it has, and returns the percentages of cards allocated.
func fill(strategy model.StrategyType, shapes []string) (allocated int64) {
	const nodes, cardsEach = 40, 4
	c, random := newCluster(strategy), rand.New(rand.NewPCG(1, 1))
	var freeCPU [nodes]int64
	for slot := range freeCPU {
		freeCPU[slot] = int64(32+slot%2*32) * 1000
		c.addNode(fmt.Sprintf("cpu=%dm", freeCPU[slot]), gpus(cardsEach, "16Gi"))
	}
	for asked := int64(0); asked < nodes*cardsEach*model.WholeCard; {
		pod := c.pod(shapes[random.IntN(len(shapes))])
		request, _ := pod.Devices.Request(model.GPU)
		asked += request.Cards * request.Each.Share
		c.See(pod)
		demand, best, top := c.demand(pod), -1, int64(-1)
		for slot, cpu := range freeCPU {
			if cpu >= pod.Requests["cpu"] && c.Judge(slot, demand, device.Scope{}) == device.Passes {
				if score := c.Score(slot, demand, device.Scope{}); score > top {
					best, top = slot, score
				}
			}
		}
		if best >= 0 {
			c.seat(best, pod, device.Scope{})
			freeCPU[best] -= pod.Requests["cpu"]
			allocated += request.Cards * request.Each.Share
		}
	}
	return allocated
}
