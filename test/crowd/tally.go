package crowd

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/test/audit"
)

// Feature is something that a run should be seen to do.
type Feature string

// features has them all, in the order in which they are printed.
var features []Feature

func feature(name Feature) Feature {
	features = append(features, name)
	return name
}

var (
	rounds             = feature("rounds")
	jobsSubmitted      = feature("jobs submitted")
	podsBound          = feature("pods bound")
	koordinatorGangs   = feature("gangs started: Koordinator's")
	volcanoGangs       = feature("gangs started: Volcano's")
	pluginsGangs       = feature("gangs started: scheduler-plugins'")
	kubernetesGangs    = feature("gangs started: Kubernetes'")
	jobGangs           = feature("gangs started: of a Job")
	gangsInOneRack     = feature("gangs started: in one rack")
	gangsWithClaims    = feature("gangs started: with resource claims")
	podsWithVolumes    = feature("pods bound: beside their volume")
	podsInPool         = feature("pods bound: in a pool that they do not name")
	podsPinned         = feature("pods bound: with pinned CPUs")
	podsWired          = feature("pods bound: with a GPU and a virtual function")
	podsInReservations = feature("pods bound: in a Reservation or a placeholder")
	podsBackfilled     = feature("pods bound: timed or interruptible, on a held or booked node")
	reservationsPlaced = feature("Reservations placed")
	adoptions          = feature("Reservations that have adopted")
	bookingsMade       = feature("bookings made")
	bookingsStarted    = feature("bookings started")
	holds              = feature("pods that held room")
	promises           = feature("pods that were promised a start")
	waitsForLoad       = feature("pods refused: by load")
	waitsForWindow     = feature("pods refused: by maintenance")
	waitsForBudget     = feature("pods refused: by a disruption budget")
	fairShares         = feature("quotas weighed down by fair share")
	preempted          = feature("victims: of priority")
	reclaimed          = feature("victims: of reclaim")
	interrupted        = feature("victims: interrupted")
	overrun            = feature("victims: past their run time")
	moved              = feature("victims: moved")
	brokenGangVictims  = feature("victims: in a broken gang")
	evictorsChecked    = feature("jobs that evicted, in rounds that lost no node or Reservation")
	honestJobs         = feature("jobs started within the honest tenant's min")
	tricksTried        = feature("tricks tried")
	podsTampered       = feature("running pods tampered with")
	falseQuotas        = feature("cheats refused: another's quota")
	oneSidedLinks      = feature("cheats refused: a one-sided gang link")
	loansTakenBack     = feature("cheats reclaimed")
	shieldsPierced     = feature("cheats reclaimed despite a protecting label")
)

// Tally counts how often each feature was seen at work.
type Tally map[Feature]int

// Add takes in another run's counts.
func (t Tally) Add(other Tally) {
	for name, count := range other {
		t[name] += count
	}
}

func (t Tally) String() string {
	var text strings.Builder
	for _, name := range features {
		fmt.Fprintf(&text, "%7d %s\n", t[name], name)
	}
	return text.String()
}

// Unseen lists the features that such a crowd uses, and that never came into play.
func (t Tally) Unseen(habits Habits) []Feature {
	return slices.DeleteFunc(slices.Clone(features), func(name Feature) bool { return t[name] > 0 || name == gangsWithClaims && !habits.Claims })
}

type occurrence struct {
	Feature
	types.UID
}

// count reports whether this is the first time for that object.
func (c *Crowd) count(name Feature, uid types.UID) bool {
	if name == "" || c.counted[occurrence{name, uid}] {
		return false
	}
	c.counted[occurrence{name, uid}] = true
	c.Tally[name]++
	return true
}

// causeOf reads a victim's condition.
func causeOf(pod *corev1.Pod) Feature {
	for phrase, cause := range map[string]Feature{
		"Preempted by": preempted, "borrowed quota": reclaimed, "interruptible": interrupted, "outrun": overrun, "to move it": moved, "short of members": brokenGangVictims,
	} {
		if strings.Contains(disruptionOf(pod), phrase) {
			return cause
		}
	}
	return ""
}

func (c *Crowd) countFeatures(state *audit.Cluster) {
	countIf := func(seen bool, name Feature, uid types.UID) {
		if seen {
			c.count(name, uid)
		}
	}
	kept := map[string]bool{}
	for _, pod := range state.Pods {
		kept[model.HeldNode(pod)] = true
	}
	for _, r := range state.Reservations {
		waiting, available := r.Status.Phase == schedulingv1alpha1.ReservationWaiting, r.Status.Phase == schedulingv1alpha1.ReservationAvailable
		kept[r.Status.NodeName] = kept[r.Status.NodeName] || waiting
		countIf(waiting, bookingsMade, r.UID)
		countIf(available && c.counted[occurrence{bookingsMade, r.UID}], bookingsStarted, r.UID)
		countIf(r.Spec.PreAllocation && len(r.Status.CurrentOwners) > 0, adoptions, r.UID)
	}
	for _, quota := range state.Quotas {
		countIf(strings.Contains(quota.Annotations[keys.AnnotationQuotaUsage], "weightDivisors"), fairShares, quota.UID)
	}
	for _, pod := range state.Pods {
		j, why := c.jobOf(pod), model.WhyWaiting(pod).Message
		switch {
		case j == nil:
		case pod.DeletionTimestamp != nil:
			cause := causeOf(pod)
			c.count(cause, pod.UID)
			countIf(cause == reclaimed && pod.Namespace == cheat, loansTakenBack, pod.UID)
			countIf(cause == reclaimed && (pod.Labels[keys.LabelDisablePreemptible] == "true" || pod.Labels[keys.LabelQuotaPreemptible] == "false"), shieldsPierced, pod.UID)
		case pod.Spec.NodeName == "":
			countIf(why != "", j.refused, types.UID(j.name))
			countIf(model.HeldNode(pod) != "", holds, pod.UID)
			countIf(model.StartIn(why).Promised, promises, pod.UID)
			countIf(strings.Contains(why, "threshold"), waitsForLoad, pod.UID)
			countIf(strings.Contains(why, "maintenance"), waitsForWindow, pod.UID)
			countIf(strings.Contains(why, "PodDisruptionBudget"), waitsForBudget, pod.UID)
		case pod.Status.StartTime == nil:
			c.count(j.started, types.UID(j.name))
			countIf(pod.Namespace == corev1.NamespaceDefault && pod.Labels[keys.LabelQuotaName] == "" && state.PoolOfNode(pod.Spec.NodeName) != "", podsInPool, pod.UID)
			countIf(strings.Contains(pod.Annotations[keys.AnnotationResourceStatus], "cpuset"), podsPinned, pod.UID)
			countIf(strings.Contains(pod.Annotations[keys.AnnotationDeviceAllocated], "busID"), podsWired, pod.UID)
			countIf(pod.Namespace != cheat && pod.Annotations[keys.AnnotationReservationAllocated] != "", podsInReservations, pod.UID)
			timed := pod.Spec.ActiveDeadlineSeconds != nil || pod.Annotations[keys.AnnotationRunTime] != ""
			countIf(kept[pod.Spec.NodeName] && (timed || pod.Labels[keys.LabelInterruptible] == "true"), podsBackfilled, pod.UID)
		}
	}
}
