package snapshot

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/replica"
)

// Change is an object as a mirror saw it at some moment.
type Change struct {
	At  time.Time
	Key replica.Key
	// Object is trimmed and shared. It is nil if the object has gone.
	kinds.Decoded
}

// Journal is all that a mirror has seen since a snapshot, in order. Any goroutine may use it.
type Journal struct {
	mirror *Mirror
	// changes is guarded by the mirror's lock.
	changes []Change
	// victims has the events that tell of evictions, by the UID of their pod.
	victims cache.Indexer
}

const byPod = "pod"

// Record returns the cluster as [Mirror.Snapshot] does, and a journal that begins there and
// is kept until ctx ends. A mirror has one journal, which grows until it is read.
func (m *Mirror) Record(ctx context.Context) (*Snapshot, *Journal, error) {
	j := &Journal{mirror: m}
	s, _, err := m.snapshot(ctx, func() { m.journal = j })
	if err != nil {
		return nil, nil, err
	}
	listEvents := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return m.client.listEvictions(ctx, metav1.NamespaceAll, options)
	}
	watchEvents := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.Watch = true
		return m.client.evictionEvents(metav1.NamespaceAll, options).Watch(ctx)
	}
	if _, err := listEvents(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		s.warnf("events cannot be read, so an eviction is seen only if the pod is given the condition %s: %v", corev1.DisruptionTarget, err)
	}
	informer := cache.NewSharedIndexInformer(kube.ListThenWatch(listEvents, watchEvents), &corev1.Event{}, 0, cache.Indexers{
		byPod: func(item any) ([]string, error) {
			return []string{string(item.(*corev1.Event).InvolvedObject.UID)}, nil
		},
	})
	j.victims = informer.GetIndexer()
	go informer.RunWithContext(klog.NewContext(ctx, logr.Discard()))
	return s, j, nil
}

// note is called with the mirror's lock held. A nil journal notes nothing.
func (j *Journal) note(object replica.Object, now kinds.Decoded) {
	if j != nil {
		j.changes = append(j.changes, Change{At: time.Now(), Key: replica.KeyOf(object), Decoded: now})
	}
}

// noteList notes how a new list differs from what the mirror had.
func (j *Journal) noteList(before, after map[string]kinds.Decoded) {
	for key, d := range before {
		if after[key].Object == nil {
			j.note(d.Object, kinds.Decoded{})
		}
	}
	for key, d := range after {
		if before[key].Object != d.Object {
			j.note(d.Object, d)
		}
	}
}

// Take returns the changes since the last call, and how far they go.
func (j *Journal) Take() ([]Change, Freshness) {
	j.mirror.mu.Lock()
	defer j.mirror.mu.Unlock()
	changes := j.changes
	j.changes = nil
	return changes, j.mirror.freshness()
}

// Preempted reports whether an event says that a scheduler has evicted the pod.
func (j *Journal) Preempted(pod types.UID) bool {
	events, err := j.victims.IndexKeys(byPod, string(pod))
	return err == nil && len(events) > 0
}
