package advice_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/config"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
)

func advisorOf(t *testing.T, objects ...Object) *advice.Advisor {
	t.Helper()
	for i, object := range objects {
		objects[i] = object.DeepCopyObject().(Object)
	}
	cluster, err := snapshot.Of(Start(), objects...)
	check(t, err)
	cfg, err := config.Default([]string{config.DefaultSchedulerName})
	check(t, err)
	advisor, err := advice.New(t.Context(), cluster, cfg)
	check(t, err)
	return advisor
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestExplainNamesTheQuotaAndTheLeastMaxThatWouldDo(t *testing.T) {
	advisor := advisorOf(t, Node("n", "cpu=16"), Quota("q", "cpu=2", "cpu=2"), Pod("p", "cpu=5").InQuota("q"))
	e, err := advisor.Explain(t.Context(), advice.Object{Kind: model.KindPod, Namespace: "default", Name: "p"}, time.Hour)
	check(t, err)
	if e.State != advice.Waiting || len(e.Obstacles) == 0 || e.Obstacles[0].Kind != advice.ByQuota || !e.NodesHaveRoom {
		t.Errorf("got %+v, want it to wait for the quota alone", e)
	}
	if !slices.ContainsFunc(e.Suggestions, func(s advice.Suggestion) bool {
		return len(s.Changes) == 1 && s.Changes[0].Action == advice.RaiseQuotaMax && s.Changes[0].To.String() == "5"
	}) {
		t.Errorf("no suggestion among %+v raises the max to 5", e.Suggestions)
	}
}

func TestOneWhatIfLeavesNothingForTheNext(t *testing.T) {
	advisor := advisorOf(t, Node("n", "cpu=2"), Pod("running", "cpu=2").On("n"), Pod("a", "cpu=2"), Pod("b", "cpu=2"))
	for _, nodes := range []int{2, 1, 2} {
		forecast, err := advisor.WhatIf(t.Context(), advice.Scenario{AddNodes: []advice.NodeCopies{{Count: nodes, Like: "n"}}})
		check(t, err)
		if want := nodes == 2; forecast.AllPlaced != want {
			t.Errorf("with %d more nodes all are placed: %t, want %t", nodes, forecast.AllPlaced, want)
		}
	}
}

func TestQuotaTreeHasTheSameFiguresInEitherUnit(t *testing.T) {
	advisor := advisorOf(t, Node("n", "cpu=8"), Quota("org", "cpu=4", "cpu=8").Parent(), Quota("team", "cpu=2", "cpu=6").Under("org"),
		Pod("p", "cpu=1500m").InQuota("team").On("n"))
	printed, drawn := advisor.Quotas().Quotas, advice.QuotasIn(advisor, func(_ corev1.ResourceName, amount int64) int64 { return amount })
	if len(printed) != 1 || len(printed[0].Children) != 1 || printed[0].Children[0].Object.Name != "team" {
		t.Fatalf("got %+v, want team under org and no built-in quota", printed)
	}
	if quantity, number := printed[0].Resources[0].Used, drawn[0].Resources[0].Used; quantity.String() != "1500m" || number != 1500 {
		t.Errorf("org uses %s and %d, want 1500m and 1500", &quantity, number)
	}
}

func TestCheckListsEachProblemOnceWithItsObjects(t *testing.T) {
	findings, err := advisorOf(t, Quota("a", "", "cpu=-1"), Quota("b", "", "cpu=-1"), Quota("good", "", "cpu=1")).Check(t.Context())
	check(t, err)
	if !findings.Blocked() || findings.Problems[0].Field != "spec.max[cpu]" || len(findings.Problems[0].Objects) != 2 {
		t.Errorf("got %+v, want one blocking problem of two quotas first", findings.Problems)
	}
}

func TestExplainBehindALongQueueFindsTheFewestNodesInFewRuns(t *testing.T) {
	const queued = 600
	objects := []Object{Node("n", "cpu=4"), Pod("running", "cpu=4").On("n").With(func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever })}
	for i := range queued {
		// Two do not share a node. The others ask for a node that there is not, and take no room.
		objects = append(objects, Pod(fmt.Sprint("ahead-", i), "cpu=3"), Pod(fmt.Sprint("stuck-", i), "cpu=3").Selecting("rack=none"))
	}
	advisor, runs := advisorOf(t, append(objects, Pod("last", "cpu=3"))...), 0
	advisor.OnRun = func() { runs++ }
	e, err := advisor.Explain(t.Context(), advice.Object{Kind: model.KindPod, Namespace: "default", Name: "last"}, time.Hour)
	check(t, err)
	if len(e.Suggestions) != 1 || e.Suggestions[0].Changes[0].Action != advice.AddNodes || e.Suggestions[0].Changes[0].Count != queued+1 || runs > 15 {
		t.Errorf("got %+v in %d runs, want %d more nodes", e.Suggestions, runs, queued+1)
	}
}

func TestExplainWaitsForPodsBehindAQueueThatCannotUseTheirRoom(t *testing.T) {
	service := func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyAlways }
	finite := func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever }
	objects := []Object{Node("n", "cpu=2"), Pod("a", "cpu=1").On("n").With(finite), Pod("b", "cpu=1").On("n").With(finite), Pod("ahead", "cpu=1").With(service)}
	for i := range 400 {
		objects = append(objects, Pod(fmt.Sprint("elsewhere-", i), "cpu=1").Selecting("rack=none"), Pod(fmt.Sprint("large-", i), "cpu=3"))
	}
	e, err := advisorOf(t, append(objects, Pod("last", "cpu=1"))...).Explain(t.Context(), advice.Object{Kind: model.KindPod, Namespace: "default", Name: "last"}, time.Hour)
	check(t, err)
	if !slices.ContainsFunc(e.Suggestions, func(s advice.Suggestion) bool { return len(s.Changes[0].Pods) == 2 }) {
		t.Errorf("no suggestion among %+v waits for both pods", e.Suggestions)
	}
}
