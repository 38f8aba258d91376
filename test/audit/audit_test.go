package audit_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/audit"
)

// Each case does to a sound cluster what a bug might.
func TestEachCheckCanFail(t *testing.T) {
	bind := func(pod *corev1.Pod) { pod.Spec.NodeName, pod.Status.Conditions = "node", nil }
	copyFrom := func(c *Cluster, from, key string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Annotations[key] = Get[*corev1.Pod](c, from).Annotations[key] }
	}
	recorded := func(cpu string) func(*sigsv1alpha1.ElasticQuota) {
		return func(quota *sigsv1alpha1.ElasticQuota) {
			quota.Annotations[keys.AnnotationQuotaUsage] = `{"since":"2030-01-01T00:00:00Z","at":"2030-01-01T01:00:00Z","resources":{"cpu":{` + cpu + `}}}`
		}
	}
	for want, spoil := range map[string]func(*Cluster){
		"":                      func(*Cluster) {},
		"node node is overfull": func(c *Cluster) { Edit(c, "large", bind) },
		"quota org is over its max": func(c *Cluster) {
			Edit(c, "over", bind)
		},
		"take more cpu than it holds": func(c *Cluster) {
			Edit(c, "pinned", copyFrom(c, "owner", keys.AnnotationReservationAllocated))
		},
		"gpu 0 of node node is handed out twice": func(c *Cluster) {
			Edit(c, "pinned", copyFrom(c, "card", keys.AnnotationDeviceAllocated))
		},
		"CPU 0 of node node is handed out twice": func(c *Cluster) {
			Edit(c, "card", copyFrom(c, "pinned", keys.AnnotationResourceStatus))
		},
		"virtual function 0000:0f:00.2 of node node is handed out twice": func(c *Cluster) {
			Edit(c, "pinned", copyFrom(c, "card", keys.AnnotationDeviceAllocated))
		},
		"are no partition": func(c *Cluster) {
			Edit(c, "card", func(pod *corev1.Pod) { pod.Annotations[keys.AnnotationGPUPartitionSpec] = "{}" })
		},
		"are on other switches": func(c *Cluster) {
			Edit(c, "card", func(pod *corev1.Pod) {
				pod.Annotations[keys.AnnotationDeviceJointAllocate] = `{"deviceTypes":["gpu","rdma"],"requiredScope":"SamePCIe"}`
			})
		},
		"has 0 virtual functions": func(c *Cluster) {
			Edit(c, "card", func(pod *corev1.Pod) {
				pod.Annotations[keys.AnnotationDeviceAllocateHint] = `{"gpu":{"vfSelector":{}}}`
			})
		},
		"is Available before its start": func(c *Cluster) {
			Edit(c, "booked", func(r *schedulingv1alpha1.Reservation) {
				r.Annotations[keys.AnnotationStartTime] = Timestamp(time.Hour)
			})
		},
		"is booked for more cpu than it has": func(c *Cluster) {
			r := Reservation(Pod("huge", "cpu=9"), "owns=huge").Booking(time.Hour, time.Hour)
			r.Status = schedulingv1alpha1.ReservationStatus{Phase: schedulingv1alpha1.ReservationWaiting, NodeName: "node", Allocatable: Amounts("cpu=9")}
			c.Apply(r)
		},
		"was bound during the maintenance": func(c *Cluster) {
			Edit(c, "node", func(node *corev1.Node) { NodeBuilder{Node: node}.InMaintenance(-time.Hour, time.Hour) })
		},
		"large waits without a reason": func(c *Cluster) {
			Edit(c, "large", func(pod *corev1.Pod) { pod.Status.Conditions = nil })
		},
		"is still nominated": func(c *Cluster) {
			Edit(c, "large", func(pod *corev1.Pod) { pod.Status.NominatedNodeName = "node" })
		},
		"counts 2 bound members": func(c *Cluster) {
			Edit(c, "gang", func(group *sigsv1alpha1.PodGroup) { group.Status.Scheduled++ })
		},
		`pod card is in rack ""`: func(c *Cluster) {
			Edit(c, "card", func(pod *corev1.Pod) { pod.Annotations[keys.AnnotationRequiredDomain] = "rack" })
		},
		"records that it uses":     func(c *Cluster) { Edit(c, "team", recorded(`"using":2`)) },
		"more than its max allows": func(c *Cluster) { Edit(c, "team", recorded(`"using":1,"hours":9`)) },
		"lists the owners":         func(c *Cluster) { c.Delete(Pod("owner", "")) },
		"which is gone":            func(c *Cluster) { c.Delete(Node("node", "")) },
		"says that it uses":        func(c *Cluster) { c.Delete(Pod("card", "")) },
	} {
		t.Run(want, func(t *testing.T) {
			cards := GPUs("node", 1, "16Gi").NICs(1).At("0a 0b").Functions(1)
			c := New(t, Options{}, Node("node", "cpu=8").Offering(cards), cards, Topology("node", "cpu=8"),
				Quota("org", "cpu=0", "cpu=2").Parent(), Quota("team", "cpu=0", "cpu=8").Under("org"), PodGroup("gang", 1),
				Reservation(Pod("booked", "cpu=2"), "owns=booked").Reusable(schedulingv1alpha1.AllocatePolicyRestricted))
			c.Settle()
			c.Apply(Pod("owner", "cpu=1").Label("owns", "booked"), Pod("pinned", "cpu=2").Pinned().InPodGroup("gang"),
				Pod("card", "cpu=1,koordinator.sh/gpu=100,koordinator.sh/rdma=1").InQuota("team").Annotate(keys.AnnotationDeviceAllocateHint, `{"rdma":{"vfSelector":{}}}`),
				Pod("over", "cpu=2").InQuota("team"), Pod("large", "cpu=4"))
			c.ExpectPlaced("booked", "owner", "pinned", "card")

			spoil(c)
			objects := audit.Of(All[Object](c))
			err := errors.Join(objects.Overfull(), objects.HandedOutTwice(), objects.WrongCards(), objects.OverMax(), objects.OutsideDomain(), objects.OutOfTime(), objects.FalseStatus())
			if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}
