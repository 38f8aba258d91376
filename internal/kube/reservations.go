package kube

import (
	"slices"
	"strings"
	"sync"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// decodedReservation is a Reservation whose priority is not resolved yet.
type decodedReservation struct {
	object *schedulingv1alpha1.Reservation
	faults model.Faults
}

func readReservation(document []byte) (metav1.Object, decodedReservation) {
	object, faults := DecodeParts[schedulingv1alpha1.Reservation](document)
	return object, decodedReservation{object, faults}
}

// reservationJoin joins Reservations with the priority classes that they name.
type reservationJoin struct {
	inbox    Inbox
	settings *model.Settings

	mu           sync.Mutex
	priorities   map[string]int32
	reservations map[types.UID]decodedReservation
}

func (c *Cluster) feedReservations() {
	j := &reservationJoin{inbox: c.inbox, settings: &c.settings, priorities: map[string]int32{}, reservations: map[types.UID]decodedReservation{}}
	classes := typed(c.clients.Builtin.SchedulingV1().RESTClient(), schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"))
	reservations := c.asJSON(schedulingv1alpha1.ReservationResource, parser[decodedReservation](readReservation).decode)
	c.builtin = append(c.builtin, newFeed(c.optional(classes), j.classesChanged))
	c.custom = append(c.custom, newFeed(c.optional(reservations), j.reservationsChanged))
}

func (j *reservationJoin) reservationsChanged(gone, seen []*parsed[decodedReservation]) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var batch engine.Batch
	for _, r := range gone {
		delete(j.reservations, r.UID)
		batch = append(batch, engine.PodGone{UID: r.UID})
	}
	for _, r := range seen {
		j.reservations[r.UID] = r.fact
		batch = append(batch, j.standIn(r.fact))
	}
	j.inbox.Add(batch)
}

func (j *reservationJoin) classesChanged(gone, seen []*schedulingv1.PriorityClass) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, class := range gone {
		delete(j.priorities, class.Name)
	}
	var batch engine.Batch
	for _, class := range seen {
		j.priorities[class.Name] = class.Value
		for _, r := range j.reservations {
			if template := r.object.Spec.Template; template != nil && strings.TrimSpace(template.Spec.PriorityClassName) == class.Name {
				batch = append(batch, j.standIn(r))
			}
		}
	}
	j.inbox.Add(batch)
}

func (j *reservationJoin) standIn(r decodedReservation) engine.PodSeen {
	standIn := j.settings.ParseReservation(r.object, func(name string) (int32, bool) {
		priority, found := j.priorities[name]
		return priority, found
	})
	standIn.Faults = slices.Concat(r.faults, standIn.Faults)
	return engine.PodSeen{Pod: standIn}
}
