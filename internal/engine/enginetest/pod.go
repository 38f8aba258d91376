package enginetest

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/config"
)

// Pairs reads "a=1,b=2".
func Pairs(text string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if key, value, found := strings.Cut(pair, "="); found {
			pairs[key] = value
		}
	}
	return pairs
}

// Amounts reads "cpu=2,memory=4Gi".
func Amounts(text string) corev1.ResourceList {
	amounts := corev1.ResourceList{}
	for name, amount := range Pairs(text) {
		amounts[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return amounts
}

func namespaced(name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Labels: map[string]string{}, Annotations: map[string]string{}}
	meta.Namespace, meta.Name = splitName(name)
	return meta
}

func clusterWide(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{}, Annotations: map[string]string{}}
}

// PodBuilder is a pod in the making. Each method edits it and returns it.
type PodBuilder struct{ *corev1.Pod }

// Pod returns a pod for Berth with one container, which runs to its end.
func Pod(name, requests string) PodBuilder {
	return PodBuilder{&corev1.Pod{ObjectMeta: namespaced(name), Spec: corev1.PodSpec{
		SchedulerName: config.DefaultSchedulerName,
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{Requests: Amounts(requests)}}},
	}}}
}

// With applies any edit.
func (b PodBuilder) With(edit func(*corev1.Pod)) PodBuilder {
	edit(b.Pod)
	return b
}

// Label sets a label.
func (b PodBuilder) Label(key, value string) PodBuilder {
	b.Labels[key] = value
	return b
}

// Annotate sets an annotation.
func (b PodBuilder) Annotate(key, value string) PodBuilder {
	b.Annotations[key] = value
	return b
}

// On makes it a pod that is bound already.
func (b PodBuilder) On(node string) PodBuilder {
	b.Spec.NodeName = node
	return b
}

// Priority sets the priority.
func (b PodBuilder) Priority(priority int32) PodBuilder {
	b.Spec.Priority = &priority
	return b
}

// Selecting sets the node selector from "a=1,b=2".
func (b PodBuilder) Selecting(labels string) PodBuilder {
	b.Spec.NodeSelector = Pairs(labels)
	return b
}

// HostPort asks for a port on the node.
func (b PodBuilder) HostPort(port int32) PodBuilder {
	b.Spec.Containers[0].Ports = append(b.Spec.Containers[0].Ports, corev1.ContainerPort{ContainerPort: port, HostPort: port})
	return b
}

// Beside requires a pod with the labels in the same domain.
func (b PodBuilder) Beside(labels string, topologyKeys ...string) PodBuilder {
	var terms []corev1.PodAffinityTerm
	for _, key := range topologyKeys {
		terms = append(terms, podTerms(labels, key)...)
	}
	b.affinity().PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
	return b
}

// ApartFrom forbids a pod with the labels in the same domain.
func (b PodBuilder) ApartFrom(labels, topologyKey string) PodBuilder {
	b.affinity().PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: podTerms(labels, topologyKey)}
	return b
}

func (b PodBuilder) affinity() *corev1.Affinity {
	if b.Spec.Affinity == nil {
		b.Spec.Affinity = &corev1.Affinity{}
	}
	return b.Spec.Affinity
}

func podTerms(labels, topologyKey string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{LabelSelector: &metav1.LabelSelector{MatchLabels: Pairs(labels)}, TopologyKey: topologyKey}}
}

// InGang makes it a member of a gang that has no PodGroup.
func (b PodBuilder) InGang(name string, minimum int) PodBuilder {
	return b.Annotate(keys.AnnotationGangName, name).Annotate(keys.AnnotationGangMinAvailable, strconv.Itoa(minimum))
}

// InPodGroup makes it a member of a PodGroup.
func (b PodBuilder) InPodGroup(name string) PodBuilder { return b.Label(keys.LabelPodGroup, name) }

// InQuota names its quota.
func (b PodBuilder) InQuota(name string) PodBuilder { return b.Label(keys.LabelQuotaName, name) }

// KeepingPlaceFor makes it a placeholder for the pods with one label.
func (b PodBuilder) KeepingPlaceFor(key, value string) PodBuilder {
	return b.Label(keys.LabelOperatingMode, string(keys.OperatingModeReservation)).
		Annotate(keys.AnnotationReservationOwners, `[{"labelSelector":{"matchLabels":{"`+key+`":"`+value+`"}}}]`)
}

// MakeReady reports a pod as running and ready, as its kubelet would.
func MakeReady(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
}
