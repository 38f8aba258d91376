package scenarios

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestWhereAGangGoesOnTheNetwork(t *testing.T) {
	kueueSlices := asks{keys.AnnotationKueueSliceTopology: blockKey, keys.AnnotationKueueSliceSize: "2"}
	for name, test := range map[string]struct {
		asks      asks
		min, size int
		want      string
	}{
		"the tightest block":                       {gatherBy(prefer("BlockLayer")), 3, 3, "b3 b3 b3"},
		"the tightest spine, largest block first":  {gatherBy(), 5, 5, "b2 b2 b2 b2 b1"},
		"a wish spans spines":                      {gatherBy(prefer("SpineLayer")), 7, 7, "b2 b2 b2 b2 b1 b1 b3"},
		"a demand does not":                        {gatherBy(must("SpineLayer")), 7, 7, "- - - - - - -"},
		"the narrowest demand counts":              {gatherBy(must("SpineLayer"), must("BlockLayer")), 5, 5, "- - - - -"},
		"a required spine takes a block if it can": {gatherBy(must("SpineLayer")), 4, 4, "b2 b2 b2 b2"},
		"the whole cluster is a domain":            {gatherBy(must("ClusterTopologyLayer")), 7, 7, "b2 b2 b2 b2 b1 b1 b3"},
		"multiples":                                {gatherBy(multiple("BlockLayer", 3)), 6, 6, "b2 b2 b2 b3 b3 b3"},
		"multiples that do not fit":                {gatherBy(multiple("BlockLayer", 3)), 9, 9, "- - - - - - - - -"},
		"a minimum is rounded up to a multiple":    {gatherBy(multiple("BlockLayer", 3)), 4, 9, "b2 b2 b2 b3 b3 b3 - - -"},
		"a member that is left over waits":         {gatherBy(multiple("BlockLayer", 2)), 2, 3, "b1 b1 -"},
		"multiples inside a required block":        {gatherBy(must("BlockLayer"), multiple("BlockLayer", 3)), 3, 6, "b2 b2 b2 - - -"},
		"members beyond the minimum stay inside":   {gatherBy(must("BlockLayer")), 2, 6, "b2 b2 b2 b2 - -"},
		"a required label":                         {requires(blockKey), 2, 2, "b1 b1"},
		"a preferred label":                        {prefers(blockKey), 5, 5, "b2 b2 b2 b2 b1"},
		"Kueue's demand":                           {asks{keys.AnnotationKueueRequiredTopology: blockKey}, 5, 5, "- - - - -"},
		"Kueue's wish":                             {asks{keys.AnnotationKueuePreferredTopology: blockKey}, 3, 3, "b3 b3 b3"},
		"Kueue's slices":                           {kueueSlices, 8, 8, "b2 b2 b2 b2 b1 b1 b3 b3"},
		"Kueue's slices that do not fit":           {asks{keys.AnnotationKueueSliceTopology: blockKey, keys.AnnotationKueueSliceSize: "4"}, 8, 8, "- - - - - - - -"},
		"Kueue's nested slices": {
			asks{keys.AnnotationKueueSliceConstraints: fmt.Sprintf(`[{"topology":%q,"size":6},{"topology":%q,"size":2}]`, spineKey, blockKey)},
			8, 8, "b2 b2 b2 b2 b1 b1 b3 b3",
		},
		"a gang with GPUs that asks for nothing": {nil, 3, 3, "b3 b3 b3"},
		"which never waits for that":             {nil, 9, 9, "b2 b2 b2 b2 b1 b1 b3 b3 b3"},
	} {
		t.Run(name, func(t *testing.T) {
			expectBlocks(t, twoSpines(t, test.asks.job("w", test.min, test.size)...), "w", test.want)
		})
	}
}

func TestTheRemainderTakesTheSmallestBlockThatHoldsIt(t *testing.T) {
	c := New(t, Options{}, slices.Concat(fabric("s/b1=3", "s/b2=1", "s/b3=4"), prefers(blockKey).job("w", 5, 5))...)
	expectBlocks(t, c, "w", "b3 b3 b3 b3 b2")
}

