package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/reservation"
	"github.com/berth/berth/internal/status"
)

// member is a pod or a Reservation, as the engine follows it.
type member struct {
	// pod is stored, with what its PodGroup says of it.
	pod, stored *model.Pod
	// waiting is nil unless it needs a node.
	*waiting
}

// waiting is what the engine remembers of a member that needs a node.
type waiting struct {
	arrival    uint64
	readySince time.Time
	attempts   int
	// subject is nil until it is needed.
	subject *placement.Subject
	// job is set while the member is a job by itself.
	job *job
	// consultation is nil between attempts.
	consultation *consultation
	// bindRequest is set while it is being bound. It then has an assumed claim in the ledger.
	bindRequest *BindRequest
	// withdrawal calls off its binding, and freeing the writes that free its devices.
	withdrawal, freeing withdrawal

	// eviction is clearing its nominated node, and hold is that of its job. Both may be nil.
	eviction *Eviction
	hold     *holdHistory
	// replaces says that it has been given the place of a pod that was moved.
	replaces bool
	// start is what its message says of when it will start.
	start model.Start
	// refusedSince is when it was first refused room, and zero until it is.
	refusedSince time.Time
	// firstHeld is when its first hold was formed, and zero until the decision after that.
	firstHeld time.Time
	// noHoldUntil is set when a hold has lapsed, for longer each time.
	noHoldUntil time.Time
	lapses      int
	// moves counts how often its kept room has changed, from movingSince on.
	moves       int
	movingSince time.Time

	backoff      wait.Backoff
	backoffUntil time.Time

	// reason is why it waits, and lastWrite the last status that said so.
	reason    model.Reason
	lastWrite status.LastWrite
}

func byArrival(a, b *member) int { return cmp.Compare(a.arrival, b.arrival) }

// owns reports whether scheduling pod is this scheduler's job.
func (e *Engine) owns(pod *model.Pod) bool {
	profile, found := e.settings.Profiles[pod.Profile]
	return found && (pod.Reservation == nil || profile.Reservations)
}

// inGang is false for a pod whose profile has gangs switched off.
func (e *Engine) inGang(pod *model.Pod) bool {
	profile, found := e.settings.Profiles[pod.Profile]
	return pod.Gang.ID != "" && (!found || profile.Gangs)
}

func (e *Engine) expired(pod *model.Pod) bool {
	if pod.Reservation == nil {
		return false
	}
	at, expires := reservation.Expiry(pod)
	return expires && !at.After(e.clock.Now())
}

// dropExpired takes a Reservation that has run out from the queue.
func (e *Engine) dropExpired(uid types.UID) {
	e.markStale(e.pending[uid])
	e.refreshJobs()
}

func (e *Engine) isBinding(uid types.UID) bool {
	m := e.pending[uid]
	return m != nil && m.bindRequest != nil
}

func (e *Engine) subjectOf(m *member) *placement.Subject {
	if m.subject == nil {
		m.subject = e.placer.Prepare(m.pod)
	}
	return m.subject
}

// sameRequest is true if a waiting pod has changed only in ways that no rule
// reads, as it does when its condition is written.
func sameRequest(before, after *model.Pod) bool {
	a, b := before.Object, after.Object
	return before.Pending() && sameMetadata(before, after) && before.Priority == after.Priority && slices.Equal(before.Faults, after.Faults) &&
		before.Lifetime == after.Lifetime &&
		equality.Semantic.DeepEqual(a.Status.ResourceClaimStatuses, b.Status.ResourceClaimStatuses) &&
		equality.Semantic.DeepEqual(&a.Spec, &b.Spec)
}

// sameMetadata compares all that rules read outside the pod's spec and status.
func sameMetadata(before, after *model.Pod) bool {
	a, b := before.Object, after.Object
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		equality.Semantic.DeepEqual(a.OwnerReferences, b.OwnerReferences) &&
		(before.Reservation == nil || before.Reservation.Object.Generation == after.Reservation.Object.Generation)
}

// refusedSince carries a pod's waiting time over a restart.
func refusedSince(pod *model.Pod) time.Time {
	for _, condition := range pod.Object.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == string(model.Unschedulable) {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

// backOff keeps a member from being tried for a time that doubles with each failure.
func (e *Engine) backOff(m *member) { m.backoffUntil = e.clock.Now().Add(m.backoff.Step()) }
