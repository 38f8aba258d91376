package gang

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// state is where a member is in its life.
type state int

const (
	pending state = iota
	gated
	invalid
	bound
	succeeded
	failed
	states
)

// member is a pod, with what scans of a gang need from it.
type member struct {
	pod   *model.Pod
	state state
	// ended is when the last container of a finished pod exited, if known.
	ended time.Time
	// uncounted is set on a finished pod until its Job has reacted to that.
	uncounted bool
}

// isMember leaves out what is on its way out. A pod that is being deleted must
// neither stand in for its replacement nor, by its exit code, end the gang.
func isMember(pod *model.Pod) bool {
	endedReservation := pod.Reservation != nil && pod.Finished
	return pod.Gang.ID != "" && !pod.Terminating && !endedReservation
}

func newMember(pod *model.Pod) *member {
	m := &member{pod: pod, state: stateOf(pod)}
	if pod.Finished {
		m.uncounted = slices.Contains(pod.Object.Finalizers, batchv1.JobTrackingFinalizer)
		for i := range pod.Object.Status.ContainerStatuses {
			if exit := pod.Object.Status.ContainerStatuses[i].State.Terminated; exit != nil {
				m.ended = later(m.ended, exit.FinishedAt.Time)
			}
		}
	}
	return m
}

func stateOf(pod *model.Pod) state {
	switch {
	case pod.Finished && pod.Object.Status.Phase == corev1.PodSucceeded:
		return succeeded
	case pod.Finished:
		return failed
	case pod.NodeName != "":
		return bound
	case pod.Gated:
		return gated
	case len(pod.Faults.Blocking()) > 0:
		return invalid
	default:
		return pending
	}
}

func (m *member) finished() bool { return m.state == succeeded || m.state == failed }

// byAge is a total order: a pod and a Reservation may share a name.
func byAge(a, b *member) int {
	if order := a.pod.Created.Compare(b.pod.Created); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.pod.Name, b.pod.Name), cmp.Compare(a.pod.UID, b.pod.UID))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
