package scenarios

import (
	"testing"
	"time"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func quotaReservation(name, requests string) ReservationBuilder {
	return reservationOf(name, requests).Label(keys.LabelQuotaName, "q")
}

func TestQuotaChecksAReservationThatItDoesNotCharge(t *testing.T) {
	// With shares on, the idle quota has none until the Reservation asks.
	for _, args := range []string{"enableRuntimeQuota: false", ""} {
		c := New(t, quotaArgs(args), Node("n", "cpu=20"), Quota("q", "", "cpu=5"),
			quotaReservation("r1", "cpu=4"), quotaReservation("r2", "cpu=4"), quotaReservation("large", "cpu=6"))
		c.ExpectPlaced("r1", "r2")
		c.ExpectWaiting("large", model.WaitingForQuota, "quotaName: q")
		quotaExpectUsed(t, c, "q=0")

		c.Apply(reservationOwner("first", "cpu=4").InQuota("q"))
		quotaExpectUsed(t, c, "q=4")
		c.Apply(reservationOwner("second", "cpu=4").InQuota("q"))
		c.ExpectWaiting("second", model.WaitingForQuota, "quotaName: q", "used: cpu:4")
	}
}

func TestQuotaThatPaysForAReservationKeepsItForTheOwners(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=20"), Quota("q", "cpu=4", "cpu=4"), quotaReservation("r", "cpu=4").Reusable(reservationAligned))
	quotaExpectUsed(t, c, "q=4")
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaNonPreemptibleUsed, "q=4")

	c.Apply(Pod("outsider", "cpu=1").InQuota("q"))
	c.ExpectWaiting("outsider", model.WaitingForQuota, "over its max of 4 cpu")

	c.Apply(reservationOwner("owner", "cpu=3").InQuota("q"))
	reservationExpectUse(t, c, "owner", "r")
	quotaExpectUsed(t, c, "q=4")
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaNonPreemptibleUsed, "q=1")

	// The node has room for what the Reservation lacks, but the quota has none.
	c.Apply(reservationOwner("greedy", "cpu=2").InQuota("q"))
	c.ExpectWaiting("greedy", model.WaitingForQuota, "quotaName: q")
	c.Delete(Pod("greedy", ""))

	c.Delete(Pod("owner", ""))
	c.ExpectPlaced("r")
	quotaExpectUsed(t, c, "q=4")
	c.Delete(reservationOf("r", ""))
	c.ExpectPlaced("outsider")
	quotaExpectUsed(t, c, "q=1")
}

func TestQuotaChargesAnOwnerOnlyForWhatTheReservationLacks(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=20"), Quota("q", "cpu=4", "cpu=5"), quotaReservation("r", "cpu=4"))
	c.Apply(reservationOwner("owner", "cpu=5").InQuota("q"))
	reservationExpectUse(t, c, "owner", "r")
	quotaExpectUsed(t, c, "q=5")
}

func TestQuotaMinBoundsChargedReservations(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=20"), Quota("q", "cpu=5", "cpu=20"), Quota("idle", "cpu=13", "cpu=20"), quotaReservation("r1", "cpu=4"))
	c.Apply(quotaReservation("r2", "cpu=4"), reservationOf("in-default", "cpu=8"))
	c.ExpectPlaced("r1", "in-default")
	c.ExpectWaiting("r2", model.WaitingForQuota, "3 cpu over its min of 5 cpu")
	// It may pass its min into room that is promised to nobody.
	Edit(c, "idle", func(q *quotaObject) { q.Spec.Min = Amounts("cpu=12") })
	c.ExpectPlaced("r1", "r2", "in-default")
}

func TestQuotaOfAnOwnerAppliesInsideAnothersReservation(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=20"), Quota("q", "cpu=4", "cpu=4"), Quota("guest", "", "cpu=2"),
		quotaReservation("r", "cpu=4").Reusable(reservationAligned))
	c.Apply(reservationOwner("large", "cpu=3").InQuota("guest"), reservationOwner("small", "cpu=1").InQuota("guest"))
	c.ExpectWaiting("large", model.WaitingForQuota, "quotaName: guest")
	reservationExpectUse(t, c, "small", "r")
	quotaExpectUsed(t, c, "q=3,guest=1")
}

func TestQuotaIsFreedWhenAReservationEnds(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=20"), Quota("q", "cpu=8", "cpu=8"),
		quotaReservation("once", "cpu=4"), Reservation(Pod("brief", "cpu=4").InQuota("q"), "app=none").With(reservationLasting(time.Hour)))
	quotaExpectUsed(t, c, "q=8")
	c.Apply(reservationOwner("owner", "cpu=1").InQuota("q"))
	quotaExpectUsed(t, c, "q=5")
	c.Advance(time.Hour)
	quotaExpectUsed(t, c, "q=1")
}

func TestQuotaPassesAGangOfReservationsWholeAndThenItsOwners(t *testing.T) {
	member := func(name string) Object {
		return Reservation(Pod(name, "cpu=4").InGang("room", 2).InQuota("q"), "app=web")
	}
	c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4"), Quota("q", "cpu=7", "cpu=8"), Quota("idle", "cpu=1", "cpu=1"),
		member("r1"), member("r2"))
	quotaExpectWaiters(t, c, 2, model.WaitingForQuota, "over its min of 7 cpu")
	Edit(c, "q", func(q *quotaObject) { q.Spec.Min = Amounts("cpu=8") })
	c.ExpectPlaced("r1", "r2")

	c.Apply(reservationOwner("w1", "cpu=4").InGang("job", 2).InQuota("q"), reservationOwner("w2", "cpu=4").InGang("job", 2).InQuota("q"))
	c.ExpectPlaced("w1", "w2")
	quotaExpectUsed(t, c, "q=8")
}
