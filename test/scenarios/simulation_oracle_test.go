package scenarios

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/policy"
)

// claimant is a job for which pods have been evicted.
type claimant struct {
	*corev1.PodTemplateSpec
	// nodes are where it is to run, and others where all else was at the time.
	nodes  []string
	others map[types.UID]string
}

// judgeNextEviction runs before the first victim of a plan is touched.
func (s *simulation) judgeNextEviction() {
	if s.judged == len(s.Evictions) {
		return
	}
	eviction := s.Evictions[s.judged]
	s.judged++
	s.noteStarts()
	if _, again := s.awaited[eviction.For]; again {
		s.Fatalf("%s evicts a second time", eviction.For)
	}
	s.awaited[eviction.For] = s.claimantOf(s.jobs[eviction.For])

	s.checkBudget(eviction)
	for _, victim := range eviction.Victims {
		s.checkMayBeEvicted(victim, eviction)
	}
	for _, spared := range s.spareable(eviction) {
		if s.startsDespite(spared, eviction) {
			s.Fatalf("%s would start without evicting %v", eviction.For, spared)
		}
	}
}

func (s *simulation) claims() (claims []*ledger.Claim) {
	for node := range s.Engine.Ledger().Nodes() {
		claims = slices.AppendSeq(claims, node.Claims())
	}
	return claims
}

func (s *simulation) claimantOf(members []string) claimant {
	job := claimant{PodTemplateSpec: s.specOf(members), others: map[types.UID]string{}}
	for _, claim := range s.claims() {
		if slices.Contains(members, claim.Pod.Name) {
			job.nodes = append(job.nodes, claim.Node.Name)
		} else {
			job.others[claim.Pod.UID] = claim.Node.Name
		}
	}
	return job
}

// noteStarts also accepts that a job's room, on a node or in its quota, has since
// gone to a higher priority.
func (s *simulation) noteStarts() {
	plans := s.Plans[s.noted:]
	s.noted = len(s.Plans)
	maps.DeleteFunc(s.awaited, func(name string, job claimant) bool {
		started := slices.ContainsFunc(plans, func(plan *engine.BindRequest) bool { return slices.Contains(s.jobs[name], plan.Bindings[0].Pod.Name) })
		return started || slices.ContainsFunc(s.claims(), func(claim *ledger.Claim) bool {
			rival := slices.Contains(job.nodes, claim.Node.Name) || quotaOf(claim.Pod.Object) != "" && quotaOf(claim.Pod.Object) == quotaOf(job)
			return rival && claim.Pod.Priority > *job.Spec.Priority && job.others[claim.Pod.UID] != claim.Node.Name
		})
	})
}

func quotaOf(object metav1.Object) string { return object.GetLabels()[keys.LabelQuotaName] }

func namesOfVictims(eviction *engine.Eviction) (names []string) {
	for _, victim := range eviction.Victims {
		names = append(names, victim.Pod.Name)
	}
	return names
}

func (s *simulation) checkMayBeEvicted(victim planner.Victim, eviction *engine.Eviction) {
	pod, job := victim.Pod.Object, s.awaited[eviction.For]
	home, reclaimed := quotaOf(pod), victim.Cause == policy.ByReclaim
	sameQuota, outranked := home == quotaOf(job), *pod.Spec.Priority > *job.Spec.Priority
	switch {
	case victim.Pod.Kind != model.KindPod || hasProtectingLabel(pod) && (!s.isolated || !reclaimed || s.protectedWithinMin(home)):
		s.Fatalf("%s is protected", pod.Name)
	case s.Clock.Since(victim.Pod.Started()) < s.minRunTime:
		s.Fatalf("%s has not had its least run time", pod.Name)
	case !reclaimed && *pod.Spec.Priority >= *job.Spec.Priority:
		s.Fatalf("%s does not outrank %s", eviction.For, pod.Name)
	case !reclaimed && !sameQuota && (!s.isolated || quotaOf(job) != ""):
		s.Fatalf("%s preempts %s outside its own quota", eviction.For, pod.Name)
	case reclaimed && (sameQuota || quotaOf(job) == "" || home == "" && (!s.isolated || outranked)):
		s.Fatalf("%s has lent nothing to %s", eviction.For, pod.Name)
	case reclaimed && s.isolated && outranked && s.minOf(quotaOf(job)) == 0:
		s.Fatalf("%s has no guarantee, and takes %s of a higher priority", eviction.For, pod.Name)
	case !sameQuota && home != "" && s.guaranteed(home):
		s.Fatalf("%s is within its quota's min", pod.Name)
	}
}

