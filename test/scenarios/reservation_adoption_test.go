package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

const (
	amongOwners = schedulingv1alpha1.PreAllocationModeDefault
	amongOffers = schedulingv1alpha1.PreAllocationModeCluster
)

// adopter is the Reservation "r", which adopts one of the pods that reservationOwner returns.
func adopter(requests string) ReservationBuilder {
	return reservationOf("r", requests).Adopting(amongOwners, false)
}

func mustAdopt(r ReservationBuilder) ReservationBuilder {
	return r.Label(keys.LabelPreAllocationRequired, "true")
}

func onOffer(name, requests, priority string) PodBuilder {
	return Pod(name, requests).On("n").Label(keys.LabelIsPreAllocatable, "true").Annotate(keys.AnnotationPreAllocatablePriority, priority)
}

func withAdoptionArgs(args string) Options {
	return Options{Config: "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: " +
		"[{schedulerName: berth, pluginConfig: [{name: Reservation, args: {preAllocationConfig: {" + args + "}}}]}]}"}
}

// expectAdopted checks the status, the annotations and the ledger, also after a restart.
func expectAdopted(t *testing.T, c *Cluster, name string, want ...string) {
	t.Helper()
	c.Settle()
	r := Get[*reservationObject](c, name)
	if r.Status.Phase != schedulingv1alpha1.ReservationAvailable {
		t.Fatalf("%s is %s: %v", name, r.Status.Phase, c.Waits()[name])
	}
	var listed, annotated []string
	for _, owner := range r.Status.CurrentOwners {
		listed = append(listed, owner.Name)
	}
	for _, pod := range All[*corev1.Pod](c) {
		if strings.Contains(pod.Annotations[keys.AnnotationReservationAllocated], fmt.Sprintf("%q", r.UID)) {
			annotated = append(annotated, pod.Name)
		}
	}
	if slices.Sort(listed); !slices.Equal(listed, want) || !slices.Equal(annotated, want) {
		t.Fatalf("%s lists %v and is named by %v, want %v", name, listed, annotated, want)
	}
	checkNothingOverfull(t, c)
	checkAgainstFreshEngine(t, c)
}

