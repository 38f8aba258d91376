package reservation

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	api "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func TestOwners(t *testing.T) {
	job := metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: "train", UID: "j", Controller: ptr.To(true)}
	pod := webPod("p", "cpu=1", func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Name: "other", UID: "o"}, job} })
	object := func(ref corev1.ObjectReference) api.ReservationOwner { return api.ReservationOwner{Object: &ref} }
	controller := func(namespace string, ref metav1.OwnerReference) api.ReservationOwner {
		return api.ReservationOwner{Controller: &api.ControllerReference{OwnerReference: ref, Namespace: namespace}}
	}
	books := booksOf(
		reserve("yes-object", "cpu=1", ownedBy(object(corev1.ObjectReference{APIVersion: "v1", Kind: "Any", Namespace: "default", Name: "p", UID: "p"}))),
		reserve("yes-controller", "cpu=1", ownedBy(controller("default", job))),
		reserve("yes-either", "cpu=1", ownedBy(selecting("app=db")[0], selecting("app=web")[0], controller("", job))),
		reserve("yes-anyone", "cpu=1", ownedBy(selecting("")...)),
		reserve("no-uid", "cpu=1", ownedBy(object(corev1.ObjectReference{Name: "p", UID: "earlier"}))),
		reserve("no-version", "cpu=1", ownedBy(object(corev1.ObjectReference{APIVersion: "apps/v1"}))),
		reserve("no-namespace", "cpu=1", ownedBy(controller("other", job))),
		reserve("no-mixed-references", "cpu=1", ownedBy(controller("", metav1.OwnerReference{Name: "other", UID: "j"}))),
		reserve("no-controller-flag", "cpu=1", ownedBy(controller("", metav1.OwnerReference{Name: "other", Controller: ptr.To(true)}))),
		reserve("no-both-parts", "cpu=1", ownedBy(api.ReservationOwner{Object: &corev1.ObjectReference{Name: "p"}, LabelSelector: selecting("app=db")[0].LabelSelector})),
	)
	if got, want := namesOf(books.Matching(pod)), "yes-anyone yes-controller yes-either yes-object"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func variedBooks() *Books {
	books := booksOf(
		reserve("plain", "cpu=4"), reserve("gold", "cpu=2", restricted, labelled("tier=gold")), reserve("memory", "memory=1Gi"),
		reserve("tainted", "cpu=4", taint), reserve("cordoned", "cpu=4", cordon), reserve("claimed", "cpu=4", once),
		reserve("deleting", "cpu=4", deleting), reserve("invalid", "cpu=4", invalid), reserve("in-flight", "cpu=4", pending),
		reserve("foreign", "cpu=4", ownedBy(selecting("app=db")...)))
	books.AddOwner("claimed", webPod("first", "cpu=1"), "n1")
	return books
}