func TestAGangThatFitsNoDomainNamesTheNearest(t *testing.T) {
	c := twoSpines(t, gatherBy(must("SpineLayer"), multiple("NodeTopologyLayer", 1)).job("w", 7, 7)...)
	c.ExpectWaiting("w-0", model.Unschedulable, "only 6 of 7", "the nearest, s1, has room for 6 and is short of nvidia.com/gpu:8",
		"no candidate topology nodes can accommodate job, desiredOfferSlot: 7, topology topologyNode SpineLayer/s1: 6;topology topologyNode SpineLayer/s2: 3",
		"3 node(s) were outside the required domain")
	c.Apply(fabric("s2/b4=4")...)
	expectBlocks(t, c, "w", "b4 b4 b4 b4 b3 b3 b3")

	c = twoSpines(t, gatherBy(multiple("BlockLayer", 3)).job("w", 9, 9)...)
	c.ExpectWaiting("w-0", model.Unschedulable, "3 sets of 3 members must each be in one domain of BlockLayer, and there is room for 2",
		"desiredOfferSlot: 9", "podCountMultiple constraints: BlockLayer=3")
	c = twoSpines(t, gatherBy(multiple("BlockLayer", 2)).job("w", 3, 3)...)
	c.ExpectWaiting("w-0", model.WaitingForGang, "only 2 at a time, so it waits for 1 more")
}

func TestNeighbouringRanksAreNeighbours(t *testing.T) {
	const size = 12
	for name, rankOf := range map[string]func(rank int, pod PodBuilder){
		"by name": func(rank int, pod PodBuilder) { pod.Name = fmt.Sprint("w-", rank) },
		"by annotation": func(rank int, pod PodBuilder) {
			pod.Annotate(keys.AnnotationGangNetworkTopologyIndex, strconv.Itoa(rank)).Label(batchv1.JobCompletionIndexAnnotation, "0")
		},
		"by a Job's index": func(rank int, pod PodBuilder) { pod.Annotate(batchv1.JobCompletionIndexAnnotation, strconv.Itoa(rank)) },
		"by a JobSet's": func(rank int, pod PodBuilder) {
			pod.Label("jobset.sigs.k8s.io/job-global-index", strconv.Itoa(rank/3)).Label(batchv1.JobCompletionIndexAnnotation, strconv.Itoa(rank%3))
		},
		"with a master first": func(rank int, pod PodBuilder) {
			pod.Label("training.kubeflow.org/replica-type", []string{"master", "a-worker"}[min(rank, 1)])
			pod.Label("training.kubeflow.org/replica-index", strconv.Itoa(max(rank-1, 0)))
		},
	} {
		for _, priority := range []int32{0, 10} {
			t.Run(fmt.Sprint(name, ", with priority ", priority), func(t *testing.T) {
				c, names := New(t, Options{}, fabric("s/b1=4", "s/b2=4", "s/b3=4")...), make([]string, size)
				if priority > 0 {
					// Victims are taken in order of age, which is not that of the nodes.
					for i := range size {
						c.Apply(occupants(int32(i*7%size)-size, fmt.Sprintf("b%d-%d", 1+i/4, i%4))...)
					}
				}
				c.Apply(prefers(blockKey).job("pod", size, size, withPriority(priority), func(i int, pod PodBuilder) {
					rank := i * 5 % size
					rankOf(rank, pod)
					names[rank] = pod.Name
				})...)
				want := Placements{}
				for rank, name := range names {
					want[name] = fmt.Sprintf("b%d-%d", 1+rank/4, rank%4)
				}
				c.ExpectPlacements(want)
			})
		}
	}
}

func TestAReplacementJoinsItsGangsDomain(t *testing.T) {
	for _, policy := range []model.MatchPolicy{model.MatchOnceSatisfied, model.MatchWaitingAndRunning} {
		t.Run(string(policy), func(t *testing.T) {
			request := gatherBy(must("BlockLayer"))
			request[keys.AnnotationGangMatchPolicy] = string(policy)
			members := request.job("w", 3, 3)
			c := twoSpines(t, members...)
			expectBlocks(t, c, "w", "b3 b3 b3")
			c.Delete(Node("b3-1", ""), members[1])
			c.Apply(members[1])
			c.ExpectWaiting("w-1", model.Unschedulable, "1 member must join the others in b3 (BlockLayer), which has room for 0")
			c.Restart()
			expectBlocks(t, c, "w", "b3 - b3")
			c.Apply(fabric("s2/b3=2")[1])
			expectBlocks(t, c, "w", "b3 b3 b3")
		})
	}
}

func TestAReplacementWithOnlyAWishGoesAsCloseAsItCan(t *testing.T) {
	members := gatherBy().job("w", 4, 4)
	c := twoSpines(t, append(occupants(0, "b3-0", "b3-1"), members...)...)
	expectBlocks(t, c, "w", "b2 b2 b2 b2")
	c.Delete(Node("b2-3", ""), members[3])
	c.Apply(members[3])
	// The last node of b3 would be the tighter fit.
	expectBlocks(t, c, "w", "b2 b2 b2 b1")
}

