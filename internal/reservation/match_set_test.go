package reservation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	api "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func TestMatchSetsFollowTheBooks(t *testing.T) {
	tolerant := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} }
	elsewhere := func(p *corev1.Pod) { p.Namespace = "other" }
	ignoring := webPod("ignoring", "cpu=1", podLabels(keys.LabelReservationIgnored+"=true"))
	rapid.Check(t, func(t *rapid.T) {
		w := &world{map[types.UID]*model.Pod{}, map[types.UID]*model.Node{}, map[[2]types.UID]owner{}}
		books := booksOf()
		pods := make([]*model.Pod, 30)
		for i := range pods {
			pods[i] = drawPod(t, pick(t, on(""), tolerant, elsewhere, exactly(`["cpu"]`)))
		}
		for range 40 {
			w.step(t, books)
			for _, pod := range pods[pick(t, 0, 10, 20):] {
				checkMatching(t, books, pod)
				checkNodes(t, books.MatchSet(pod))
			}
			if got, want := books.Matching(ignoring), books.index.all; !slices.Equal(got, want) {
				t.Fatalf("a pod that ignores Reservations gets %q, want %q", namesOf(got), namesOf(want))
			}
		}
	})
}

func checkNodes(t *rapid.T, matchSet *MatchSet) {
	if matchSet == nil {
		return
	}
	for slot := range 2 {
		want := slices.DeleteFunc(slices.Clone(matchSet.All()), func(info *Info) bool { return info.Slot != slot })
		if got := matchSet.On(slot); !slices.Equal(got, want) {
			t.Fatalf("slot %d has %q, want %q", slot, namesOf(got), namesOf(want))
		}
	}
}

func TestPodsShareAMatchSetUntilAReservationTellsThemApart(t *testing.T) {
	books := booksOf(reserve("all", "cpu=4"))
	first, second := webPod("first", "cpu=1", podLabels("app=web,index=0")), webPod("second", "cpu=2", podLabels("app=web,index=1"))
	if books.MatchSet(first) != books.MatchSet(second) {
		t.Error("pods that differ in nothing that is read have different portfolios")
	}
	before := books.Matching(first)

	books.Add(reserve("by-label", "cpu=4", ownedBy(selecting("index=0")...)), nodeOf("n1", ""), 0)
	books.Add(reserve("by-name", "cpu=4", ownedBy(api.ReservationOwner{Object: &corev1.ObjectReference{Name: "second"}})), nodeOf("n1", ""), 0)
	for pod, want := range map[*model.Pod]string{first: "all by-label", second: "all by-name", webPod("third", "cpu=1"): "all"} {
		if got := namesOf(books.Matching(pod)); got != want {
			t.Errorf("%s gets %q, want %q", pod.Name, got, want)
		}
	}
	if got := namesOf(before); got != "all" {
		t.Errorf("a list that a caller kept has become %q", got)
	}
}

func TestMatchSetOutlivesTheChangesThatAreKept(t *testing.T) {
	books, pod := booksOf(reserve("stays", "cpu=1"), reserve("goes", "cpu=1")), webPod("p", "cpu=1")
	books.Matching(pod)
	books.Remove("goes")
	other, node := reserve("other", "cpu=1", ownedBy(selecting("app=db")...)), nodeOf("n1", "")
	for range maxChanges {
		books.Add(other, node, 0)
	}
	if got := namesOf(books.Matching(pod)); got != "stays" {
		t.Errorf("got %q, want only the one that stays", got)
	}
}

func TestUnexpired(t *testing.T) {
	books, pod := booksOf(reserve("hour", "cpu=1", ttl(time.Hour)), reserve("never", "cpu=1", ttl(0))), webPod("p", "cpu=1")
	books.Matching(pod)
	books.Add(reserve("minute", "cpu=1", ttl(time.Minute)), nodeOf("n1", ""), 0)
	for _, test := range []struct {
		seconds int64
		want    string
	}{{59, "hour minute never"}, {60, "hour never"}, {61, "hour never"}, {3600, "never"}} {
		t.Run(fmt.Sprint(test.seconds), func(t *testing.T) {
			if got := namesOf(books.MatchSet(pod).Unexpired(at(test.seconds))); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
