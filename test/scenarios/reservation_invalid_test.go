package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func reservationBadSelector(r *reservationObject) {
	r.Spec.Owners[0].LabelSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "app", Operator: "Near"}}
}

func TestReservationInputThatIsBadSaysSoOnce(t *testing.T) {
	edited := func(edit func(*reservationObject)) Object { return reservationOf("bad", "cpu=1").With(edit) }
	annotated := func(key, value string) Object {
		return reservationOf("bad", "cpu=1").Reusable(reservationRestricted).With(func(r *reservationObject) { r.Annotations[key] = value })
	}
	tests := map[string]struct {
		object Object
		field  string
		waits  bool
	}{
		"no containers":    {edited(func(r *reservationObject) { r.Spec.Template.Spec.Containers = nil }), "spec.template.spec.containers", true},
		"no owners":        {edited(func(r *reservationObject) { r.Spec.Owners = nil }), "spec.owners", true},
		"owner selector":   {edited(reservationBadSelector), "spec.owners[0].labelSelector", true},
		"policy":           {reservationOf("bad", "cpu=1").Reusable("Loose"), "spec.allocatePolicy", true},
		"negative request": {reservationOf("bad", "cpu=-1"), "cpu", true},
		"template selector": {
			Reservation(Pod("bad", "cpu=1").ApartFrom("a b=c", corev1.LabelHostname), "app=web"), "spec.template.spec.affinity.podAntiAffinity", true,
		},
		"restricted options": {annotated(keys.AnnotationReservationRestrictedOptions, "["), keys.AnnotationReservationRestrictedOptions, true},
		"resize":             {annotated(keys.AnnotationReservationResizeAllocatable, `{"resources":{"cpu":"lots"}}`), keys.AnnotationReservationResizeAllocatable, true},
		"pre-allocation":     {edited(func(r *reservationObject) { r.Spec.PreAllocation = true }), "spec.allocatePolicy", true},
		"resource claims": {
			edited(func(r *reservationObject) {
				r.Spec.Template.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}}
			}), "resourceClaims", true,
		},
		"set-aside share":      {annotated(keys.AnnotationNodeReservation, "{"), keys.AnnotationNodeReservation, false},
		"order":                {reservationOf("bad", "cpu=1").Label(keys.LabelReservationOrder, "first"), keys.LabelReservationOrder, false},
		"priority":             {reservationOf("bad", "cpu=1").Label(keys.LabelPriority, "high"), keys.LabelPriority, false},
		"negative ttl":         {edited(reservationLasting(-time.Hour)), "spec.ttl", false},
		"affinity is not JSON": {reservationDependant("bad", "cpu=1", "{"), keys.AnnotationReservationAffinity, true},
		"affinity selector":    {reservationDependant("bad", "cpu=1", `{"reservationSelector":{"a b":"c"}}`), "reservationSelector", true},
		"exact match":          {Pod("bad", "cpu=1").Annotate(keys.AnnotationExactMatchReservation, "cpu"), keys.AnnotationExactMatchReservation, true},
		"pod as a Reservation": {Pod("bad", "cpu=1").Label(keys.LabelOperatingMode, "Reservation"), keys.AnnotationReservationOwners, false},
		"allocation record":    {Pod("bad", "cpu=1").Annotate(keys.AnnotationReservationAllocated, "{"), keys.AnnotationReservationAllocated, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=8"), test.object, Pod("good", "cpu=1"))
			if test.waits {
				c.ExpectPlaced("good")
				c.ExpectWaiting("bad", model.Invalid, test.field)
			} else {
				c.ExpectPlaced("good", "bad")
			}
			gangExpectRest(t, c)
			gangExpectEvent(t, c, "bad", "Invalid", test.field)
			if events := c.EventsOf("bad"); len(events) != 1 {
				t.Errorf("got the events %+v, want one", events)
			}
		})
	}
}

func TestReservationIsPlacedOnceItIsCorrected(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), reservationOf("r", "cpu=4").With(reservationBadSelector))
	c.ExpectWaiting("r", model.Invalid)
	Edit(c, "r", func(r *reservationObject) { r.Spec.Owners[0].LabelSelector.MatchExpressions = nil })
	c.ExpectPlaced("r")
}

func TestReservationThatTurnsInvalidKeepsItsRoomAndTakesNoOwner(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=4"), reservationOf("r", "cpu=4").Reusable(reservationAligned))
	Edit(c, "r", func(r *reservationObject) { r.Spec.AllocatePolicy = "Loose" })
	c.Apply(reservationOwner("owner", "cpu=1"), Pod("outsider", "cpu=1"))
	c.ExpectPlaced("r")
	c.ExpectWaiting("owner", model.Unschedulable, "1 Reservation(s) are invalid or being deleted")
	reservationExpectConditions(t, c, "r", "Scheduled=True/Scheduled", "Ready=False/Invalid")
	gangExpectEvent(t, c, "r", "Invalid", "spec.allocatePolicy")

	Edit(c, "r", func(r *reservationObject) { r.Spec.AllocatePolicy = reservationAligned })
	c.ExpectPlaced("r", "owner")
	reservationExpectConditions(t, c, "r", "Scheduled=True/Scheduled", "Ready=True/Available")
}
