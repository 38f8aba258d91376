package soak

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/test/audit"
)

const (
	nodes = 5
	// crowd is the number of pods past which jobs end. They ask for about half as much again as there is.
	crowd = 30
	// jobLabel is on all objects of a job.
	jobLabel = "job"
)

func cardsOf(node string) DeviceBuilder {
	return GPUs(node, 2, "16Gi").NICs(2).At("0a 1b 0a 1b").Functions(2).Annotate(keys.AnnotationGPUPartitions, `{"1":[{"minors":[1]}],"2":[{"minors":[0,1]}]}`)
}

func nodeNamed(name string) NodeBuilder {
	rack := fmt.Sprint("rack-", name[len(name)-1]%2)
	return Node(name, "cpu=8,memory=64Gi").Label("rack", rack).Label("retail", fmt.Sprint(name >= "node-3")).Offering(cardsOf(name)).With(func(node *corev1.Node) { node.Status.Capacity = node.Status.Allocatable })
}

func (s *soak) furnish() {
	for i := range nodes {
		name := fmt.Sprint("node-", i)
		node, now := nodeNamed(name), time.Since(Start())
		// One node opens soon, and one is avoided.
		switch i {
		case 0:
			node.InMaintenance(now-time.Minute, now+10*time.Second)
		case 1:
			node.InMaintenance(now+48*time.Hour, now+49*time.Hour)
		}
		s.create(node, cardsOf(name), Topology(name, "cpu=4,memory=32Gi", "cpu=4,memory=32Gi"))
	}
	s.create(NetworkTopology("Rack=rack"), Usage("node-0", "", time.Time{}),
		Quota("org", "cpu=20", "cpu=30").Parent().Serving(metav1.NamespaceDefault), Quota("vision", "cpu=10", "cpu=24").Under("org"), Quota("speech", "cpu=10", "cpu=24").Under("org"),
		Pool("retail", "retail=true"), Quota("stores", "cpu=12", "cpu=20").Parent().Under("retail").Serving(metav1.NamespaceDefault),
		Quota("shop", "cpu=6", "cpu=14").Under("stores"), Quota("outlet", "cpu=6", "cpu=14").Under("stores"))
	for name, value := range map[string]int32{"low": 1, "middle": 2, "high": 3} {
		s.create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value})
	}
}

// changeWork ends a job if there are many, submits one, and reports some load.
func (s *soak) changeWork() {
	state := s.read()
	if len(state.Pods) > crowd {
		s.endJob(state, pick(s, state.Pods...).Labels[jobLabel])
	}
	if len(state.Reservations) > 3 {
		s.endJob(state, pick(s, state.Reservations...).Labels[jobLabel])
	}
	s.submit()
	if len(state.Pods) < crowd {
		s.submit()
		s.submit()
	}
	report := s.list(&slov1alpha1.NodeMetric{})[0].(*slov1alpha1.NodeMetric)
	report.Status = Usage(report.Name, pick(s, "cpu=1,memory=4Gi", "cpu=1,memory=4Gi", "cpu=7,memory=4Gi"), time.Now()).Status
	s.setStatus(report)
}

func (s *soak) endJob(state *audit.Cluster, job string) {
	s.evictions.excuse(job)
	for _, object := range slices.Concat(ofJob(state.Pods, job), ofJob(state.Reservations, job), ofJob(state.PodGroups, job),
		ofJob(s.list(&volcano.PodGroup{}), job), ofJob(s.list(&schedulerplugins.PodGroup{}), job)) {
		s.remove(object)
	}
	state.Pods = slices.DeleteFunc(state.Pods, func(pod *corev1.Pod) bool { return pod.Labels[jobLabel] == job })
	state.Reservations = slices.DeleteFunc(state.Reservations, func(r *schedulingv1alpha1.Reservation) bool { return r.Labels[jobLabel] == job })
}

func ofJob[Kind Object](objects []Kind, job string) (found []Object) {
	for _, object := range objects {
		if object.GetLabels()[jobLabel] == job {
			found = append(found, object)
		}
	}
	return found
}

