// Package snapshot is a read-only copy of all that scheduling reads, taken from a
// server or from a file.
package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// Snapshot is a cluster at one moment. It is not modified once it is made.
type Snapshot struct {
	// Taken is that moment. For a file that does not say, it is the latest time in the file.
	Taken time.Time
	// Objects are trimmed, and in the order of [kinds.All].
	Objects []replica.Object
	// Unread names the fields of custom resources that did not fit their type.
	Unread map[replica.Key]model.Faults
	// Berth and Koordinator are the schedulers that were found running, if any.
	Berth, Koordinator *Scheduler
	// Evictions are those that events tell of, if events were read.
	Evictions []Eviction
	// Warnings say what the snapshot lacks.
	Warnings []string
}

// Of makes a snapshot of objects that are in memory, and takes them over.
func Of(taken time.Time, objects ...replica.Object) (*Snapshot, error) {
	s := &Snapshot{Taken: taken, Objects: objects}
	return s, s.complete()
}

func (s *Snapshot) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// refusal is why a server would not have stored an object.
type refusal struct {
	object replica.Key
	err    error
}

func (r *refusal) Error() string { return fmt.Sprintf("%s: %v", r.object, r.err) }

// complete trims and sorts the objects, and does for those that have never been on a
// server what a server would have done.
func (s *Snapshot) complete() error {
	byKind := map[*kinds.Kind][]replica.Object{}
	for _, object := range s.Objects {
		kind := kinds.Of(object)
		object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
		byKind[kind] = append(byKind[kind], object)
	}
	s.Objects = s.Objects[:0]
	for _, kind := range kinds.All() {
		s.Objects = append(s.Objects, byKind[kind]...)
	}
	if s.Taken.IsZero() {
		s.Taken = latestTimeIn(s.Objects)
	}

	admission := NewAdmission(s.Objects)
	for i, object := range s.Objects {
		if object.GetUID() == "" && !kinds.Of(object).Has(kinds.Sampled) {
			if err := admission.Admit(object); err != nil {
				return &refusal{replica.KeyOf(object), err}
			}
			object.SetUID(types.UID(fmt.Sprintf("snapshot-%d", i)))
		}
		if object.GetCreationTimestamp().Time.IsZero() {
			object.SetCreationTimestamp(metav1.NewTime(s.Taken))
		}
		object.SetResourceVersion(cmp.Or(object.GetResourceVersion(), "1"))
		trim(object)
	}
	return nil
}

// latestTimeIn is the present if no object has a time.
func latestTimeIn(objects []replica.Object) time.Time {
	var times []time.Time
	for _, object := range objects {
		times = append(times, object.GetCreationTimestamp().Time)
		switch o := object.(type) {
		case *corev1.Node:
			for _, condition := range o.Status.Conditions {
				times = append(times, condition.LastHeartbeatTime.Time)
			}
		case *corev1.Pod:
			for _, condition := range o.Status.Conditions {
				times = append(times, condition.LastTransitionTime.Time)
			}
		case *slov1alpha1.NodeMetric:
			if o.Status.UpdateTime != nil {
				times = append(times, o.Status.UpdateTime.Time)
			}
		case *sigsv1alpha1.ElasticQuota:
			if usage := model.ParseElasticQuota(o).Usage; usage != nil {
				times = append(times, usage.At)
			}
		case *metricsv1beta1.NodeMetrics:
			times = append(times, o.Timestamp.Time)
		}
	}
	if latest := slices.MaxFunc(append(times, time.Time{}), time.Time.Compare); !latest.IsZero() {
		return latest
	}
	return time.Now().Truncate(time.Second)
}
