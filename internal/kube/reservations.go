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
	object, faults := decodeParts[schedulingv1alpha1.Reservation](document)
	return object, decodedReservation{object, faults}
}

// reservationFeed joins Reservations with the priority classes that they name.
type reservationFeed struct {
	inbox *engine.Inbox

	mu           sync.Mutex
	priorities   map[string]int32
	reservations map[types.UID]decodedReservation
}

func (c *Cluster) watchPriorityClasses() (*reservationFeed, error) {
	feed := &reservationFeed{inbox: c.inbox, priorities: map[string]int32{}, reservations: map[types.UID]decodedReservation{}}
	if !c.features.Reservations {
		return feed, nil
	}
	return feed, follow(c, c.Informers.Scheduling().V1().PriorityClasses().Informer(), feed.classSeen, feed.classGone)
}

func (f *reservationFeed) seen(r decodedReservation) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reservations[r.object.UID] = r
	f.send(r)
}

func (f *reservationFeed) gone(r decodedReservation) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.reservations, r.object.UID)
	f.inbox.Add(engine.PodGone{UID: r.object.UID})
}

func (f *reservationFeed) classSeen(class *schedulingv1.PriorityClass) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.priorities[class.Name] = class.Value
	for _, r := range f.reservations {
		if template := r.object.Spec.Template; template != nil && strings.TrimSpace(template.Spec.PriorityClassName) == class.Name {
			f.send(r)
		}
	}
}

func (f *reservationFeed) classGone(class *schedulingv1.PriorityClass) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.priorities, class.Name)
}

func (f *reservationFeed) send(r decodedReservation) {
	standIn := model.ParseReservation(r.object, func(name string) (int32, bool) {
		priority, found := f.priorities[name]
		return priority, found
	})
	standIn.Faults = slices.Concat(r.faults, standIn.Faults)
	f.inbox.Add(engine.PodSeen{Pod: standIn})
}