func (s *soak) submit() {
	s.jobs++
	// A job that names no quota may run in the pool or outside it.
	job, quota, class := fmt.Sprint("job", s.jobs), pick(s, "vision", "speech", "shop", "outlet", ""), pick(s, "low", "low", "middle", "high")
	requests := pick(s, "cpu=1", "cpu=2", "cpu=3", "cpu=1,koordinator.sh/gpu=40", "cpu=1,koordinator.sh/gpu=60", "cpu=2,nvidia.com/gpu=1")
	pinned, owner := s.IntN(4) == 0, s.IntN(3) == 0
	lifetime := s.IntN(6)
	wired := strings.Contains(requests, "gpu") && s.IntN(2) == 0
	if wired {
		requests += ",koordinator.sh/rdma=1"
	}
	member := func(i int) PodBuilder {
		pod := Pod(fmt.Sprint(job, "-", i), requests).Label(jobLabel, job).InQuota(quota)
		pod.Spec.PriorityClassName, pod.Spec.Containers[0].Resources.Limits = class, Amounts(requests)
		if pinned {
			pod.Pinned()
		}
		if wired {
			pod.Annotate(keys.AnnotationDeviceJointAllocate, `{"deviceTypes":["gpu","rdma"],"requiredScope":"SamePCIe"}`).
				Annotate(keys.AnnotationDeviceAllocateHint, `{"rdma":{"vfSelector":{}}}`).Annotate(keys.AnnotationGPUPartitionSpec, "{}")
		}
		switch lifetime {
		case 0:
			pod.Label(keys.LabelInterruptible, "true")
		case 1:
			pod.Annotate(keys.AnnotationRunTime, "5s")
		case 2:
			pod.Annotate(keys.AnnotationRunTime, "1h")
		}
		if owner {
			pod.Label("owns", quota)
		}
		return pod
	}
	reserve := func(template PodBuilder) Object {
		policy := pick(s, schedulingv1alpha1.AllocatePolicyAligned, schedulingv1alpha1.AllocatePolicyRestricted)
		return Reservation(template, "owns="+quota).Reusable(policy).Label(jobLabel, job)
	}

	switch s.IntN(15) {
	case 0:
		s.create(reserve(member(0)))
	case 1:
		s.create(reserve(member(0).InGang(job, 2)), reserve(member(1).InGang(job, 2)))
	case 2, 3:
		group := PodGroup(job, 2)
		group.Labels[jobLabel], group.Annotations[keys.AnnotationPreferredDomain] = job, pick(s, "", "rack")
		s.create(member(0).InPodGroup(job), member(1).InPodGroup(job), group, member(2).InPodGroup(job))
	case 4:
		mode := pick(s, keys.GangModeStrict, keys.GangModeNonStrict)
		for i := range 3 {
			s.create(member(i).InGang(job, 3).Annotate(keys.AnnotationGangMode, string(mode)).Annotate(keys.AnnotationGangWaitingTime, "2s"))
		}
	case 5:
		byAffinity := s.IntN(2) == 0
		for i := range 3 {
			if pod := member(i).InGang(job, 3); byAffinity {
				s.create(pod.Beside(jobLabel+"="+job, "rack"))
			} else {
				s.create(pod.Annotate(keys.AnnotationRequiredDomain, "rack"))
			}
		}
	case 6:
		// Pods of one controller, which evict together.
		for i := range 3 {
			pod := member(i)
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Sweep", Name: job, UID: types.UID(job), Controller: new(true)}}
			s.create(pod)
		}
	case 7:
		group := VolcanoPodGroup(job, 3)
		group.Labels[jobLabel], group.Spec.PriorityClassName, group.Spec.MinTaskMember = job, pick(s, "", "high"), map[string]int32{"ps": 1}
		s.create(group)
		for i, role := range []string{"ps", "worker", "worker", "worker"} {
			s.create(member(i).InVolcanoPodGroup(job).Label(volcano.KeyRole, role))
		}
	case 8:
		group := PluginsPodGroup(job, 1)
		group.Labels[jobLabel], group.Spec.MinResources = job, Amounts("cpu=4")
		s.create(member(0).InPluginsPodGroup(job), group, member(1).InPluginsPodGroup(job))
	case 12:
		s.create(Reservation(member(0), "owns="+quota).Adopting(schedulingv1alpha1.PreAllocationModeDefault, s.IntN(2) == 0).Label(jobLabel, job))
	case 14:
		// The first kind of booking starts in this round or the next.
		start := time.Now().Add(pick(s, 4*time.Second, time.Hour)).Sub(Start())
		for i := range 2 {
			s.create(Reservation(member(i).InGang(job, 2), "owns="+quota).Reusable(schedulingv1alpha1.AllocatePolicyAligned).Label(jobLabel, job).Booking(start, time.Hour))
		}
	case 13:
		s.create(member(0).KeepingPlaceFor("owns", quota))
	default:
		s.create(member(0))
	}
}

// replace creates a pod again under the same name, as a StatefulSet would.
func (s *soak) replace(pod *corev1.Pod) {
	s.remove(pod)
	again := Pod(pod.Name, "")
	again.Labels, again.OwnerReferences, again.Spec = pod.Labels, pod.OwnerReferences, pod.Spec
	for _, key := range []string{keys.AnnotationGangName, keys.AnnotationGangMinAvailable, keys.AnnotationGangMode, keys.AnnotationGangWaitingTime, volcano.AnnotationGroupName, keys.AnnotationRequiredDomain,
		keys.AnnotationReservationOwners, keys.AnnotationRunTime,
		keys.AnnotationDeviceJointAllocate, keys.AnnotationDeviceAllocateHint, keys.AnnotationGPUPartitionSpec} {
		if value, found := pod.Annotations[key]; found {
			again.Annotate(key, value)
		}
	}
	s.create(again.On(""))
}

// tend plays the kubelets and controllers, and reports whether there was anything to do.
func (s *soak) tend(state *audit.Cluster) (busy bool) {
	for _, pod := range state.Pods {
		switch {
		case pod.Spec.NodeName == "":
			continue
		case pod.DeletionTimestamp != nil:
			s.evicted++
			s.replace(pod)
		case !slices.ContainsFunc(state.Nodes, func(node *corev1.Node) bool { return node.Name == pod.Spec.NodeName }):
			s.replace(pod)
		case pod.Status.Phase == corev1.PodPending:
			pod.Status.StartTime = new(metav1.Now())
			MakeReady(pod)
			s.setStatus(pod)
		default:
			continue
		}
		busy = true
	}
	return busy
}
