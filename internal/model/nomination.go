package model

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// RoomHeld is in the message of every pod for which room is held, and is followed by the node.
// That is how a hold passes from one leader to the next.
const RoomHeld = "Room is being held for it"

var (
	heldOn = regexp.MustCompile(RoomHeld + ` on node (\S+) `)
	// Users' own text is quoted in messages.
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// Nomination returns the node on which pods have been evicted for a waiting pod, if any.
// Held room that has come free, and the node of a pod that is [Preparing], are in
// nominatedNodeName too, but only so that autoscalers keep the node.
func Nomination(pod *corev1.Pod) string {
	if pod.Status.NominatedNodeName == "" || WhyWaiting(pod).Reason == string(Preparing) || HeldNode(pod) != "" {
		return ""
	}
	return pod.Status.NominatedNodeName
}

// HeldNode returns the node on which room is held for a waiting pod, if any.
func HeldNode(pod *corev1.Pod) string {
	return HeldNodeIn(WhyWaiting(pod).Message)
}

// HeldNodeIn returns the node on which a message says that room is held, if any.
func HeldNodeIn(message string) string {
	if !strings.Contains(message, RoomHeld) {
		return ""
	}
	if found := heldOn.FindStringSubmatch(quoted.ReplaceAllString(message, "")); found != nil {
		return found[1]
	}
	return ""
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
