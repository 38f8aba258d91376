package crowd

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/otherapis/volcano"
)

const (
	// Past these numbers the teams end jobs. They ask for about a third more than there is.
	mostPods         = 28
	mostReservations = 4
	// ownerLabel holds the quota whose Reservations a pod may use.
	ownerLabel = "owns"
)

func isReservation(object Object) bool {
	_, is := object.(*schedulingv1alpha1.Reservation)
	return is
}

// mayBeRecreated leaves out what pods refer to by UID, or hold on to.
func mayBeRecreated(object Object) bool {
	switch object.(type) {
	case *batchv1.Job, *resourcev1.ResourceClaim:
		return false
	}
	return true
}

// changeTeamWork is for the default namespace, whose teams share two quota trees.
func (c *Crowd) changeTeamWork() {
	jobs := func() []*job { return c.jobsIn(metav1.NamespaceDefault) }
	for len(objectsOf[*corev1.Pod](jobs()...)) > mostPods {
		c.end(pick(c, jobs()...))
	}
	reserving := slices.DeleteFunc(jobs(), func(j *job) bool { return !slices.ContainsFunc(j.objects, isReservation) })
	if len(objectsOf[*schedulingv1alpha1.Reservation](reserving...)) > mostReservations {
		c.end(pick(c, reserving...))
	}
	c.submitTeamJob()
	for len(objectsOf[*corev1.Pod](jobs()...)) < mostPods*2/3 {
		c.submitTeamJob()
	}
}

// teamJob is a job whose members are alike.
type teamJob struct {
	*job
	quota, requests string
	edits           []func(PodBuilder)
}

func (t *teamJob) pod(i int) PodBuilder {
	pod := t.member(i, t.requests).InQuota(t.quota)
	for _, edit := range t.edits {
		edit(pod)
	}
	return pod
}

func (t *teamJob) pods(count int, edit func(PodBuilder)) (pods []Object) {
	for i := range count {
		pod := t.pod(i)
		edit(pod)
		pods = append(pods, pod)
	}
	return pods
}

func (t *teamJob) reservation(template PodBuilder) ReservationBuilder {
	return Reservation(template, ownerLabel+"="+t.quota).Label(jobLabel, t.name)
}

func labelling(key, value string) func(PodBuilder) {
	return func(pod PodBuilder) { pod.Label(key, value) }
}

func annotating(key, value string) func(PodBuilder) {
	return func(pod PodBuilder) { pod.Annotate(key, value) }
}

func (c *Crowd) newTeamJob() *teamJob {
	t := &teamJob{
		job: c.newJob(metav1.NamespaceDefault, pick[int32](c, 1, 1, 1, 2, 3)),
		// A job that names no quota may run in the pool or outside it.
		quota:    pick(c, "vision", "vision", "speech", "speech", "shop", "outlet", ""),
		requests: pick(c, "cpu=1", "cpu=2", "cpu=3", "cpu=5", "cpu=1,koordinator.sh/gpu=40", "cpu=1,koordinator.sh/gpu=60", "cpu=2,nvidia.com/gpu=1"),
	}
	maybe := func(oneIn int, edits ...func(PodBuilder)) {
		if c.oneIn(oneIn) {
			t.edits = append(t.edits, edits...)
		}
	}
	maybe(5, func(pod PodBuilder) { pod.Pinned() })
	maybe(3, labelling(ownerLabel, t.quota))
	maybe(6, labelling(guardedLabel, "true"))
	if strings.Contains(t.requests, "gpu") && c.oneIn(2) {
		t.requests += ",koordinator.sh/rdma=1"
		t.edits = append(t.edits, annotating(keys.AnnotationDeviceJointAllocate, `{"deviceTypes":["gpu","rdma"],"requiredScope":"SamePCIe"}`),
			annotating(keys.AnnotationDeviceAllocateHint, `{"rdma":{"vfSelector":{}}}`), annotating(keys.AnnotationGPUPartitionSpec, "{}"))
	}
	switch runTime := c.ticks(pick(c, 3, 10, 40)); c.IntN(7) {
	case 0, 1:
		t.edits = append(t.edits, labelling(keys.LabelInterruptible, "true"))
	case 2:
		t.lasts, t.edits = runTime, append(t.edits, func(pod PodBuilder) { pod.Spec.ActiveDeadlineSeconds = new(int64(runTime.Seconds())) })
	case 3:
		t.lasts, t.edits = runTime*2/3, append(t.edits, annotating(keys.AnnotationRunTime, runTime.String()))
	case 4:
		// It outruns its run time.
		t.edits = append(t.edits, annotating(keys.AnnotationRunTime, c.ticks(3).String()))
	}
	return t
}

func (c *Crowd) submitTeamJob() {
	t := c.newTeamJob()
	pick(c, c.submitPods, c.submitPods, c.submitPods, c.submitGang, c.submitGang, c.submitGang, c.submitReservation)(t)
}

