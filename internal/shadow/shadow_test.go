package shadow_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/config"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/shadow"
	"github.com/berth/berth/internal/snapshot"
)

const (
	other       = corev1.DefaultSchedulerName
	minDuration = 30 * time.Second
	round       = 10 * time.Second
)

// story plays another scheduler by hand, in front of a shadow.
type story struct {
	t testing.TB
	*shadow.Shadow
	now  time.Time
	pods map[string]*corev1.Pod
	// preempted has the pods that an event calls so.
	preempted sets.Set[types.UID]
	news      int
}

// begin gives all pods to the other scheduler, but for those whose label names one.
func begin(t testing.TB, objects ...Object) *story {
	t.Helper()
	s := &story{t: t, now: Start(), pods: map[string]*corev1.Pod{}, preempted: sets.New[types.UID]()}
	for i, object := range objects {
		objects[i] = s.stored(object)
	}
	cluster, err := snapshot.Of(s.now, objects...)
	check(t, err)
	cfg, err := config.Default([]string{config.DefaultSchedulerName})
	check(t, err)
	s.Shadow, err = shadow.New(t.Context(), cluster, shadow.Config{Berth: cfg, Schedulers: []string{other}, MinDuration: minDuration, Preempted: s.preempted.Has})
	check(t, err)
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *story) stored(built Object) Object {
	object := built.DeepCopyObject().(Object)
	object.SetUID(types.UID(object.GetName()))
	object.SetCreationTimestamp(metav1.NewTime(s.now))
	if pod, isPod := object.(*corev1.Pod); isPod {
		pod.Spec.SchedulerName, s.pods[pod.Name] = other, pod
	}
	return object
}

func (s *story) tell(key replica.Key, object Object) {
	s.now = s.now.Add(time.Millisecond)
	s.Add(snapshot.Change{At: s.now, Key: key, Decoded: kinds.Decoded{Object: object}})
}

func (s *story) create(objects ...Object) {
	for _, object := range objects {
		object = s.stored(object)
		s.tell(replica.KeyOf(object), object)
	}
}

func (s *story) edit(name string, change func(*corev1.Pod)) {
	pod := s.pods[name].DeepCopy()
	change(pod)
	s.pods[name] = pod
	s.tell(replica.KeyOf(pod), pod)
}

func (s *story) bind(node string, names ...string) {
	for _, name := range names {
		s.edit(name, func(pod *corev1.Pod) { pod.Spec.NodeName, pod.Status.NominatedNodeName = node, "" })
	}
}

func (s *story) remove(names ...string) {
	for _, name := range names {
		s.tell(replica.KeyOf(s.pods[name]), nil)
	}
}

func (s *story) nominate(name, node string) {
	s.edit(name, func(pod *corev1.Pod) { pod.Status.NominatedNodeName = node })
}

// preempt does what kube-scheduler does, in its order.
func (s *story) preempt(preemptor string, victims ...string) {
	for _, name := range victims {
		s.edit(name, func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler}}
		})
		s.edit(name, func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(s.now)) })
	}
	s.nominate(preemptor, s.pods[victims[0]].Spec.NodeName)
}

func (s *story) pass(duration time.Duration) {
	s.t.Helper()
	for range duration / round {
		s.now = s.now.Add(round)
		news, err := s.Advance(s.t.Context(), s.now)
		check(s.t, err)
		s.news += len(news.Waited) + len(news.Refused) + len(news.Evictions)
	}
}

// expect compares all of the report's differences, one to a line, and checks that each was news once.
func (s *story) expect(want ...string) {
	s.t.Helper()
	var got []string
	r := s.Report()
	for _, job := range r.Waited.Jobs {
		got = append(got, fmt.Sprintf("waited %s: %d pods, %d evictions", job.Object.Name, job.Pods, job.Evictions))
	}
	for _, job := range r.Refused.Jobs {
		got = append(got, fmt.Sprintf("refused %s: %d pods, %s", job.Object.Name, job.Pods, job.Reason))
	}
	for _, e := range r.Evictions.Pods {
		line := fmt.Sprintf("evicted %s for %s: %s", e.Object.Name, e.For.Name, e.Verdict)
		for _, victim := range e.Instead {
			line += " " + victim.Name
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" || s.news != len(want) {
		s.t.Errorf("%d were news, and the report differs (-want +got):\n%s", s.news, diff)
	}
}

func (s *story) expectVerdicts(want map[shadow.Verdict]int) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.Report().Evictions.ByVerdict); diff != "" {
		s.t.Errorf("the verdicts differ (-want +got):\n%s", diff)
	}
}

func gang(name string, size int, edits ...func(PodBuilder) PodBuilder) (members []Object) {
	for i := range size {
		member := Pod(fmt.Sprint(name, "-", i), "cpu=1").InGang(name, size)
		for _, edit := range edits {
			member = edit(member)
		}
		members = append(members, member)
	}
	return members
}

