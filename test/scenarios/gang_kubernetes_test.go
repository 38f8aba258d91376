package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func expectInitiallyScheduled(t *testing.T, c *Cluster, want string) {
	t.Helper()
	c.Settle()
	group := Get[*schedulingv1beta1.PodGroup](c, "g")
	got := group.Status.Conditions
	if len(got) != 1 || got[0].Type != schedulingv1beta1.PodGroupInitiallyScheduled || got[0].ObservedGeneration != group.Generation ||
		!strings.HasPrefix(fmt.Sprint(got[0].Status, " ", got[0].Reason, " ", got[0].Message), want) {
		t.Fatalf("the conditions are %+v, want %q", got, want)
	}
}

func TestKubernetesConditionNeverReturnsFromTrue(t *testing.T) {
	c := New(t, Options{}, append(numberedNodes(2, "cpu=8"), KubernetesPodGroup("g", 3))...)
	c.Apply(copiesOf(3, Pod("w", "cpu=8").InKubernetesPodGroup("g"))...)
	expectInitiallyScheduled(t, c, "False Unschedulable minCount (3) cannot be satisfied")
	c.Apply(Node("third", "cpu=8"))
	expectInitiallyScheduled(t, c, "True Scheduled")
	c.Delete(Pod("w-0", ""))
	c.Apply(Pod("replacement", "cpu=9").InKubernetesPodGroup("g"))
	expectInitiallyScheduled(t, c, "True Scheduled")
	gangExpectRest(t, c)
}

func TestBasicPolicyHasNoMinimum(t *testing.T) {
	c := New(t, Options{}, append(numberedNodes(2, "cpu=8"), KubernetesPodGroup("g", 0))...)
	c.Apply(copiesOf(3, Pod("w", "cpu=8").InKubernetesPodGroup("g"))...)
	c.ExpectPlaced("w-0", "w-1")
	expectInitiallyScheduled(t, c, "True Scheduled")
}

func TestMembersMustHaveTheirPodGroupsPriority(t *testing.T) {
	group := KubernetesPodGroup("g", 2)
	group.Spec.Priority = new(int32(5))
	c := New(t, Options{}, Node("n", "cpu=8"), Pod("right", "").InKubernetesPodGroup("g").Priority(5), Pod("wrong", "").InKubernetesPodGroup("g"), group)
	c.ExpectWaiting("wrong", model.Invalid, "should have the same priority")
	c.ExpectWaiting("right", model.WaitingForGang, "1 invalid")
}

func TestMembersShareTheClaimThatWasMadeForTheirPodGroup(t *testing.T) {
	cluster := func(claimOf string) *Cluster {
		group, template := KubernetesPodGroup("g", 2), "gpus"
		group.Spec.ResourceClaims = []schedulingv1beta1.PodGroupResourceClaim{{Name: "gpus", ResourceClaimTemplateName: &template}}
		claim := byClaim(Pod("g", ""), 1)[0]
		claim.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "scheduling.k8s.io/v1beta1", Kind: "PodGroup", Name: claimOf, UID: "group", Controller: new(true)}})
		member := Pod("w", "cpu=1").InKubernetesPodGroup("g")
		member.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpus", ResourceClaimTemplateName: &template}}
		member.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "gpus", ResourceClaimName: new(claim.GetName())}}
		c := New(t, Options{}, append(inSlice(Node("gpu", "cpu=2"), 1), Node("other", "cpu=64"), &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: gpuDriver}}, group, claim)...)
		c.Apply(copiesOf(2, member)...)
		return c
	}
	cluster("g").ExpectPlacements(Placements{"w-0": "gpu", "w-1": "gpu"})
	cluster("another").ExpectPlaced()
}

func TestDisruptionModes(t *testing.T) {
	all := &schedulingv1beta1.DisruptionMode{All: &schedulingv1beta1.AllDisruptionMode{}}
	for name, tc := range map[string]struct {
		minimum int32
		mode    *schedulingv1beta1.DisruptionMode
		evicted int
	}{
		"single, at its minimum": {3, nil, 1},
		"all, with a surplus":    {2, all, 3},
	} {
		group := KubernetesPodGroup("g", tc.minimum)
		group.Spec.DisruptionMode = tc.mode
		c := New(t, Options{}, Node("n", "cpu=3"), group)
		c.Apply(copiesOf(3, Pod("w", "cpu=1").InKubernetesPodGroup("g").On("n"))...)
		c.Apply(Pod("urgent", "cpu=1").Priority(9))
		if c.Settle(); len(c.Evicted) != tc.evicted {
			t.Errorf("%s: evicted %v, want %d pods", name, c.Evicted, tc.evicted)
		}
	}
}

