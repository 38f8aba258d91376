package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/replica"
)

// ObstacleKind says what sort of thing is in the way.
type ObstacleKind string

// The kinds of obstacle.
const (
	ByScheduler ObstacleKind = "OtherScheduler"
	ByGates     ObstacleKind = "SchedulingGates"
	ByFault     ObstacleKind = "Invalid"
	ByGang      ObstacleKind = "Gang"
	ByQuota     ObstacleKind = "Quota"
	ByNodes     ObstacleKind = "Nodes"
	ByOperator  ObstacleKind = "NotCreated"
	// ByStartTime is for a booking that has its nodes.
	ByStartTime ObstacleKind = "StartTime"
	ByError     ObstacleKind = "Error"
)

// Obstacle is one thing that keeps a job from running.
type Obstacle struct {
	Kind    ObstacleKind `json:"kind"`
	Summary string       `json:"summary"`
	// Gang is set if only some members of a gang get past it. The figures are then
	// those that the next member met.
	Gang  *GangFigures  `json:"gang,omitempty"`
	Quota *QuotaFigures `json:"quota,omitempty"`
	Nodes *NodeFigures  `json:"nodes,omitempty"`
	// Domains is set beside Nodes if the members must share a domain of the network.
	Domains *DomainFigures `json:"domains,omitempty"`
	// EarliestStart is the first time that a booking could have instead, if one was found.
	EarliestStart time.Time `json:"earliestStart,omitzero"`
	Notes         []string  `json:"notes,omitempty"`
}

// GangFigures says how far a gang got.
type GangFigures struct {
	Name   model.GangID `json:"name"`
	Fit    int          `json:"fit"`
	Needed int          `json:"needed"`
}

// QuotaFigures is a limit that the job would exceed.
type QuotaFigures struct {
	Object    Object        `json:"object"`
	Limit     quota.Limit   `json:"limit"`
	Resources []QuotaExcess `json:"resources"`
	// CountsWaiting says that Used includes the quota's pods that wait for nodes before the job.
	CountsWaiting bool `json:"countsWaiting,omitempty"`
}

// QuotaExcess is one resource in which Used and Requested are Short over Limit.
type QuotaExcess struct {
	Resource  corev1.ResourceName `json:"resource"`
	Limit     resource.Quantity   `json:"limit"`
	Used      resource.Quantity   `json:"used"`
	Requested resource.Quantity   `json:"requested"`
	Short     resource.Quantity   `json:"short"`
}

// NodeFigures says why no node will do.
type NodeFigures struct {
	Total int `json:"total"`
	// Objections begin with those of the nodes that the job may use. A node may raise several.
	Objections []Objection `json:"objections"`
	// Nearest is the node that lacks the least room, and Short what it lacks.
	Nearest string              `json:"nearest,omitempty"`
	Short   corev1.ResourceList `json:"short,omitempty"`
}

// Objection is a reason, in kube-scheduler's words, and how many nodes give it.
type Objection struct {
	Nodes  int    `json:"nodes"`
	Reason string `json:"reason"`
	// Excluded says that the job may not use these nodes, whatever runs on them.
	Excluded bool `json:"excluded,omitempty"`
}

// Words is the reason as it reads after any number of nodes.
func (o Objection) Words() string {
	return strings.TrimPrefix(strings.TrimPrefix(o.Reason, "node(s) "), "were ")
}

// causeOf looks through a gang's reason to that of the member which was refused.
func causeOf(reason model.Reason) model.Reason {
	if shortfall, ofGang := reason.(*gang.Shortfall); ofGang {
		return shortfall.Cause
	}
	if room, inSum := reason.(*gang.TooLittleRoom); inSum && room.OverQuota != nil {
		return room.OverQuota
	}
	return reason
}

// evictedAtOnce is for a job that takes room which a job behind it may take back.
func evictedAtOnce() Obstacle {
	return Obstacle{Kind: ByNodes, Summary: "it would be placed, and then evicted for another job"}
}

func isGated(pod *model.Pod) bool { return pod.Gated }

// obstacleOf is for a job that the engine has looked at and not placed.
func (a *Advisor) obstacleOf(job engine.WaitingJob) Obstacle {
	if job.Foreign {
		return Obstacle{Kind: ByScheduler, Summary: a.whyForeign(job.Members[0])}
	}
	if i := slices.IndexFunc(job.Members, isGated); i >= 0 {
		var gates []string
		for _, gate := range job.Members[i].Object.Spec.SchedulingGates {
			gates = append(gates, gate.Name)
		}
		return Obstacle{Kind: ByGates, Summary: fmt.Sprintf("%s has scheduling gates: %s", replica.KeyFor(job.Members[i].Ref), strings.Join(gates, ", "))}
	}

	var o Obstacle
	switch cause := causeOf(job.Reason).(type) {
	case nil:
		o = Obstacle{Kind: ByError, Summary: "the engine has not tried it"}
	case *placement.Refusal:
		o = a.nodesObstacle(job, cause)
	case *gang.TooLittleRoom:
		o = Obstacle{Kind: ByNodes, Summary: cause.String()}
	case *quota.Refusal:
		o = quotaObstacle(cause.Excess())
	default:
		kinds := map[model.ReasonCode]ObstacleKind{model.Invalid: ByFault, model.WaitingForGang: ByGang, model.WaitingForQuota: ByQuota, model.Booked: ByStartTime}
		o = Obstacle{Kind: cmp.Or(kinds[cause.Code()], ByError), Summary: cause.String()}
	}
	if shortfall, ofGang := job.Reason.(*gang.Shortfall); ofGang {
		o.Gang = &GangFigures{Name: shortfall.Gang, Fit: shortfall.Placed, Needed: shortfall.Need}
		o.Summary = shortfall.Because(o.Summary)
	}
	if room, inSum := job.Reason.(*gang.TooLittleRoom); inSum && room.OverQuota != nil {
		o.Summary = room.Demand() + ", and " + o.Summary
	}
	o.Notes = slices.Concat(o.Notes, a.notesOnReservations(job.Members[0], o.Kind), job.Notes, a.notesOnFairShare(job, &o))
	return o
}