func TestWhichPodsAReservationAdopts(t *testing.T) {
	owner := func(name, requests string) PodBuilder { return reservationOwner(name, requests).On("n") }
	several := func(mode schedulingv1alpha1.PreAllocationMode, requests string) ReservationBuilder {
		return reservationOf("r", requests).Adopting(mode, true)
	}
	const cluster = "enableClusterMode: true"
	for name, test := range map[string]struct {
		args, node string
		objects    []Object
		want       []string
	}{
		"the one that makes it fit":                      {"", "cpu=10", []Object{adopter("cpu=8"), owner("a", "cpu=1"), owner("b", "cpu=2"), owner("c", "cpu=1")}, []string{"b"}},
		"the best fill, though free room would do":       {"", "cpu=14", []Object{adopter("cpu=8"), owner("a", "cpu=1"), owner("b", "cpu=2")}, []string{"b"}},
		"none if free room is preferred":                 {"preferNoPreAllocatedPods: true", "cpu=14", []Object{adopter("cpu=8"), owner("a", "cpu=1"), owner("b", "cpu=2")}, nil},
		"one if free room is preferred and too little":   {"preferNoPreAllocatedPods: true", "cpu=9", []Object{adopter("cpu=8"), owner("a", "cpu=2")}, []string{"a"}},
		"one if that is required, whatever is preferred": {"preferNoPreAllocatedPods: true", "cpu=14", []Object{mustAdopt(adopter("cpu=8")), owner("a", "cpu=1")}, []string{"a"}},
		"none that is larger than it":                    {"", "cpu=10", []Object{adopter("cpu=4"), owner("a", "cpu=5")}, nil},
		"none that requests nothing reserved":            {"", "cpu=10,memory=8Gi", []Object{adopter("cpu=4"), owner("a", "memory=1Gi")}, nil},
		"none that names another Reservation":            {"", "cpu=10", []Object{adopter("cpu=4"), owner("a", "cpu=1").Annotate(keys.AnnotationReservationAllocated, `{"name":"x","uid":"x"}`)}, nil},
		"only one whose affinity and exact match accept it": {"", "cpu=20", []Object{
			adopter("cpu=4").Label("tier", "a").With(func(r *reservationObject) { r.Spec.Unschedulable = true }),
			owner("other-tier", "cpu=3").Annotate(keys.AnnotationReservationAffinity, `{"reservationSelector":{"tier":"b"}}`),
			owner("other-name", "cpu=3").Annotate(keys.AnnotationReservationAffinity, `{"name":"x"}`),
			owner("inexact", "cpu=2").Annotate(keys.AnnotationExactMatchReservation, `{"resourceNames":["cpu"]}`),
			owner("willing", "cpu=1").Annotate(keys.AnnotationReservationAffinity, `{"reservationSelector":{"tier":"a"}}`),
		}, []string{"willing"}},
		"the one that has its port": {"", "cpu=10", []Object{
			Reservation(Pod("r", "cpu=4").HostPort(80), "app=web").Adopting(amongOwners, false), owner("a", "cpu=3"), owner("b", "cpu=1").HostPort(80),
		}, []string{"b"}},
		"several by fill, until it fits": {"", "cpu=8", []Object{several(amongOwners, "cpu=6"), owner("a", "cpu=1"), owner("b", "cpu=2"), owner("c", "cpu=3")}, []string{"b", "c"}},
		"several by priority, but none that would overflow it": {cluster, "cpu=9", []Object{
			several(amongOffers, "cpu=4"), onOffer("a", "cpu=5", "3"), onOffer("b", "cpu=1", "2"), onOffer("c", "cpu=1", "1"),
		}, []string{"b", "c"}},
		"one on offer by priority before fill": {cluster, "cpu=20", []Object{
			reservationOf("r", "cpu=4").Adopting(amongOffers, false), onOffer("a", "cpu=3", "bad"), onOffer("b", "cpu=1", "1"), owner("c", "cpu=4"),
		}, []string{"b"}},
		"one on offer under the configured keys": {cluster + ", clusterLabelKey: spare, clusterPriorityAnnotationKey: rank", "cpu=20", []Object{
			reservationOf("r", "cpu=4").Adopting(amongOffers, false), onOffer("a", "cpu=4", "9"),
			onOffer("b", "cpu=3", "9").Label("spare", "true"), onOffer("c", "cpu=1", "0").Label("spare", "true").Annotate("rank", "1"),
		}, []string{"c"}},
	} {
		t.Run(name, func(t *testing.T) {
			expectAdopted(t, New(t, withAdoptionArgs(test.args), append(test.objects, Node("n", test.node))...), "r", test.want...)
		})
	}
}

func TestWhyAReservationCannotAdopt(t *testing.T) {
	byController := func(r *reservationObject) {
		r.Spec.Owners = []schedulingv1alpha1.ReservationOwner{{Controller: &schedulingv1alpha1.ControllerReference{Namespace: "default"}}}
	}
	for name, test := range map[string]struct {
		r      ReservationBuilder
		code   model.ReasonCode
		phrase string
	}{
		"no allocate policy":  {adopter("cpu=4").Reusable(""), model.Invalid, "node(s) reservation pre allocation is unsupported with current attributes"},
		"cluster mode is off": {reservationOf("r", "cpu=4").Adopting(amongOffers, false), model.Invalid, "reservation requires cluster mode pre-allocation which is disabled"},
		"a resource claim": {adopter("cpu=4").With(func(r *reservationObject) {
			r.Spec.Template.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
		}), model.Invalid, "spec.template.spec.resourceClaims"},
		"owners by controller alone":   {mustAdopt(adopter("cpu=4").With(byController)), model.Unschedulable, "2 node(s) no pod match reservation with pre allocation required"},
		"the pod is too large":         {mustAdopt(adopter("cpu=2")), model.Unschedulable, "1 Reservation(s) Insufficient cpu"},
		"another node has no pod":      {mustAdopt(adopter("cpu=2")), model.Unschedulable, "1 node(s) no pod(s) to meet the pre-allocation requirements"},
		"too little even with the pod": {adopter("cpu=9").Label(keys.LabelPriority, "100"), model.Unschedulable, "1 Insufficient cpu by node"},
		"it does not select the node":  {mustAdopt(Reservation(Pod("r", "cpu=4").Selecting("a=b"), "app=web").Adopting(amongOwners, false)), model.Unschedulable, "didn't match Pod's node affinity"},
	} {
		t.Run(name, func(t *testing.T) {
			owner := reservationOwner("a", "cpu=3").On("n")
			owner.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web"}}
			c := New(t, Options{}, Node("n", "cpu=10"), Node("m", "cpu=8"), owner, Pod("other", "cpu=2").On("n"), test.r)
			c.ExpectWaiting("r", test.code, test.phrase)
			if len(c.Evicted) > 0 {
				t.Errorf("evicted %v", c.Evicted)
			}
		})
	}
}