func urgent(pod PodBuilder) PodBuilder { return pod.Priority(100) }

func TestOfTwoDeadlockedGangsOneWouldHaveStarted(t *testing.T) {
	s := begin(t, Node("n", "cpu=4"))
	s.create(gang("a", 3)...)
	s.create(gang("b", 3)...)
	s.bind("n", "a-0", "b-0", "a-1", "b-1")
	s.pass(minDuration)
	s.expect()
	s.pass(minDuration)
	s.expect("waited a: 1 pods, 0 evictions", "refused b: 2 pods, Unschedulable")

	s.remove("b-0", "b-1", "b-2")
	s.bind("n", "a-2")
	s.pass(time.Minute)
	s.expect("waited a: 1 pods, 0 evictions", "refused b: 2 pods, Unschedulable")
	r := s.Report()
	if a := r.Waited.Jobs[0]; a.Ongoing || a.Until.Sub(a.From) != 50*time.Second || r.Waited.PodSeconds != 50 || r.Refused.PodSeconds != 100 || r.Refused.PodsNow != 0 || r.Bound != 5 {
		t.Errorf("got %+v, want both differences over after 50 seconds", r)
	}
}

func TestOnlyThePodsBeyondAQuotaAreRefused(t *testing.T) {
	s := begin(t, Node("n", "cpu=8"), Quota("team", "cpu=2", "cpu=2"))
	for _, name := range []string{"p0", "p1", "p2"} {
		s.create(Pod(name, "cpu=1").InQuota("team"))
		s.bind("n", name)
	}
	s.pass(time.Minute)
	s.expect("refused p2: 1 pods, WaitingForQuota")
	if message := s.Report().Refused.Jobs[0].Message; !strings.Contains(message, "team") {
		t.Errorf("the message %q does not name the quota", message)
	}

	s.remove("p0")
	s.pass(round)
	if r := s.Report().Refused; r.PodsNow != 0 || r.Jobs[0].Ongoing {
		t.Errorf("got %+v, want the difference over once the quota has room", r)
	}
}

func TestAJobThatWouldHaveReclaimedSaysWithHowManyEvictions(t *testing.T) {
	s := begin(t, Node("n", "cpu=2"), Quota("a", "cpu=2", "cpu=2"), Quota("b", "cpu=0", "cpu=2"),
		Pod("b0", "cpu=1").InQuota("b").On("n"), Pod("b1", "cpu=1").InQuota("b").On("n"), Pod("owed", "cpu=2").InQuota("a"))
	s.pass(time.Minute)
	s.expect("waited owed: 1 pods, 2 evictions")
}

func TestAPodThatOutranksOthersInAFullQuotaNeedsAnEviction(t *testing.T) {
	s := begin(t, Node("n", "cpu=8"), Quota("team", "cpu=2", "cpu=2"), Pod("low", "cpu=2").InQuota("team").On("n"))
	s.create(urgent(Pod("p", "cpu=2")).InQuota("team"))
	s.bind("n", "p")
	s.pass(time.Minute)
	s.expect("refused p: 1 pods, NeedsEviction")
}

func TestOfEarlierBindsOnlyThoseOfGangsThatWereNeverWholeAreJudged(t *testing.T) {
	running := func(pod PodBuilder, ago time.Duration) PodBuilder {
		return pod.On("n").With(func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(Start().Add(-ago))}}
		})
	}
	s := begin(t, Node("n", "cpu=4"), Quota("team", "cpu=0", "cpu=0"), running(Pod("over", "cpu=1").InQuota("team"), 0),
		running(Pod("stuck-0", "cpu=1").InGang("stuck", 2), 0), Pod("stuck-1", "cpu=4").InGang("stuck", 2),
		running(Pod("broken-0", "cpu=1").InGang("broken", 2), time.Hour), Pod("replacement", "cpu=4").InGang("broken", 2),
		running(Pod("short-0", "cpu=1").InGang("short", 2), 0))
	s.pass(time.Minute)
	s.expect("refused stuck: 1 pods, Unschedulable")
}

