package shadow

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

// maxPreemptors is how many are judged in one round. Each takes a search for victims.
const maxPreemptors = 200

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

// evictionJudge judges one round's evictions.
type evictionJudge struct {
	before *moment
	// nominations is by node. It is nil until it is needed.
	nominations map[string][]nomination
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
	// refusal is nil if the job would have started, with these victims.
	refusal model.Reason
	victims []*model.Pod
}

// spares reports whether the plan would have cost less than evicting the pod: its victims all
// rank lower, or the pod is in a gang and they are not. A choice among equals is no difference.
func (p *plan) spares(pod *model.Pod) bool {
	return !slices.ContainsFunc(p.victims, func(victim *model.Pod) bool {
		return victim.Priority >= pod.Priority && (victim.Gang.ID != "" || pod.Gang.ID == "")
	})
}

// judge also reports whether the eviction was made by one of the judged schedulers.
func (j *evictionJudge) judge(ctx context.Context, victim *corev1.Pod, at time.Time) (_ Eviction, ours bool, _ error) {
	e := Eviction{Object: replica.KeyOf(victim), Node: victim.Spec.NodeName, At: at.UTC(), Verdict: NotJudged}
	preemptor := j.preemptorOf(victim, at)
	if preemptor == nil {
		return e, j.before.shadow.judges(victim), nil
	}
	if !j.before.shadow.judges(preemptor) {
		return e, false, nil
	}
	p, err := j.planFor(ctx, preemptor, at)
	if err != nil || p == nil {
		return e, true, err
	}
	switch e.For = p.job; {
	case p.refusal != nil:
		e.Verdict, e.Message = JobWouldWait, model.Summary(p.refusal)
	case len(p.victims) == 0:
		e.Verdict = NotNeeded
	case p.spares(j.before.shadow.config.Berth.Settings.ParsePod(victim)):
		e.Verdict = OtherVictims
		for _, other := range p.victims {
			e.Instead = append(e.Instead, replica.KeyFor(other.Ref))
		}
	default:
		e.Verdict = Agreed
	}
	return e, true, nil
}

// preemptorOf returns, of the waiting pods that outrank the victim, the one that is
// nominated to its node nearest in time. It returns nil if there is none.
func (j *evictionJudge) preemptorOf(victim *corev1.Pod, at time.Time) (preemptor *corev1.Pod) {
	if j.nominations == nil {
		j.nominations, j.plans = j.before.shadow.nominations(), map[types.UID]*plan{}
	}
	var nearest time.Duration
	for _, n := range j.nominations[victim.Spec.NodeName] {
		pod, apart := j.before.shadow.cluster.pod(n.pod), n.at.Sub(at).Abs()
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
			if last[pod.UID] = node; node != "" {
				byNode[node] = append(byNode[node], nomination{pod, at})
			}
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
func (j *evictionJudge) planFor(ctx context.Context, preemptor *corev1.Pod, at time.Time) (*plan, error) {
	if p := j.plans[preemptor.UID]; p != nil || len(j.plans) == maxPreemptors {
		return p, nil
	}
	p := &plan{}
	err := j.before.ask(ctx, at, func(t *trial) error {
		job := j.addJobOf(t, preemptor)
		j.seatEarlierPreemptors(t, at)
		outcome, err := t.run(ctx)
		p.job = advice.WorkloadOf(t.Member(replica.KeyOf(preemptor)))
		p.refusal, p.victims = t.refusals()[preemptor.UID], outcome.victimsFor(job)
		return err
	})
	j.plans[preemptor.UID] = p
	return p, err
}

// addJobOf adds a pod and those that must start with it, and returns them.
func (j *evictionJudge) addJobOf(t *trial, pod *corev1.Pod) []*model.Pod {
	// Only the engine can tell which gangs are linked, so it is shown them all at first.
	var others []*corev1.Pod
	if s := j.before.shadow; s.gangOf(pod) != "" {
		others = s.waitingGangMembers()
	}
	for _, member := range append(others, pod) {
		t.add(member, "")
	}
	t.CatchUp()
	job, _ := t.Engine.WaitingJobOf(pod.UID)
	members := sets.New[types.UID]()
	for _, member := range job.Members {
		members.Insert(member.UID)
	}
	for _, other := range others {
		if !members.Has(other.UID) {
			t.Delete(replica.KeyOf(other))
		}
	}
	return job.Members
}

// waitingGangMembers includes those that are made in the next moments. Berth would
// have waited for them, and that alone is no difference.
func (s *Shadow) waitingGangMembers() (members []*corev1.Pod) {
	consider := func(object replica.Object) {
		if pod, _ := object.(*corev1.Pod); waits(pod) && s.gangOf(pod) != "" {
			members = append(members, pod)
		}
	}
	for _, d := range s.cluster {
		consider(d.Object)
	}
	for _, change := range s.ahead {
		if s.cluster[change.Key].Object == nil {
			consider(change.Object)
		}
	}
	return members
}

// seatEarlierPreemptors puts other jobs' pods where room has been made for them, so that it does not look free.
func (j *evictionJudge) seatEarlierPreemptors(t *trial, at time.Time) {
	for node, nominations := range j.nominations {
		for _, n := range nominations {
			pod := j.before.shadow.cluster.pod(n.pod)
			if !waits(pod) || t.Object(replica.KeyOf(pod)) != nil {
				continue
			}
			// A nomination may be written just after the eviction.
			if pod.Status.NominatedNodeName == node || n.at.After(at) && j.plans[pod.UID] != nil {
				t.add(pod, node)
			}
		}
	}
}
