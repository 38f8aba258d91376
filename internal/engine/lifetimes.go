package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// deadlines carries each Job's deadline over to its pods, whichever is seen first.
type deadlines struct {
	ofJob map[types.UID]time.Time
	pods  map[types.UID]sets.Set[types.UID]
}

func newDeadlines() deadlines {
	return deadlines{ofJob: map[types.UID]time.Time{}, pods: map[types.UID]sets.Set[types.UID]{}}
}

func (d *deadlines) add(pod *model.Pod) {
	if job := pod.Job(); job != "" {
		if d.pods[job] == nil {
			d.pods[job] = sets.New[types.UID]()
		}
		d.pods[job].Insert(pod.UID)
	}
}

func (d *deadlines) remove(pod *model.Pod) {
	if job := pod.Job(); job != "" && d.pods[job].Delete(pod.UID).Len() == 0 {
		delete(d.pods, job)
	}
}

// setDeadline takes the zero time for none.
func (e *Engine) setDeadline(job types.UID, deadline time.Time) {
	if e.deadlines.ofJob[job].Equal(deadline) {
		return
	}
	if e.deadlines.ofJob[job] = deadline; deadline.IsZero() {
		delete(e.deadlines.ofJob, job)
	}
	for _, uid := range e.deadlines.pods[job].UnsortedList() {
		PodSeen{Pod: e.members[uid].stored}.applyTo(e)
	}
}

// withLifetime returns a new version of a member with its Job's deadline, and with no
// more time than it had when it got its room.
func (e *Engine) withLifetime(m *member, pod *model.Pod) *model.Pod {
	if m.pod == nil || m.pod.Job() != pod.Job() {
		if m.pod != nil {
			e.deadlines.remove(m.pod)
		}
		e.deadlines.add(pod)
	}
	lifetime := pod.Lifetime
	lifetime.Deadline = e.deadlines.ofJob[pod.Job()]
	if claim := e.ledger.Claim(pod.UID); claim != nil && claim.Keep == nil {
		lifetime = lifetime.HeldTo(claim.Pod.Lifetime)
	}
	return pod.Living(lifetime)
}
