package reservation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	api "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// TestMain fixes the seed. The flag -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, choices ...T) T {
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "choice")]
}

func drawLabels(t *rapid.T) string { return pick(t, "", "a=1", "a=2", "b=1", "a=1,b=1", "a=2,b=2") }

func drawRequests(t *rapid.T) string {
	return fmt.Sprintf("cpu=%d,memory=%dGi", pick(t, 1, 2, 5, 0), pick(t, 0, 1, 3))
}

func drawOwner(t *rapid.T) api.ReservationOwner {
	selector := &metav1.LabelSelector{MatchLabels: pairs(pick(t, "", drawLabels(t)))}
	for range pick(t, 0, 1, 2) {
		requirement := metav1.LabelSelectorRequirement{
			Key: pick(t, "a", "b"), Operator: pick[metav1.LabelSelectorOperator](t, "In", "NotIn", "Exists", "DoesNotExist"),
		}
		if requirement.Operator == "In" || requirement.Operator == "NotIn" {
			requirement.Values = pick(t, []string{"1"}, []string{"1", "2"}, []string{"2", "2"})
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	reference := metav1.OwnerReference{Name: pick(t, "", "job"), UID: pick[types.UID](t, "", "j1")}
	return api.ReservationOwner{
		LabelSelector: pick(t, selector, selector, nil),
		Object:        pick(t, nil, nil, &corev1.ObjectReference{Name: pick(t, "", "p0"), UID: pick[types.UID](t, "", "p0"), Namespace: pick(t, "", "default")}),
		Controller:    pick(t, nil, nil, &api.ControllerReference{OwnerReference: reference, Namespace: pick(t, "", "default", "other")}),
	}
}

func drawPod(t *rapid.T, edits ...podEdit) *model.Pod {
	return webPod(pick(t, "p0", "p1", "p2"), drawRequests(t), append(edits, podLabels(drawLabels(t)), func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Name: "job", UID: "j1"}, {Name: "job", UID: "j2"}}[pick(t, 0, 1, 2):]
	}, pick(t, func(*corev1.Pod) {}, affinity(""), affinity(`{"name":"r1"}`), affinity(`{"reservationSelector":{"a":"1"}}`),
		affinity(terms(`[{"matchExpressions":[{"key":"a","operator":"In","values":["1","2"]}]},{"matchExpressions":[{"key":"b","operator":"In","values":["1"]}]}]`)),
		affinity(terms(`[{"matchExpressions":[{"key":"a","operator":"NotIn","values":["1"]}]}]`)),
		affinity(terms(`[{"matchFields":[{"key":"metadata.name","operator":"In","values":["r0"]}]}]`)),
	))...)
}

// world is the objects that the books were told of.
type world struct {
	standIns map[types.UID]*model.Pod
	nodes    map[types.UID]*model.Node
	owners   map[[2]types.UID]owner
}

func slotOf(node *model.Node) int { return slices.Index([]string{"n1", "n2"}, node.Name) }

func (w *world) rebuild() *Books {
	books := booksOf()
	for key, o := range w.owners {
		books.AddOwner(key[0], o.pod, o.nodeName)
	}
	for uid, standIn := range w.standIns {
		books.Add(standIn, w.nodes[uid], slotOf(w.nodes[uid]))
	}
	return books
}

func (w *world) step(t *rapid.T, books *Books) {
	uid, nodeName := pick[types.UID](t, "r0", "r1", "r2", "r3"), pick(t, "n1", "n1", "n2")
	switch pick(t, "book", "book", "add", "add", "unbook", "remove") {
	case "book":
		w.nodes[uid] = nodeOf(nodeName, drawLabels(t))
		w.standIns[uid] = reserve(string(uid), drawRequests(t), labelled(drawLabels(t)), ownedBy(drawOwner(t), drawOwner(t)),
			func(r *api.Reservation) { r.Status.NodeName = nodeName }, pick(t, aligned, restricted, once, once, pending, deleting, taint))
		books.Add(w.standIns[uid], w.nodes[uid], slotOf(w.nodes[uid]))
	case "add":
		pod := drawPod(t, on(pick(t, "", nodeName)))
		w.owners[[2]types.UID{uid, pod.UID}] = owner{pod, nodeName}
		books.AddOwner(uid, pod, nodeName)
	case "unbook":
		delete(w.standIns, uid)
		books.Remove(uid)
	case "remove":
		pod := pick[types.UID](t, "p0", "p1", "p2")
		delete(w.owners, [2]types.UID{uid, pod})
		books.RemoveOwner(uid, pod)
	}
}

