package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/advice"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// mixedBlock has two nodes with GPUs, and two smaller ones without.
func mixedBlock(t *testing.T, objects ...Object) *Cluster {
	nodes := fabric("s1/b1=2")
	for i := range 2 {
		nodes = append(nodes, Node(fmt.Sprint("plain-", i), "cpu=32").Label(spineKey, "s1").Label(blockKey, "b1"))
	}
	return New(t, Options{}, slices.Concat(nodes, []Object{spinesAndBlocks()}, objects)...)
}

func expectNodes(t *testing.T, c *Cluster, job, want string) {
	t.Helper()
	c.Settle()
	got := strings.Fields(want)
	for i := range got {
		got[i] = c.Placements()[fmt.Sprint(job, "-", i)]
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("%s is on %q, want %q", job, got, want)
	}
}

func TestGatheredMembersWithoutGPUsSpareTheNodesThatHaveThem(t *testing.T) {
	t.Run("a whole job", func(t *testing.T) {
		expectNodes(t, mixedBlock(t, prefers(blockKey).job("w", 2, 2, requesting("cpu=30"))...), "w", "plain-0 plain-1")
	})
	t.Run("a job that needs one of them", func(t *testing.T) {
		expectNodes(t, mixedBlock(t, requires(blockKey).job("w", 3, 3, requesting("cpu=32"))...), "w", "plain-0 plain-1 b1-0")
	})
	t.Run("a launcher", func(t *testing.T) {
		c := mixedBlock(t, asks{}.job("w", 3, 3, requesting("cpu=60,nvidia.com/gpu=8"), func(i int, pod PodBuilder) {
			if i == 2 {
				requesting("cpu=16")(i, pod)
			}
		})...)
		c.Apply(Node("b1-2", "cpu=16,nvidia.com/gpu=8").Label(spineKey, "s1").Label(blockKey, "b1"))
		expectNodes(t, c, "w", "b1-0 b1-1 plain-0")
	})
}

func TestOnlyAGangThatAsksOpensAnIdleNodeToBeClose(t *testing.T) {
	for want, request := range map[string]asks{"b1-0 b1-1": {}, "b1-2 b1-2": prefers(blockKey)} {
		c := New(t, Options{}, slices.Concat(fabric("s1/b1=3"), []Object{
			spinesAndBlocks(), Pod("on-0", "nvidia.com/gpu=6").On("b1-0"), Pod("on-1", "nvidia.com/gpu=6").On("b1-1"),
		}, request.job("w", 2, 2, requesting("cpu=1,nvidia.com/gpu=2")))...)
		expectNodes(t, c, "w", want)
	}
}

func TestMistypedNetworkRequestsAreNamed(t *testing.T) {
	c := twoSpines(t, asks{keys.AnnotationGangNetworkTopologySpec: `{"gatherStrategies":[]}`}.job("w", 2, 2)...)
	c.Settle()
	advisor := advisorOf(t, c)
	findings, err := advisor.Check(t.Context())
	if err != nil || !strings.Contains(fmt.Sprint(findings.Problems), `has an unknown field "gatherStrategies"`) {
		t.Errorf("check found %+v, %v", findings, err)
	}
	forecast, err := advisor.WhatIf(t.Context(), advice.Scenario{AddNodes: []advice.NodeCopies{{Count: 1, Like: "b1-0", Domain: map[string]string{"blok": "b9", spineKey: "s9"}}}})
	if err != nil || len(forecast.Notes) != 1 || !strings.Contains(forecast.Notes[0], "No node has the label blok") {
		t.Errorf("what-if gave %+v, %v", forecast, err)
	}
}

func TestAMemberThatSelectsNoNodeOfTheDomainIsNamed(t *testing.T) {
	c := twoSpines(t, append(requires(blockKey).job("w", 3, 3, func(i int, pod PodBuilder) {
		if i == 2 {
			requesting("cpu=1")(i, pod)
			pod.Spec.NodeSelector = Pairs("kind=plain")
		}
	}), Node("plain", "cpu=8").Label("kind", "plain"))...)
	c.ExpectWaiting("w-0", model.Unschedulable, `member Pod "default/w-2"`, "has room for 2", "didn't match Pod's node affinity/selector", "outside the required domain")
}
