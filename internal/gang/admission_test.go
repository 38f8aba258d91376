package gang

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

const a, b model.GangID = "ns/a", "ns/b"

var both = listing("ns/b", "ns/a")

func TestGangWaitsForItsPodGroupAndMembers(t *testing.T) {
	c := newCluster()
	c.create(a, 2, byLabel, withMin(1))
	c.expect(t, a, `WaitingForGang: PodGroup "ns/a" does not exist`)
	c.createPodGroup(a, 3)
	c.expect(t, a, waitsFor(a, 2, 3))
	c.create(a, 1, byLabel)
	c.expect(t, a, "ns/a needs 3 of 3")
}

func TestMembersThatCannotBePlacedDoNotCount(t *testing.T) {
	c := newCluster()
	c.create(a, 1, withMin(2))
	c.create(a, 1, terminating)
	c.create(a, 1, c.inPhase(corev1.PodFailed))
	c.create(a, 1, annotated(keys.AnnotationGangNetworkTopologySpec, "{"))
	held := c.create(a, 1, withGate)
	c.expect(t, a, waitsFor(a, 1, 2)+"; not counted: 1 with scheduling gates; not counted: 1 invalid")
	c.edit(held, func(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil })
	c.expect(t, a, "ns/a needs 2 of 2")
}

func TestPodGroupBeatsTheOldestMemberBeatsTheRest(t *testing.T) {
	c := newCluster()
	c.create(a, 1, annotated(keys.AnnotationGangMinAvailable, "two"))
	oldest := c.create(a, 1, withMin(2))
	c.create(a, 2, withMin(3))
	c.expect(t, a, "ns/a needs 2 of 4")
	c.createPodGroup(a, 4)
	c.expect(t, a, "ns/a needs 4 of 4")
	c.dropPodGroup(a)
	c.expect(t, a, "ns/a needs 2 of 4")
	c.drop(oldest)
	c.expect(t, a, "ns/a needs 3 of 3")
}

func TestGangWithoutAReadableMinimumWaits(t *testing.T) {
	c := newCluster()
	pods := c.create(a, 2)
	const missing = `gang "ns/a" has no PodGroup, and no member sets min-available`
	c.expect(t, a, "WaitingForGang: "+missing)
	if ref, faults := c.Faults(a); ref.Name != pods[0] || len(faults) != 1 || faults[0].Problem != missing {
		t.Errorf("Faults() = %v, %v; want the missing minimum on %s", ref, faults, pods[0])
	}

	c.edit(pods[1:], withMin(-1))
	c.expect(t, a, `Invalid: gang "ns/a" is invalid: Pod "ns/`+pods[1]+`": metadata.annotations[`+
		keys.AnnotationGangMinAvailable+`]: "-1" is not a whole number from 0 to 2147483647`)
	if _, faults := c.Faults(a); faults != nil {
		t.Errorf("Faults() = %v, which repeats the pod's own fault", faults)
	}
}

func TestInvalidPodGroupBlocksItsWholeGroup(t *testing.T) {
	c := newCluster()
	c.create(a, 1, withMin(1), both)
	c.createPodGroup(b, -1, both)
	c.expect(t, a, `Invalid: gang "ns/b" is invalid: PodGroup "ns/b": spec.minMember: must not be negative`)
}

func TestGroupSpansNamespaces(t *testing.T) {
	c := newCluster()
	list := listing("y/w", "x/ps")
	c.create("x/ps", 1, withMin(1), list)
	c.expect(t, "x/ps", `WaitingForGang: gang "y/w" has no PodGroup and no members`)
	c.create("y/w", 1, withMin(2), list)
	c.expect(t, "x/ps", waitsFor("y/w", 1, 2))

	c.TakeChanged()
	c.create("y/w", 1, withMin(2), list)
	if diff := cmp.Diff([]model.GangID{"x/ps", "y/w"}, c.TakeChanged()); diff != "" {
		t.Errorf("changed gangs (-want +got):\n%s", diff)
	}
	c.expect(t, "y/w", "x/ps needs 1 of 1, y/w needs 2 of 2")
	if id := c.Group("y/w").ID; id != "x/ps,y/w" {
		t.Errorf("group id = %s", id)
	}
}

