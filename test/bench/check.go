package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth/berth/api/keys"
)

// checkPlacements fails if a scheduler saved work by breaking the rules.
func checkPlacements(nodes []*corev1.Node, pods []corev1.Pod) error {
	free := make(map[string]corev1.ResourceList, len(nodes))
	for _, node := range nodes {
		free[node.Name] = node.Status.Allocatable.DeepCopy()
	}
	for i := range pods {
		pod := &pods[i]
		if pod.Spec.NodeName == "" {
			continue
		}
		if metav1.HasAnnotation(pod.ObjectMeta, keys.AnnotationReservationAffinity) &&
			!metav1.HasAnnotation(pod.ObjectMeta, keys.AnnotationReservationAllocated) {
			return fmt.Errorf("pod %s has reservation affinity, but uses no Reservation", pod.Name)
		}
		if err := takeRoom(free[pod.Spec.NodeName], pod); err != nil {
			return err
		}
	}
	return nil
}

func takeRoom(free corev1.ResourceList, pod *corev1.Pod) error {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	for name, request := range requests {
		left := free[name]
		if left.Cmp(request) < 0 {
			return fmt.Errorf("node %s is overfull: pod %s requests %s %s, and %s is left", pod.Spec.NodeName, pod.Name, &request, name, &left)
		}
		if !request.IsZero() {
			left.Sub(request)
			free[name] = left
		}
	}
	return nil
}
