package scenarios

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// readyPlaceholder runs on node n, for the pods that reservationOwner returns.
func readyPlaceholder(name, requests string) PodBuilder {
	return Pod(name, requests).KeepingPlaceFor("app", "web").On("n").With(MakeReady)
}

func expectInPlaceOf(t *testing.T, c *Cluster, owner, placeholder string) {
	t.Helper()
	c.Settle()
	pod, held := Get[*corev1.Pod](c, owner), Get[*corev1.Pod](c, placeholder)
	got, want := pod.Annotations[keys.AnnotationReservationAllocated], fmt.Sprintf(`{"name":%q,"uid":%q}`, held.Name, held.UID)
	if got != want || pod.Spec.NodeName != held.Spec.NodeName {
		t.Fatalf("%s is on %q and uses %q, want %s; %v", owner, pod.Spec.NodeName, got, want, c.Waits()[owner])
	}
	checkNothingOverfull(t, c)
	checkAgainstFreshEngine(t, c)
}

func TestOneOwnerTakesThePlaceOfAReadyPlaceholder(t *testing.T) {
	for _, plain := range []bool{false, true} {
		placeholder := Pod("placeholder", "cpu=8").KeepingPlaceFor("app", "web")
		c := New(t, Options{PlainOnly: plain}, Node("n", "cpu=10"), placeholder)
		c.ExpectPlaced("placeholder")
		c.Apply(Pod("stranger", "cpu=6"), reservationOwner("too-large", "cpu=11"), reservationOwner("owner", "cpu=6"))
		c.ExpectPlaced("placeholder")
		Edit(c, "placeholder", MakeReady)
		expectInPlaceOf(t, c, "owner", "placeholder")

		// Both count in full, until the user's controller deletes the placeholder.
		c.Restart()
		c.Apply(reservationOwner("second", "cpu=1"))
		c.ExpectWaiting("second", model.Unschedulable, "1 Reservation(s) are already allocated")
		c.Delete(placeholder)
		c.ExpectPlaced("owner", "second")
	}
}

func TestAPlaceholderStaysTakenWhenItsOwnerIsRelabelled(t *testing.T) {
	for _, placeholder := range []string{"p", "kube-system/p"} {
		c := New(t, Options{}, Node("n", "cpu=10"), readyPlaceholder(placeholder, "cpu=8"), reservationOwner("first", "cpu=6"))
		expectInPlaceOf(t, c, "first", placeholder)
		Edit(c, "first", func(pod *corev1.Pod) { delete(pod.Labels, "app") })
		c.Apply(reservationOwner("second", "cpu=1"))
		c.ExpectWaiting("second", model.Unschedulable, "1 Reservation(s) are already allocated")
		c.Restart()
		c.ExpectWaiting("second", model.Unschedulable, "1 Reservation(s) are already allocated")
	}
}

func TestAnotherTenantCannotMarkAPlaceholderAsTaken(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=10"), readyPlaceholder("p", "cpu=8"))
	claim := fmt.Sprintf(`{"name":"p","uid":%q}`, Get[*corev1.Pod](c, "p").UID)
	c.Apply(Pod("blue/liar", "cpu=1").On("n").Annotate(keys.AnnotationReservationAllocated, claim), reservationOwner("owner", "cpu=6"))
	c.ExpectPlaced("p", "blue/liar", "owner")
}

func TestPlaceholdersThatNobodyCanTake(t *testing.T) {
	fresh := func() PodBuilder { return readyPlaceholder("placeholder", "cpu=8") }
	for name, placeholder := range map[string]PodBuilder{
		"marked as taken":      fresh().Annotate(keys.AnnotationReservationCurrentOwner, `{"namespace":"a","name":"web-0","uid":"1"}`),
		"without owners":       fresh().Annotate(keys.AnnotationReservationOwners, ""),
		"with malformed ones":  fresh().Annotate(keys.AnnotationReservationOwners, "[{"),
		"with an empty entry":  fresh().Annotate(keys.AnnotationReservationOwners, "[{}]"),
		"inside a Reservation": fresh().Annotate(keys.AnnotationReservationAllocated, `{"name":"r","uid":"r"}`),
		"of another tenant":    readyPlaceholder("blue/placeholder", "cpu=8"),
		"of another tenant that names the namespace": readyPlaceholder("blue/placeholder", "cpu=8").
			Annotate(keys.AnnotationReservationOwners, `[{"object":{"namespace":"default"}}]`),
	} {
		t.Run(name, func(t *testing.T) {
			ignoring := Pod("kube-system/ignoring", "cpu=6").Label(keys.LabelReservationIgnored, "true")
			New(t, Options{}, Node("n", "cpu=10"), placeholder, reservationOwner("owner", "cpu=6"), ignoring).ExpectPlaced(NameOf(placeholder))
		})
	}
}