func TestWhichNodeAnAdopterPicks(t *testing.T) {
	nodes := []Object{Node("a", "cpu=4"), Node("b", "cpu=4"), Node("c", "cpu=4").Label("disk", "ssd"), Node("empty", "cpu=64")}
	owner := func(name, requests string) Object { return reservationOwner(name, requests).On(name[:1]) }
	t.Run("the best fill", func(t *testing.T) {
		expectAdopted(t, New(t, Options{}, append(nodes, adopter("cpu=4"), owner("a1", "cpu=1"), owner("b1", "cpu=3"))...), "r", "b1")
	})
	t.Run("the fewest pods", func(t *testing.T) {
		r := reservationOf("r", "cpu=4").Adopting(amongOwners, true)
		expectAdopted(t, New(t, Options{}, append(nodes, r, owner("a1", "cpu=2"), owner("a2", "cpu=2"), owner("b1", "cpu=1"))...), "r", "b1")
	})
	t.Run("of equals, the one that it prefers", func(t *testing.T) {
		r := adopter("cpu=4")
		r.Spec.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "disk", Operator: corev1.NodeSelectorOpExists}}},
		}}}}
		expectAdopted(t, New(t, Options{}, append(nodes, r, owner("a1", "cpu=2"), owner("b1", "cpu=2"), owner("c1", "cpu=2"))...), "r", "c1")
	})
}

func TestAnAdopterKeepsTheRoomWhenThePodEnds(t *testing.T) {
	old := reservationOwner("old", "cpu=3").On("n")
	c := New(t, Options{}, Node("n", "cpu=4"), old, adopter("cpu=4"))
	expectAdopted(t, c, "r", "old")
	c.Apply(Pod("stranger", "cpu=1"), reservationOwner("small", "cpu=1"), reservationOwner("large", "cpu=3"))
	c.ExpectPlaced("r", "old", "small")
	c.Restart()
	c.Delete(old)
	c.ExpectPlaced("r", "small", "large")
	expectAdopted(t, c, "r", "large", "small")
}

func TestASingleUseAdopterEndsAtOnceAndWarns(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), reservationOwner("old", "cpu=3").On("n"), adopter("cpu=4").With(func(r *reservationObject) { r.Spec.AllocateOnce = nil }))
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationSucceeded, "cpu=3", "old")
	if !slices.ContainsFunc(c.EventsOf("r"), func(event model.Event) bool { return strings.Contains(event.Message, "spec.allocateOnce") }) {
		t.Errorf("no warning among %v", c.EventsOf("r"))
	}
	c.Apply(Pod("stranger", "cpu=1"))
	c.ExpectPlaced("old", "stranger")
}

func TestAnAdopterWakesForAPodOrForRoom(t *testing.T) {
	other := Pod("other", "cpu=2").On("n")
	c := New(t, Options{}, Node("n", "cpu=5"), Pod("a", "cpu=3").On("n"), other, mustAdopt(adopter("cpu=4")))
	c.ExpectWaiting("r", model.Unschedulable, "no pod match")
	Edit(c, "a", func(pod *corev1.Pod) { pod.Labels["app"] = "web" })
	c.Advance(5 * time.Second)
	c.ExpectWaiting("r", model.Unschedulable, "Insufficient cpu by node")
	c.Delete(other)
	expectAdopted(t, c, "r", "a")
}