func (a *Advisor) whyForeign(pod *model.Pod) string {
	if a.answersTo(pod.Profile) {
		return fmt.Sprintf("profile %q has Reservations switched off", pod.Profile)
	}
	return fmt.Sprintf("it names the scheduler %q, and Berth answers to %s", pod.Profile, strings.Join(a.schedulerNames(), ", "))
}

func (a *Advisor) schedulerNames() (names []string) {
	for _, profile := range a.config.Upstream.Profiles {
		names = append(names, profile.SchedulerName)
	}
	return names
}

func (a *Advisor) nodesObstacle(job engine.WaitingJob, refusal *placement.Refusal) Obstacle {
	figures := refusal.Figures()
	nodes := &NodeFigures{Total: figures.Nodes, Objections: []Objection{}, Nearest: refusal.Nearest(), Short: figures.Shortage.List()}
	for reason, count := range figures.Objections {
		nodes.Objections = append(nodes.Objections, Objection{Nodes: count, Reason: reason, Excluded: slices.Contains(figures.Excluding, reason)})
	}
	rank := func(o Objection) int {
		switch {
		case o.Reason == figures.Foremost:
			return 0
		case o.Excluded:
			return 2
		}
		return 1
	}
	slices.SortFunc(nodes.Objections, func(x, y Objection) int {
		return cmp.Or(rank(x)-rank(y), y.Nodes-x.Nodes, cmp.Compare(x.Reason, y.Reason))
	})
	o := Obstacle{Kind: ByNodes, Summary: refusal.Summary() + a.keptClause(job, figures.KeptOn), Nodes: nodes, Notes: figures.Remarks}
	if refusal.Domains != nil {
		o.Domains = domainFigures(refusal.Domains)
	}
	return o
}

func quotaObstacle(excess quota.Excess) Obstacle {
	if excess.Quota == nil {
		return Obstacle{Kind: ByFault, Summary: excess.Faults.String()}
	}
	if excess.Limit == "" {
		return Obstacle{Kind: ByFault, Summary: fmt.Sprintf("quota %s admits no pods until it is corrected: %s", excess.Quota.Name, excess.Faults)}
	}
	figures := &QuotaFigures{Object: replica.KeyFor(excess.Quota.Ref), Limit: excess.Limit, CountsWaiting: excess.Awaiting}
	short := model.Resources{}
	for _, row := range excess.Resources {
		amount := func(value int64) resource.Quantity { return model.Quantity(row.Resource, value) }
		figures.Resources = append(figures.Resources, QuotaExcess{
			Resource: row.Resource, Limit: amount(row.Limit), Used: amount(row.Used), Requested: amount(row.Request), Short: amount(row.Short()),
		})
		short[row.Resource] = row.Short()
	}
	o := Obstacle{Kind: ByQuota, Quota: figures, Summary: fmt.Sprintf("quota %s would be %s over its %s", excess.Quota.Name, Amounts(short.List()), excess.Limit)}
	if !excess.At.IsZero() {
		o.Summary += " at " + model.FormatTime(excess.At) + ", with what is booked for then"
	}
	if excess.Limit == quota.LimitMin {
		o.Notes = []string{"What cannot be evicted, a Reservation or a non-preemptible pod, must fit its quota's min. " +
			"Only a Reservation may pass it, into room that no other min covers."}
	}
	if excess.Awaiting {
		o.Summary += ", " + quota.CountingAwaited
	}
	return o
}

// CountsWaiting reports whether it is a quota that is full only with the pods that wait before the job.
func (o Obstacle) CountsWaiting() bool { return o.Quota != nil && o.Quota.CountsWaiting }

// sameAs reports whether two obstacles differ at most in their figures.
func (o Obstacle) sameAs(other Obstacle) bool {
	return o.Kind == other.Kind && (o.Quota == nil || o.Quota.Object == other.Quota.Object && o.Quota.Limit == other.Quota.Limit)
}

// Amounts prints a list as "2 cpu, 4Gi memory".
func Amounts(list corev1.ResourceList) string {
	var parts []string
	for _, name := range model.ResourcesOf(list).Names() {
		amount := list[name]
		parts = append(parts, fmt.Sprintf("%s %s", &amount, name))
	}
	return strings.Join(parts, ", ")
}
