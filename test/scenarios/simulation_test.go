package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// simulation plays the users, controllers and kubelets of a crowded cluster.
type simulation struct {
	*dice
	*Cluster
	minRunTime time.Duration
	isolated   bool
	// allowed is how many pods of app a may be disrupted at once, if a budget says.
	allowed *int32
	leaves  []string
	// jobs gives, by the name that evictions use for a job, the names of its members.
	jobs map[string][]string
	// judged and noted count the evictions and the plans that have been looked at.
	judged, noted int
	// awaited holds the jobs that have evicted, and not started yet.
	awaited map[string]claimant
}

// Every job that evicts then starts, could have spared no victim and touches no
// pod that the rules protect; and while demand stays the same, evictions stop.
func TestEvictionsAreNeverForNothing(t *testing.T) {
	t.Run("by requests", func(t *testing.T) { simulate(t, false) })
	t.Run("with cards and pinned CPUs", func(t *testing.T) { simulate(t, true) })
}

func simulate(t *testing.T, hardware bool) {
	evictions := 0
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(&dice{T: t, hardware: hardware})
		defer s.describeIfFailed()
		for range rapid.IntRange(4, 10).Draw(t, "rounds") {
			for range rapid.IntRange(1, 3).Draw(t, "jobs") {
				s.submit()
			}
			if s.oneIn(3) {
				s.endOnePod()
			}
			if s.oneIn(3) {
				s.interrupt()
			} else {
				s.runToRest(15 * time.Second)
			}
		}
		// Holds form and lapse in this time.
		s.VictimsLinger = false
		s.runToRest(15 * time.Minute)
		evictions += len(s.Evictions)
	})
	if evictions == 0 {
		t.Fatal("nothing was evicted, so nothing was shown")
	}
}

func newSimulation(d *dice) *simulation {
	s := &simulation{dice: d, minRunTime: pick(d, 0, 0, 45*time.Second), jobs: map[string][]string{}, awaited: map[string]claimant{}}
	s.isolated = !d.oneIn(4)
	s.Cluster = New(d, Options{Tune: func(settings *model.Settings) {
		settings.Preemption.MinRunTime, settings.Quotas.IsolateTenants = s.minRunTime, s.isolated
	}})
	s.VictimsLinger, s.OnEvicted = d.oneIn(2), s.recreate
	s.RefusesEviction = func(*corev1.Pod) bool {
		s.judgeNextEviction()
		return false
	}
	for i := range rapid.IntRange(1, 3).Draw(d.T, "nodes") {
		node := Node(fmt.Sprint("n", i), pick(d, "cpu=4,memory=8Gi", "cpu=6,memory=6Gi"))
		if d.hardware {
			d.equip(node)
			s.Apply(hardwareOf(node.Name))
		}
		s.Apply(node)
	}
	if d.oneIn(3) {
		s.allowed = new(pick[int32](d, 0, 1))
		s.Apply(Budget("careful", "app=a", *s.allowed))
	}
	s.plantQuotas()
	return s
}

func (s *simulation) plantQuotas() {
	quota := func(name string) QuotaBuilder {
		return Quota(name, pick(s.dice, "cpu=0", "cpu=1", "cpu=2", "cpu=4"), pick(s.dice, "cpu=100", "cpu=100", "cpu=5"))
	}
	s.leaves = []string{""}
	for top := range rapid.IntRange(0, 3).Draw(s.T, "quotas") {
		name := fmt.Sprint("q", top)
		if !s.oneIn(3) {
			s.Apply(quota(name))
			s.leaves = append(s.leaves, name, name)
			continue
		}
		s.Apply(Quota(name, "cpu=4", "cpu=100").Parent())
		for _, child := range []string{name + "a", name + "b"} {
			s.Apply(Quota(child, pick(s.dice, "cpu=0", "cpu=1", "cpu=2"), "cpu=100").Under(name))
			s.leaves = append(s.leaves, child)
		}
	}
}

func (s *simulation) submit() {
	s.made++
	name, quota, app := fmt.Sprint("job", s.made), pick(s.dice, s.leaves...), s.app()
	priority, protection := pick[int32](s.dice, 0, 0, 5, 10), ""
	if s.oneIn(8) {
		protection = pick(s.dice, keys.LabelDisablePreemptible+"=true", keys.LabelQuotaPreemptible+"=false")
	}
	member := func(name string) PodBuilder {
		pod := Pod(name, pick(s.dice, "cpu=1,memory=1Gi", "cpu=1,memory=3Gi", "cpu=2,memory=1Gi", "cpu=3,memory=2Gi")).Priority(priority).Label("app", app)
		if quota != "" {
			pod.InQuota(quota)
		}
		if s.hardware {
			s.addHardware(pod)
		}
		maps.Copy(pod.Labels, Pairs(protection))
		return pod
	}

	switch size := pick(s.dice, 2, 3); {
	case s.oneIn(4):
		minimum := pick(s.dice, 2, size)
		for i := range size {
			s.create(member(fmt.Sprint(name, "-", i)).InGang(name, minimum))
		}
	case s.oneIn(8):
		s.jobs["Reservation "+name] = []string{name}
		s.Apply(Reservation(member(name), "app="+app).Reusable(schedulingv1alpha1.AllocatePolicyAligned))
	default:
		s.create(member(name))
	}
}