func (w *world) checkRoom(t *rapid.T, books *Books) {
	for uid, standIn := range w.standIns {
		used := model.Resources{}
		for key, o := range w.owners {
			if key[0] == uid && o.nodeName == w.nodes[uid].Name {
				used.Add(o.pod.Requests)
			}
		}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if got, want := used[name]+books.Get(uid).Remainder()[name], max(standIn.Requests[name], used[name]); got != want {
				t.Fatalf("%s and its owners count %d %s, want %d", uid, got, name, want)
			}
		}
	}
}

func checkMatching(t *rapid.T, books *Books, pod *model.Pod) {
	want := slices.DeleteFunc(slices.SortedFunc(maps.Values(books.infos), byName), func(info *Info) bool {
		return !info.available() || !info.StandIn.Reservation.Owners.Match(pod) || info.judge(pod, fact{}) != matched
	})
	if got := books.Matching(pod); !slices.Equal(got, want) {
		t.Fatalf("the index finds %q, a scan %q", namesOf(got), namesOf(want))
	}
	if got := books.Census(pod).Matching; got != len(want) {
		t.Fatalf("the census counts %d matches, a scan %d", got, len(want))
	}
}

func TestBooksAreAFunctionOfTheObjects(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{map[types.UID]*model.Pod{}, map[types.UID]*model.Node{}, map[[2]types.UID]owner{}}
		books := booksOf()
		for range 40 {
			w.step(t, books)
			w.checkRoom(t, books)
			checkMatching(t, books, drawPod(t))
			rebuilt := w.rebuild()
			for _, rule := range books.index.rules {
				rule.askedIn, rule.matched = 0, false
			}
			if !reflect.DeepEqual(books.infos, rebuilt.infos) || !maps.Equal(books.policies, rebuilt.policies) ||
				!reflect.DeepEqual(books.index.bySubject, rebuilt.index.bySubject) || branches(&books.index.byOwner) != branches(&rebuilt.index.byOwner) {
				t.Fatal("the books differ from rebuilt ones")
			}
		}

		for uid := range w.standIns {
			books.Remove(uid)
		}
		for key := range w.owners {
			books.RemoveOwner(key[0], key[1])
		}
		if left := len(books.infos) + len(books.owners) + len(books.policies) + len(books.index.all) +
			len(books.index.bySubject) + len(books.index.rules) + len(books.index.reads.labels) + len(books.matchCache.byKey) + branches(&books.index.byOwner); left > 0 {
			t.Fatalf("%d entries outlive their objects", left)
		}
	})
}

// branches counts the branches and Reservations in a tree.
func branches(tree *ownerTree) int {
	count := len(tree.infos)
	for _, branch := range tree.branches {
		count += 1 + branches(branch)
	}
	return count
}

func TestRestrictedIsNeverOverfull(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		standIn := reserve("r", fmt.Sprintf("cpu=%d,memory=4Gi,pods=3", pick(t, 2, 6, 9)), restricted)
		books, used := booksOf(standIn), model.Resources{}
		for i := range 10 {
			pod := webPod(fmt.Sprint("p", i), drawRequests(t))
			after := model.Resources{corev1.ResourcePods: 1}
			after.Add(used)
			after.Add(pod.Requests)
			fits := !slices.ContainsFunc(after.Names(), func(name corev1.ResourceName) bool {
				return after[name] > standIn.Reservation.Allocatable[name]
			})
			if reasons := books.Get("r").Admits(pod); fits != (reasons == nil) {
				t.Fatalf("%v in %v: reasons %q", after, standIn.Reservation.Allocatable, reasons)
			}
			if fits {
				used = after
				books.AddOwner("r", pod, "n1")
			}
		}
	})
}
