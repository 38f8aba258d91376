package ledger

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// TestMain fixes the seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func newLedger() *Ledger {
	return New(model.DefaultSettings("berth"), clocktesting.NewFakePassiveClock(time.Unix(0, 0)))
}

func cores(count int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(count, resource.DecimalSI)}
}

func node(name string, size int64) *model.Node {
	return model.ParseNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Allocatable: cores(size)}})
}

func specOf(size int64) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cores(size)}}}}
}

func pod(name string, size int64) *model.Pod {
	return model.ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: specOf(size)})
}

// boundPod says that it uses a Reservation.
func boundPod(name string, size int64, nodeName string, uses types.UID) *model.Pod {
	object := pod(name, size).Object.DeepCopy()
	object.Spec.NodeName = nodeName
	object.Annotations = map[string]string{keys.AnnotationReservationAllocated: fmt.Sprintf(`{"uid":%q}`, uses)}
	return model.ParsePod(object)
}

func standIn(name string, size int64, owners ...string) *model.Pod {
	spec := schedulingv1alpha1.ReservationSpec{Template: &corev1.PodTemplateSpec{Spec: specOf(size)}}
	for _, owner := range owners {
		spec.Owners = append(spec.Owners, schedulingv1alpha1.ReservationOwner{Object: &corev1.ObjectReference{Name: owner}})
	}
	return model.ParseReservation(&schedulingv1alpha1.Reservation{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
		Spec:       spec,
	}, func(string) (int32, bool) { return 0, false })
}

func TestANodeCountsTheGreaterOfReservedAndUsed(t *testing.T) {
	l := newLedger()
	l.SetNode(node("n", 10))
	l.Put(standIn("r", 4), "n", "")
	for i, want := range []model.Resources{{"cpu": 4000, "pods": 1}, {"cpu": 6000, "pods": 2}} {
		l.Put(pod(fmt.Sprint("owner-", i), 3), "n", "r")
		if diff := cmp.Diff(want, l.Snapshot().Nodes["n"].Requested); diff != "" {
			t.Errorf("with %d owners (-want +got):\n%s", i+1, diff)
		}
	}
}

func TestABoundPodDrawsOnAReservationOnlyWhileItOwnsIt(t *testing.T) {
	l := newLedger()
	l.SetNode(node("n", 10))
	user := boundPod("user", 3, "n", "r")
	l.Put(user, "n", "r")
	listed := standIn("r", 4, "another")
	listed.Reservation.Object.Status.CurrentOwners = []corev1.ObjectReference{{UID: user.UID}}
	for i, step := range []struct {
		standIn *model.Pod
		cpu     int64
		faults  int
	}{{standIn("r", 4, "another"), 7000, 1}, {standIn("r", 4, "user"), 4000, 0}, {listed, 4000, 0}, {standIn("r", 4), 7000, 1}} {
		l.Put(step.standIn, "n", "")
		if got, faults := l.Snapshot().Nodes["n"].Requested[corev1.ResourceCPU], l.OwnerFaults(user); got != step.cpu || len(faults) != step.faults {
			t.Errorf("step %d: %dm are requested, with faults %q; want %dm", i, got, faults, step.cpu)
		}
	}
}

// world is what a ledger has been told, from which another can be built.
type world struct {
	nodes  map[string]*model.Node
	claims map[types.UID]Claim
}

func drawClaim(t *rapid.T, prefix string) Claim {
	size, id := rapid.Int64Range(0, 5).Draw(t, "size"), rapid.IntRange(0, 3).Draw(t, "id")
	claim := Claim{Node: &Node{Name: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "node")}}
	if rapid.Bool().Draw(t, "reserves") {
		claim.Pod = standIn(fmt.Sprint(prefix, "r", id), size, rapid.SliceOfN(rapid.SampledFrom([]string{"p0", "p1", "p2"}), 0, 3).Draw(t, "owners")...)
	} else {
		claim.Pod = pod(fmt.Sprint(prefix, "p", id), size)
		claim.Reservation = rapid.SampledFrom([]types.UID{"", "r0", "r1"}).Draw(t, "reservation")
		if rapid.Bool().Draw(t, "bound") {
			claim.Pod = boundPod(claim.Pod.Name, size, claim.Node.Name, claim.Reservation)
		}
	}
	return claim
}

func TestLedgerIsAFunctionOfItsObjectsAndRollsBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, w := newLedger(), world{map[string]*model.Node{}, map[types.UID]Claim{}}
		expect := func(what string, want Snapshot) {
			if diff := cmp.Diff(want, l.Snapshot(), cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("%s (-want +got):\n%s", what, diff)
			}
		}
		nodeName := rapid.SampledFrom([]string{"a", "b"})
		t.Repeat(map[string]func(*rapid.T){
			"set node": func(t *rapid.T) {
				n := node(nodeName.Draw(t, "node"), rapid.Int64Range(0, 9).Draw(t, "size"))
				w.nodes[n.Name] = n
				l.SetNode(n)
			},
			"remove node": func(t *rapid.T) {
				name := nodeName.Draw(t, "node")
				delete(w.nodes, name)
				l.RemoveNode(name)
			},
			"put": func(t *rapid.T) {
				claim := drawClaim(t, "")
				w.claims[claim.Pod.UID] = claim
				l.Put(claim.Pod, claim.Node.Name, claim.Reservation)
			},
			"remove": func(t *rapid.T) {
				uid := drawClaim(t, "").Pod.UID
				delete(w.claims, uid)
				l.Remove(uid)
			},
			"trial": func(t *rapid.T) {
				tx := l.Begin()
				var marks []Checkpoint
				var states []Snapshot
				for step := range 4 {
					marks, states = append(marks, tx.Checkpoint()), append(states, l.Snapshot())
					claim := drawClaim(t, fmt.Sprint("trial", step))
					if target := l.Node(claim.Node.Name); target != nil {
						tx.Place(claim.Pod, target, claim.Reservation, nil)
					}
				}
				for _, step := range []int{2, 0} {
					tx.Rollback(marks[step])
					expect("after a rollback", states[step])
				}
			},
			"": func(*rapid.T) {
				rebuilt := newLedger()
				for _, uid := range slices.Sorted(maps.Keys(w.claims)) {
					rebuilt.Put(w.claims[uid].Pod, w.claims[uid].Node.Name, w.claims[uid].Reservation)
				}
				for _, n := range w.nodes {
					rebuilt.SetNode(n)
				}
				expect("against a rebuilt ledger", rebuilt.Snapshot())
			},
		})
	})
}
