package status

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

// fixture is a keeper, and the writer that lists what it asks for.
type fixture struct {
	t       *testing.T
	keeper  *Keeper
	clock   *clocktesting.FakeClock
	foreign bool
	binding bool
	written []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, clock: clocktesting.NewFakeClock(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC))}
	f.keeper = NewKeeper(Config{
		Ledger: ledger.New(model.Settings{}, f.clock), Gangs: gang.NewRegistry(model.GangSettings{}), Writer: f, Clock: f.clock,
		Reservations: model.ReservationSettings{CollectGarbage: true, GCAfter: time.Hour, GCInterval: time.Minute},
		Owns:         func(*model.Pod) bool { return !f.foreign },
		Binding:      func(types.UID) bool { return f.binding },
		Expired:      func(uid types.UID) { f.log("expired %s", uid) },
	})
	return f
}

func (f *fixture) log(format string, args ...any) {
	f.written = append(f.written, fmt.Sprintf(format, args...))
}

func (f *fixture) SetWaiting(_ *model.Pod, wait model.Wait, events []model.Event) {
	f.log("%s, node %q, %d events", wait.Message, wait.NominatedNode, len(events))
}

func (f *fixture) SetReservationStatus(_ *model.Reservation, status schedulingv1alpha1.ReservationStatus, _ []model.Event) {
	f.log("Reservation %s", status.Phase)
}

func (f *fixture) SetPodGroupStatus(_ *model.PodGroup, updated model.Object) {
	f.log("PodGroup %s", updated.(*sigsv1alpha1.PodGroup).Status.Phase)
}

func (f *fixture) SetQuotaStatus(report quota.Report)        { f.log("quota %s", report.Quota.Name) }
func (f *fixture) DeleteReservation(*model.Reservation)      { f.log("delete") }
func (f *fixture) RemoveAnnotation(_ *model.Pod, key string) { f.log("remove %s", key) }
func (f *fixture) Record(about model.Ref, _ model.Event)     { f.log("event %s", about.Name) }
func (*fixture) Forget(types.UID)                            {}

// after lets time pass, and fails unless just these were written since the last call.
func (f *fixture) after(passed time.Duration, want ...string) {
	f.t.Helper()
	f.clock.Step(passed)
	for f.keeper.SyncNext(f.clock.Now()) {
		continue
	}
	f.keeper.SendWarnings()
	if !slices.Equal(f.written, want) {
		f.t.Fatalf("written %q, want %q", f.written, want)
	}
	f.written = nil
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), ResourceVersion: "1", CreationTimestamp: metav1.NewTime(f.clock.Now())}
}

func (f *fixture) reservation(phase schedulingv1alpha1.ReservationPhase) *model.Pod {
	object := &schedulingv1alpha1.Reservation{ObjectMeta: f.meta("r")}
	object.Spec.Template, object.Spec.TTL, object.Status.Phase = &corev1.PodTemplateSpec{}, &metav1.Duration{Duration: time.Minute}, phase
	return model.ParseReservation(object, func(string) (int32, bool) { return 0, false })
}

func TestWarningIsSentOnceForEachChange(t *testing.T) {
	f, ref := newFixture(t), model.Ref{Name: "p", UID: "p"}
	warn := func(problem string) { f.keeper.Warn(ref, model.Faults{{Field: "spec", Problem: problem}}) }
	warn("bad")
	f.after(0, "event p")
	warn("bad")
	f.after(0)
	warn("worse")
	f.after(0, "event p")
	warn("deleted before it was sent")
	f.keeper.ForgetWarnings(ref.UID)
	f.after(0)
}

func TestPodGroupIsWrittenOnceItHasSettled(t *testing.T) {
	for foreign, want := range map[bool][]string{false: {"PodGroup Pending"}, true: nil} {
		f := newFixture(t)
		f.foreign = foreign
		group := model.ParsePodGroup(&sigsv1alpha1.PodGroup{ObjectMeta: f.meta("g"), Spec: sigsv1alpha1.PodGroupSpec{MinMember: 2}})
		f.keeper.Gangs.SetPodGroup(group)
		f.keeper.SetPodGroup(group)
		member := &corev1.Pod{ObjectMeta: f.meta("p")}
		member.Labels = map[string]string{keys.LabelPodGroup: "g"}
		f.keeper.MemberChanged(nil, model.ParsePod(member))
		f.keeper.GangChanged(group.ID)
		f.after(SettleTime / 2)
		f.after(SettleTime/2, want...)
	}
}

func TestWaitingReservationExpiresUnlessItIsBeingBound(t *testing.T) {
	for binding, want := range map[bool][]string{false: {"Reservation Failed", "expired r"}, true: nil} {
		f := newFixture(t)
		f.keeper.SetReservation(f.reservation(schedulingv1alpha1.ReservationPending))
		f.after(time.Minute - time.Second)
		f.binding = binding
		f.after(time.Second, want...)
	}
}

func TestEndedReservationIsDeletedAtTheNextSweep(t *testing.T) {
	f := newFixture(t)
	f.keeper.SetReservation(f.reservation(schedulingv1alpha1.ReservationFailed))
	f.after(SettleTime)
	f.after(time.Hour)
	f.after(time.Minute, "delete")
}

func TestQuotaIsWrittenOnlyWhenItChanges(t *testing.T) {
	f := newFixture(t)
	object := &sigsv1alpha1.ElasticQuota{ObjectMeta: f.meta("q")}
	object.Spec.Max = model.Resources{corev1.ResourceCPU: 1000}.List()
	f.keeper.Ledger.Quotas.SetQuota(model.ParseElasticQuota(object))
	f.keeper.SyncQuotas()
	f.keeper.SyncQuotas()
	f.after(0, "quota q")
}

func TestNewMessageWaitsAndNominationDoesNot(t *testing.T) {
	for _, test := range []struct {
		peers int
		pause time.Duration
	}{{peers: 1, pause: 2 * time.Second}, {peers: 100, pause: 20 * time.Second}} {
		f, last := newFixture(t), &LastWrite{}
		w := Waiting{Pod: model.ParsePod(&corev1.Pod{ObjectMeta: f.meta("p")}), Reason: model.Failure{Err: errors.New("first")}, Peers: test.peers}
		f.keeper.WriteWaiting(w, last)
		f.after(0, `first, node "", 1 events`)

		w.Reason = model.Failure{Err: errors.New("second")}
		if due := last.NextDue(w, f.clock.Now()).Sub(f.clock.Now()); due != test.pause || !f.keeper.WriteWaiting(w, last) {
			t.Fatalf("with %d peers a new message is due in %v, or was not held back; want %v", test.peers, due, test.pause)
		}
		w.Node, w.Nominated = "n", true
		if due := last.NextDue(w, f.clock.Now()); due.After(f.clock.Now()) {
			t.Fatalf("a nomination is not due until %v", due)
		}
		f.keeper.WriteWaiting(w, last)
		f.after(0, `second, node "n", 1 events`)
	}
}

func TestHeldNodeIsLeftOutUnlessTheMessageSaysHeld(t *testing.T) {
	for message, node := range map[string]string{"failed": "", model.RoomHeld + " on node n as pods end": "n"} {
		f := newFixture(t)
		pod := model.ParsePod(&corev1.Pod{ObjectMeta: f.meta("p")})
		f.keeper.WriteWaiting(Waiting{Pod: pod, Reason: model.Failure{Err: errors.New(message)}, Node: "n", Held: true}, &LastWrite{})
		f.after(0, fmt.Sprintf("%s, node %q, 1 events", message, node))
	}
}
