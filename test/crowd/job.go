package crowd

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/audit"
)

// jobLabel is on all pods and Reservations of a job.
const jobLabel = "job"

// job is the objects that are submitted together, and end together.
type job struct {
	name, namespace string
	priority        int32
	// objects are as they were submitted, to make them again from.
	objects []Object
	// lasts is how long it really runs. Zero is until its team ends it.
	lasts time.Duration
	// started is counted when a part of it is placed, and refused when it is told to wait.
	started, refused Feature
}

func (c *Crowd) newJob(namespace string, priority int32) *job {
	c.named++
	c.Tally[jobsSubmitted]++
	j := &job{name: fmt.Sprint("job", c.named), namespace: namespace, priority: priority}
	c.jobs = append(c.jobs, j)
	return j
}

func (j *job) member(i int, requests string) PodBuilder {
	pod := Pod(fmt.Sprint(j.namespace, "/", j.name, "-", i), requests).Label(jobLabel, j.name).Priority(j.priority)
	pod.Spec.PriorityClassName, pod.Spec.Containers[0].Resources.Limits = classes[j.priority-1], Amounts(requests)
	pod.Spec.TerminationGracePeriodSeconds = new(int64(1))
	return pod
}

// submit returns the last of the objects as it is stored.
func (c *Crowd) submit(j *job, objects ...Object) (stored Object) {
	for _, object := range objects {
		j.objects = append(j.objects, object.DeepCopyObject().(Object))
		stored = c.server.Create(object)
	}
	return stored
}

// jobOf returns nil for an object that is not the crowd's.
func (c *Crowd) jobOf(object metav1.Object) *job { return c.jobNamed(object.GetLabels()[jobLabel]) }

func (c *Crowd) jobNamed(name string) *job {
	if i := slices.IndexFunc(c.jobs, func(j *job) bool { return j.name == name }); i >= 0 {
		return c.jobs[i]
	}
	return nil
}

func (c *Crowd) jobsIn(namespace string) []*job {
	return slices.DeleteFunc(slices.Clone(c.jobs), func(j *job) bool { return j.namespace != namespace })
}

func objectsOf[Kind Object](jobs ...*job) (found []Kind) {
	for _, j := range jobs {
		for _, object := range j.objects {
			if ofKind, is := object.(Kind); is {
				found = append(found, ofKind)
			}
		}
	}
	return found
}

func (c *Crowd) end(j *job) {
	for _, object := range slices.Backward(j.objects) {
		c.server.Remove(object)
	}
	c.jobs = slices.DeleteFunc(c.jobs, func(other *job) bool { return other == j })
}

// ChangeWork ends some jobs and submits others, so that there is always more work than room.
func (c *Crowd) ChangeWork() {
	c.changeTeamWork()
	if c.oneIn(2) {
		c.changeHonestWork()
	}
	c.cheat()
	if c.oneIn(4) {
		c.reportLoad()
	}
	if c.oneIn(4) {
		c.renewBudget()
	}
}

// Recreate makes a pod, a Reservation or a PodGroup again under its name.
func (c *Crowd) Recreate() (done bool) {
	if len(c.jobs) == 0 {
		return false
	}
	j := pick(c, c.jobs...)
	objects := slices.DeleteFunc(slices.Clone(j.objects), func(object Object) bool { return !mayBeRecreated(object) })
	object := pick(c, objects...)
	c.round.excused[j.name] = true
	// A Reservation's owners lose what they were to draw on.
	c.round.excuseAll = c.round.excuseAll || isReservation(object)
	c.server.Remove(object)
	c.create(object)
	return true
}

func (c *Crowd) nodeOf(pod *corev1.Pod) *corev1.Node {
	if i := slices.IndexFunc(c.fixtures.Nodes, func(node *corev1.Node) bool { return node.Name == pod.Spec.NodeName }); i >= 0 {
		return c.fixtures.Nodes[i]
	}
	return nil
}

// tend plays the kubelets and controllers, and reports whether there was anything to do.
func (c *Crowd) tend(state *audit.Cluster) (busy bool) {
	c.observe(state)
	for _, pod := range state.Pods {
		switch j := c.jobOf(pod); {
		case j == nil || pod.Spec.NodeName == "":
			continue
		case pod.DeletionTimestamp != nil || c.nodeOf(pod) == nil:
			c.replace(j, pod)
		case pod.Status.StartTime == nil:
			running := pod.DeepCopy()
			running.Status.StartTime = new(metav1.NewTime(c.server.Now()))
			MakeReady(running)
			c.server.SetStatus(running)
		case j.lasts > 0 && c.server.Now().Sub(pod.Status.StartTime.Time) >= j.lasts:
			c.end(j)
		default:
			continue
		}
		busy = true
	}
	return busy
}

// replace makes a pod again under the same name, as a StatefulSet would.
func (c *Crowd) replace(j *job, pod *corev1.Pod) {
	pods := objectsOf[*corev1.Pod](j)
	again := pods[slices.IndexFunc(pods, func(made *corev1.Pod) bool { return made.Name == pod.Name })]
	if j.lasts == 0 {
		// Pods that outran their run time at every try would evict each other without end.
		delete(again.Annotations, keys.AnnotationRunTime)
	}
	c.server.Remove(pod)
	c.create(again)
	if pod.Labels[guardedLabel] != "" {
		c.renewBudget()
	}
}
