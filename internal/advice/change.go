package advice

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Action is a kind of change.
type Action string

// The actions, with the fields of a [Change] that each uses.
const (
	RaiseQuotaMax    Action = "RaiseQuotaMax"    // Object, Resource, From, To
	RaiseQuotaMin    Action = "RaiseQuotaMin"    // Object, Resource, From, To
	AddNodes         Action = "AddNodes"         // Object (the node to copy), Count, Name (its domain's, if the job must share one)
	Uncordon         Action = "Uncordon"         // Object
	ReduceRequest    Action = "ReduceRequest"    // Resource, From, To (the most that any member asks for)
	Tolerate         Action = "Tolerate"         // Taint
	DropNodeSelector Action = "DropNodeSelector" // Name (the label's key)
	DropNodeAffinity Action = "DropNodeAffinity"
	LowerGangMin     Action = "LowerGangMin" // Name (the gang's), Count
	RemoveGates      Action = "RemoveGates"
	SetSchedulerName Action = "SetSchedulerName" // Name
	SetPriority      Action = "SetPriority"      // Priority
	SetQuota         Action = "SetQuota"         // Name, Object (the Reservation that is charged to it)
	WaitForPods      Action = "WaitForPods"      // Pods, Until
)

// Change is one thing that somebody could do. Those to the job apply to all its members.
type Change struct {
	Action  Action `json:"action"`
	Summary string `json:"summary"`

	Object   *Object             `json:"object,omitempty"`
	Name     string              `json:"name,omitempty"`
	Resource corev1.ResourceName `json:"resource,omitempty"`
	From     *resource.Quantity  `json:"from,omitempty"`
	To       *resource.Quantity  `json:"to,omitempty"`
	Count    int                 `json:"count,omitempty"`
	Priority *int32              `json:"priority,omitempty"`
	Taint    *corev1.Taint       `json:"taint,omitempty"`
	Pods     []AwaitedPod        `json:"pods,omitempty"`
	// Until is when the last of Pods will have ended, if they all say.
	Until time.Time `json:"until,omitzero"`
}

// AwaitedPod is a running pod that has to end.
type AwaitedPod struct {
	Object Object `json:"object"`
	Node   string `json:"node"`
	// Ends is set if the pod has a deadline or is being deleted. It may end sooner.
	Ends time.Time `json:"ends,omitzero"`
}

// Step is the unit in which a change to a resource is smallest.
func Step(name corev1.ResourceName) int64 {
	const mebibyte = 1 << 20
	if model.Quantity(name, mebibyte).Format == resource.BinarySI {
		return mebibyte
	}
	return 1
}

func (c Change) withAmounts(name corev1.ResourceName, from, to int64) Change {
	c.Resource, c.From, c.To = name, new(model.Quantity(name, from)), new(model.Quantity(name, to))
	return c
}

func (c Change) describe(now time.Time) string {
	switch c.Action {
	case RaiseQuotaMax:
		return fmt.Sprintf("raise the max %s of quota %s from %s to %s", c.Resource, c.Object.Name, c.From, c.To)
	case RaiseQuotaMin:
		return fmt.Sprintf("raise the min %s of quota %s from %s to %s", c.Resource, c.Object.Name, c.From, c.To)
	case AddNodes:
		if c.Name != "" {
			return fmt.Sprintf("add %s like %s to %s", model.Count(c.Count, "node"), c.Object.Name, c.Name)
		}
		return fmt.Sprintf("add %s like %s", model.Count(c.Count, "node"), c.Object.Name)
	case Uncordon:
		return "uncordon node " + c.Object.Name
	case ReduceRequest:
		return fmt.Sprintf("ask for %s %s instead of %s", c.To, c.Resource, c.From)
	case Tolerate:
		return "tolerate the taint " + c.Taint.ToString()
	case DropNodeSelector:
		return fmt.Sprintf("drop %s from the node selector", c.Name)
	case DropNodeAffinity:
		return "drop the required node affinity"
	case LowerGangMin:
		return fmt.Sprintf("let gang %s start with %s", c.Name, model.Count(c.Count, "member"))
	case RemoveGates:
		return "remove the scheduling gates"
	case SetSchedulerName:
		return fmt.Sprintf("set schedulerName to %s", c.Name)
	case SetPriority:
		return fmt.Sprintf("give it a priority of at least %d, by priorityClassName in its template", *c.Priority)
	case SetQuota:
		return fmt.Sprintf("label it %s=%s, the quota of Reservation %s", keys.LabelQuotaName, c.Name, c.Object.Name)
	default:
		return c.describeWait(now)
	}
}

func (c Change) describeWait(now time.Time) string {
	text := fmt.Sprintf("wait for %s to end", model.Count(len(c.Pods), "pod"))
	switch {
	case c.Until.IsZero():
		return text + " (no deadline says when)"
	case !c.Until.After(now):
		return text + ", which is overdue"
	}
	return fmt.Sprintf("%s, by about %s (in %s)", text, c.Until.UTC().Format("Jan 2 15:04 MST"), duration.HumanDuration(c.Until.Sub(now)))
}