func TestAnAdoptionThatFailsOrIsCutShortLeavesNothing(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=6"), reservationOwner("a", "cpu=2").On("n"), adopter("cpu=4"))
	c.OnBind = func(engine.Binding) error { return errors.New("refused") }
	c.Drain()
	if claim := c.Engine.Ledger().Claim(Get[*corev1.Pod](c, "a").UID); claim.Reservation != "" {
		t.Errorf("a still draws on %s", claim.Reservation)
	}
	// A leader annotates the pod and crashes. By the time that the next one decides, there is a better pod.
	name := fmt.Sprintf(`{"name":"r","uid":%q}`, Get[*reservationObject](c, "r").UID)
	Edit(c, "a", func(pod *corev1.Pod) { pod.Annotations = map[string]string{keys.AnnotationReservationAllocated: name} })
	c.Apply(reservationOwner("b", "cpu=3").On("n"))
	c.OnBind = nil
	c.Restart()
	expectAdopted(t, c, "r", "b")
}

func TestAGangOfAdoptersTakesAPodEachInOneRack(t *testing.T) {
	c := New(t, Options{})
	for node, rack := range map[string]string{"a": "1", "b": "2", "c": "2"} {
		c.Apply(Node(node, "cpu=4").Label("rack", rack), reservationOwner("on-"+node, "cpu=3").On(node))
	}
	member := func(name string) Object {
		return Reservation(Pod(name, "cpu=4").InGang("g", 2).Annotate(keys.AnnotationRequiredDomain, "rack"), "app=web").Adopting(amongOwners, false)
	}
	c.Apply(member("r1"), member("r2"))
	expectAdopted(t, c, "r1", "on-b")
	expectAdopted(t, c, "r2", "on-c")
}

func TestAnAdopterCoversTheCardsAndCPUsOfItsPods(t *testing.T) {
	cards := GPUs("n", 4, "16Gi")
	c := New(t, Options{}, Node("n", "cpu=16,memory=64Gi").Offering(cards), cards, Topology("n", "cpu=8,memory=32Gi", "cpu=8,memory=32Gi"))
	const requests = "cpu=2,memory=1Gi,koordinator.sh/gpu=100"
	gaps := []Object{Pod("gap-1", requests).Pinned(), Pod("gap-2", requests).Pinned()}
	for _, pod := range []Object{gaps[0], reservationOwner("a", requests).Pinned(), gaps[1], reservationOwner("b", requests).Pinned()} {
		c.Apply(pod)
		c.Settle()
	}
	c.Delete(gaps...)
	c.Apply(Pod("filler", "memory=62Gi"))
	c.Settle()
	c.Apply(Reservation(Pod("r", "cpu=4,memory=2Gi,koordinator.sh/gpu=200").Pinned(), "app=web").Adopting(amongOwners, true))
	expectAdopted(t, c, "r", "a", "b")

	heldBy := func(names ...string) (minors []int32, cpus []int) {
		for _, name := range names {
			for claim := range c.Engine.Ledger().Node("n").Claims() {
				if claim.Pod.Name == name {
					cpus = append(cpus, claim.Pod.CPUs.Granted.CPUs...)
					for _, card := range claim.Pod.Devices.Granted {
						minors = append(minors, card.Minor)
					}
				}
			}
		}
		slices.Sort(minors)
		slices.Sort(cpus)
		return minors, cpus
	}
	minors, cpus := heldBy("r")
	if wantMinors, wantCPUs := heldBy("a", "b"); len(minors) != 2 || len(cpus) != 4 || !slices.Equal(minors, wantMinors) || !slices.Equal(cpus, wantCPUs) {
		t.Errorf("r has the cards %v and CPUs %v, and its pods %v and %v", minors, cpus, wantMinors, wantCPUs)
	}
}