func TestReplacementsJoinTheirOwnSlices(t *testing.T) {
	members := asks{keys.AnnotationKueueSliceTopology: blockKey, keys.AnnotationKueueSliceSize: "2"}.job("w", 4, 4, func(i int, pod PodBuilder) {
		pod.Label(batchv1.JobCompletionIndexAnnotation, strconv.Itoa(i))
	})
	c := New(t, Options{}, append(fabric("s/b1=2", "s/b2=2"), members...)...)
	expectBlocks(t, c, "w", "b1 b1 b2 b2")
	c.Delete(members[1], members[2])
	c.Apply(members[2])
	expectBlocks(t, c, "w", "b1 - b2 b2")

	// A slice that is lost whole comes back one pod at a time, to a block with room for both.
	c.Apply(members[1])
	c.Settle()
	c.Apply(fabric("s/b0=1", "s/b3=2")...)
	c.Delete(members[2], members[3], Node("b2-0", ""), Node("b2-1", ""))
	c.Apply(members[2], members[3])
	expectBlocks(t, c, "w", "b1 b1 b3 b3")
}

func TestMembersThatComeLaterKeepTheMultiple(t *testing.T) {
	members := gatherBy(multiple("BlockLayer", 2)).job("w", 2, 4)
	c := New(t, Options{}, slices.Concat(fabric("s/b1=3", "s/b2=3"), []Object{spinesAndBlocks()}, members[:3])...)
	expectBlocks(t, c, "w", "b1 b1 -")
	c.Apply(members[3])
	expectBlocks(t, c, "w", "b1 b1 b2 b2")
}

func TestAGangLeavesRoomForItsFullSize(t *testing.T) {
	request := requires(blockKey)
	request[keys.AnnotationGangTotalNumber] = "4"
	members := request.job("w", 1, 4)
	c := twoSpines(t)
	for _, member := range members {
		c.Apply(member)
		c.Settle()
	}
	expectBlocks(t, c, "w", "b2 b2 b2 b2")
}

func TestOneGangsDemandBindsItsGroup(t *testing.T) {
	linked := func(_ int, pod PodBuilder) { pod.Annotate(keys.AnnotationGangGroups, `["default/ps","default/w"]`) }
	c := twoSpines(t, slices.Concat(asks{}.job("ps", 2, 2, linked), requires(blockKey).job("w", 3, 3, linked))...)
	expectBlocks(t, c, "w", "- - -")
	c.Apply(fabric("s2/b3=5")...)
	expectBlocks(t, c, "w", "b3 b3 b3")
	expectBlocks(t, c, "ps", "b3 b3")
}

func TestAPodGroupAsksForItsMembers(t *testing.T) {
	group := PodGroup("w", 5)
	group.Annotations[keys.AnnotationRequiredDomain] = blockKey
	c := twoSpines(t, append(asks{}.job("w", 5, 5, func(_ int, pod PodBuilder) { pod.InPodGroup("w") }), group)...)
	expectBlocks(t, c, "w", "- - - - -")
	group.Annotations[keys.AnnotationRequiredDomain] = spineKey
	c.Apply(group)
	expectBlocks(t, c, "w", "b2 b2 b2 b2 b1")
}

func TestKueuesRequestCoversOneTemplate(t *testing.T) {
	roles := func(i int, pod PodBuilder) {
		pod.Label("jobset.sigs.k8s.io/replicatedjob-name", []string{"a", "b"}[i/4])
	}
	request := asks{keys.AnnotationKueueRequiredTopology: blockKey}
	expectBlocks(t, twoSpines(t, request.job("w", 7, 7, roles)...), "w", "b2 b2 b2 b2 b3 b3 b3")

	request[keys.AnnotationKueuePodSetGroup] = "both"
	expectBlocks(t, twoSpines(t, request.job("w", 7, 7, roles)...), "w", "- - - - - - -")
}

func TestPodsThatKueueHasPlacedGoWhereItSays(t *testing.T) {
	placed := func(i int, pod PodBuilder) { pod.Selecting(fmt.Sprintf("%s=b%d-0", corev1.LabelHostname, i+1)) }
	expectBlocks(t, twoSpines(t, asks{keys.AnnotationKueueRequiredTopology: blockKey}.job("w", 2, 2, placed)...), "w", "b1 b2")
}

