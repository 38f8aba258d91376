package reservation

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

func TestRemainder(t *testing.T) {
	share := annotated(keys.AnnotationNodeReservation, `{"reservedCPUs":"0-1"}`)
	for name, test := range map[string]struct {
		standIn           *model.Pod
		owner             *model.Pod
		remainder, usable string
	}{
		"use is not counted twice": {reserve("r", "cpu=6,pods=3"), webPod("p", "cpu=4,memory=1Gi", on("n1")), "cpu:2", "cpu:2"},
		"overflow leaves nothing":  {reserve("r", "cpu=4,memory=2Gi"), webPod("p", "cpu=6", on("n1")), "memory:2Gi", "memory:2Gi"},
		"owner on another node":    {reserve("r", "cpu=6"), webPod("p", "cpu=4", on("n2")), "cpu:6", "cpu:6"},
		"share is not usable":      {reserve("r", "cpu=6", share), webPod("p", "cpu=1", on("n1")), "cpu:5", "cpu:3"},
		"overflow spares share":    {reserve("r", "cpu=6", share), webPod("p", "cpu=6", on("n1")), "cpu:2", "<empty>"},
		"finished owner": {
			reserve("r", "cpu=6"), webPod("p", "cpu=4", on("n1"), func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }), "cpu:6", "cpu:6",
		},
	} {
		t.Run(name, func(t *testing.T) {
			books := booksOf(test.standIn)
			info := books.Get("r")
			kept := info.Remainder()
			books.AddOwner("r", test.owner, test.owner.NodeName)
			if info.Remainder().String() != test.remainder || info.Usable().String() != test.usable {
				t.Errorf("remainder %v, usable %v; want %s, %s", info.Remainder(), info.Usable(), test.remainder, test.usable)
			}
			if kept.String() != test.standIn.Requests.String() {
				t.Errorf("the remainder from before the owner changed to %v", kept)
			}
		})
	}
}

func TestAdmits(t *testing.T) {
	only := func(name string) edit {
		return annotated(keys.AnnotationReservationRestrictedOptions, `{"resources":["`+name+`"]}`)
	}
	const cpu, memory = "Reservation(s) Insufficient cpu", "Reservation(s) Insufficient memory"
	// Each Reservation already has an owner of 2 CPUs.
	for name, test := range map[string]struct {
		standIn  *model.Pod
		requests string
		want     []string
	}{
		"Aligned may overflow":      {reserve("r", "cpu=4,pods=1", aligned), "cpu=6", nil},
		"fits exactly":              {reserve("r", "cpu=4", restricted), "cpu=2", nil},
		"too large":                 {reserve("r", "cpu=4,memory=1Gi", restricted), "cpu=3,memory=2Gi", []string{cpu, memory}},
		"unreserved resource":       {reserve("r", "cpu=4", restricted), "cpu=1,memory=9Gi", nil},
		"owner cap":                 {reserve("r", "cpu=4,pods=1", restricted), "cpu=1", []string{"Reservation(s) Too many pods"}},
		"below the owner cap":       {reserve("r", "cpu=4,pods=2", restricted), "cpu=1", nil},
		"options narrow the rule":   {reserve("r", "cpu=4,memory=1Gi", restricted, only("memory")), "cpu=3,memory=2Gi", []string{memory}},
		"options name nothing held": {reserve("r", "cpu=4", restricted, only("memory")), "cpu=3", []string{cpu}},
		"ignored resources":         {reserve("r", "a.io/x=1,b.io/y=1", restricted), "a.io/x=2,b.io/y=2", nil},
		"not in an ignored group":   {reserve("r", "b.io.net/y=1", restricted), "b.io.net/y=2", []string{"Reservation(s) Insufficient b.io.net/y"}},
	} {
		t.Run(name, func(t *testing.T) {
			books := NewBooks(model.ReservationSettings{IgnoredResources: []corev1.ResourceName{"a.io/x"}, IgnoredResourceGroups: []string{"b.io"}})
			books.AddOwner("r", webPod("first", "cpu=2"), "n1")
			got := books.Add(test.standIn, nodeOf("n1", ""), 0).Admits(webPod("p", test.requests))
			if !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestFill(t *testing.T) {
	pod := webPod("p", "cpu=3,memory=2Gi")
	for room, want := range map[string]int64{
		"cpu=8": 37, "cpu=4": 75, "cpu=4,pods=2": 75, "cpu=3,memory=4Gi": 75, "cpu=2,memory=2Gi": 50, "": 0,
	} {
		if got := booksOf(reserve("r", room)).Get("r").Fill(pod); got != want {
			t.Errorf("fill of %q is %d, want %d", room, got, want)
		}
	}
}

func TestPrefer(t *testing.T) {
	order := func(value string) edit { return labelled(keys.LabelReservationOrder + "=" + value) }
	books := booksOf(
		reserve("a-large", "cpu=8"), reserve("b-large", "cpu=8", order("0")), reserve("c-small", "cpu=4"),
		reserve("d-fifth", "cpu=8", order("5")), reserve("e-fifth", "cpu=4", order("5")), reserve("f-first", "cpu=9", order("-1")))
	pod := webPod("p", "cpu=3")
	ranked := slices.Clone(books.Matching(pod))
	slices.Reverse(ranked)
	slices.SortFunc(ranked, func(a, b *Info) int { return Prefer(a, b, pod) })
	if got, want := namesOf(ranked), "f-first e-fifth d-fifth c-small a-large b-large"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPolicyConflict(t *testing.T) {
	unset, set := reserve("new", "cpu=1", pending), reserve("new", "cpu=1", pending, aligned)
	for name, test := range map[string]struct {
		present, placed *model.Pod
		want            bool
	}{
		"unset beside set":   {reserve("r", "cpu=1", restricted), unset, true},
		"set beside unset":   {reserve("r", "cpu=1"), set, true},
		"both set":           {reserve("r", "cpu=1", restricted), set, false},
		"both unset":         {reserve("r", "cpu=1"), unset, false},
		"in flight":          {reserve("r", "cpu=1", pending), set, true},
		"being deleted":      {reserve("r", "cpu=1", deleting), set, false},
		"single use is made": {reserve("r", "cpu=1", once), set, false},
	} {
		t.Run(name, func(t *testing.T) {
			books := booksOf(test.present)
			books.AddOwner("r", webPod("p", "cpu=1"), "n1")
			if got := books.PolicyConflict(test.placed, 0); got != test.want {
				t.Errorf("got %t, want %t", got, test.want)
			}
			if books.PolicyConflict(test.placed, 1) {
				t.Error("conflict on an empty node")
			}
		})
	}
}

func TestAllocatedAnnotationIsReadBack(t *testing.T) {
	key, value := AllocatedAnnotation(booksOf(reserve("r", "cpu=1")).Get("r").StandIn)
	pod := webPod("p", "", func(p *corev1.Pod) { p.Annotations[key] = value })
	if value != `{"name":"r","uid":"r"}` || pod.Reservations.Allocated != "r" {
		t.Errorf("wrote %s, read %q", value, pod.Reservations.Allocated)
	}
}