func hasProtectingLabel(pod *corev1.Pod) bool {
	return pod.Labels[keys.LabelDisablePreemptible] == "true" || pod.Labels[keys.LabelQuotaPreemptible] == "false"
}

func (s *simulation) minOf(quota string) int64 {
	return Get[*sigsv1alpha1.ElasticQuota](s.Cluster, quota).Spec.Min.Cpu().MilliValue()
}

// protectedWithinMin reports whether a quota's min covers all its labelled pods and Reservations.
func (s *simulation) protectedWithinMin(quota string) bool {
	var used int64
	for _, claim := range s.claims() {
		if pod := claim.Pod; quotaOf(pod.Object) == quota && !pod.Terminating && (pod.Reservation != nil || hasProtectingLabel(pod.Object)) {
			used += claim.Held[corev1.ResourceCPU]
		}
	}
	return quota != "" && used <= s.minOf(quota)
}

// guaranteed reports whether a quota uses no more than its min, and the cluster can honour all mins.
func (s *simulation) guaranteed(name string) bool {
	cpuOf := func(amounts corev1.ResourceList) int64 { return amounts.Cpu().MilliValue() }
	used := map[string]int64{}
	for _, claim := range s.claims() {
		if !claim.Pod.Terminating {
			used[quotaOf(claim.Pod.Object)] += claim.Held[corev1.ResourceCPU]
		}
	}
	unpromised := -used[""]
	for _, node := range All[*corev1.Node](s.Cluster) {
		unpromised += cpuOf(node.Status.Allocatable)
	}
	for _, quota := range All[*sigsv1alpha1.ElasticQuota](s.Cluster) {
		if quota.Labels[keys.LabelQuotaParent] == "" {
			unpromised -= cpuOf(quota.Spec.Min)
		}
	}
	return unpromised >= 0 && used[name] <= cpuOf(Get[*sigsv1alpha1.ElasticQuota](s.Cluster, name).Spec.Min)
}

func (s *simulation) checkBudget(eviction *engine.Eviction) {
	var disrupted int32
	for _, victim := range eviction.Victims {
		if victim.Cause == policy.ByReclaim && victim.Pod.Object.Labels["app"] == "a" {
			disrupted++
		}
	}
	if s.allowed != nil && disrupted > *s.allowed {
		s.Fatalf("%s reclaims %d pods from a budget of %d", eviction.For, disrupted, *s.allowed)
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

// asBound returns a pod that holds just what the claim does.
func asBound(claim *ledger.Claim) Object {
	pod := PodBuilder{Pod: claim.Pod.Object.DeepCopy()}.On(claim.Node.Name)
	if claim.Pod.NodeName == "" {
		key, cards := device.Annotation(claim.Pod.Devices.Granted)
		pod.Annotations = labels.Merge(labels.Merge(pod.Annotations, labels.Set{key: cards}), numa.Annotations(claim.Pod, claim.Pod.CPUs.Granted))
		maps.DeleteFunc(pod.Annotations, func(_, value string) bool { return value == "" })
	}
	return pod
}

// startsDespite asks an engine that may not evict, once all other victims have gone.
func (s *simulation) startsDespite(spared []string, eviction *engine.Eviction) bool {
	oracle := New(s, Options{PlainOnly: true, Tune: func(settings *model.Settings) {
		settings.Preemption.MaxEvictionsPerMinute, settings.Quotas.IsolateTenants = ptr.To(0), s.isolated
	}})
	members := s.jobs[eviction.For]
	for _, node := range All[*corev1.Node](s.Cluster) {
		if oracle.Apply(node); s.hardware {
			oracle.Apply(hardwareOf(node.Name))
		}
	}
	for _, quota := range All[*sigsv1alpha1.ElasticQuota](s.Cluster) {
		oracle.Apply(quota)
	}
	for _, r := range All[*schedulingv1alpha1.Reservation](s.Cluster) {
		if claim := s.Engine.Ledger().Claim(r.UID); r.Status.NodeName != "" || slices.Contains(members, r.Name) {
			oracle.Apply(r)
		} else if claim != nil {
			oracle.Apply(asBound(claim))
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
			oracle.Apply(asBound(claim))
		}
	}
	oracle.Drain()
	return slices.ContainsFunc(oracle.Plans, func(plan *engine.BindRequest) bool { return len(plan.Bindings) >= len(eviction.Nominees) })
}