func TestPodsOfOneControllerShareADomainWithoutAGang(t *testing.T) {
	c := twoSpines(t)
	for i := range 5 {
		pod := Pod(fmt.Sprint("w-", i), wholeNode).Annotate(keys.AnnotationKueueRequiredTopology, blockKey)
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "w", UID: "w", Controller: new(true)}}
		c.Apply(pod)
		c.Settle()
	}
	expectBlocks(t, c, "w", "b2 b2 b2 b2 -")
}

func TestPodsOfAJobPreemptInADomainThatHoldsThemAll(t *testing.T) {
	c := twoSpines(t, slices.Concat(occupants(0, "b1-0", "b1-1"), occupants(2, "b2-0", "b2-1", "b2-2", "b2-3"), occupants(1, "b3-0", "b3-1", "b3-2"))...)
	for i := range 3 {
		c.Apply(Pod(fmt.Sprint("w-", i), wholeNode).Priority(10).With(madeByJob("w")).Annotate(keys.AnnotationRequiredDomain, blockKey))
	}
	expectBlocks(t, c, "w", "b3 b3 b3")
}

func TestPodsWithOneSelectorGoCloseToEachOther(t *testing.T) {
	near := func(pod PodBuilder) PodBuilder { return pod.Annotate(keys.AnnotationNetworkTopologySelector, "model") }
	c := twoSpines(t, near(Pod("other/first", wholeNode)).On("b2-2"), near(Pod("w-0", wholeNode)))
	expectBlocks(t, c, "w", "b2")
	c.Apply(gatherBy().job("gang", 2, 2, func(_ int, pod PodBuilder) { near(pod) })...)
	expectBlocks(t, c, "gang", "b2 b2")

	withoutTree := New(t, Options{}, Node("n", "cpu=1"), near(Pod("alone", "cpu=1")))
	withoutTree.ExpectPlaced("alone")
}

func TestEveryFilterCountsWhenADomainIsChosen(t *testing.T) {
	small := requesting("cpu=1,nvidia.com/gpu=1")
	for name, edit := range map[string]func(int, PodBuilder){
		"ports":         func(_ int, pod PodBuilder) { pod.HostPort(80) },
		"anti-affinity": func(_ int, pod PodBuilder) { pod.Label("app", "w").ApartFrom("app=w", corev1.LabelHostname) },
	} {
		t.Run(name, func(t *testing.T) {
			expectBlocks(t, twoSpines(t, gatherBy().job("w", 3, 3, small, edit)...), "w", "b3 b3 b3")
			c := twoSpines(t, requires(blockKey).job("w", 5, 5, small, edit)...)
			c.ExpectWaiting("w-0", model.Unschedulable, "only 4 of 5", "the nearest, b2, has room for 4")
		})
	}
	c := twoSpines(t, Pod("noisy", "cpu=1").Label("app", "noisy").On("b3-0"))
	c.Apply(requires(blockKey).job("w", 3, 3, func(_ int, pod PodBuilder) { pod.ApartFrom("app=noisy", corev1.LabelHostname) })...)
	expectBlocks(t, c, "w", "b2 b2 b2")
}

func TestUnlikeMembersAreGatheredTogether(t *testing.T) {
	launcher := func(i int, pod PodBuilder) {
		if i == 0 {
			requesting("cpu=64")(i, pod)
		}
	}
	// The workers alone would fit b3, and leave no whole node's cpu there.
	expectBlocks(t, twoSpines(t, gatherBy().job("w", 4, 4, launcher)...), "w", "b2 b2 b2 b2")
}

func TestGatheringUnaskedYieldsToOtherWishes(t *testing.T) {
	towardsB2 := func(_ int, pod PodBuilder) {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight:     100,
			Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: blockKey, Operator: corev1.NodeSelectorOpIn, Values: []string{"b2"}}}},
		}}}}
	}
	expectBlocks(t, twoSpines(t, asks{}.job("w", 3, 3, towardsB2)...), "w", "b2 b2 b2")

	c := twoSpines(t)
	Edit(c, "b3-0", func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "draining-soon", Effect: corev1.TaintEffectPreferNoSchedule}}
	})
	c.Apply(asks{}.job("w", 3, 3)...)
	expectBlocks(t, c, "w", "b2 b2 b2")

	off := Options{Tune: func(s *model.Settings) { s.Network.GatherGPUGangs = false }}
	c = New(t, off, slices.Concat(fabric("s1/b1=2", "s2/b3=3"), []Object{spinesAndBlocks()}, asks{}.job("w", 3, 3))...)
	expectBlocks(t, c, "w", "b1 b1 b3")
}