func TestWhatIsNoDifference(t *testing.T) {
	for name, play := range map[string]func(*story){
		"a gang whose members are made and bound one by one": func(s *story) {
			for i, member := range gang("g", 3) {
				s.create(member)
				s.bind("large", fmt.Sprint("g-", i))
				s.pass(round)
			}
		},
		"a gang whose first member ends before the round does": func(s *story) {
			s.create(gang("g", 3)...)
			s.bind("large", "g-0", "g-1", "g-2")
			s.remove("g-0")
		},
		"a pod that is bound after a backoff": func(s *story) {
			s.create(Pod("p", "cpu=1"))
			s.pass(2 * round)
			s.bind("large", "p")
		},
		"another choice of nodes": func(s *story) {
			// Berth would spread the first onto the large node, and then lack room for the second.
			s.create(Pod("first", "cpu=2"), Pod("second", "cpu=4"))
			s.bind("small", "first")
			s.bind("large", "second")
		},
		"a pod that fills a gap, just before a larger one would have had room": func(s *story) {
			s.create(Pod("first", "cpu=2").On("large"), Pod("big", "cpu=4"), Pod("gap", "cpu=2").Selecting("size=large"))
			s.bind("large", "gap")
			s.remove("first")
		},
		"a pod whose node is then cordoned": func(s *story) {
			s.create(Pod("p", "cpu=4"))
			s.bind("large", "p")
			s.create(Node("large", "cpu=4").With(func(node *corev1.Node) { node.Spec.Unschedulable = true }))
		},
		"a gang whose PodGroup is then deleted": func(s *story) {
			s.create(PodGroup("g", 2), Pod("a", "cpu=1").InPodGroup("g"), Pod("b", "cpu=1").InPodGroup("g"))
			s.bind("large", "a", "b")
			s.tell(replica.KeyOf(PodGroup("g", 2)), nil)
		},
		"a pod that fits nowhere": func(s *story) { s.create(Pod("p", "cpu=5")) },
		"a pod that has used up a Reservation": func(s *story) {
			s.create(Pod("p", "cpu=1").Annotate(keys.AnnotationReservationAffinity, `{"name": "spot"}`).
				Annotate(keys.AnnotationReservationAllocated, `{"name": "spot", "uid": "spot"}`))
			s.bind("large", "p")
		},
		"a pod of a scheduler that is not judged": func(s *story) {
			s.create(Pod("p", "cpu=1").Label(keys.LabelSchedulerName, config.DefaultSchedulerName), Pod("stuck", "cpu=5"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, Node("small", "cpu=2"), Node("large", "cpu=4").Label("size", "large"))
			play(s)
			s.pass(2 * time.Minute)
			s.expect()
		})
	}
}

// full is two nodes of one core, each with a pod on it.
func full(t *testing.T, more ...Object) *story {
	return begin(t, append(more, Node("a", "cpu=1"), Node("b", "cpu=1"), Pod("low", "cpu=1").On("a"), Pod("high", "cpu=1").Priority(10).On("b"))...)
}

