package sandbox

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	jobutil "k8s.io/kubernetes/pkg/controller/job/util"
	"k8s.io/utils/ptr"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
)

// cluster is what the sandbox knows of the cluster at one moment.
type cluster struct {
	nodes        []*v1.Node
	pods         []*v1.Pod
	deployments  []*appsv1.Deployment
	replicaSets  []*appsv1.ReplicaSet
	statefulSets []*appsv1.StatefulSet
	jobs         []*batchv1.Job
	events       []*v1.Event
	reservations []*schedulingv1alpha1.Reservation
	podGroups    []*sigsv1alpha1.PodGroup
	quotas       []*sigsv1alpha1.ElasticQuota

	namespaceQuotas     []*schedulerplugins.ElasticQuota
	kubernetesPodGroups []*schedulingv1beta1.PodGroup

	// settings are the scheduler's.
	settings *model.Settings
}

// settled reports whether every pod, Reservation and workload has its outcome, good or bad.
func (c cluster) settled() bool {
	return !slices.ContainsFunc(c.pods, func(pod *v1.Pod) bool { return stateOf(pod) == podUnsettled }) &&
		!slices.ContainsFunc(c.shortWorkloads(), func(w shortfall) bool { return w.refusal == "" }) &&
		!slices.ContainsFunc(c.pendingReservations(), func(r shortfall) bool { return r.refusal == "" })
}

// mayReclaim reports whether a job waits while some quota borrows.
func (c cluster) mayReclaim() bool {
	waits := len(c.pendingReservations()) > 0 || slices.ContainsFunc(c.pods, func(pod *v1.Pod) bool { return stateOf(pod) == podWaiting })
	return waits && slices.ContainsFunc(c.ownQuotas(), func(q *model.ElasticQuota) bool {
		return slices.ContainsFunc(q.PublishedUsed.Names(), func(name v1.ResourceName) bool { return q.PublishedUsed[name] > q.Min[name] })
	})
}

// ownQuotas leaves out the built-in ones.
func (c cluster) ownQuotas() []*model.ElasticQuota {
	var quotas []*model.ElasticQuota
	for _, object := range c.quotas {
		if q := model.ParseElasticQuota(object); !q.HasBuiltInName() {
			quotas = append(quotas, q)
		}
	}
	for _, object := range c.namespaceQuotas {
		quotas = append(quotas, model.ParseNamespaceQuota(object))
	}
	return quotas
}

func (c cluster) pendingReservations() []shortfall {
	var pending []shortfall
	for _, r := range c.reservations {
		if r.Status.Phase != "" && r.Status.Phase != schedulingv1alpha1.ReservationPending {
			continue
		}
		waiter := shortfall{name: "Reservation " + r.Name}
		for _, condition := range r.Status.Conditions {
			if condition.Type == schedulingv1alpha1.ReservationScheduled && condition.Status == v1.ConditionFalse {
				waiter.refusal = condition.Message
			}
		}
		pending = append(pending, waiter)
	}
	return pending
}

type podState int

const (
	podUnsettled podState = iota
	podRunning
	podFinished
	podWaiting
)

func stateOf(pod *v1.Pod) podState {
	switch {
	case podutil.IsPodTerminal(pod):
		return podFinished
	case pod.DeletionTimestamp != nil:
		return podUnsettled
	case pod.Status.Phase == v1.PodRunning:
		return podRunning
	case pod.Spec.NodeName == "" && model.Nomination(pod) == "" && refusal(pod) != nil: // The API server sets this for gated pods.
		return podWaiting
	default:
		return podUnsettled
	}
}

// refusal returns the pod's PodScheduled condition if it is false. One that comes from a
// snapshot has no message until the scheduler has answered.
func refusal(pod *v1.Pod) *v1.PodCondition {
	if _, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); condition != nil && condition.Status == v1.ConditionFalse && condition.Message != "" {
		return condition
	}
	return nil
}

// whyNotRunning explains a pod that is waiting or unsettled.
func whyNotRunning(pod *v1.Pod) string {
	switch condition := refusal(pod); {
	case pod.DeletionTimestamp != nil:
		return "being deleted"
	case pod.Spec.NodeName != "":
		return fmt.Sprintf("bound to node %q, but not started", pod.Spec.NodeName)
	case model.Nomination(pod) != "":
		return fmt.Sprintf("nominated for node %q, but not bound", pod.Status.NominatedNodeName)
	case condition != nil:
		return condition.Message
	default:
		return fmt.Sprintf("no answer from a scheduler named %q", pod.Spec.SchedulerName)
	}
}

// shortfall is a workload that has fewer pods than it wants, or a Reservation without room.
type shortfall struct {
	name string
	// refusal is the reason, if the API server or the scheduler has given one.
	refusal string
}

func (c cluster) shortWorkloads() []shortfall {
	var short []shortfall
	add := func(kind string, workload metav1.Object) {
		short = append(short, shortfall{name: kind + " " + displayName(workload), refusal: c.createFailure(workload)})
	}
	for _, d := range c.deployments {
		// Once it has a ReplicaSet, that speaks for it.
		owned := func(rs *appsv1.ReplicaSet) bool { return metav1.IsControlledBy(rs, d) }
		if !d.Spec.Paused && !slices.ContainsFunc(c.replicaSets, owned) {
			add("Deployment", d)
		}
	}
	for _, rs := range c.replicaSets {
		if rs.Status.Replicas < ptr.Deref(rs.Spec.Replicas, 1) {
			add("ReplicaSet", rs)
		}
	}
	for _, set := range c.statefulSets {
		waitsForPod := set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && set.Status.ReadyReplicas < set.Status.Replicas
		if set.Status.Replicas < ptr.Deref(set.Spec.Replicas, 1) && !waitsForPod {
			add("StatefulSet", set)
		}
	}
	for _, job := range c.jobs {
		if job.Status.Active < podsWanted(job) {
			add("Job", job)
		}
	}
	return short
}

func podsWanted(job *batchv1.Job) int32 {
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case jobutil.IsJobFinished(job), ptr.Deref(job.Spec.Suspend, false), ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName:
		return 0
	case job.Spec.Completions != nil:
		return min(parallelism, *job.Spec.Completions-job.Status.Succeeded)
	case job.Status.Succeeded > 0:
		return 0 // With no completion count, the first success ends the Job.
	default:
		return parallelism
	}
}

// createFailure reads events, the only place where every controller says this.
func (c cluster) createFailure(workload metav1.Object) string {
	var message string
	for _, event := range c.events {
		if event.Reason == "FailedCreate" && event.InvolvedObject.UID == workload.GetUID() {
			message = max(message, event.Message) // Any one will do, as long as it stays the same.
		}
	}
	return message
}

func displayName(object metav1.Object) string {
	return qualified(object.GetNamespace(), object.GetName())
}

func qualified(namespace, name string) string {
	if namespace == metav1.NamespaceDefault {
		return name
	}
	return namespace + "/" + name
}
