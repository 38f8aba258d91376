package kube

import (
	"strings"
	"sync"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/types"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

// reservationJoin joins Reservations with the priority classes that they name.
type reservationJoin struct {
	inbox    Inbox
	settings *model.Settings

	mu           sync.Mutex
	priorities   map[string]int32
	reservations map[types.UID]*kinds.Decoded
}

func (c *Cluster) feedReservations(kind *kinds.Kind) {
	j := &reservationJoin{inbox: c.inbox, settings: &c.settings, priorities: map[string]int32{}, reservations: map[types.UID]*kinds.Decoded{}}
	classes := kinds.Of(&schedulingv1.PriorityClass{})
	c.addFeed(classes, c.optional(classes, keepObject), j.classesChanged)
	c.addFeed(kind, c.optional(kind, KeepUnread), j.reservationsChanged)
}

func (j *reservationJoin) reservationsChanged(gone, seen []kinds.Object) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var batch engine.Batch
	for _, r := range gone {
		delete(j.reservations, r.GetUID())
		batch = append(batch, engine.PodGone{UID: r.GetUID()})
	}
	for _, object := range seen {
		r := object.(*kinds.Decoded)
		j.reservations[r.GetUID()] = r
		batch = append(batch, j.parse(r))
	}
	j.inbox.Add(batch)
}

func (j *reservationJoin) classesChanged(gone, seen []kinds.Object) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, class := range gone {
		delete(j.priorities, class.GetName())
	}
	var batch engine.Batch
	for _, class := range seen {
		j.priorities[class.GetName()] = class.(*schedulingv1.PriorityClass).Value
		for _, r := range j.reservations {
			template := r.Object.(*schedulingv1alpha1.Reservation).Spec.Template
			if template != nil && strings.TrimSpace(template.Spec.PriorityClassName) == class.GetName() {
				batch = append(batch, j.parse(r))
			}
		}
	}
	j.inbox.Add(batch)
}

func (j *reservationJoin) parse(r *kinds.Decoded) engine.Change {
	return kinds.Of(r.Object).Parse(kinds.Env{Settings: j.settings, PriorityOf: func(class string) (int32, bool) {
		priority, found := j.priorities[class]
		return priority, found
	}}, *r).Seen
}
