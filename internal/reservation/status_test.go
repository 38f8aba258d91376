package reservation

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// describe prints conditions as type=status/reason@transition/probe.
func describe(status api.ReservationStatus) string {
	text := fmt.Sprint(status.Phase, " ", model.ResourcesOf(status.Allocated))
	for _, owner := range status.CurrentOwners {
		text += " " + owner.Namespace + "/" + owner.Name
	}
	for _, c := range status.Conditions {
		text += fmt.Sprintf(" %s=%s/%s@%v/%v", c.Type, c.Status, c.Reason, c.LastTransitionTime.Sub(at(0)), c.LastProbeTime.Sub(at(0)))
	}
	return text
}

func TestStatus(t *testing.T) {
	const scheduled = " Scheduled=True/Scheduled@0s/0s"
	const ready, expired = scheduled + " Ready=True/Available@0s/0s", " Ready=False/Expired@30s/30s"
	expires := func(seconds int64) edit {
		return func(r *api.Reservation) { r.Spec.Expires = ptr.To(metav1.NewTime(at(seconds))) }
	}
	for name, test := range map[string]struct {
		standIn  *model.Pod
		owners   []*model.Pod
		nodeGone bool
		// want is the status 30 seconds after creation, or empty for no change.
		want string
	}{
		"idle": {standIn: reserve("r", "cpu=6", ttl(31*time.Second))},
		"owners": {
			standIn: reserve("r", "cpu=4"),
			owners:  []*model.Pod{webPod("b", "cpu=4,memory=1Gi", on("n1")), webPod("a", "cpu=2", on("n1")), webPod("c", "cpu=1", on("n2"))},
			want:    "Available cpu:6 default/a default/b" + ready,
		},
		"single use": {
			standIn: reserve("r", "cpu=6", once), owners: []*model.Pod{webPod("a", "cpu=2", on("n1"))},
			want: "Succeeded cpu:2 default/a" + scheduled + " Ready=False/Succeeded@30s/30s",
		},
		"ttl":               {standIn: reserve("r", "cpu=6", ttl(30*time.Second)), want: "Failed <empty>" + scheduled + expired},
		"expires":           {standIn: reserve("r", "cpu=6", expires(30)), want: "Failed <empty>" + scheduled + expired},
		"expires beats ttl": {standIn: reserve("r", "cpu=6", ttl(time.Second), expires(60))},
		"zero ttl":          {standIn: reserve("r", "cpu=6", ttl(0), expires(1))},
		"node is gone":      {standIn: reserve("r", "cpu=6"), nodeGone: true, want: "Failed <empty>" + scheduled + expired},
		"pending":           {standIn: reserve("r", "cpu=6", pending), nodeGone: true},
		"pending expires":   {standIn: reserve("r", "cpu=6", pending, ttl(time.Second)), want: "Failed <empty>" + expired},
		"became invalid":    {standIn: reserve("r", "cpu=6", invalid), want: "Available <empty>" + scheduled + " Ready=False/Invalid@30s/30s"},
		"ended is frozen": {
			standIn: reserve("r", "cpu=6", ttl(time.Second), func(r *api.Reservation) { r.Status.Phase = api.ReservationSucceeded }),
			owners:  []*model.Pod{webPod("a", "cpu=2", on("n1"))},
		},
	} {
		t.Run(name, func(t *testing.T) {
			books, before := booksOf(), test.standIn.Reservation.Object.DeepCopy()
			for _, pod := range test.owners {
				books.AddOwner("r", pod, pod.NodeName)
			}
			status, changed := books.Status(test.standIn, !test.nodeGone, at(30))
			if got := describe(status); changed != (test.want != "") || changed && got != test.want {
				t.Errorf("got %q (changed: %t), want %q", got, changed, test.want)
			}
			if again, changed := books.Status(stored(test.standIn, status), !test.nodeGone, at(30).Add(time.Millisecond)); changed {
				t.Errorf("once written, it changes again to %s", describe(again))
			}
			if diff := cmp.Diff(before, test.standIn.Reservation.Object); diff != "" {
				t.Errorf("the object was modified:\n%s", diff)
			}
		})
	}
}

func TestWaitingThenPlaced(t *testing.T) {
	standIn := reserve("r", "cpu=6,pods=2", pending)
	for i, step := range []struct {
		message string
		changed bool
		want    string
	}{
		{"no cpu", true, "0s/0s"}, {"no cpu", false, "0s/0s"}, {"no memory", true, "0s/2s"},
	} {
		status, changed := Waiting(standIn, model.Unschedulable, step.message, at(int64(i)))
		if got := describe(status); changed != step.changed || got != "Pending <empty> Scheduled=False/Unschedulable@"+step.want {
			t.Errorf("step %d: got %q (changed: %t)", i, got, changed)
		}
		standIn = stored(standIn, status)
	}

	status := Placed(standIn, "n2", at(5))
	if got, want := describe(status), "Available <empty> Scheduled=True/Scheduled@5s/5s Ready=True/Available@5s/5s"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	standIn = stored(standIn, status)
	if standIn.NodeName != "n2" || standIn.Reservation.Allocatable.String() != "cpu:6,pods:2" {
		t.Errorf("holds %v on %q", standIn.Reservation.Allocatable, standIn.NodeName)
	}
	if _, changed := Waiting(standIn, model.Unschedulable, "late", at(6)); changed {
		t.Error("a late refusal undid the placement")
	}
}

func TestCollectable(t *testing.T) {
	advance := func(standIn *model.Pod, seconds int64) *model.Pod {
		status, _ := booksOf().Status(standIn, true, at(seconds))
		return stored(standIn, status)
	}
	ended := func(edits ...edit) *model.Pod {
		return advance(advance(reserve("r", "cpu=1", append(edits, ttl(30*time.Second))...), 10), 30)
	}
	settings := model.ReservationSettings{CollectGarbage: true, GCAfter: 2 * time.Minute}
	for name, test := range map[string]struct {
		standIn    *model.Pod
		nodeExists bool
		settings   model.ReservationSettings
		want       time.Time
	}{
		"after the delay":    {ended(), true, settings, at(150)},
		"node is gone":       {ended(), false, settings, at(30)},
		"never had a node":   {ended(pending), false, settings, at(150)},
		"was not ready":      {ended(invalid), true, settings, at(150)},
		"already on its way": {ended(deleting), true, settings, time.Time{}},
		"switched off":       {ended(), true, model.ReservationSettings{}, time.Time{}},
		"has not ended":      {reserve("r", "cpu=1"), false, settings, time.Time{}},
	} {
		t.Run(name, func(t *testing.T) {
			if got, found := Collectable(test.standIn, test.nodeExists, test.settings); !got.Equal(test.want) || found == test.want.IsZero() {
				t.Errorf("got %v, %t; want %v", got, found, test.want)
			}
		})
	}
}
