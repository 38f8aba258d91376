// Package restore puts a snapshot into a new control plane as it is.
//
// An API server would give each object a new UID and creation time, by which
// Reservations know their owners and the queue its order. It would also refuse what a
// snapshot has left of a Service or a Job. So the objects go straight into its storage.
package restore

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

// Storage is the etcd of an API server.
type Storage interface {
	Put(ctx context.Context, key string, value []byte) error
}

// Into stores the snapshot's objects, as if it had been taken now. The server must
// already serve their kinds, and no controller may run yet. ours reports whether the
// scheduler answers to a name.
func Into(ctx context.Context, storage Storage, s *snapshot.Snapshot, now time.Time, ours func(schedulerName string) bool) error {
	var objects []replica.Object
	for _, object := range s.Objects {
		// A Service with no selector says nothing to a scheduler, and one of them is the server's own.
		if service, is := object.(*corev1.Service); kinds.Of(object).Has(kinds.Sampled) || is && len(service.Spec.Selector) == 0 {
			continue
		}
		objects = append(objects, object.DeepCopyObject().(replica.Object))
	}
	shift := now.Sub(s.Taken).Truncate(time.Second)
	group, ctx := errgroup.WithContext(ctx)
	// etcd commits the writes that are in flight together.
	group.SetLimit(32)
	for _, object := range withOwners(withNamespaces(objects, s.Taken)) {
		prepare(object, ours)
		group.Go(func() error {
			value, err := json.Marshal(object)
			if err == nil {
				err = storage.Put(ctx, keyOf(object), shifted(value, shift))
			}
			if err != nil {
				return fmt.Errorf("restoring %s: %w", replica.KeyOf(object), err)
			}
			return nil
		})
	}
	return group.Wait()
}

// keyOf is where kube-apiserver keeps an object.
func keyOf(object replica.Object) string {
	folder := "daemonsets"
	if kind := kinds.Of(object); kind != nil && kind.Has(kinds.Custom) {
		folder = kind.Group + "/" + kind.Resource
	} else if kind != nil {
		folder = cmp.Or(map[string]string{"nodes": "minions", "services": "services/specs", "replicationcontrollers": "controllers"}[kind.Resource], kind.Resource)
	}
	if namespace := object.GetNamespace(); namespace != "" {
		folder += "/" + namespace
	}
	return "/registry/" + folder + "/" + object.GetName()
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// shifted moves every time in a document, in annotations too.
func shifted(document []byte, by time.Duration) []byte {
	const layout = "2006-01-02T15:04:05"
	return timestamp.ReplaceAllFunc(document, func(text []byte) []byte {
		at, err := time.Parse(layout, string(text))
		if err != nil || at.IsZero() {
			return text
		}
		return []byte(at.Add(by).Format(layout))
	})
}

// withNamespaces adds those that a hand-written file has left out.
func withNamespaces(objects []replica.Object, created time.Time) []replica.Object {
	listed, used := sets.New("", metav1.NamespaceDefault, metav1.NamespaceSystem), sets.New[string]()
	for _, object := range objects {
		if used.Insert(object.GetNamespace()); replica.KeyOf(object).Kind == "Namespace" {
			listed.Insert(object.GetName())
		}
	}
	for _, name := range sets.List(used.Difference(listed)) {
		objects = append(objects, &corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: uuid.NewUUID(), CreationTimestamp: metav1.NewTime(created)},
		})
	}
	return objects
}

func prepare(object replica.Object, ours func(string) bool) {
	object.SetResourceVersion("")
	switch o := object.(type) {
	case *corev1.Namespace:
		o.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
	case *corev1.Service:
		o.Spec.ClusterIP = corev1.ClusterIPNone
	case *corev1.Pod:
		if o.Spec.NodeName == "" {
			prepareWaiting(o, ours(model.SchedulerNameOf(o)))
		}
	}
}

// prepareWaiting leaves no message on a pod that the scheduler will answer, so that the
// sandbox can tell when it has. It keeps the time since which the pod waits.
func prepareWaiting(pod *corev1.Pod, ours bool) {
	condition := model.WhyWaiting(pod)
	switch {
	case len(pod.Spec.SchedulingGates) > 0:
		condition.Reason, condition.Message = corev1.PodReasonSchedulingGated, "it has scheduling gates"
	case !ours:
		condition.Reason, condition.Message = corev1.PodReasonUnschedulable, fmt.Sprintf("no scheduler named %q runs in the sandbox", model.SchedulerNameOf(pod))
	case condition.Type == "" || pod.Status.NominatedNodeName != "" || model.HeldNode(pod) != "":
		// Only the message tells of held room.
		return
	default:
		condition.Message = ""
	}
	condition.Type, condition.Status = corev1.PodScheduled, corev1.ConditionFalse
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	pod.Status.Conditions = slices.Concat(others, []corev1.PodCondition{condition})
}