func TestAnAdopterIsChargedOnceAndWithinItsMax(t *testing.T) {
	cluster := func(podQuota, limit string) *Cluster {
		return New(t, Options{}, Node("n", "cpu=16"), Quota("team", limit, limit), Quota("other", "cpu=4", "cpu=4"),
			reservationOwner("a", "cpu=3").InQuota(podQuota).On("n"), Reservation(Pod("r", "cpu=4").InQuota("team"), "app=web").Adopting(amongOwners, false))
	}
	expectAdopted(t, cluster("team", "cpu=4"), "r", "a")
	// The rest would fit now, but all of it is the team's once the pod ends.
	cluster("other", "cpu=2").ExpectWaiting("r", model.WaitingForQuota)
}

func TestATenantCannotOfferItsPodToAnotherTeamsReservation(t *testing.T) {
	c := New(t, withAdoptionArgs("enableClusterMode: true"), Node("n", "cpu=16"),
		Quota("red", "cpu=8", "cpu=16").Serving("red"), Quota("blue", "cpu=0", "cpu=16").Serving("blue"),
		onOffer("blue/borrower", "cpu=4", "100").InQuota("red"), onOffer("red/batch", "cpu=1", "0"),
		Reservation(Pod("red/r", "cpu=4"), "app=web").Adopting(amongOffers, false))
	expectAdopted(t, c, "r", "batch")

	// The status says who has been adopted, so the pod cannot leave and have its room held twice.
	Edit(c, "red/batch", func(pod *corev1.Pod) { pod.Labels, pod.Annotations = nil, nil })
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "cpu=1", "batch")
}

func TestAWaitingAdopterSleepsThroughChangesElsewhere(t *testing.T) {
	busy := Pod("busy", "cpu=1").On("m")
	c := New(t, Options{}, Node("n", "cpu=3"), Node("m", "cpu=8"), busy, reservationOwner("a", "cpu=3").On("n"), mustAdopt(adopter("cpu=4")))
	c.ExpectWaiting("r", model.Unschedulable)
	before := c.Decisions
	c.Delete(busy)
	if c.Drain(); c.Decisions != before {
		t.Errorf("it was tried %d more times", c.Decisions-before)
	}
}

func TestAnAdopterWakesWhenItsQuotaHasJustEnough(t *testing.T) {
	sibling := Pod("sibling", "cpu=1").InQuota("team").On("m")
	c := New(t, Options{}, Node("n", "cpu=4"), Node("m", "cpu=2"), Quota("team", "cpu=4", "cpu=4"), sibling,
		reservationOwner("a", "cpu=3").InQuota("team").On("n"), Reservation(Pod("r", "cpu=4").InQuota("team"), "app=web").Adopting(amongOwners, false))
	c.ExpectWaiting("r", model.WaitingForQuota)
	c.Delete(sibling)
	c.Drain()
	if c.Placements()["r"] != "n" {
		t.Errorf("r still waits: %v", c.Waits()["r"])
	}
}

// BenchmarkAdoption has 100 Reservations adopt a pod each, of 50,000 on 5,000 full nodes.
func BenchmarkAdoption(b *testing.B) {
	const nodes, perNode, adopters = 5000, 10, 100
	for name, ownersOf := range map[string]func(int) string{
		"each its own pod": func(i int) string { return fmt.Sprint("id=", i*perNode) },
		"any of all pods":  func(int) string { return "app=web" },
	} {
		b.Run(name, func(b *testing.B) {
			measure(b, func() *Cluster {
				c := New(b, Options{})
				for i := range nodes * perNode {
					node := fmt.Sprint("n", i/perNode)
					if i%perNode == 0 {
						c.Apply(Node(node, fmt.Sprint("cpu=", perNode)))
					}
					c.Apply(reservationOwner(fmt.Sprint("p", i), "cpu=1").Label("id", fmt.Sprint(i)).On(node))
				}
				for i := range adopters {
					c.Apply(Reservation(Pod(fmt.Sprint("r", i), "cpu=1"), ownersOf(i)).Adopting(amongOwners, false))
				}
				return c
			}, expectPlaced(b, nodes*perNode+adopters))
		})
	}
}
