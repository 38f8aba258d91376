package numa_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// world is a rig, and an account of it that shares no code with the books.
type world struct {
	*rig
	hardware
	node     *model.Node
	topology *model.Topology
	pods     map[types.UID]*model.Pod
	drawsOn  map[types.UID]types.UID
	made     int
}

func oneOf(t *rapid.T, label string, choices ...meta) meta {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawWorld(t *rapid.T) *world {
	w := &world{pods: map[types.UID]*model.Pod{}, drawsOn: map[types.UID]types.UID{}, hardware: hardware{
		sockets: rapid.IntRange(1, 2).Draw(t, "sockets"), zonesPerSocket: rapid.IntRange(1, 2).Draw(t, "zones"),
		coresPerZone: rapid.IntRange(2, 4).Draw(t, "cores"), threads: rapid.IntRange(1, 3).Draw(t, "threads"),
	}}
	w.node = newNode("a", "1000 1000Gi",
		oneOf(t, "policy", nil, nil, singleZone, restricted, bestEffort), oneOf(t, "order", nil, mostFirst), oneOf(t, "ratio", nil, doubled),
		oneOf(t, "bind", nil, nil, nil, fullOnly, meta{keys.LabelNodeCPUBindPolicy: "SpreadByPCPUs"}))
	w.topology = w.hardware.topology("a", oneOf(t, "reserved", nil, reserving("0"), reserving("1-2,5")))
	w.rig = newRig(w.node, w.topology)
	return w
}

func (w *world) uids() []types.UID { return slices.Sorted(maps.Keys(w.pods)) }

func (w *world) arrive(t *rapid.T) {
	w.made++
	pod := newPod(fmt.Sprint("p", w.made), fmt.Sprintf("%d %dGi", rapid.IntRange(1, 7).Draw(t, "cpu"), rapid.IntRange(0, 9).Draw(t, "memory")),
		oneOf(t, "qos", lsr, lsr, nil), oneOf(t, "policy", nil, nil, nil, ownPolicy(keys.NUMARestricted), ownPolicy(keys.NUMABestEffort)),
		oneOf(t, "spec", nil, preferSpread, requireSpread, requireFull, meta{keys.AnnotationResourceSpec: `{"preferredCPUExclusivePolicy":"PCPULevel"}`}))
	var options []option
	reservations := slices.DeleteFunc(w.uids(), func(uid types.UID) bool { return w.pods[uid].Reservation == nil })
	switch role := rapid.IntRange(0, 4).Draw(t, "role"); {
	case role == 0:
		pod.Reservation = &model.Reservation{}
	case role <= 2 && len(reservations) > 0:
		options = append(options, drawingOn(rapid.SampledFrom(reservations).Draw(t, "reservation")))
		if role == 2 {
			options = append(options, confined)
		}
	}

	demand, scope := w.ask(pod, options...)
	score, verdict := w.Judge(0, demand, scope)
	grant := w.Assign(0, demand, scope)
	if explained := w.Explain(0, demand, scope) != ""; explained != verdict.Shortage() || score < 0 || score > 100 {
		t.Fatalf("%q has score %d, and explained = %t", w.Reason(verdict), score, explained)
	}
	if verdict != numa.Passes {
		if !grant.Empty() {
			t.Fatalf("%q, yet granted %+v", w.Reason(verdict), grant)
		}
		return
	}
	w.checkGrant(t, pod, grant, scope)

	before := w.Snapshot()
	inFlight := *pod
	inFlight.CPUs.Granted = grant
	w.Add(0, &inFlight, scope.DrawsOn)
	during := w.Snapshot()
	w.Remove(0, pod.UID)
	same(t, "after a rollback", before, w.Snapshot())
	w.pods[pod.UID], w.drawsOn[pod.UID] = bound(pod, numa.Annotations(pod, grant)), scope.DrawsOn
	w.Add(0, w.pods[pod.UID], scope.DrawsOn)
	same(t, "once bound", during, w.Snapshot())
}

func (w *world) leave(t *rapid.T) {
	if len(w.pods) == 0 {
		t.Skip()
	}
	uid := rapid.SampledFrom(w.uids()).Draw(t, "pod")
	w.Remove(0, uid)
	delete(w.pods, uid)
}

// checkGrant checks that a pod which passes gets all that it asked for.
func (w *world) checkGrant(t *rapid.T, pod *model.Pod, grant model.CPUGrant, scope *numa.Scope) {
	pins := 0
	if pod.CPUs.Pinned || w.node.CPUs.BindPolicy != "" {
		pins = int(pod.Requests[corev1.ResourceCPU] / 1000)
	}
	if len(slices.Compact(slices.Clone(grant.CPUs))) != pins || len(grant.CPUs) != pins {
		t.Fatalf("CPUs are %v, want %d", grant.CPUs, pins)
	}
	perCore, perZone := map[int]int{}, map[int]int64{}
	for _, id := range grant.CPUs {
		perCore[id/w.threads]++
		perZone[id/w.cpusPerZone()] += 1000
		if r := w.pods[scope.DrawsOn]; scope.Restricted && len(r.CPUs.Granted.CPUs) > 0 && !slices.Contains(r.CPUs.Granted.CPUs, id) {
			t.Fatalf("CPU %d is outside the Reservation", id)
		}
	}
	required := string(w.node.CPUs.BindPolicy) + string(pod.CPUs.Spec.RequiredCPUBindPolicy)
	for core, taken := range perCore {
		if want := map[model.CPUBindPolicy]int{model.FullPCPUs: w.threads, model.SpreadByPCPUs: 1}[grant.BindPolicy]; required != "" && taken != want {
			t.Fatalf("core %d gives %d CPUs under %s", core, taken, required)
		}
	}

	sum, want := model.Resources{}, model.Resources{}
	for _, zone := range grant.Amounts {
		sum.Add(zone.Resources)
		if pins > 0 && zone.Resources[corev1.ResourceCPU] != perZone[zone.Zone] {
			t.Fatalf("CPUs %v disagree with %v", grant.CPUs, grant.Amounts)
		}
	}
	if w.node.CPUs.Policy != "" || pod.CPUs.Policy != "" {
		want = pod.Requests
	}
	same(t, "the zones' sum", want, sum)
	if w.node.CPUs.Policy == keys.NUMASingleNode && len(grant.Amounts) != 1 {
		t.Fatalf("one zone is required, but the pod has %v", grant.Amounts)
	}
}

func (w *world) noCPUIsPinnedTwice(t *rapid.T) {
	for _, uid := range w.uids() {
		for _, id := range w.pods[uid].CPUs.Granted.CPUs {
			if slices.Contains(w.topology.Reserved, id) {
				t.Fatalf("%s has the reserved CPU %d", uid, id)
			}
			for other, pod := range w.pods {
				if other != uid && w.drawsOn[uid] != other && w.drawsOn[other] != uid && slices.Contains(pod.CPUs.Granted.CPUs, id) {
					t.Fatalf("%s and %s both have CPU %d", uid, other, id)
				}
			}
		}
	}
}

// noZoneIsOverfull holds on nodes with a policy. Elsewhere, pods without one heed no zones.
func (w *world) noZoneIsOverfull(t *rapid.T) {
	if w.node.CPUs.Policy == "" {
		return
	}
	ratio := max(int64(w.node.CPUs.Ratios[corev1.ResourceCPU].Float()), 1)
	for zone := range w.zones() {
		room := model.Resources{corev1.ResourceCPU: int64(w.cpusPerZone()) * 1000 * ratio, corev1.ResourceMemory: 16 << 30}
		for _, id := range w.topology.Reserved {
			if id/w.cpusPerZone() == zone {
				room[corev1.ResourceCPU] -= 1000 * ratio
			}
		}
		for name, left := range room {
			// A Reservation and its owners hold the greater of reserved and used.
			own, owners := map[types.UID]int64{}, map[types.UID]int64{}
			for uid, pod := range w.pods {
				for _, granted := range pod.CPUs.Granted.Amounts {
					amount := granted.Resources[name]
					if name == corev1.ResourceCPU && len(pod.CPUs.Granted.CPUs) > 0 {
						amount *= ratio
					}
					switch {
					case granted.Zone != zone:
					case w.pods[w.drawsOn[uid]] != nil:
						owners[w.drawsOn[uid]] += amount
					default:
						own[uid] = amount
					}
				}
			}
			for uid := range w.pods {
				left -= max(own[uid], owners[uid])
			}
			if left < 0 {
				t.Fatalf("zone %d is %d over in %s", zone, -left, name)
			}
		}
	}
}

func (w *world) orderDoesNotMatter(t *rapid.T) {
	const slot = 3
	fresh := numa.NewBooks()
	steps := []func(){func() { fresh.SetNode(slot, w.node) }, func() { fresh.SetTopology(w.topology) }}
	for _, uid := range w.uids() {
		steps = append(steps, func() { fresh.Add(slot, w.pods[uid], w.drawsOn[uid]) })
	}
	for _, step := range rapid.Permutation(steps).Draw(t, "order") {
		step()
	}
	same(t, "in another order", w.Snapshot(), fresh.Snapshot())
}

func same[T any](t *rapid.T, what string, want, got T) {
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func TestBooksStaySound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		t.Repeat(map[string]func(*rapid.T){
			"arrive": w.arrive, "arrive too": w.arrive, "leave": w.leave,
			"": func(t *rapid.T) {
				w.noCPUIsPinnedTwice(t)
				w.noZoneIsOverfull(t)
			},
		})
		w.orderDoesNotMatter(t)
	})
}
