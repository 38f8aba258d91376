package scenarios

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
)

// Every name, label and size is new, so that whatever is kept by one of them would show.
func TestMemoryIsFlatAsPodsComeAndGo(t *testing.T) {
	if testing.Short() {
		t.Skip("schedules 200,000 pods")
	}
	const pods, podsPerWave = 200_000, 40
	c := New(t, Options{})
	var early uint64
	for wave := range pods / podsPerWave {
		objects := waveOf(wave)
		c.Apply(objects...)
		c.Settle()
		if len(c.Placements()) < podsPerWave/2 || len(c.Waits()) == 0 {
			t.Fatalf("want some of wave %d placed and some waiting, but have %v and %v", wave, c.Placements(), c.Waits())
		}
		c.Apply(Pod(fmt.Sprint("urgent-", wave), "cpu=20").Priority(int32(wave + 1)).InQuota(fmt.Sprint("w", wave)))
		c.Advance(5 * time.Second)
		c.Delete(All[Object](c)...)
		c.Plans, c.Events, c.Evictions, c.Evicted = nil, nil, nil, nil
		if wave == pods/podsPerWave/4 {
			early = liveHeap()
		}
	}
	late := liveHeap()
	runtime.KeepAlive(c)
	t.Logf("the live heap is %d KiB after a quarter of the pods, and %d KiB after all", early>>10, late>>10)
	// One pointer kept for each pod would be over this.
	if late > early+1<<20 {
		t.Error("it grows")
	}
}

func waveOf(wave int) []Object {
	name := fmt.Sprint("w", wave)
	cards, topology := hardwareOf(name)
	objects := []Object{
		Node(name, "cpu=32,memory=64Gi").Offering(cards).Label(name, name), cards, topology, Usage(name, "cpu=1", Start()),
		Quota(name, "cpu=1", "cpu=100"), PodGroup(name, 4), Budget(name, "app="+name, 100), Reservation(Pod(name, "cpu=1"), "owns="+name),
	}
	for i := range 39 {
		pod := Pod(fmt.Sprint(name, "-", i), fmt.Sprintf("cpu=500m,memory=%d", 1<<20+wave*40+i)).Label("app", name).InQuota(name)
		pod.Spec.Containers[0].Image = name
		switch i % 8 {
		case 0:
			pod.InPodGroup(name)
		case 1:
			pod.InGang(name+"-gang", 3)
		case 2:
			pod.Label("apart", name).ApartFrom("apart="+name, corev1.LabelHostname)
		case 3:
			pod.Label("owns", name).Selecting(name + "=" + name)
		case 4:
			pod = Pod(pod.Name, fmt.Sprintf("cpu=1,koordinator.sh/gpu=%d", 1+(wave+i)%99)).Pinned()
		}
		objects = append(objects, pod)
	}
	return objects
}

func liveHeap() uint64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools empty on the second.
	runtime.ReadMemStats(&memory)
	return memory.HeapAlloc
}
