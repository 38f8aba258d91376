package disruption

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Charged returns those of the budgets covering a pod that the Eviction API would
// count its eviction against. There are none if the pod has not started, or if it
// is not ready and its only budget lets such pods go.
//
// The API refuses the eviction if a charged budget has nothing left, and whenever
// more than one is charged.
func Charged(pod *model.Pod, covering []*Budget) []*Budget {
	if len(covering) == 0 || pod.Object.Status.Phase == corev1.PodPending ||
		len(covering) == 1 && covering[0].UnreadyMayGo && !ready(pod.Object) {
		return nil
	}
	return covering
}

func ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
