package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/replica"
)

// replies is the kind under which the outcomes of binds and evictions travel.
const replies model.Kind = ""

// mostSteps is many times what the waiting jobs need at one instant.
const mostSteps = 2000

// server is the objects, the leader's engine, and all that is on its way between them.
type server struct {
	*replica.Replica
	t      *testing.T
	clock  *clocktesting.FakeClock
	config *config.Config
	// writes counts the engine's requests, bound those to bind, and steps its turns at this instant.
	writes, bound, steps int
	// failure is the first thing that the engine has done, and must never do.
	failure error
	// history is for when a check has failed.
	history []string

	// The requests stay in flight while stalled is above zero.
	binds     []*engine.BindRequest
	evictions []*engine.Eviction
	stalled   int
	// refusesBind and refusesEviction may be nil.
	refusesBind     func(engine.Binding) bool
	refusesEviction func(*engine.Eviction) bool
	// late has the news that is held back, for each kind whose delays are above zero.
	delays map[model.Kind]int
	late   map[model.Kind][]func()
	// tamper, if set, stands for a bug. It may edit a request, and reports whether to lose it.
	tamper func(*engine.BindRequest) bool
}

func newServer(t *testing.T, configuration string) *server {
	cfg, err := config.Parse([]byte(configuration))
	check(t, err)
	s := &server{t: t, clock: clocktesting.NewFakeClock(Start()), config: cfg, delays: map[model.Kind]int{}, late: map[model.Kind][]func(){}}
	// A decision that panics is only logged.
	errorLog := funcr.New(func(_, entry string) { s.fail(fmt.Errorf("the engine has logged: %s", entry)) }, funcr.Options{Verbosity: -1})
	s.Replica, err = replica.New(klog.NewContext(t.Context(), errorLog), s.leaderConfig())
	check(t, err)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *server) fail(err error) {
	if s.failure == nil {
		s.failure = err
	}
}

func (s *server) note(format string, args ...any) {
	s.history = append(s.history, s.Now().Format("Jan 2 15:04:05 ")+fmt.Sprintf(format, args...))
}

func (s *server) leaderConfig() replica.Config {
	return replica.Config{Scheduler: s.config, Clock: s.clock, Hooks: replica.Hooks{
		Bind:  func(request *engine.BindRequest) { s.binds, s.bound = append(s.binds, request), s.bound+1 },
		Evict: func(eviction *engine.Eviction) { s.evictions = append(s.evictions, eviction) },
		Write: func() { s.writes++ },
		Carry: func(kind model.Kind, arrive func()) {
			if s.delays[kind] > 0 {
				s.late[kind] = append(s.late[kind], arrive)
			} else {
				arrive()
			}
		},
	}}
}

// restart loses all that is on its way. The new leader's lists are current, whatever its watches then do.
func (s *server) restart() {
	s.note("restart")
	delays := s.delays
	s.binds, s.evictions, s.delays, s.late = nil, nil, nil, map[model.Kind][]func(){}
	next, err := s.Fork(s.leaderConfig())
	check(s.t, err)
	s.Replica, s.delays = next, delays
}

// advance lets exactly that much time pass, with the engine running.
func (s *server) advance(duration time.Duration) error {
	for end := s.Now().Add(duration); s.failure == nil; {
		s.steps = 0
		if err := s.Drain(s.t.Context(), s.serve); err != nil || s.failure != nil {
			return cmp.Or(s.failure, err)
		}
		deadline, found := s.Engine.NextDeadline()
		switch {
		case found && !deadline.After(s.Now()):
			return fmt.Errorf("the engine left work undone that was due at %v", deadline)
		case s.Now().Equal(end):
			return s.failure
		case found && deadline.Before(end):
			s.clock.SetTime(deadline)
		default:
			s.clock.SetTime(end)
		}
	}
	return s.failure
}

func (s *server) serve() (failed bool) {
	if s.steps++; s.steps > mostSteps {
		s.fail(errors.New("the engine does not stop deciding"))
	}
	if s.stalled == 0 {
		s.answer()
	}
	return s.failure != nil
}

var errRefused = errors.New("refused")