func TestPlaceholdersServeOtherNamespacesOnlyIfTrusted(t *testing.T) {
	shared := Options{Tune: func(s *model.Settings) { s.Quotas.IsolateTenants = false }}
	for placeholder, options := range map[string]Options{"kube-system/p": {}, "blue/p": shared} {
		expectInPlaceOf(t, New(t, options, Node("n", "cpu=10"), readyPlaceholder(placeholder, "cpu=8"), reservationOwner("owner", "cpu=6")), "owner", placeholder)
	}
}

func TestAnOwnerPrefersThePlaceholderThatItFillsAndMaySelectOne(t *testing.T) {
	c := New(t, Options{}, Node("empty", "cpu=64"), Node("m", "cpu=10"), Node("n", "cpu=10"),
		readyPlaceholder("loose", "cpu=8").On("m"), readyPlaceholder("gold", "cpu=8").Label("tier", "gold").On("empty"), readyPlaceholder("tight", "cpu=4"),
		reservationDependant("choosy", "cpu=3", `{"reservationSelector":{"tier":"gold"}}`), reservationOwner("owner", "cpu=3"))
	expectInPlaceOf(t, c, "choosy", "gold")
	expectInPlaceOf(t, c, "owner", "tight")
}

func TestAPlaceholderCountsAsAligned(t *testing.T) {
	const conflict = "node(s) reservation allocate policy conflict"
	c := New(t, Options{}, Node("n", "cpu=10"), readyPlaceholder("placeholder", "cpu=1"), reservationOf("unset", "cpu=1"))
	c.ExpectWaiting("unset", model.Unschedulable, conflict)

	// A tenant's label keeps no other team's Reservation off a node.
	c.Apply(Reservation(Pod("blue/of-another-team", "cpu=1"), "app=db"))
	c.ExpectPlaced("placeholder", "of-another-team")
	c.Apply(Pod("late", "cpu=1").KeepingPlaceFor("app", "web"))
	c.ExpectWaiting("late", model.Unschedulable, conflict)

	c.Apply(reservationOwner("owner", "cpu=1"))
	c.ExpectPlaced("placeholder", "of-another-team", "owner", "unset")
}

func TestAPlaceholderGivesNoQuotaAndNoShelter(t *testing.T) {
	t.Run("its owner must fit the quota beside it", func(t *testing.T) {
		c := New(t, Options{}, Node("n", "cpu=16"), Quota("team", "cpu=8", "cpu=8"),
			readyPlaceholder("placeholder", "cpu=8").InQuota("team"), reservationOwner("owner", "cpu=8").InQuota("team"))
		c.ExpectWaiting("owner", model.WaitingForQuota)
	})
	t.Run("its owner can be preempted", func(t *testing.T) {
		c := New(t, Options{}, Node("n", "cpu=10"), readyPlaceholder("placeholder", "cpu=4").Priority(100), reservationOwner("owner", "cpu=4"))
		expectInPlaceOf(t, c, "owner", "placeholder")
		c.Apply(Pod("urgent", "cpu=6").Priority(10))
		c.ExpectPlaced("placeholder", "urgent")
	})
	t.Run("it can be preempted, also by an owner that needs more", func(t *testing.T) {
		c := New(t, Options{}, Node("n", "cpu=10"), readyPlaceholder("first", "cpu=5"), readyPlaceholder("second", "cpu=5"), reservationOwner("owner", "cpu=10").Priority(10))
		c.Settle()
		if len(c.Evicted) != 1 || c.Placements()["owner"] != "n" {
			t.Errorf("evicted %v and placed %v", c.Evicted, c.Placements())
		}
		checkNothingOverfull(t, c)
	})
}

func TestAnOwnerGetsThePlaceholdersCardAndCPUs(t *testing.T) {
	const requests = "cpu=4,memory=1Gi,koordinator.sh/gpu=100"
	cards := GPUs("n", 1, "16Gi")
	c := New(t, Options{}, Node("n", "cpu=4,memory=64Gi").Offering(cards), cards, Topology("n", "cpu=4,memory=64Gi"),
		Pod("placeholder", requests).Pinned().KeepingPlaceFor("app", "web"))
	c.Settle()
	Edit(c, "placeholder", MakeReady)
	c.Apply(reservationOwner("owner", requests).Pinned())
	expectInPlaceOf(t, c, "owner", "placeholder")
	for _, key := range []string{keys.AnnotationDeviceAllocated, keys.AnnotationResourceStatus} {
		if got, want := Get[*corev1.Pod](c, "owner").Annotations[key], Get[*corev1.Pod](c, "placeholder").Annotations[key]; got != want || got == "" {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}
