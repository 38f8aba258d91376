package simulation

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/replica"
)

func TestAPlantedBugIsFound(t *testing.T) {
	for _, tc := range []struct {
		name  string
		plant func(*simulation)
		want  string
	}{
		{"all pods go to one node", func(s *simulation) {
			s.tamper = func(request *engine.BindRequest) bool {
				for i := range request.Bindings {
					request.Bindings[i].Node = "node-0"
				}
				return false
			}
		}, "node node-0 is overfull"},
		{"a bind is never sent", func(s *simulation) {
			s.tamper = func(request *engine.BindRequest) bool { return strings.HasSuffix(request.Bindings[0].Pod.Name, "7-0") }
		}, "waits without a reason|the ledger has drifted"},
		{"tenants are trusted", func(s *simulation) {
			s.reconfigure(func(settings *model.Settings) { settings.Quotas.IsolateTenants = false })
		}, "should be among the cheats refused|past its max|over its max|is overfull|within its min|not in pool"},
		{"nothing is taken back", func(s *simulation) {
			s.reconfigure(func(settings *model.Settings) { settings.Preemption.MaxEvictionsPerMinute = new(0) })
		}, "is within its min, and (waits|late)"},
		{"a pod is evicted for nothing", func(s *simulation) {
			s.tamper = func(request *engine.BindRequest) bool {
				if request.Bindings[0].Pod.Namespace == "honest" {
					s.evictForAWaitingPod()
				}
				return false
			}
		}, "which has not started"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newSimulation(t, 1)
			tc.plant(s)
			if err := s.run(faultsPerCluster); err == nil || !regexp.MustCompile(tc.want).MatchString(err.Error()) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func (s *simulation) reconfigure(edit func(*model.Settings)) {
	edit(&s.config.Settings)
	s.restart()
}

// evictForAWaitingPod evicts a running pod for one that names a quota which is not its own.
func (s *simulation) evictForAWaitingPod() {
	pods := replica.All[*corev1.Pod](s.Replica)
	running := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Namespace == "default" && pod.Status.StartTime != nil && pod.DeletionTimestamp == nil
	})
	waiting := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Namespace == "stranger" })
	if running >= 0 && waiting >= 0 {
		victim := planner.Victim{Pod: s.Member(replica.KeyOf(pods[running])), Cause: policy.ByPriority}
		s.terminate(victim, "Pod "+pods[waiting].Name)
	}
}
