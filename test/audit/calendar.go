package audit

import (
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// OutOfTime finds a booking that has begun early, a node that is booked for more than it
// has, or a pod that was bound during maintenance.
func (c *Cluster) OutOfTime() error {
	return errors.Join(c.earlyBookings(), c.overbooked(), c.boundInMaintenance())
}

// timeIn returns the zero time for what is none.
func timeIn(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, text)
	return at
}

// StartOf returns the zero time for a Reservation that is no booking.
func StartOf(r *schedulingv1alpha1.Reservation) time.Time {
	return timeIn(r.Annotations[keys.AnnotationStartTime])
}

func (c *Cluster) earlyBookings() error {
	for _, r := range c.available() {
		for _, condition := range r.Status.Conditions {
			if condition.Type == schedulingv1alpha1.ReservationReady && condition.LastTransitionTime.Time.Before(StartOf(r)) {
				return fmt.Errorf("the booking %s is Available before its start", r.Name)
			}
		}
	}
	return nil
}

func (c *Cluster) overbooked() error {
	waiting := map[string][]*schedulingv1alpha1.Reservation{}
	for _, r := range c.Reservations {
		if r.Status.Phase == schedulingv1alpha1.ReservationWaiting {
			waiting[r.Status.NodeName] = append(waiting[r.Status.NodeName], r)
		}
	}
	for _, node := range c.Nodes {
		for _, first := range waiting[node.Name] {
			booked := sums[string]{}
			for _, r := range waiting[node.Name] {
				if since := StartOf(first).Sub(StartOf(r)); since >= 0 && since < r.Spec.TTL.Duration {
					booked.add(node.Name, amountsOf(r.Status.Allocatable))
				}
			}
			offered := amountsOf(node.Status.Allocatable)
			if name := booked[node.Name].within(offered).exceeds(offered); name != "" {
				return fmt.Errorf("node %s is booked for more %s than it has, when %s starts", node.Name, name, first.Name)
			}
		}
	}
	return nil
}

func (c *Cluster) boundInMaintenance() error {
	windows := map[string]string{}
	for _, node := range c.Nodes {
		windows[node.Name] = node.Annotations[keys.AnnotationMaintenance]
	}
	for _, pod := range c.bound() {
		from, until, _ := strings.Cut(windows[pod.Spec.NodeName], "/")
		for _, condition := range pod.Status.Conditions {
			at := condition.LastTransitionTime.Time
			if condition.Type == corev1.PodScheduled && pod.Labels[keys.LabelInterruptible] != "true" && at.After(timeIn(from)) && at.Before(timeIn(until)) {
				return fmt.Errorf("pod %s was bound during the maintenance of %s", pod.Name, pod.Spec.NodeName)
			}
		}
	}
	return nil
}