func TestUnequalListsBlockTheGangsThatListEachOther(t *testing.T) {
	c := newCluster()
	c.create(a, 1, withMin(1), both)
	c.createPodGroup(b, 0, listing("ns/a", "ns/c"))
	const problem = `the gangs of a group must list the same gangs, but "ns/a" lists "ns/a,ns/b" and "ns/b" lists "ns/a,ns/b,ns/c"`
	for id, kind := range map[model.GangID]model.Kind{a: model.KindPod, b: model.KindPodGroup} {
		c.expect(t, id, "Invalid: "+problem)
		want := model.Faults{{Field: "metadata.annotations[" + keys.AnnotationGangGroups + "]", Problem: problem, Blocking: true}}
		if ref, faults := c.Faults(id); ref.Kind != kind || !slices.Equal(faults, want) {
			t.Errorf("Faults(%s) = %v, %v; want %v on the %s", id, ref, faults, want, kind)
		}
	}
	c.createPodGroup(b, 0, listing("ns/a"))
	c.expect(t, b, "ns/a needs 1 of 1, ns/b needs 0 of 0")
}

func TestOnlyTheGangThatListsAnotherWaitsForIt(t *testing.T) {
	c := newCluster()
	c.create(a, 1, withMin(1), both)
	listed := c.create(b, 1, withMin(1))
	const problem = `gang "ns/a" lists "ns/b" in its group, and waits for that gang to list it in return`
	c.expect(t, a, "WaitingForGang: "+problem)
	c.expect(t, b, "ns/b needs 1 of 1")
	if _, faults := c.Faults(a); len(faults) != 1 || faults[0].Problem != problem {
		t.Errorf("Faults(a) = %v, want %s", faults, problem)
	}
	if _, faults := c.Faults(b); faults != nil {
		t.Errorf("Faults(b) = %v, want none", faults)
	}
	c.edit(listed, both)
	c.expect(t, a, "ns/a needs 1 of 1, ns/b needs 1 of 1")
}

func TestAwaitingTheSameGangLinksNobody(t *testing.T) {
	c := newCluster()
	c.create(a, 1, withMin(1), both)
	c.create("other/d", 1, withMin(1), both)
	c.expect(t, a, `WaitingForGang: gang "ns/b" has no PodGroup and no members`)
	c.create(b, 1, withMin(1), both)
	c.expect(t, a, "ns/a needs 1 of 1, ns/b needs 1 of 1")
}

func TestPendingIsOrderedByAgeThenName(t *testing.T) {
	c := newCluster()
	pods := c.create(a, 3, withMin(1))
	tie := c.tick()
	c.edit([]string{pods[1], pods[0]}, func(pod *corev1.Pod) { pod.CreationTimestamp = tie })
	var got []string
	for _, pod := range c.Group(a).Gangs[0].Pending {
		got = append(got, pod.Name)
	}
	if diff := cmp.Diff([]string{pods[2], pods[0], pods[1]}, got); diff != "" {
		t.Errorf("pending (-want +got):\n%s", diff)
	}
}

func TestLateDeletionSparesThePodGroupThatTookTheName(t *testing.T) {
	c := newCluster()
	c.createPodGroup(a, 1)
	old := c.podGroups[a]
	c.createPodGroup(a, 2)
	c.RemovePodGroup(old)
	c.expect(t, a, waitsFor(a, 0, 2))
}

func TestShortfallSaysHowManyFit(t *testing.T) {
	member := model.ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "w"}})
	cause := missingObject{b}
	reason := Shortfall{Group: "ns/a,ns/b", Gang: a, Member: member, Cause: cause, Placed: 2, Need: 4}
	want := `only 2 of 4 required members of gang "ns/a" fit; for the next, PodGroup "ns/b" does not exist (GangGroup "ns/a,ns/b" gets rejected due to ` +
		`member Pod "ns/w" is unschedulable with reason "PodGroup "ns/b" does not exist", alreadyWaitForBound: 2)`
	if reason.String() != want || reason.Code() != cause.Code() {
		t.Errorf("got %s: %s\nwant %s: %s", reason.Code(), reason, cause.Code(), want)
	}
}

func TestBindAnnotations(t *testing.T) {
	want := map[string]string{
		"internal.scheduling.koordinator.sh/bind-gang-group-id":     "x/ps,y/w",
		"internal.scheduling.koordinator.sh/bind-gang-member-count": "3",
		"scheduling.koordinator.sh/bind-gang-group-id":              "x/ps,y/w",
		"scheduling.koordinator.sh/bind-gang-member-count":          "3",
	}
	if set, remove := BindAnnotations("x/ps,y/w", 3); !cmp.Equal(want, set) || remove != nil {
		t.Errorf("three members: set %v, remove %v", set, remove)
	}
	set, remove := BindAnnotations("x/ps,y/w", 1)
	for _, key := range remove {
		delete(want, key)
	}
	if set != nil || len(want) > 0 {
		t.Errorf("one member: set %v, keep %v", set, want)
	}
}
