package policy

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

func cpus(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func podOf(namespace, cpu string, priority int32, labels map[string]string) *model.Pod {
	return model.ParsePod(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "p", UID: types.UID(namespace), Labels: labels},
		Spec: corev1.PodSpec{
			NodeName: "n", SchedulerName: "berth", Priority: &priority,
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cpus(cpu)}}},
		},
	})
}

// booksWith has the victim on a node, and a min of 2 for each of the namespaces a and b.
func booksWith(settings model.Settings, victim *model.Pod) *ledger.Ledger {
	books := ledger.New(settings, clock.RealClock{})
	books.SetNode(model.ParseNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.NodeStatus{Allocatable: cpus("8")}}))
	for _, name := range []string{"a", "b"} {
		books.Quotas.SetQuota(model.ParseElasticQuota(&sigsv1alpha1.ElasticQuota{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name},
			Spec:       sigsv1alpha1.ElasticQuotaSpec{Min: cpus("2"), Max: cpus("8")},
		}))
	}
	books.Put(victim, "n", "")
	return books
}

func TestMayEvict(t *testing.T) {
	const critical = 2_000_000_000
	var (
		protected = map[string]string{keys.LabelDisablePreemptible: "true"}
		never     = Verdict{}
		preempted = Verdict{Cause: ByPriority}
		borrowed  = Verdict{Cause: ByPriority, IfBorrowed: true}
		reclaimed = Verdict{Cause: ByReclaim, IfBorrowed: true}
	)
	// The claimant has priority 5, or is critical.
	for name, tc := range map[string]struct {
		namespace          string
		right              quota.Right
		critical           bool
		victim             *model.Pod
		isolated, trusting Verdict
	}{
		"lower, in its own quota":           {"a", quota.NoRight, false, podOf("a", "4", 4, nil), preempted, preempted},
		"equal, in its own quota":           {"a", quota.DownToMin, false, podOf("a", "4", 5, nil), never, never},
		"lower, in another":                 {"b", quota.NoRight, false, podOf("a", "4", 4, nil), never, never},
		"lower, for a job outside any":      {"c", quota.NoRight, false, podOf("a", "4", 4, nil), borrowed, never},
		"higher, for a min":                 {"b", quota.DownToMin, false, podOf("a", "4", 6, nil), reclaimed, reclaimed},
		"higher, for a share":               {"b", quota.DownToShare, false, podOf("a", "4", 6, nil), never, reclaimed},
		"critical, for a min":               {"b", quota.DownToMin, false, podOf("a", "4", critical, nil), never, never},
		"protected within its min":          {"b", quota.DownToMin, false, podOf("a", "2", 0, protected), never, never},
		"protected beyond it":               {"b", quota.DownToMin, false, podOf("a", "4", 0, protected), Verdict{ByReclaim, true, true}, never},
		"protected, against a critical pod": {"c", quota.NoRight, true, podOf("a", "2", 0, protected), Verdict{ByPriority, false, true}, never},
		"equal, outside any quota":          {"b", quota.DownToMin, false, podOf("c", "4", 5, nil), reclaimed, never},
		"higher, outside any quota":         {"b", quota.DownToMin, false, podOf("c", "4", 6, nil), never, never},
		"in a system namespace":             {"b", quota.DownToMin, false, podOf("kube-system", "4", 0, nil), never, never},
	} {
		for isolated, want := range map[bool]Verdict{true: tc.isolated, false: tc.trusting} {
			settings := model.DefaultSettings("berth")
			settings.Quotas.IsolateTenants = isolated
			books := booksWith(settings, tc.victim)
			claimant := Claimant{Home: books.Quotas.HomeOf(podOf(tc.namespace, "1", 0, nil)), Priority: 5, Preempts: true, Right: tc.right}
			if tc.critical {
				claimant.Priority, claimant.Critical = critical, true
			}
			if got := NewEvictions(&settings, books, gang.NewRegistry(settings.Gangs)).MayEvict(&claimant, tc.victim); got != want {
				t.Errorf("%s, isolated %t: got %+v, want %+v", name, isolated, got, want)
			}
		}
	}
}

func TestWaitTimeOnlyShortensAHold(t *testing.T) {
	formed := time.Unix(0, 0)
	for waitTime, want := range map[time.Duration]time.Duration{0: 70 * time.Minute, time.Minute: time.Minute, 99 * time.Hour: 70 * time.Minute} {
		if got := HoldLapses(formed, formed, formed.Add(10*time.Minute), waitTime).Sub(formed); got != want {
			t.Errorf("with a wait time of %v it lasts %v, want %v", waitTime, got, want)
		}
	}
}
