package advice

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/workloads"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/replica"
)

// WorkloadOf names what people think of a pod as part of: its gang, or else its owner.
func WorkloadOf(pod *model.Pod) Object {
	if pod.Gang.ID != "" {
		return replica.KeyFor(pod.Gang.ID.Object())
	}
	if owner, owned := ownerOf(pod); owned {
		return owner
	}
	return replica.KeyFor(pod.Ref)
}

// Kinds that can be explained, besides pods, PodGroups and Reservations.
const (
	KindDeployment  model.Kind = "Deployment"
	KindStatefulSet model.Kind = "StatefulSet"
)

// IsWorkload reports whether an object of the kind is known only through its pods.
func IsWorkload(kind model.Kind) bool {
	return kind == model.KindJob || kind == KindDeployment || kind == KindStatefulSet || slices.Contains(proposal.OperatorKinds(), kind)
}

// OwnersOf returns the outermost owner that a pod tells of, and then its controller. The two
// may be the same. It is nil for a pod without a controller.
func OwnersOf(pod *corev1.Pod) []Object {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil {
		return nil
	}
	direct := Object{Kind: model.Kind(controller.Kind), Namespace: pod.Namespace, Name: controller.Name}
	outermost := direct
	switch deployment := deploymentOf(pod); {
	case pod.Labels[workloads.LabelJobSetName] != "":
		outermost.Kind, outermost.Name = model.KindJobSet, pod.Labels[workloads.LabelJobSetName]
	case pod.Labels[workloads.LabelLWSName] != "":
		outermost.Kind, outermost.Name = model.KindLeaderWorkerSet, pod.Labels[workloads.LabelLWSName]
	case deployment != "":
		outermost.Kind, outermost.Name = KindDeployment, deployment
	}
	return []Object{outermost, direct}
}

// ownerOf returns the outermost owner. A Reservation has none.
func ownerOf(pod *model.Pod) (Object, bool) {
	if owners := OwnersOf(pod.Object); owners != nil && pod.Reservation == nil {
		return owners[0], true
	}
	return Object{}, false
}

// deploymentOf goes by the name of the pod's ReplicaSet, so that a snapshot need not have
// that. It is empty for a pod of no Deployment.
func deploymentOf(pod *corev1.Pod) string {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil && controller.Kind == "ReplicaSet" {
		if name, hashed := strings.CutSuffix(controller.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); hashed {
			return name
		}
	}
	return ""
}

// ownedBy does not compare namespaces.
func ownedBy(pod *corev1.Pod, object Object) bool {
	controller := metav1.GetControllerOfNoCopy(pod)
	switch {
	case controller == nil:
		return false
	case object.Kind == KindDeployment:
		return object.Name != "" && deploymentOf(pod) == object.Name
	}
	return controller.Kind == string(object.Kind) && controller.Name == object.Name || proposal.MadeByOperator(pod, object.Kind, object.Name)
}
