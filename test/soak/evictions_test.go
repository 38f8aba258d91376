package soak

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/test/audit"
)

var namesJob = regexp.MustCompile(`(?:by|to|of|delays) \w+ (?:default/)?(job\d+)`)

// evictions follows, for one round, the jobs that victims' conditions name.
type evictions struct {
	// owed has a victim of each such job.
	owed map[string]string
	// started is the jobs of which something has been placed, and outranking the
	// highest priority among them.
	started    map[string]bool
	outranking int32
	placed     map[types.UID]bool
	// excused jobs were disturbed by the test itself. The empty name stands for all.
	excused map[string]bool
}

func newEvictions() *evictions {
	e := &evictions{placed: map[types.UID]bool{}}
	e.reset()
	return e
}

func (e *evictions) reset() {
	e.owed, e.started, e.excused, e.outranking = map[string]string{}, map[string]bool{}, map[string]bool{}, 0
}

func (e *evictions) excuse(job string) { e.excused[job] = true }
func (e *evictions) excuseAll()        { e.excuse("") }

// observe must see every pod before the test removes it.
func (e *evictions) observe(state *audit.Cluster) {
	for _, pod := range state.Pods {
		if pod.Spec.NodeName != "" && !e.placed[pod.UID] {
			e.placed[pod.UID], e.started[pod.Labels[jobLabel]] = true, true
			e.outranking = max(e.outranking, *pod.Spec.Priority)
		}
		for _, condition := range pod.Status.Conditions {
			if named := namesJob.FindStringSubmatch(condition.Message); condition.Type == corev1.DisruptionTarget && named != nil && pod.DeletionTimestamp != nil {
				e.owed[named[1]] = pod.Name
			}
		}
	}
	for _, r := range state.Reservations {
		if r.Status.NodeName != "" && !e.placed[r.UID] {
			e.placed[r.UID], e.started[r.Labels[jobLabel]] = true, true
		}
	}
}

// inVain finds a job that has evicted and not started. A higher priority may take its room.
func (e *evictions) inVain(state *audit.Cluster) error {
	for job, victim := range e.owed {
		pods := ofJob(state.Pods, job)
		outranked := len(pods) > 0 && *pods[0].(*corev1.Pod).Spec.Priority < e.outranking
		if !e.started[job] && !e.excused[job] && !e.excused[""] && !outranked {
			return fmt.Errorf("pod %s was evicted for %s, which has not started", victim, job)
		}
	}
	return nil
}