func (s *server) answer() {
	binds, evictions := s.binds, s.evictions
	s.binds, s.evictions = nil, nil
	for _, request := range binds {
		if s.tamper != nil && s.tamper(request) {
			continue
		}
		outdated := slices.ContainsFunc(request.PodGroups, func(group *model.PodGroup) bool { return s.stored(group.Ref) == nil })
		s.AnswerBindRequest(request, func(b engine.Binding) error {
			stored := s.stored(b.Pod.Ref)
			if pod, isPod := stored.(*corev1.Pod); isPod && pod.Spec.NodeName != "" {
				s.fail(fmt.Errorf("pod %s is bound a second time", pod.Name))
			}
			if stored == nil || outdated || s.refusesBind != nil && s.refusesBind(b) {
				s.note("refused: %s on %s", b.Pod.Name, b.Node)
				return errRefused
			}
			s.note("bound: %s on %s", b.Pod.Name, b.Node)
			return nil
		})
	}
	for _, eviction := range evictions {
		s.writes++
		s.carryOut(eviction)
	}
}

// stored returns nil if the object has gone, or a namesake has taken its place.
func (s *server) stored(ref model.Ref) Object {
	if object := s.Object(replica.KeyFor(ref)); object != nil && object.GetUID() == ref.UID {
		return object
	}
	return nil
}

// carryOut first tries the plan against the budget, as the writer does.
func (s *server) carryOut(eviction *engine.Eviction) {
	budget, guarded := replica.All[*policyv1.PodDisruptionBudget](s.Replica)[0].DeepCopy(), 0
	guards := func(victim planner.Victim) bool {
		return victim.Cause.KeepsBudgets() && labels.SelectorFromSet(budget.Spec.Selector.MatchLabels).Matches(labels.Set(victim.Pod.Object.Labels))
	}
	hopeless := budget.Status.DisruptionsAllowed == 0 && slices.ContainsFunc(eviction.Victims, guards)
	s.AnswerEviction(eviction, func(pod *model.Pod) bool {
		victim := eviction.Victims[slices.IndexFunc(eviction.Victims, func(v planner.Victim) bool { return v.Pod == pod })]
		stored, exists := s.stored(pod.Ref).(*corev1.Pod)
		if !exists || stored.DeletionTimestamp != nil {
			return true
		}
		if hopeless || s.refusesEviction != nil && s.refusesEviction(eviction) {
			s.note("refused: evicting %s for %s", pod.Name, eviction.For)
			return false
		}
		if guards(victim) {
			guarded++
		}
		s.terminate(victim, eviction.For)
		return true
	})
	if guarded > 0 {
		budget.Status.DisruptionsAllowed = max(budget.Status.DisruptionsAllowed-int32(guarded), 0)
		s.Update(budget)
	}
}

func (s *server) terminate(victim planner.Victim, evictor string) {
	message := "Preempted by " + evictor
	if victim.Cause.KeepsBudgets() {
		message = "Evicted " + victim.Cause.Purpose(evictor)
	}
	s.note("%s on %s: %s", victim.Pod.Name, victim.Pod.NodeName, message)
	leaving := s.stored(victim.Pod.Ref).(*corev1.Pod).DeepCopy()
	leaving.DeletionTimestamp = new(metav1.NewTime(s.Now().Add(time.Second)))
	leaving.Status.Conditions = append(leaving.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Message: message})
	s.Update(leaving)
}

func (s *server) Now() time.Time { return s.clock.Now() }

func (s *server) Create(given Object) Object {
	object := given.DeepCopyObject().(Object)
	object.SetUID("")
	object.SetCreationTimestamp(metav1.Time{})
	if pod, isPod := object.(*corev1.Pod); isPod {
		coredefaults.SetObjectDefaults_Pod(pod)
	}
	s.note("created: %s", replica.KeyOf(object))
	s.Apply(object)
	return object
}

func (s *server) Update(object Object) bool {
	s.Apply(object)
	return true
}

func (s *server) SetStatus(object Object) bool { return s.Update(object) }

func (s *server) Remove(object Object) {
	s.note("deleted: %s", replica.KeyOf(object))
	s.Delete(replica.KeyOf(object))
}

func (s *server) List(like Object) []Object {
	switch like.(type) {
	case *corev1.Pod:
		return all[*corev1.Pod](s)
	case *schedulingv1alpha1.Reservation:
		return all[*schedulingv1alpha1.Reservation](s)
	}
	return slices.DeleteFunc(all[Object](s), func(object Object) bool { return reflect.TypeOf(object) != reflect.TypeOf(like) })
}

// all sorts only the objects of its kind.
func all[Kind Object](s *server) (objects []Object) {
	for _, object := range replica.All[Kind](s.Replica) {
		objects = append(objects, object)
	}
	return objects
}
