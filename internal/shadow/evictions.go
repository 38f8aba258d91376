package shadow

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

// maxPreemptors is how many are judged in one round. Each takes a run over all waiting jobs.
const maxPreemptors = 50

// victimOf returns the pod, as it ran, if the change is the first sign of its eviction.
func (s *Shadow) victimOf(change snapshot.Change) *corev1.Pod {
	before, _ := s.cluster[change.Key].Object.(*corev1.Pod)
	if !runs(before) || markedAsVictim(before) {
		return nil
	}
	after, _ := change.Object.(*corev1.Pod)
	gone := after == nil || after.UID != before.UID
	// Before Kubernetes 1.26, only an event tells an eviction from any other deletion.
	if !gone && markedAsVictim(after) || (gone || after.DeletionTimestamp != nil) && s.config.Preempted(before.UID) {
		return before
	}
	return nil
}

func markedAsVictim(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == corev1.PodReasonPreemptionByScheduler
	})
}

// evictionJudge judges one round's evictions, each in the cluster as it was just before.
// A moment later, pods may have ended whose room the other scheduler did not have.
type evictionJudge struct {
	shadow *Shadow
	// nominations is by node. It and trial are nil until they are needed.
	nominations map[string][]nomination
	trial       *trial
	// behind is the changes that the trial has not seen.
	behind []snapshot.Change
	// plans is by preemptor, which may have several victims.
	plans map[types.UID]*plan
}

// nomination is how a scheduler says for whom it makes room on a node.
type nomination struct {
	pod *corev1.Pod
	at  time.Time
}

// plan is what Berth would have done for a preemptor's job.
type plan struct {
	job replica.Key
	*outcome
	// refusal is nil if the job would have started, with these victims.
	refusal model.Reason
	victims []replica.Key
}

func (j *evictionJudge) note(change snapshot.Change) {
	if j.trial != nil {
		j.behind = append(j.behind, change)
	}
}

// judge also reports whether the eviction was made by one of the judged schedulers.
func (j *evictionJudge) judge(ctx context.Context, victim *corev1.Pod, at time.Time) (_ Eviction, ours bool, _ error) {
	e := Eviction{Object: replica.KeyOf(victim), Node: victim.Spec.NodeName, At: at.UTC(), Verdict: NotJudged}
	preemptor := j.preemptorOf(victim, at)
	if preemptor == nil {
		return e, j.shadow.judges(victim), nil
	}
	if !j.shadow.judges(preemptor) {
		return e, false, nil
	}
	p, err := j.planFor(ctx, preemptor, at)
	if err != nil || p == nil {
		return e, true, err
	}
	switch e.For = p.job; {
	case p.evicted.Has(victim.UID):
		e.Verdict = Agreed
	case p.refusal != nil:
		e.Verdict, e.Message = JobWouldWait, model.Summary(p.refusal)
	case len(p.victims) == 0:
		e.Verdict = NotNeeded
	default:
		e.Verdict, e.Instead = OtherVictims, p.victims
	}
	return e, true, nil
}

// preemptorOf returns, of the waiting pods that outrank the victim, the one that is
// nominated to its node nearest in time. It returns nil if there is none.
func (j *evictionJudge) preemptorOf(victim *corev1.Pod, at time.Time) (preemptor *corev1.Pod) {
	if j.nominations == nil {
		j.nominations, j.plans = j.shadow.nominations(), map[types.UID]*plan{}
	}
	var nearest time.Duration
	for _, n := range j.nominations[victim.Spec.NodeName] {
		pod, apart := j.shadow.cluster.pod(n.pod), n.at.Sub(at).Abs()
		if waits(pod) && ptr.Deref(pod.Spec.Priority, 0) > ptr.Deref(victim.Spec.Priority, 0) && (preemptor == nil || apart < nearest) {
			preemptor, nearest = pod, apart
		}
	}
	return preemptor
}

// nominations returns those that stand, and those that the changes ahead bring.
func (s *Shadow) nominations() map[string][]nomination {
	byNode, last := map[string][]nomination{}, map[types.UID]string{}
	note := func(object replica.Object, at time.Time) {
		if pod, isPod := object.(*corev1.Pod); isPod && pod.Status.NominatedNodeName != last[pod.UID] {
			node := pod.Status.NominatedNodeName
			byNode[node], last[pod.UID] = append(byNode[node], nomination{pod, at}), node
		}
	}
	for _, d := range s.cluster {
		note(d.Object, s.now)
	}
	for _, change := range s.ahead {
		note(change.Object, change.At)
	}
	return byNode
}

// planFor returns nil if the round has had its share of plans.
func (j *evictionJudge) planFor(ctx context.Context, preemptor *corev1.Pod, at time.Time) (_ *plan, err error) {
	if p := j.plans[preemptor.UID]; p != nil || len(j.plans) == maxPreemptors {
		return p, nil
	}
	if j.trial != nil {
		j.trial.follow(j.behind, at)
	} else if j.trial, err = newTrial(ctx, j.shadow.config.Berth, j.shadow.cluster, at); err != nil {
		return nil, err
	}
	j.behind = nil

	t := j.trial
	p := &plan{job: advice.WorkloadOf(t.Member(replica.KeyOf(preemptor)))}
	t.DryRun(func() {
		for _, member := range j.shadow.membersToCome(preemptor) {
			t.Apply(member)
		}
		t.CatchUp()
		job, _ := t.Engine.WaitingJobOf(preemptor.UID)
		p.outcome, err = t.run(ctx)
		p.refusal, p.victims = t.refusals()[preemptor.UID], p.victimsFor(job.Members)
	})
	j.plans[preemptor.UID] = p
	return p, err
}

// membersToCome returns copies of the members of a pod's gang that are made in the next
// moments. Berth would have waited for them, and that alone is no difference.
func (s *Shadow) membersToCome(of *corev1.Pod) (members []*corev1.Pod) {
	gang := s.gangOf(of)
	if gang == "" {
		return nil
	}
	for _, change := range s.ahead {
		pod, _ := change.Object.(*corev1.Pod)
		if waits(pod) && pod.Namespace == of.Namespace && s.cluster[change.Key].Object == nil && s.gangOf(pod) == gang {
			member := pod.DeepCopy()
			member.Status.NominatedNodeName = ""
			members = append(members, member)
		}
	}
	return members
}