func composite(name, parent string, minimum int32) *schedulingv1alpha3.CompositePodGroup {
	group := &schedulingv1alpha3.CompositePodGroup{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
	if group.Spec.ParentCompositePodGroupName = &parent; minimum > 0 {
		group.Spec.SchedulingPolicy.Gang = &schedulingv1alpha3.CompositeGangSchedulingPolicy{MinGroupCount: minimum}
	}
	return group
}

// childOf returns a PodGroup, and its one pod of the same name.
func childOf(parent, name, requests string) []Object {
	group := KubernetesPodGroup(name, 1)
	group.Spec.ParentCompositePodGroupName = &parent
	return []Object{group, Pod(name, requests).InKubernetesPodGroup(name).Priority(5)}
}

func TestCompositeGroupStartsItsChildrenTogether(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=2"))
	c.Apply(childOf("top", "a", "cpu=1")...)
	c.ExpectWaiting("a", model.WaitingForGang, `CompositePodGroup "default/top" does not exist`)
	c.Apply(composite("top", "", 2))
	c.ExpectWaiting("a", model.WaitingForGang, "has 1 of 2 required groups")
	c.Apply(append(childOf("inner", "b", "cpu=1"), composite("inner", "top", 2))...)
	c.ExpectWaiting("a", model.WaitingForGang, `"default/inner" has 1 of 2`)
	c.Apply(childOf("inner", "c", "cpu=1")...)
	c.ExpectWaiting("a", model.Unschedulable)
	c.Restart()
	c.Apply(Node("m", "cpu=1"))
	c.ExpectPlaced("a", "b", "c")
	gangExpectRest(t, c)
}

func TestBasicCompositeGroupLeavesItsChildrenFree(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=2"), composite("top", "", 0))
	c.Apply(append(childOf("top", "a", "cpu=9"), childOf("top", "b", "cpu=1")...)...)
	c.ExpectPlaced("b")
}

func TestCompositeGroupStartsWithTheChildrenThatFit(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=1"), composite("top", "", 2))
	// Two ask for what no node has.
	for name, requests := range map[string]string{"a": "memory=1", "b": "cpu=1", "c": "memory=1", "d": "cpu=1"} {
		c.Apply(childOf("top", name, requests)...)
	}
	c.Advance(5 * time.Minute)
	if c.ExpectPlaced(); c.Decisions > 40 {
		t.Errorf("%d decisions while nothing changed", c.Decisions)
	}
	c.Apply(Node("m", "cpu=1"))
	if c.Settle(); c.Placements()["b"] == "" || c.Placements()["d"] == "" {
		t.Errorf("placed %v, want b and d among them", c.Placements())
	}

	c = New(t, Options{}, Node("n", "cpu=3"), composite("top", "", 2))
	for _, name := range []string{"a", "b", "c", "d"} {
		c.Apply(childOf("top", name, "cpu=1")...)
	}
	c.ExpectPlaced("a", "b", "c")
}

func TestCompositeGroupLeavesOutAChildThatFitsOnlyAlone(t *testing.T) {
	c := New(t, Options{}, append(childOf("top", "a", "cpu=2"), Node("n", "cpu=2"), composite("top", "", 2))...)
	c.Apply(append(childOf("top", "b", "cpu=1"), childOf("top", "c", "cpu=1")...)...)
	c.ExpectPlaced("b", "c")
}

func TestCompositeGroupIsEvictedAsItSays(t *testing.T) {
	for mode, want := range map[*schedulingv1alpha3.CompositeDisruptionMode]int{nil: 1, {All: &schedulingv1alpha3.AllCompositeDisruptionMode{}}: 3} {
		top := composite("top", "", 2)
		top.Spec.DisruptionMode = mode
		c := New(t, Options{}, Node("n", "cpu=3"), top)
		for _, name := range []string{"a", "b", "c"} {
			c.Apply(childOf("top", name, "cpu=1")...)
		}
		c.Settle()
		c.Apply(Pod("urgent", "cpu=1").Priority(9))
		if c.Settle(); len(c.Evicted) != want {
			t.Errorf("evicted %v, want %d pods", c.Evicted, want)
		}
	}
}

func TestCompositeGroupsInACycleAreInvalid(t *testing.T) {
	c := New(t, Options{}, append(childOf("x", "a", ""), Node("n", "cpu=1"), composite("x", "y", 1), composite("y", "x", 1))...)
	c.ExpectWaiting("a", model.Invalid, "its own ancestor")
	c.Apply(composite("y", "", 1))
	c.ExpectPlaced("a")
}
