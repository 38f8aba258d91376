package engine

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/status"
)

// Writer carries out the engine's effects. No method may block.
type Writer interface {
	status.Writer

	// Bind must answer each of the request's bindings with one [BindEnded]. Before it
	// waits for setups, it must send [SetupsBegun].
	Bind(request *BindRequest)
	// Evict must answer with one [EvictionEnded].
	Evict(eviction *Eviction)
	// AskExtenders must call [placement.Consultation.Ask], and answer with one [ExtendersAnswered].
	AskExtenders(consultation *placement.Consultation)
	// SetNetworkStatus is written as the statuses of a [status.Writer] are.
	SetNetworkStatus(topology *model.NetworkTopology, status schedulingv1alpha1.ClusterNetworkTopologyStatus)
	// CleanUp runs a plugin's own writes on behalf of a pod, until they succeed.
	CleanUp(pod *model.Pod, run func(context.Context) error)
}

// Eviction is all the pods that must leave for one job.
type Eviction struct {
	Victims []planner.Victim
	// For names the job, and Profile its scheduler.
	For, Profile string
	// Nominees are the pods that the room is for: the job's members, or a pod and its peers.
	Nominees []types.UID

	withdrawal
	// shared says that each nominee is a job by itself.
	shared bool
	// first says that no pod has been evicted for the nominees before.
	first bool
	// failed is set once some victims have stayed.
	failed bool
}

// BindRequest is the bindings of one job. None may begin until the setups of each gang's
// minimum have succeeded, whichever members those are.
type BindRequest struct {
	Bindings []Binding
	// Spare is how many of each gang's bindings are beyond its minimum.
	Spare map[model.GangID]int
	// PodGroups are those that the job was decided by. No binding may begin unless the
	// server still has them as they are here.
	PodGroups []*model.PodGroup

	// whole is set while the members may not run without each other.
	whole bool
	// slow is set if it must wait for volumes, devices or an extender.
	slow bool
	// inWindow is how many of its bindings count in the engine's window.
	inWindow int
}

// Binding puts one pod on a node, or makes one Reservation available there.
type Binding struct {
	Pod  *model.Pod
	Node string
	// Annotate and Unannotate must take effect no later than the binding.
	Annotate   map[string]string
	Unannotate []string
	// Disown is pods that must stop naming the Reservation by then. Those that it has adopted must begin to.
	Disown []model.Ref
	// Label and NodeLock are for vendors' device plugins. NodeLock, if set, is an annotation
	// of the node that must name the pod before it is bound.
	Label    map[string]string
	NodeLock string
	// Setup and Binder are usually nil.
	Setup  *placement.Setup
	Binder placement.Binder

	// The bindings of a request with no setup are withdrawn together.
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