// create lists a member as a job by itself too, as it is once its gang has started.
func (s *simulation) create(pod PodBuilder) {
	if gang := pod.Annotations[keys.AnnotationGangName]; gang != "" {
		s.jobs["gang default/"+gang] = append(s.jobs["gang default/"+gang], pod.Name)
	}
	s.jobs["Pod default/"+pod.Name] = []string{pod.Name}
	s.Apply(pod)
}

// recreate does what a victim's controller would.
func (s *simulation) recreate(victim *corev1.Pod) {
	s.made++
	base, _, _ := strings.Cut(victim.Name, ".")
	pod := Pod(fmt.Sprint(base, ".", s.made), "")
	pod.Labels, pod.Spec = victim.Labels, *victim.Spec.DeepCopy()
	pod.Spec.NodeName = ""
	if gang := victim.Annotations[keys.AnnotationGangName]; gang != "" {
		pod.Annotate(keys.AnnotationGangName, gang).Annotate(keys.AnnotationGangMinAvailable, victim.Annotations[keys.AnnotationGangMinAvailable])
	}
	s.create(pod)
}

// endOnePod leaves gangs alone, whose other members would have to end too.
func (s *simulation) endOnePod() {
	running := slices.DeleteFunc(All[*corev1.Pod](s.Cluster), func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == "" || pod.Annotations[keys.AnnotationGangName] != ""
	})
	if len(running) > 0 {
		s.Delete(pick(s.dice, running...))
	}
}

// interrupt lets evictions begin, so that the next jobs, and perhaps a new
// engine, find them half done.
func (s *simulation) interrupt() {
	s.Advance(12 * time.Second)
	s.noteStarts()
	// Nothing records the room that is kept for a Reservation.
	reserving := slices.ContainsFunc(slices.Collect(maps.Keys(s.awaited)), func(job string) bool { return strings.HasPrefix(job, "Reservation") })
	if s.oneIn(2) && !reserving {
		s.Restart()
	}
}

// runToRest ends when several steps in a row have passed without an eviction.
func (s *simulation) runToRest(step time.Duration) {
	const quietSteps, limit = 5, 40
	for quiet, steps := 0, 0; quiet < quietSteps; steps++ {
		if steps == limit {
			s.Fatalf("evictions do not stop")
		}
		before := len(s.Evicted)
		for _, pod := range All[*corev1.Pod](s.Cluster) {
			if pod.DeletionTimestamp != nil {
				s.Delete(pod)
			}
		}
		s.Advance(step)
		if quiet++; len(s.Evicted) > before {
			quiet = 0
		}
		s.noteStarts()
		checkNothingOverfull(s, s.Cluster)
	}
	if len(s.awaited) > 0 {
		s.Fatalf("pods were evicted for %v, in vain", slices.Sorted(maps.Keys(s.awaited)))
	}
	checkEveryWaitIsExplained(s, s.Cluster)
}

func (s *simulation) describeIfFailed() {
	if !s.Failed() {
		return
	}
	for _, node := range All[*corev1.Node](s.Cluster) {
		s.Logf("node %s: %s %v", node.Name, model.ResourcesOf(node.Status.Allocatable), node.Labels)
	}
	for _, quota := range All[*sigsv1alpha1.ElasticQuota](s.Cluster) {
		s.Logf("quota %s: min %s, max %s", quota.Name, model.ResourcesOf(quota.Spec.Min), model.ResourcesOf(quota.Spec.Max))
	}
	for _, r := range All[*schedulingv1alpha1.Reservation](s.Cluster) {
		s.Logf("Reservation %s on %q: %v %v", r.Name, r.Status.NodeName, r.Spec.Template.Labels, requestsOf(&corev1.Pod{Spec: r.Spec.Template.Spec}))
	}
	for _, pod := range All[*corev1.Pod](s.Cluster) {
		s.Logf("pod %s on %q: priority %d, %s, %v, minimum %q, leaving %t, [%s]. %s", pod.Name, pod.Spec.NodeName, *pod.Spec.Priority, requestsOf(pod),
			pod.Labels, pod.Annotations[keys.AnnotationGangMinAvailable], pod.DeletionTimestamp != nil, GrantOf(s, pod.Annotations), s.Waits()[pod.Name].Message)
	}
	for _, eviction := range s.Evictions[max(len(s.Evictions)-20, 0):] {
		s.Logf("for %s: %v by %s", eviction.For, namesOfVictims(eviction), eviction.Victims[0].Cause)
	}
}
