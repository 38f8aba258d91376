package model

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// The API server neither validates nor defaults a Reservation's template. This
// file does both, for the fields that placement reads.

const reservationSpecField = "spec.template.spec."

func (r *reservationParser) checkTemplate() {
	template := r.object.Spec.Template
	if template == nil {
		r.block("spec.template", "is required")
		return
	}
	if template.Namespace != "" && len(validation.IsDNS1123Label(template.Namespace)) > 0 {
		r.block("spec.template.metadata.namespace", "is not a valid namespace name")
	}
	spec := &template.Spec
	if len(spec.Containers) == 0 {
		r.block(reservationSpecField+"containers", "must have at least one container")
	}
	if len(spec.ResourceClaims) > 0 {
		r.block(reservationSpecField+"resourceClaims", "reserving devices through resource claims is not supported")
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		r.checkNodeAffinity(spec.Affinity.NodeAffinity)
	}
	for field, term := range reservationPodAffinityTerms(spec) {
		r.checkTopology(reservationSpecField+field, term.TopologyKey, term.LabelSelector)
		r.selector(reservationSpecField+field+".namespaceSelector", term.NamespaceSelector)
	}
	for i := range spec.TopologySpreadConstraints {
		r.checkSpread(fmt.Sprintf("%stopologySpreadConstraints[%d]", reservationSpecField, i), &spec.TopologySpreadConstraints[i])
	}
}

func (r *reservationParser) checkNodeAffinity(affinity *corev1.NodeAffinity) {
	const field = reservationSpecField + "affinity.nodeAffinity."
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		if _, err := nodeaffinity.NewNodeSelector(required); err != nil {
			r.block(field+"requiredDuringSchedulingIgnoredDuringExecution", err.Error())
		}
	}
	if _, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.PreferredDuringSchedulingIgnoredDuringExecution); err != nil {
		r.block(field+"preferredDuringSchedulingIgnoredDuringExecution", err.Error())
	}
}

func (r *reservationParser) checkSpread(field string, constraint *corev1.TopologySpreadConstraint) {
	r.checkTopology(field, constraint.TopologyKey, constraint.LabelSelector)
	if constraint.MaxSkew < 1 {
		r.block(field+".maxSkew", "must be at least 1")
	}
	if action := constraint.WhenUnsatisfiable; action != corev1.DoNotSchedule && action != corev1.ScheduleAnyway {
		r.block(field+".whenUnsatisfiable", "must be DoNotSchedule or ScheduleAnyway")
	}
}

func (r *reservationParser) checkTopology(field, key string, selector *metav1.LabelSelector) {
	if key == "" {
		r.block(field+".topologyKey", "is required")
	}
	r.selector(field+".labelSelector", selector)
}

// reservationApplyDefaults edits pod as the API server does when it creates one.
func reservationApplyDefaults(pod *corev1.Pod) {
	spec := &pod.Spec
	spec.SchedulerName = cmp.Or(strings.TrimSpace(spec.SchedulerName), corev1.DefaultSchedulerName)
	for container := range reservationContainers(spec) {
		reservationRequestLimits(&container.Resources, nil)
		for i := range container.Ports {
			port := &container.Ports[i]
			port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
			if spec.HostNetwork {
				port.HostPort = cmp.Or(port.HostPort, port.ContainerPort)
			}
		}
	}
	if spec.Resources != nil {
		reservationRequestLimits(spec.Resources, resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{}))
	}
	for _, term := range reservationPodAffinityTerms(spec) {
		reservationSelectByKeys(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn, pod.Labels)
		reservationSelectByKeys(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn, pod.Labels)
	}
}

// reservationRequestLimits gives each limit a request. For the pod as a whole,
// what its containers request of cpu and memory comes before the limit.
func reservationRequestLimits(resources *corev1.ResourceRequirements, containers corev1.ResourceList) {
	if resources.Requests == nil && len(resources.Limits) > 0 {
		resources.Requests = corev1.ResourceList{}
	}
	for name, request := range resources.Limits {
		if sum, found := containers[name]; found && (name == corev1.ResourceCPU || name == corev1.ResourceMemory) {
			request = sum
		}
		if _, found := resources.Requests[name]; !found {
			resources.Requests[name] = request
		}
	}
}

func reservationSelectByKeys(selector *metav1.LabelSelector, labelKeys []string, operator metav1.LabelSelectorOperator, own map[string]string) {
	for _, key := range labelKeys {
		if value, found := own[key]; found && selector != nil {
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
}

func reservationContainers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range containers {
				if !yield(&containers[i]) {
					return
				}
			}
		}
	}
}

// reservationPodAffinityTerms yields every term, with its path in spec.
func reservationPodAffinityTerms(spec *corev1.PodSpec) iter.Seq2[string, *corev1.PodAffinityTerm] {
	return func(yield func(string, *corev1.PodAffinityTerm) bool) {
		each := func(field string, affinity *corev1.PodAffinity) bool {
			if affinity == nil {
				return true
			}
			required, preferred := affinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PreferredDuringSchedulingIgnoredDuringExecution
			for i := range required {
				if !yield(fmt.Sprintf("%s.requiredDuringSchedulingIgnoredDuringExecution[%d]", field, i), &required[i]) {
					return false
				}
			}
			for i := range preferred {
				if !yield(fmt.Sprintf("%s.preferredDuringSchedulingIgnoredDuringExecution[%d].podAffinityTerm", field, i), &preferred[i].PodAffinityTerm) {
					return false
				}
			}
			return true
		}
		if affinity := spec.Affinity; affinity != nil && each("affinity.podAffinity", affinity.PodAffinity) {
			each("affinity.podAntiAffinity", (*corev1.PodAffinity)(affinity.PodAntiAffinity))
		}
	}
}
