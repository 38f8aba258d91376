package device_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/model"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	anyStrategy = rapid.SampledFrom([]model.StrategyType{model.LeastAllocated, model.MostAllocated, model.LeastStranded})
	anyRequests = rapid.SampledFrom([]string{
		"cpu=3", "gpu=20 cpu=1", "gpu=50", "gpu=70 cpu=6", "nvidia.com/gpu=1 cpu=4", "nvidia.com/gpu=2", "gpu-memory=5Gi", "gpu-memory=100Mi",
		"gpu-core=60 gpu-memory-ratio=10", "gpu.shared=2 gpu-core=60 gpu-memory-ratio=50", "rdma=60", "gpu=100 rdma=100",
	})
)

func drawInventory(t *rapid.T) *model.DeviceInventory {
	all := slices.Concat(gpus(2, "16Gi"), gpus(5, "24Gi")[2:rapid.IntRange(2, 5).Draw(t, "gpus")])
	if rapid.Bool().Draw(t, "located") {
		all.at("0a 0a 0b 1c 1c"[:3*len(all)-1])
	}
	if rapid.Bool().Draw(t, "ailing") {
		all.failing(rapid.IntRange(0, len(all)-1).Draw(t, "card"))
	}
	return inventoryOf("0", all, nics(2))
}

type seated struct {
	pod     *model.Pod
	drawsOn types.UID
}

// world is one node, and a plain record of what its books have been told.
type world struct {
	*cluster
	inventory *model.DeviceInventory
	seated    map[types.UID]seated
}

func newWorld(t *rapid.T) *world {
	w := &world{cluster: oneNode(anyStrategy.Draw(t, "strategy")), inventory: drawInventory(t), seated: map[types.UID]seated{}}
	w.SetInventory(w.inventory)
	return w
}

func (w *world) drawPod(t *rapid.T) (*model.Pod, device.Scope) {
	pod, scope := w.pod(anyRequests.Draw(t, "requests")), device.Scope{Zones: model.ZoneSet(rapid.IntRange(0, 2).Draw(t, "zones"))}
	reservation := rapid.SampledFrom([]types.UID{"", "", "r1", "r2"}).Draw(t, "reservation")
	if _, exists := w.seated[reservation]; exists {
		scope.DrawsOn, scope.Restricted = reservation, rapid.Bool().Draw(t, "restricted")
	} else if reservation != "" {
		pod = standInOf(string(reservation), anyRequests.Draw(t, "booked"))
	}
	return pod, scope
}

func (w *world) put(pod *model.Pod, drawsOn types.UID) {
	w.See(pod)
	w.Add(0, pod, drawsOn)
	w.seated[pod.UID] = seated{pod, drawsOn}
}

func (w *world) schedule(t *rapid.T) {
	pod, scope := w.drawPod(t)
	demand := w.demand(pod)
	verdict, grant := w.Judge(0, demand, scope), w.Assign(0, demand, scope)
	var cards int64
	for _, request := range pod.Devices.Requests {
		cards += request.Cards
	}
	if passes := verdict == device.Passes; passes != (int64(len(grant)) == cards) || !passes && grant != nil || verdict >= device.Verdicts {
		t.Fatalf("verdict %q, and the grant is %v", w.Reason(verdict), grant)
	}
	for _, card := range grant {
		if has := w.inventory.Cards[card.Kind][card.Minor]; !has.Healthy || !scope.Zones.Allows(has.Zone) {
			t.Fatalf("granted %+v in scope %+v", has, scope)
		}
	}
	if verdict == device.Passes {
		w.put(granted(pod, grant), scope.DrawsOn)
	}
}

func (w *world) remove(t *rapid.T) {
	if len(w.seated) == 0 {
		t.Skip()
	}
	uid := rapid.SampledFrom(slices.Sorted(maps.Keys(w.seated))).Draw(t, "leaver")
	w.Forget(w.seated[uid].pod)
	w.Remove(0, uid)
	delete(w.seated, uid)
}

// held adds up the grants on a card, each Reservation with its owners as the greater of the two.
func (w *world) held(kind model.DeviceKind, minor int32) (held model.CardAmounts) {
	booked, used := map[types.UID]model.CardAmounts{}, map[types.UID]model.CardAmounts{}
	for uid, s := range w.seated {
		for _, card := range s.pod.Devices.Granted {
			switch {
			case card.Kind != kind || card.Minor != minor:
			case s.pod.Reservation != nil:
				booked[uid] = card.Amounts
			default:
				held, used[s.drawsOn] = held.Plus(card.Amounts), used[s.drawsOn].Plus(card.Amounts)
			}
		}
	}
	for uid, amounts := range booked {
		held = held.Plus(amounts.Beyond(used[uid]))
	}
	return held
}

func TestNoCardIsHandedOutTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		t.Repeat(map[string]func(*rapid.T){"schedule": w.schedule, "schedule more": w.schedule, "remove": w.remove, "": func(t *rapid.T) {
			for _, card := range w.Snapshot().Nodes["0"].Cards {
				capacity, held := w.inventory.Cards[card.Kind][card.Minor].Capacity, w.held(card.Kind, card.Minor)
				if !capacity.Covers(held) || card.Free != capacity.Minus(held) {
					t.Fatalf("%+v: grants hold %+v of %+v", card, held, capacity)
				}
			}
		}})
	})
}

func TestTheBooksDoNotDependOnHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		probes := []*device.Demand{w.demand(w.pod("cpu=30")), w.demand(w.pod("gpu=30 cpu=2")), w.demand(w.pod("gpu=200"))}
		answers := func(b *device.Books, slot int) (all []string) {
			for _, d := range probes {
				all = append(all, fmt.Sprint(b.Judge(slot, d, device.Scope{}), b.Score(slot, d, device.Scope{}), b.Assign(slot, d, device.Scope{})),
					fmt.Sprint(packingScore(b, slot, d, device.Scope{})))
			}
			return all
		}
		t.Repeat(map[string]func(*rapid.T){
			"schedule": w.schedule,
			"remove":   w.remove,
			"bind without a grant": func(t *rapid.T) {
				pod, scope := w.drawPod(t)
				w.put(pod, scope.DrawsOn)
			},
			"change cards": func(t *rapid.T) {
				w.inventory = drawInventory(t)
				w.SetInventory(w.inventory)
			},
			"fill the caches": func(*rapid.T) { answers(w.Books, 0) },
		})

		const slot = 3
		fresh := device.NewBooks(false)
		fresh.SetNode(slot, nodeOf("0", "cpu=64 memory=512Gi"))
		events := []func(){func() { fresh.SetInventory(w.inventory) }}
		for _, uid := range slices.Sorted(maps.Keys(w.seated)) {
			s := w.seated[uid]
			events = append(events, func() { fresh.Add(slot, s.pod, s.drawsOn) }, func() { fresh.See(s.pod) })
		}
		for _, event := range rapid.Permutation(events).Draw(t, "order") {
			event()
		}
		if diff := cmp.Diff(fresh.Snapshot(), w.Snapshot()) + cmp.Diff(answers(fresh, slot), answers(w.Books, 0)); diff != "" {
			t.Fatalf("-fresh +with history:\n%s", diff)
		}
	})
}
