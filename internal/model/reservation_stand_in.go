package model

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

func (r *reservationParser) standIn(classPriority func(name string) (int32, bool)) *Pod {
	object := withCurrentResourceNames(r.templatePod())
	object.Spec.Priority = ptr.To(r.priority(&object.Spec, classPriority))

	requested := reservationRoom(ResourcesOf(resourcehelper.PodRequests(object, resourcehelper.PodResourcesOptions{})))
	room := r.room(requested)
	if !maps.Equal(room, requested) {
		reservationRequestExactly(&object.Spec, room)
	}

	standIn := ParsePod(object)
	standIn.Ref = Ref{Kind: KindReservation, Name: r.object.Name, UID: r.object.UID}
	standIn.NodeName = r.nodeName()
	booked := standIn.Requests
	standIn.Requests = askedOfCards(booked, requested)
	r.standInDevices(standIn)
	standIn.Requests = booked
	r.settleCPUs(standIn)
	phase := r.object.Status.Phase
	standIn.Finished = phase == schedulingv1alpha1.ReservationSucceeded || phase == schedulingv1alpha1.ReservationFailed
	// What the template says of these is about its owners.
	standIn.Reservations, standIn.Lifetime = ReservationUse{}, Lifetime{}
	standIn.Quota.AnyNamespace = r.object.Spec.Template == nil || r.object.Spec.Template.Namespace == ""
	for i := range standIn.Faults {
		standIn.Faults[i].Field = r.fieldOf(standIn.Faults[i].Field)
	}

	standIn.Reservation = &Reservation{Ref: standIn.Ref, Object: r.object, Allocatable: maps.Clone(standIn.Requests)}
	if owners := room[corev1.ResourcePods]; owners > 0 {
		standIn.Reservation.Allocatable[corev1.ResourcePods] = bounded(owners)
	}
	return standIn
}

// nodeName is where the Reservation holds room, if it does.
func (r *reservationParser) nodeName() string {
	if r.object.Status.Phase != schedulingv1alpha1.ReservationAvailable {
		return ""
	}
	return r.object.Status.NodeName
}

// templatePod makes the pod that the API server would make of the template.
func (r *reservationParser) templatePod() *corev1.Pod {
	template := cmp.Or(r.object.Spec.Template, &corev1.PodTemplateSpec{})
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:              r.object.Name,
			Namespace:         cmp.Or(template.Namespace, metav1.NamespaceDefault),
			UID:               r.object.UID,
			CreationTimestamp: r.object.CreationTimestamp,
			DeletionTimestamp: r.object.DeletionTimestamp,
			Labels:            labels.Merge(template.Labels, r.object.Labels),
			Annotations:       labels.Merge(template.Annotations, r.object.Annotations),
			OwnerReferences:   template.OwnerReferences,
		},
		Spec: *template.Spec.DeepCopy(),
	}
	// Templates are often copied from a pod that uses a Reservation itself.
	delete(pod.Annotations, keys.AnnotationReservationAllocated)
	delete(pod.Annotations, keys.AnnotationReservationAffinity)
	delete(pod.Annotations, keys.AnnotationExactMatchReservation)
	delete(pod.Labels, keys.LabelOperatingMode)
	// An ephemeral volume's claim is made for each owner, and never for the Reservation.
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })

	r.checkTemplate()
	reservationApplyDefaults(pod)
	return pod
}

func (r *reservationParser) priority(spec *corev1.PodSpec, classPriority func(name string) (int32, bool)) int32 {
	if spec.Priority != nil {
		return *spec.Priority
	}
	if class := strings.TrimSpace(spec.PriorityClassName); class != "" {
		if priority, found := classPriority(class); found {
			return priority
		}
		r.warn("spec.template.spec.priorityClassName", fmt.Sprintf("PriorityClass %q does not exist; it is ignored", class))
	}
	if value := strings.TrimSpace(r.object.Labels[keys.LabelPriority]); value != "" {
		if priority, err := strconv.ParseInt(value, 10, 32); err == nil {
			return int32(priority)
		}
		r.warn(LabelField(keys.LabelPriority), fmt.Sprintf("%q is not a 32-bit integer; it is ignored", value))
	}
	return math.MaxInt32
}

// room is what the Reservation reserves, given what its template requests.
func (r *reservationParser) room(requested Resources) Resources {
	if r.nodeName() != "" {
		return reservationRoom(r.amounts("status.allocatable", r.object.Status.Allocatable))
	}
	field := AnnotationField(keys.AnnotationReservationResizeAllocatable)
	var resize keys.ReservationResizeAllocatable
	if err := decodeAnnotation(r.object.Annotations[keys.AnnotationReservationResizeAllocatable], &resize); err != nil {
		r.block(field, err.Error())
		return requested
	}
	room := maps.Clone(requested)
	maps.Copy(room, r.amounts(field, resize.Resources))
	return reservationRoom(room)
}

func (r *reservationParser) amounts(field string, list corev1.ResourceList) Resources {
	if hasLegacyNames(list) {
		list = list.DeepCopy()
		renameLegacy(list)
	}
	amounts := ResourcesOf(list)
	for _, name := range amounts.Names() {
		if amount := amounts[name]; amount != bounded(amount) {
			r.block(field, fmt.Sprintf("%s must be between 0 and %s", name, ptr.To(Quantity(name, MaxAmount))))
			amounts[name] = bounded(amount)
		}
	}
	return amounts
}

// reservationRoom drops the zero amounts, in place.
func reservationRoom(amounts Resources) Resources {
	maps.DeleteFunc(amounts, func(_ corev1.ResourceName, amount int64) bool { return amount == 0 })
	return amounts
}

// reservationRequestExactly edits spec to request room and nothing else, so
// that rules which read the pod object agree with the books.
func reservationRequestExactly(spec *corev1.PodSpec, room Resources) {
	spec.Resources, spec.Overhead = nil, nil
	for container := range reservationContainers(spec) {
		container.Resources.Requests = nil
	}
	if len(spec.Containers) == 0 {
		spec.Containers = make([]corev1.Container, 1)
	}
	spec.Containers[0].Resources.Requests = room.List()
}

// fieldOf turns a path in the stand-in into the path that the user wrote.
func (r *reservationParser) fieldOf(field string) string {
	template := r.object.Spec.Template
	if template == nil {
		return field
	}
	inherited := func(path func(key string) string, fromTemplate, own map[string]string) bool {
		for key := range fromTemplate {
			if _, overlaid := own[key]; !overlaid && strings.HasPrefix(field, path(key)) {
				return true
			}
		}
		return false
	}
	if strings.HasPrefix(field, "spec.") || inherited(LabelField, template.Labels, r.object.Labels) ||
		inherited(AnnotationField, template.Annotations, r.object.Annotations) {
		return "spec.template." + field
	}
	return field
}
