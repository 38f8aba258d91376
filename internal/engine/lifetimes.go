package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// jobTerms carries what each Job says of its pods' lifetimes over to them, whichever is seen first.
type jobTerms struct {
	ofJob map[jobKey]terms
	pods  map[jobKey]sets.Set[types.UID]
}

// jobKey has the namespace, since a pod can name any UID as its owner.
type jobKey struct {
	namespace string
	uid       types.UID
}

// terms is zero for most Jobs.
type terms struct {
	deadline time.Time
	fragile  bool
}

func newJobTerms() jobTerms {
	return jobTerms{ofJob: map[jobKey]terms{}, pods: map[jobKey]sets.Set[types.UID]{}}
}

func jobKeyOf(pod *model.Pod) jobKey { return jobKey{pod.Namespace, pod.Job()} }

func (t *jobTerms) add(pod *model.Pod) {
	if job := jobKeyOf(pod); job.uid != "" {
		if t.pods[job] == nil {
			t.pods[job] = sets.New[types.UID]()
		}
		t.pods[job].Insert(pod.UID)
	}
}

func (t *jobTerms) remove(pod *model.Pod) {
	if job := jobKeyOf(pod); job.uid != "" && t.pods[job].Delete(pod.UID).Len() == 0 {
		delete(t.pods, job)
	}
}

func (e *Engine) setTerms(owner *model.GangOwner, given terms) {
	job := jobKey{owner.Namespace, owner.UID}
	if e.jobTerms.ofJob[job] == given {
		return
	}
	if e.jobTerms.ofJob[job] = given; given == (terms{}) {
		delete(e.jobTerms.ofJob, job)
	}
	for _, uid := range e.jobTerms.pods[job].UnsortedList() {
		PodSeen{Pod: e.members[uid].stored}.applyTo(e)
	}
}

// withLifetime returns a new version of a member on its Job's terms, and with no more time
// than it had when it got its room.
func (e *Engine) withLifetime(m *member, pod *model.Pod) *model.Pod {
	if before := m.pod; before != nil && before.Span().Exists() && before.NodeName != "" && pod.NodeName != "" {
		return pod.KeptTo(before.Span())
	}
	if m.pod == nil || m.pod.Job() != pod.Job() {
		if m.pod != nil {
			e.jobTerms.remove(m.pod)
		}
		e.jobTerms.add(pod)
	}
	lifetime, given := pod.Lifetime, e.jobTerms.ofJob[jobKeyOf(pod)]
	lifetime.Deadline, lifetime.Irreplaceable = given.deadline, given.fragile && lifetime.Interruptible
	if claim := e.ledger.Claim(pod.UID); claim != nil && claim.Keep == nil {
		lifetime = lifetime.HeldTo(claim.Pod.Lifetime)
	}
	return pod.WithLifetime(lifetime)
}
