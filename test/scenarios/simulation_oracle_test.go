package scenarios

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/preempt"
)

// judgeNextEviction runs before the first victim of a plan is touched.
func (s *simulation) judgeNextEviction() {
	if s.judged == len(s.Evictions) {
		return
	}
	eviction := s.Evictions[s.judged]
	s.judged++
	s.awaited[eviction.For] = s.specOf(s.jobs[eviction.For])

	for _, victim := range eviction.Victims {
		s.checkMayBeEvicted(victim, eviction)
	}
	for _, spared := range s.spareable(eviction) {
		if s.startsDespite(spared, eviction) {
			s.Fatalf("%s would start without evicting %v", eviction.For, spared)
		}
	}
}

func namesOfVictims(eviction *engine.Eviction) (names []string) {
	for _, victim := range eviction.Victims {
		names = append(names, victim.Pod.Name)
	}
	return names
}

func (s *simulation) checkMayBeEvicted(victim preempt.Victim, eviction *engine.Eviction) {
	pod, claimant := victim.Pod.Object, s.awaited[eviction.For]
	sameQuota := pod.Labels[keys.LabelQuotaName] == claimant.Labels[keys.LabelQuotaName]
	switch {
	case victim.Pod.Kind != model.KindPod || pod.Labels[keys.LabelDisablePreemptible] == "true":
		s.Fatalf("%s is protected", pod.Name)
	case s.Clock.Since(victim.Pod.Started()) < s.minRunTime:
		s.Fatalf("%s has not had its least run time", pod.Name)
	case victim.Cause == preempt.ByPriority && (*pod.Spec.Priority >= *claimant.Spec.Priority || !sameQuota):
		s.Fatalf("%s does not outrank %s in its own quota", eviction.For, pod.Name)
	case victim.Cause == preempt.ByReclaim && (sameQuota || pod.Labels[keys.LabelQuotaName] == ""):
		s.Fatalf("%s has lent nothing to %s", eviction.For, pod.Name)
	}
}

func (s *simulation) specOf(members []string) *corev1.PodTemplateSpec {
	last := members[len(members)-1]
	if r := Get[*schedulingv1alpha1.Reservation](s.Cluster, last); r != nil {
		return r.Spec.Template
	}
	pod := Get[*corev1.Pod](s.Cluster, last)
	return &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

// spareable lists the least sets of victims that could stay: a gang stays whole or not at all.
func (s *simulation) spareable(eviction *engine.Eviction) (sets [][]string) {
	for _, victim := range eviction.Victims {
		gang := victim.Pod.Object.Annotations[keys.AnnotationGangName]
		minimum, _ := strconv.Atoi(victim.Pod.Object.Annotations[keys.AnnotationGangMinAvailable])
		spared, staying := []string{victim.Pod.Name}, 1
		for _, mate := range s.jobs["gang default/"+gang] {
			pod := Get[*corev1.Pod](s.Cluster, mate)
			switch {
			case pod == nil || pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || mate == victim.Pod.Name:
			case slices.Contains(namesOfVictims(eviction), mate):
				spared = append(spared, mate)
			default:
				staying++
			}
		}
		if staying >= minimum {
			spared = spared[:1]
		}
		sets = append(sets, spared)
	}
	return sets
}

// startsDespite asks an engine that may not evict, once all other victims have gone.
func (s *simulation) startsDespite(spared []string, eviction *engine.Eviction) bool {
	oracle := New(s, Options{PlainOnly: true, Tune: func(settings *model.Settings) { settings.Preemption.MaxEvictionsPerMinute = ptr.To(0) }})
	members := s.jobs[eviction.For]
	for _, node := range All[*corev1.Node](s.Cluster) {
		oracle.Apply(node)
	}
	for _, quota := range All[*sigsv1alpha1.ElasticQuota](s.Cluster) {
		oracle.Apply(quota)
	}
	for _, r := range All[*schedulingv1alpha1.Reservation](s.Cluster) {
		if claim := s.Engine.Ledger().Claim(r.UID); r.Status.NodeName != "" || slices.Contains(members, r.Name) {
			oracle.Apply(r)
		} else if claim != nil {
			oracle.Apply(PodBuilder{Pod: claim.Pod.Object.DeepCopy()}.On(claim.Node.Name))
		}
	}
	for _, stored := range All[*corev1.Pod](s.Cluster) {
		pod, claim := stored.DeepCopy(), s.Engine.Ledger().Claim(stored.UID)
		pod.Status.NominatedNodeName = ""
		switch goes := slices.Contains(namesOfVictims(eviction), pod.Name) && !slices.Contains(spared, pod.Name); {
		case goes || pod.DeletionTimestamp != nil:
		case slices.Contains(members, pod.Name):
			oracle.Apply(pod)
		case claim != nil:
			// Room that is kept for another job is as good as taken.
			pod.Spec.NodeName = claim.Node.Name
			oracle.Apply(pod)
		}
	}
	oracle.Drain()
	return slices.ContainsFunc(oracle.Plans, func(plan *engine.Plan) bool { return len(plan.Bindings) >= eviction.Members })
}
