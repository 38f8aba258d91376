package engine

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// Change is something that has happened outside the engine. An object that is
// replaced by a namesake must be reported gone before the other is seen.
type Change interface{ applyTo(*Engine) }

type (
	// PodSeen is a new or updated pod, or a Reservation's stand-in.
	PodSeen struct{ Pod *model.Pod }
	// PodGone is a deleted pod or Reservation.
	PodGone struct{ UID types.UID }

	// NodeSeen is a new or updated node.
	NodeSeen struct{ Node *model.Node }
	// NodeGone is a deleted node.
	NodeGone struct{ Name string }

	// QuotaSeen is a new or updated ElasticQuota.
	QuotaSeen struct{ Quota *model.ElasticQuota }
	// QuotaGone is a deleted ElasticQuota.
	QuotaGone struct{ Quota *model.ElasticQuota }

	// ReportSeen is a new or updated NodeMetric.
	ReportSeen struct{ Report *model.NodeMetric }
	// ReportGone is a deleted NodeMetric.
	ReportGone struct{ Report *model.NodeMetric }
	// UsagePolled replaces all the reports that come from the metrics API.
	UsagePolled struct{ Reports []*model.NodeMetric }

	// BudgetSeen is a new or updated PodDisruptionBudget.
	BudgetSeen struct{ Budget *model.Budget }
	// BudgetGone is a deleted PodDisruptionBudget.
	BudgetGone struct{ Budget *model.Budget }

	// PluginObjectsChanged is a change to objects that only upstream's plugins read.
	PluginObjectsChanged struct{ Topics placement.Topics }

	// ExtendersAnswered gives a consultation back.
	ExtendersAnswered struct{ Consultation *placement.Consultation }
	// SetupsBegun says that a request no longer waits for the API server, but for its volumes and devices.
	SetupsBegun struct{ Request *BindRequest }

	// BindEnded is the known outcome of one of a request's bindings.
	BindEnded struct {
		Request *BindRequest
		UID     types.UID
		// Err is nil if the pod is on that node, or no longer exists.
		Err error
	}

	// EvictionEnded is the outcome of an eviction.
	EvictionEnded struct {
		Eviction *Eviction
		// Stay lists the victims that were not evicted, and Refused the one among
		// them that the server would not evict, if any.
		Stay    []types.UID
		Refused types.UID
	}
)

// Batch is changes that take effect together: nothing is decided between them.
type Batch []Change

func (b Batch) applyTo(e *Engine) {
	for _, change := range b {
		change.applyTo(e)
	}
}

// Inbox carries changes to the engine, in order. Any goroutine may add to it.
type Inbox struct {
	filled chan struct{}

	mu      sync.Mutex
	changes []Change
}

// NewInbox returns an empty inbox.
func NewInbox() *Inbox { return &Inbox{filled: make(chan struct{}, 1)} }

// Add never blocks.
func (i *Inbox) Add(change Change) {
	i.mu.Lock()
	i.changes = append(i.changes, change)
	i.mu.Unlock()
	select {
	case i.filled <- struct{}{}:
	default:
	}
}

func (i *Inbox) take() []Change {
	i.mu.Lock()
	defer i.mu.Unlock()
	changes := i.changes
	i.changes = nil
	return changes
}

// TakeIn applies the changes in the inbox, and draws no conclusions until the next step.
// A copy of a cluster can thus be handed over in parts.
func (e *Engine) TakeIn() {
	changes := e.inbox.take()
	for _, change := range changes {
		change.applyTo(e)
	}
	if len(changes) > 0 {
		e.publishFiguresSoon()
	}
}

func (e *Engine) applyChanges() {
	e.TakeIn()
	e.weighQuotas()
	e.matchInheritedNominees()
	for _, node := range e.ledger.RefreshLoad() {
		e.waking.changes.Eased(node.Slot, placement.Load)
		if len(node.Kept) > 0 {
			// Kept room hides from the columns what the node could now take.
			e.waking.noteKept(node)
			e.searchAgainSoon()
		}
		ref, faults := e.ledger.Load.Faults(node.Name)
		e.status.Warn(ref, faults)
	}
}
