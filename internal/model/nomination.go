package model

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// RoomHeld is in the message of every pod whose nominatedNodeName stands for a hold.
// Both are written at once, so any replica can tell a hold from a preemption.
const RoomHeld = "Room is being held for it"

// Nomination returns the node on which pods have been evicted for a waiting pod, if any.
// Held room and the node of a pod that is [Preparing] are in nominatedNodeName too, but
// only so that autoscalers keep the node.
func Nomination(pod *corev1.Pod) string {
	if pod.Status.NominatedNodeName == "" {
		return ""
	}
	if why := WhyWaiting(pod); why.Reason == string(Preparing) || strings.Contains(why.Message, RoomHeld) {
		return ""
	}
	return pod.Status.NominatedNodeName
}

// HeldNode returns the node on which room is held for a waiting pod, if any.
func HeldNode(pod *corev1.Pod) string {
	if pod.Status.NominatedNodeName == "" || !strings.Contains(WhyWaiting(pod).Message, RoomHeld) {
		return ""
	}
	return pod.Status.NominatedNodeName
}

// WhyWaiting returns a pod's PodScheduled condition if that is false, and else the zero condition.
func WhyWaiting(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition
		}
	}
	return corev1.PodCondition{}
}
