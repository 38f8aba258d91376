package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/config"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
)

// Each suggestion is carried out here as a user would read it, on a cluster of its own.
func TestSuggestionsWorkAndNothingLessDoes(t *testing.T) {
	seen := map[advice.Action]int{}
	rapid.Check(t, func(t *rapid.T) {
		d := &dice{T: t}
		c, members := d.crowdedCluster()
		if len(members) == 0 {
			return
		}
		defer (&simulation{dice: d, Cluster: c}).describeIfFailed()
		explanation, err := advisorOf(t, c).Explain(t.Context(), advice.Object{Kind: model.KindPod, Namespace: "default", Name: members[0]}, time.Hour)
		if err != nil || explanation.State != advice.Waiting || len(explanation.Obstacles) == 0 {
			t.Fatalf("%s waits with %v, and is explained as %+v, %v", members[0], c.Waits()[members[0]], explanation, err)
		}
		for _, suggestion := range explanation.Suggestions {
			if !runsAfter(c, members, suggestion.Changes) {
				t.Fatalf("%s does not run after %s", members[0], summaries(suggestion.Changes))
			}
			for i, change := range suggestion.Changes {
				seen[change.Action]++
				if runsAfter(c, members, slices.Concat(suggestion.Changes[:i], oneLess(change), suggestion.Changes[i+1:])) {
					t.Fatalf("%s runs with less of %q in %s", members[0], change.Summary, summaries(suggestion.Changes))
				}
			}
		}
	})
	t.Log(seen)
	if testing.Short() {
		// A fifth of the cases is too few to meet every action.
		return
	}
	for _, action := range []advice.Action{advice.RaiseQuotaMax, advice.AddNodes, advice.ReduceRequest, advice.Tolerate, advice.WaitForPods, advice.LowerGangMin} {
		if seen[action] == 0 {
			t.Errorf("%s was never suggested, so nothing was shown of it", action)
		}
	}
}

func summaries(changes []advice.Change) (texts []string) {
	for _, change := range changes {
		texts = append(texts, change.Summary)
	}
	return texts
}

func snapshotOf(t T, c *Cluster) *snapshot.Snapshot {
	var objects []Object
	for _, object := range All[Object](c) {
		objects = append(objects, object.DeepCopyObject().(Object))
	}
	copied, err := snapshot.Of(c.Clock.Now(), objects...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return copied
}

func advisorOf(t T, c *Cluster) *advice.Advisor {
	cfg, err := config.Default([]string{config.DefaultSchedulerName})
	if err != nil {
		t.Fatalf("%v", err)
	}
	advisor, err := advice.New(t.Context(), snapshotOf(t, c), cfg)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return advisor
}

// crowdedCluster also returns the members of one job that waits there, if any does.
func (d *dice) crowdedCluster() (*Cluster, []string) {
	c := New(d, Options{}, Quota("org", "cpu=4", pick(d, "cpu=8", "cpu=100")).Parent(), d.quota().Under("org"), d.quota())
	for i := range rapid.IntRange(1, 3).Draw(d.T, "nodes") {
		node := Node(fmt.Sprint("n", i), pick(d, "cpu=4,memory=8Gi", "cpu=6,memory=4Gi,example.com/gpu=2")).Label("rack", pick(d, "x", "y"))
		if node.Spec.Unschedulable = d.oneIn(8); d.oneIn(3) {
			node.Spec.Taints = []corev1.Taint{{Key: "t", Effect: corev1.TaintEffectNoSchedule}}
		}
		c.Apply(node)
	}
	var jobs [][]string
	for job := range rapid.IntRange(3, 7).Draw(d.T, "jobs") {
		template := Pod(fmt.Sprint("job", job), pick(d, "cpu=1,memory=3Gi", "cpu=2,memory=1Gi", "cpu=3500m", "cpu=1,example.com/gpu=1", "cpu=5,memory=5Gi")).
			Priority(pick[int32](d, 0, 0, 5)).InQuota(pick(d, "left", "right", ""))
		size := pick(d, 1, 1, 2, 3)
		if size > 1 {
			template.InGang(template.Name, size)
		}
		if d.oneIn(5) {
			template.Selecting("rack=x")
		}
		jobs = append(jobs, nil)
		for _, pod := range copiesOf(size, template) {
			jobs[job] = append(jobs[job], pod.GetName())
			c.Apply(pod)
		}
		c.Advance(15 * time.Second)
	}
	jobs = slices.DeleteFunc(jobs, func(members []string) bool { return c.Waits()[members[0]].Code == "" })
	return c, pick(d, append(jobs, nil)[:max(len(jobs), 1)]...)
}

func runsAfter(before *Cluster, members []string, changes []advice.Change) bool {
	c := before.Fork(true)
	for _, change := range changes {
		carryOut(c, change)
		for _, name := range members {
			Edit(c, name, func(pod *corev1.Pod) { editAsAdvised(pod, change) })
		}
	}
	c.Advance(30 * time.Second)
	return slices.ContainsFunc(members, func(name string) bool { return c.Placements()[name] != "" })
}

func carryOut(c *Cluster, change advice.Change) {
	switch change.Action {
	case advice.RaiseQuotaMax:
		Edit(c, change.Object.Name, func(q *sigsv1alpha1.ElasticQuota) { q.Spec.Max[change.Resource] = *change.To })
	case advice.RaiseQuotaMin:
		Edit(c, change.Object.Name, func(q *sigsv1alpha1.ElasticQuota) { q.Spec.Min[change.Resource] = *change.To })
	case advice.Uncordon:
		Edit(c, change.Object.Name, func(node *corev1.Node) { node.Spec.Unschedulable = false })
	case advice.AddNodes:
		like := Get[*corev1.Node](c, change.Object.Name)
		for i := range change.Count {
			node := Node(fmt.Sprint(like.Name, "-new-", i+1), "").Label("rack", like.Labels["rack"])
			node.Spec.Taints, node.Status.Allocatable = like.Spec.Taints, maps.Clone(like.Status.Allocatable)
			c.Apply(node)
		}
	case advice.WaitForPods:
		for _, pod := range change.Pods {
			c.Delete(Pod(pod.Object.Name, ""))
		}
	default:
	}
}

func editAsAdvised(pod *corev1.Pod, change advice.Change) {
	switch change.Action {
	case advice.ReduceRequest:
		pod.Spec.Containers[0].Resources.Requests[change.Resource] = *change.To
	case advice.Tolerate:
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: change.Taint.Key, Operator: corev1.TolerationOpExists})
	case advice.DropNodeSelector:
		delete(pod.Spec.NodeSelector, change.Name)
	case advice.LowerGangMin:
		if strings.HasSuffix(change.Name, "/"+pod.Annotations[keys.AnnotationGangName]) {
			pod.Annotations[keys.AnnotationGangMinAvailable] = strconv.Itoa(change.Count)
		}
	default:
	}
}

// oneLess is empty for a change that is either made or not.
func oneLess(change advice.Change) []advice.Change {
	shift := func(steps int64) {
		change.To = new(model.Quantity(change.Resource, model.AmountOf(change.Resource, *change.To)+steps*advice.Step(change.Resource)))
	}
	switch change.Action {
	case advice.RaiseQuotaMax, advice.RaiseQuotaMin:
		shift(-1)
	case advice.ReduceRequest:
		shift(+1)
	case advice.AddNodes:
		change.Count--
	case advice.LowerGangMin:
		change.Count++
	case advice.WaitForPods:
		change.Pods = change.Pods[:len(change.Pods)-1]
	default:
		return nil
	}
	return []advice.Change{change}
}
