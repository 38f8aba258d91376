package engine

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// Writer carries out the engine's effects. No method may block.
//
// A status is to be written only over the version of the object that comes with
// it, and replaces any that is still waiting for that object. If the object has
// moved on, the write is dropped: the engine sees the new version and asks again.
type Writer interface {
	// Bind must answer each of the plan's bindings with one [BindEnded].
	Bind(plan *Plan)

	// Evict must answer with one [EvictionEnded].
	Evict(eviction *Eviction)

	// The events of these two are recorded once the status has been written.
	SetWaiting(pod *model.Pod, wait Wait, events []Event)
	SetReservationStatus(reservation *model.Reservation, status schedulingv1alpha1.ReservationStatus, events []Event)

	SetPodGroupStatus(group *model.PodGroup, status sigsv1alpha1.PodGroupStatus)
	SetQuotaStatus(report quota.Report)
	DeleteReservation(reservation *model.Reservation)
	RemoveAnnotation(pod *model.Pod, key string)
	// CleanUp runs a plugin's own writes on behalf of a pod, until they succeed.
	CleanUp(pod *model.Pod, run func(context.Context) error)
	// Forget drops the status that is waiting for an object. It must follow each new
	// version of the object, as the status is tried again until then.
	Forget(uid types.UID)

	Record(about model.Ref, event Event)
}

// Wait is what a waiting pod's status should say.
type Wait struct {
	Code    model.ReasonCode
	Message string
	// NominatedNode is where room is made, held or taken for it, if anywhere.
	NominatedNode string
}

// Eviction is all the pods that must leave for one job.
type Eviction struct {
	Victims []planner.Victim
	// For names the job, and Profile its scheduler.
	For, Profile string
	// Members is how many of the job's members the room is for.
	Members int

	withdrawal
	// nominees are the pods that the room is for. shared says that each is a job by itself.
	nominees []types.UID
	shared   bool
	// failed is set once some victims have stayed.
	failed bool
}

// Event is a Kubernetes event.
type Event struct {
	Warning bool
	Reason  string
	Message string
}

// Plan is the bindings of one job. None may begin until the setups of each gang's
// minimum have succeeded, whichever members those are.
type Plan struct {
	Bindings []Binding
	// Spare is how many of each gang's bindings are beyond its minimum.
	Spare map[model.GangID]int
	// PodGroups are those that the plan was made by. No binding may begin unless the
	// server still has them as they are here.
	PodGroups []*model.PodGroup

	// whole is set while the members may not run without each other.
	whole bool
	// slow is set if it must wait for volumes, devices or an extender.
	slow bool
}

// Binding puts one pod on a node, or makes one Reservation available there.
type Binding struct {
	Pod  *model.Pod
	Node string
	// Annotate and Unannotate must take effect no later than the binding.
	Annotate   map[string]string
	Unannotate []string
	// Setup and Binder are usually nil.
	Setup  *placement.Setup
	Binder placement.Binder

	// The bindings of a plan with no setup are withdrawn together.
	withdrawal
}

// ErrWithdrawn ends a binding that was withdrawn before it began, and those that needed it.
var ErrWithdrawn = errors.New("the plan was withdrawn")

type withdrawal chan struct{}

// Withdrawn is closed when the work should not begin after all, because one of the
// job's members or nodes has gone.
func (w withdrawal) Withdrawn() <-chan struct{} { return w }

func (w withdrawal) withdraw() {
	if w == nil {
		return
	}
	select {
	case <-w:
	default:
		close(w)
	}
}

// Result is how a decision ended.
type Result string

// The results, in kube-scheduler's words.
const (
	Scheduled Result = "scheduled"
	Refused   Result = "unschedulable"
	Failed    Result = "error"
)

// Attempt is one decision about one job.
type Attempt struct {
	Profile      string
	Result       Result
	Took         time.Duration
	NodesVisited int64
	// GangMembers is zero unless the job had to be placed whole.
	GangMembers int
}

// Backlog counts the pods and Reservations that wait for this scheduler.
type Backlog struct{ Ready, BackingOff, Refused, Gated int }

// Monitor is told what the engine does, for metrics.
type Monitor interface {
	Decided(Attempt)
	// Searched is told of each search for victims, which is part of a decision.
	Searched(found bool, took time.Duration)
	// Bound gives the time since the pod was first seen ready to be scheduled.
	Bound(waited time.Duration, attempts int)
	BindFailed()
	// Panicked comes before the Decided of a decision that was abandoned.
	Panicked()
	Evicted(cause policy.Cause)
	Waiting(Backlog)
}