func TestEvictions(t *testing.T) {
	t.Run("for a gang that cannot start", func(t *testing.T) {
		s := full(t)
		s.create(gang("g", 3, urgent)...)
		s.preempt("g-0", "low")
		s.preempt("g-1", "high")
		s.pass(round)
		s.expect("evicted low for g: JobWouldWait", "evicted high for g: JobWouldWait")
	})
	t.Run("for a gang that then starts, and whose members are still being made", func(t *testing.T) {
		s, members := full(t), gang("g", 2, urgent)
		s.create(members[0])
		s.preempt("g-0", "low")
		s.create(members[1])
		s.preempt("g-1", "high")
		s.pass(round)
		s.expectVerdicts(map[shadow.Verdict]int{shadow.Agreed: 2})
	})
	t.Run("for a pod that fits elsewhere", func(t *testing.T) {
		s := full(t, Node("free", "cpu=1"))
		s.create(urgent(Pod("p", "cpu=1")))
		s.preempt("p", "low")
		s.pass(round)
		s.expect("evicted low for p: NotNeeded")
	})
	t.Run("of a dearer pod", func(t *testing.T) {
		s := full(t)
		s.create(urgent(Pod("p", "cpu=1")))
		s.preempt("p", "high")
		s.pass(round)
		s.expect("evicted high for p: OtherVictims low")
	})
	t.Run("of a gang's member, where a plain pod would do", func(t *testing.T) {
		s := begin(t, Node("a", "cpu=1"), Node("b", "cpu=1"), Pod("plain", "cpu=1").On("a"), Pod("member", "cpu=1").InGang("g", 2).On("b"),
			Pod("sibling", "").InGang("g", 2).On("b"))
		s.create(urgent(Pod("p", "cpu=1")))
		s.preempt("p", "member")
		s.pass(round)
		s.expect("evicted member for p: OtherVictims plain")
	})
	t.Run("among equals, for some of many equals, are no difference", func(t *testing.T) {
		const nodes = 6
		var objects []Object
		for i := range nodes {
			node := fmt.Sprint("n", i)
			objects = append(objects, Node(node, "cpu=2"), Pod(node+"-a", "cpu=1").On(node), Pod(node+"-b", "cpu=1").On(node))
		}
		s := begin(t, objects...)
		for i := range 3 * nodes {
			s.create(urgent(Pod(fmt.Sprint("p", i), "cpu=1")))
		}
		// The last in Berth's order go first, and some victims are gone before their preemptor is bound.
		for i := range 2 * nodes {
			victim := fmt.Sprint("n", i/2, []string{"-a", "-b"}[i%2])
			if s.preempt(fmt.Sprint("p", 3*nodes-1-i), victim); i%3 == 0 {
				s.remove(victim)
			}
		}
		s.pass(round)
		s.expectVerdicts(map[shadow.Verdict]int{shadow.Agreed: 2 * nodes})
	})
	t.Run("are judged without the room that is freed a moment later", func(t *testing.T) {
		s := full(t)
		s.create(urgent(Pod("p", "cpu=1")))
		s.preempt("p", "low")
		s.remove("low", "high")
		s.bind("a", "p")
		s.pass(time.Minute)
		s.expect()
		s.expectVerdicts(map[shadow.Verdict]int{shadow.Agreed: 1})
	})
	t.Run("are judged with the room that was freed since the last one", func(t *testing.T) {
		s := full(t, Node("c", "cpu=1"), Pod("done", "cpu=1").Priority(20).On("c"))
		s.create(urgent(Pod("p", "cpu=1")))
		s.preempt("p", "low")
		s.remove("low", "done")
		s.bind("a", "p")
		s.create(urgent(Pod("q", "cpu=1")))
		s.preempt("q", "high")
		s.pass(round)
		s.expect("evicted high for q: NotNeeded")
		s.expectVerdicts(map[shadow.Verdict]int{shadow.Agreed: 1, shadow.NotNeeded: 1})
	})
	t.Run("are told from other deletions by an event, on old servers", func(t *testing.T) {
		s := full(t)
		s.create(gang("g", 3, urgent)...)
		s.preempted.Insert("low")
		s.remove("low", "high")
		s.nominate("g-0", "a")
		s.nominate("g-1", "b")
		s.pass(round)
		s.expect("evicted low for g: JobWouldWait")
	})
	t.Run("for a pod that is not found are counted apart", func(t *testing.T) {
		s := full(t)
		s.preempted.Insert("low")
		s.remove("low")
		s.pass(round)
		s.expect()
		s.expectVerdicts(map[shadow.Verdict]int{shadow.NotJudged: 1})
	})
	t.Run("by a scheduler that is not judged are left out", func(t *testing.T) {
		s := full(t)
		s.create(urgent(Pod("p", "cpu=1")).Label(keys.LabelSchedulerName, "another"))
		s.preempt("p", "high")
		s.pass(round)
		s.expectVerdicts(map[shadow.Verdict]int{})
	})
}

func TestMetricsHaveTheCountsAndAreInTheManual(t *testing.T) {
	s := full(t)
	s.create(gang("g", 3, urgent)...)
	s.preempt("g-0", "low")
	s.remove("low")
	s.bind("a", "g-0")
	s.pass(time.Minute)

	response := httptest.NewRecorder()
	s.ServeMetrics(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	for _, sample := range []string{
		`bound_pods_total 1`, `refused_pods 1`, `refusals_total{reason="Unschedulable"} 1`, `refusals_total{reason="Invalid"} 0`,
		`evictions_total{verdict="JobWouldWait"} 1`, `waiting_pods 0`,
	} {
		if !strings.Contains(response.Body.String(), "\nscheduler_shadow_"+sample+"\n") {
			t.Errorf("%s is not among:\n%s", sample, response.Body)
		}
	}
	manual, err := os.ReadFile("../../docs/tasks/shadow.md")
	check(t, err)
	names := regexp.MustCompile(`scheduler_shadow_\w+`)
	exported, documented := sets.New(names.FindAllString(response.Body.String(), -1)...), sets.New(names.FindAllString(string(manual), -1)...)
	if odd := exported.SymmetricDifference(documented); len(odd) > 0 {
		t.Errorf("%v are exported or documented, but not both", sets.List(odd))
	}
}

// BenchmarkRound is a busy ten seconds: 500 binds beside 20,000 pods, with 1,000 that wait.
func BenchmarkRound(b *testing.B) {
	const nodes = 2000
	node := func(i int) string { return fmt.Sprint("n", i%nodes) }
	var objects []Object
	for i := range nodes {
		objects = append(objects, Node(node(i), "cpu=1000"))
	}
	for i := range 20_000 {
		objects = append(objects, Pod(fmt.Sprint("running-", i), "cpu=1").On(node(i)))
	}
	for i := range 1000 {
		objects = append(objects, Pod(fmt.Sprint("waiting-", i), "cpu=2000"))
	}
	s := begin(b, objects...)
	for b.Loop() {
		for i := range 500 {
			name := fmt.Sprint("new-", len(s.pods))
			s.create(Pod(name, "cpu=1"))
			s.bind(node(i), name)
		}
		s.pass(round)
	}
	s.expect()
}