func (c *Crowd) submitPods(t *teamJob) {
	switch c.IntN(8) {
	case 0:
		c.submit(t.job, t.pod(0).KeepingPlaceFor(ownerLabel, t.quota))
	case 1:
		t.started = podsWithVolumes
		c.submit(t.job, t.pod(0).With(mountDataset))
	case 2, 3:
		c.submit(t.job, t.pod(0))
	default:
		// Pods of one controller evict together, and may be moved.
		c.submit(t.job, t.pods(pick(c, 1, 2, 3), func(pod PodBuilder) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Sweep", Name: t.name, UID: types.UID(t.name), Controller: new(true)}}
		})...)
	}
}

func (c *Crowd) submitGang(t *teamJob) {
	t.started = koordinatorGangs
	switch kind := c.IntN(9); {
	case kind == 0:
		mode := pick(c, keys.GangModeStrict, keys.GangModeNonStrict)
		c.submit(t.job, t.pods(3, func(pod PodBuilder) {
			pod.InGang(t.name, 3).Annotate(keys.AnnotationGangMode, string(mode)).Annotate(keys.AnnotationGangWaitingTime, c.ticks(4).String())
		})...)
	case kind == 1:
		t.started = gangsInOneRack
		together := pick(c, annotating(keys.AnnotationRequiredDomain, rackLabel), func(pod PodBuilder) { pod.Beside(jobLabel+"="+t.name, rackLabel) })
		c.submit(t.job, t.pods(3, func(pod PodBuilder) { together(pod.InGang(t.name, 3)) })...)
	case kind == 2:
		t.started = volcanoGangs
		group := VolcanoPodGroup(t.name, 3)
		if group.Spec.MinTaskMember = map[string]int32{"ps": 1}; c.oneIn(2) {
			group.Spec.PriorityClassName = classes[len(classes)-1]
		}
		c.submit(t.job, group)
		for i, role := range []string{"ps", "worker", "worker", "worker"} {
			c.submit(t.job, t.pod(i).InVolcanoPodGroup(t.name).Label(volcano.KeyRole, role))
		}
		if group.Spec.PriorityClassName != "" {
			t.priority = int32(len(classes))
		}
	case kind == 3:
		t.started = pluginsGangs
		group := PluginsPodGroup(t.name, 1)
		group.Spec.MinResources = Amounts("cpu=4")
		c.submit(t.job, t.pod(0).InPluginsPodGroup(t.name), group, t.pod(1).InPluginsPodGroup(t.name))
	case kind == 4:
		t.started = kubernetesGangs
		group := KubernetesPodGroup(t.name, 2)
		group.Spec.PriorityClassName, group.Spec.Priority = classes[t.priority-1], new(t.priority)
		c.submit(t.job, t.pod(0).InKubernetesPodGroup(t.name), group, t.pod(1).InKubernetesPodGroup(t.name))
	case kind == 5:
		t.started = jobGangs
		owner, template := Job(t.name, 2), t.pod(0).Annotate(keys.AnnotationGang, "true")
		owner.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Annotations: template.Annotations}, Spec: template.Spec}
		uid := c.submit(t.job, owner).GetUID()
		c.submit(t.job, t.pods(2, func(pod PodBuilder) { pod.InGangOfJob(t.name).OwnerReferences[0].UID = uid })...)
	case kind == 6 && c.Claims:
		t.started = gangsWithClaims
		for i := range 2 {
			pod := t.pod(i).InGang(t.name, 2)
			c.submit(t.job, claimDevice(pod), pod)
		}
	default:
		group := PodGroup(t.name, 2)
		group.Annotations[keys.AnnotationPreferredDomain] = pick(c, "", rackLabel)
		c.submit(t.job, t.pod(0).InPodGroup(t.name), t.pod(1).InPodGroup(t.name), group, t.pod(2).InPodGroup(t.name))
	}
}

func (c *Crowd) submitReservation(t *teamJob) {
	t.lasts = 0
	policy := pick(c, schedulingv1alpha1.AllocatePolicyAligned, schedulingv1alpha1.AllocatePolicyRestricted)
	switch c.IntN(5) {
	case 0:
		c.submit(t.job, t.reservation(t.pod(0)).Reusable(policy))
	case 1:
		c.submit(t.job, t.reservation(t.pod(0).InGang(t.name, 2)).Reusable(policy), t.reservation(t.pod(1).InGang(t.name, 2)).Reusable(policy))
	case 2:
		c.submit(t.job, t.reservation(t.pod(0)).Adopting(schedulingv1alpha1.PreAllocationModeDefault, c.oneIn(2)))
	default:
		start, members := c.fromStart(pick(c, 5, 15, 45, 3600)), pick(c, 1, 2)
		for i := range members {
			c.submit(t.job, t.reservation(t.pod(i).InGang(t.name, members)).Reusable(policy).Booking(start, c.ticks(3600)))
		}
	}
}