func TestMatching(t *testing.T) {
	tolerant := func(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}} }
	for name, test := range map[string]struct {
		edits []podEdit
		want  string
	}{
		"no affinity":                 {nil, "gold plain"},
		"not an owner":                {[]podEdit{podLabels("app=x"), affinity(`{"name":"plain"}`)}, ""},
		"empty affinity":              {[]podEdit{affinity("")}, "gold memory plain"},
		"unreadable affinity":         {[]podEdit{affinity("{")}, ""},
		"own and node labels":         {[]podEdit{affinity(`{"reservationSelector":{"tier":"gold","zone":"a"}}`)}, "gold"},
		"own label hides the node's":  {[]podEdit{affinity(`{"reservationSelector":{"tier":"node"}}`)}, "memory plain"},
		"empty value needs the label": {[]podEdit{affinity(`{"reservationSelector":{"rack":""}}`)}, ""},
		"either term": {[]podEdit{affinity(terms(`[{"matchExpressions":[{"key":"tier","operator":"In","values":["gold"]}]},
			{"matchFields":[{"key":"metadata.name","operator":"In","values":["memory"]}]}]`))}, "gold memory"},
		"name bypasses selector":  {[]podEdit{affinity(`{"name":"plain","reservationSelector":{"a":"b"}}`)}, "plain"},
		"name bypasses taints":    {[]podEdit{affinity(`{"name":"tainted"}`)}, "tainted"},
		"name bypasses cordon":    {[]podEdit{affinity(`{"name":"cordoned"}`)}, "cordoned"},
		"name of a claimed one":   {[]podEdit{affinity(`{"name":"claimed"}`)}, ""},
		"own tolerations":         {[]podEdit{tolerant}, "gold plain tainted"},
		"affinity replaces them":  {[]podEdit{tolerant, affinity("{}")}, "gold memory plain"},
		"affinity tolerates all":  {[]podEdit{affinity(`{"tolerations":[{"operator":"exists"}]}`)}, "cordoned gold memory plain tainted"},
		"exact in every resource": {[]podEdit{exactly(`["a.io/absent","cpu"]`)}, "gold"},
		"ignores Reservations": {
			[]podEdit{podLabels(keys.LabelReservationIgnored + "=true")}, "claimed cordoned deleting foreign gold invalid memory plain tainted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := namesOf(variedBooks().Matching(webPod("p", "cpu=2", test.edits...))); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestStandInMatchesNothing(t *testing.T) {
	if got := variedBooks().Matching(reserve("new", "cpu=1", pending, labelled("app=web"))); len(got) > 0 {
		t.Errorf("got %s", namesOf(got))
	}
}

func TestOmitNodeLabels(t *testing.T) {
	books := NewBooks(model.ReservationSettings{OmitNodeLabels: true})
	books.Add(reserve("own", "cpu=1", labelled("zone=a")), nodeOf("n1", "zone=a"), 0)
	books.Add(reserve("inherited", "cpu=1"), nodeOf("n1", "zone=a"), 0)
	if got := namesOf(books.Matching(webPod("p", "cpu=1", affinity(`{"reservationSelector":{"zone":"a"}}`)))); got != "own" {
		t.Errorf("got %q, want own", got)
	}
}

func TestFailedBindReturnsTheClaim(t *testing.T) {
	standIn := reserve("r", "cpu=4", once)
	books, second := booksOf(standIn), webPod("second", "cpu=4")
	books.AddOwner("r", webPod("first", "cpu=4"), "n1")
	if _, changed := books.Status(standIn, true, at(1)); changed || len(books.Matching(second)) > 0 {
		t.Error("an owner in flight must keep others out and leave the status alone")
	}
	books.RemoveOwner("r", "first")
	if got := books.Matching(second); len(got) != 1 || got[0].Usable().String() != "cpu:4" {
		t.Errorf("matches %q, want all of r", namesOf(got))
	}
}

func TestCensusTexts(t *testing.T) {
	refused := map[string]int{"Reservation(s) Insufficient cpu": 1, "Insufficient cpu by node": 1}
	got := variedBooks().Census(webPod("p", "cpu=2500m")).Summary(refused)
	want := "2 Reservation(s) are invalid or being deleted, 1 Reservation(s) are already allocated, " +
		"1 Reservation(s) are unschedulable, 1 Reservation(s) had untolerated taints, " +
		"1 Reservation(s) hold none of the requested resources, 1 Reservation(s) Insufficient cpu by node, " +
		"1 Reservation(s) Insufficient cpu (short by 500m), 8 Reservation(s) matched owner total"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	books := booksOf(reserve("r", "cpu=4", labelled("tier=a")))
	got = books.Census(webPod("p", "cpu=1", affinity(`{"reservationSelector":{"tier":"b"}}`))).Unavailable(nil)
	want = "0/1 reservations are available: 1 Reservation(s) didn't match affinity rules, 1 Reservation(s) matched owner total."
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := books.Census(webPod("p", "cpu=1", podLabels(""))).Summary(nil); got != "" {
		t.Errorf("a stranger is told %q", got)
	}
}

// thousand books 1,000 Reservations, r0 to r999, each with a label id.
func thousand(owner func(id string) api.ReservationOwner) *Books {
	books := booksOf()
	for i := range 1000 {
		id := fmt.Sprint("r", i)
		books.Add(reserve(id, "cpu=4", labelled("id="+id), ownedBy(owner(id))), nodeOf("n1", "zone=a"), i)
	}
	return books
}

func anyWebPod(string) api.ReservationOwner { return selecting("app=web")[0] }

func TestOnlyLikelyBookingsAreTested(t *testing.T) {
	expression := func(requirement metav1.LabelSelectorRequirement) api.ReservationOwner {
		return api.ReservationOwner{LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}}}
	}
	for name, test := range map[string]struct {
		owner func(id string) api.ReservationOwner
		pod   podEdit
	}{
		"second label": {func(id string) api.ReservationOwner { return selecting("app=web,job=" + id)[0] }, podLabels("app=web,job=r7")},
		"choice of values": {func(id string) api.ReservationOwner {
			return expression(metav1.LabelSelectorRequirement{Key: "job", Operator: metav1.LabelSelectorOpIn, Values: []string{"any", id}})
		}, podLabels("job=r7")},
		"label key": {func(id string) api.ReservationOwner {
			return expression(metav1.LabelSelectorRequirement{Key: id, Operator: metav1.LabelSelectorOpExists})
		}, podLabels("r7=x")},
		"object": {func(id string) api.ReservationOwner {
			return api.ReservationOwner{Object: &corev1.ObjectReference{Name: id}}
		}, func(p *corev1.Pod) { p.Name = "r7" }},
		"controller": {func(id string) api.ReservationOwner {
			return api.ReservationOwner{Controller: &api.ControllerReference{OwnerReference: metav1.OwnerReference{Name: id}}}
		}, func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Name: "r7"}} }},
		"affinity name":     {anyWebPod, affinity(`{"name":"r7"}`)},
		"affinity selector": {anyWebPod, affinity(`{"reservationSelector":{"zone":"a","id":"r7"}}`)},
		"affinity term":     {anyWebPod, affinity(terms(`[{"matchExpressions":[{"key":"id","operator":"In","values":["r7","none"]}]}]`))},
	} {
		t.Run(name, func(t *testing.T) {
			books, pod := thousand(test.owner), webPod("p", "cpu=1", test.pod)
			candidates, _ := books.index.candidates(pod)
			if tested, got := candidates.size(), namesOf(books.Matching(pod)); tested != 1 || got != "r7" {
				t.Errorf("tested %d Reservations and found %q, want r7 alone", tested, got)
			}
		})
	}
}

func TestAnOwnerIsMatchedWithoutAllocating(t *testing.T) {
	books, pod := variedBooks(), webPod("p", "cpu=1", affinity(`{"reservationSelector":{"tier":"gold"}}`))
	if allocations := testing.AllocsPerRun(10, func() { books.Matching(pod)[0].Admits(pod) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkMatching(b *testing.B) {
	books := thousand(anyWebPod)
	for name, pod := range map[string]*model.Pod{
		"none": webPod("p", "cpu=1", podLabels("app=db")),
		"one":  webPod("p", "cpu=1", affinity(`{"reservationSelector":{"id":"r7"}}`)),
		"all":  webPod("p", "cpu=1", affinity(`{"reservationSelector":{"zone":"a"}}`)),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				books.Matching(pod)
			}
		})
	}
}

func BenchmarkRebook(b *testing.B) {
	books, node := thousand(anyWebPod), nodeOf("n1", "zone=a")
	standIn := books.Get("r500").StandIn
	for b.Loop() {
		books.Remove(standIn.UID)
		books.Add(standIn, node, 500)
	}
}
