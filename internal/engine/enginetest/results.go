package enginetest

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// Placements maps each bound pod and each Available Reservation to its node.
type Placements map[string]string

// Wait is what an object says about why it waits.
type Wait struct {
	Code    model.ReasonCode
	Message string
}

// NameOf is the name under which results list an object.
func NameOf(object metav1.Object) string {
	return strings.TrimPrefix(strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), metav1.NamespaceDefault+"/"), "/")
}

// Placements returns where everything is.
func (c *Cluster) Placements() Placements {
	placements := Placements{}
	for _, object := range All[Object](c) {
		switch o := object.(type) {
		case *corev1.Pod:
			if o.Spec.NodeName != "" {
				placements[NameOf(o)] = o.Spec.NodeName
			}
		case *schedulingv1alpha1.Reservation:
			if o.Status.Phase == schedulingv1alpha1.ReservationAvailable {
				placements[o.Name] = o.Status.NodeName
			}
		}
	}
	return placements
}

// Waits returns what each pod and Reservation that has been refused says.
func (c *Cluster) Waits() map[string]Wait {
	waits := map[string]Wait{}
	for _, object := range All[Object](c) {
		switch o := object.(type) {
		case *corev1.Pod:
			for _, condition := range o.Status.Conditions {
				if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
					waits[NameOf(o)] = Wait{model.ReasonCode(condition.Reason), condition.Message}
				}
			}
		case *schedulingv1alpha1.Reservation:
			for _, condition := range o.Status.Conditions {
				if string(condition.Type) == "Scheduled" && string(condition.Status) == string(corev1.ConditionFalse) {
					waits[o.Name] = Wait{model.ReasonCode(condition.Reason), condition.Message}
				}
			}
		}
	}
	return waits
}

// ExpectPlacements settles the cluster, and fails unless exactly these are placed.
func (c *Cluster) ExpectPlacements(want Placements) {
	c.t.Helper()
	c.Settle()
	if diff := cmp.Diff(want, c.Placements()); diff != "" {
		c.t.Fatalf("placements (-want +got):\n%s\nwaiting: %v", diff, c.Waits())
	}
}

// ExpectPlaced is ExpectPlacements for when the nodes do not matter.
func (c *Cluster) ExpectPlaced(names ...string) {
	c.t.Helper()
	c.Settle()
	if diff := cmp.Diff(slices.Sorted(slices.Values(names)), slices.Sorted(maps.Keys(c.Placements()))); diff != "" {
		c.t.Fatalf("placed (-want +got):\n%s\nwaiting: %v", diff, c.Waits())
	}
}

// ExpectWaiting settles the cluster, and fails unless the object waits with that
// reason and with each of the phrases in its message.
func (c *Cluster) ExpectWaiting(name string, code model.ReasonCode, phrases ...string) {
	c.t.Helper()
	c.Settle()
	wait := c.Waits()[name]
	if wait.Code != code || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(wait.Message, phrase) }) {
		c.t.Fatalf("%s: got %s %q (node %q), want %s with %q", name, wait.Code, wait.Message, c.Placements()[name], code, phrases)
	}
}

// EventsOf returns the events about the objects of one name.
func (c *Cluster) EventsOf(name string) []model.Event {
	var events []model.Event
	for _, event := range c.Events {
		if NameOf(&metav1.ObjectMeta{Namespace: event.About.Namespace, Name: event.About.Name}) == name {
			events = append(events, event.Event)
		}
	}
	return events
}
