package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// reasonPreempted is the event that Berth and kube-scheduler record on a victim.
const reasonPreempted = "Preempted"

// Eviction is a pod that a scheduler has evicted. Its event outlasts it, by an hour on most clusters.
type Eviction struct {
	Pod replica.Key `json:"pod"`
	At  time.Time   `json:"at"`
	// Message is the scheduler's, and says for whom and why.
	Message string `json:"message"`
}

func (s *Snapshot) noteEvent(event *corev1.Event) {
	about := event.InvolvedObject
	if event.Reason != reasonPreempted || about.Kind != string(model.KindPod) {
		return
	}
	at := slices.MaxFunc([]time.Time{event.CreationTimestamp.Time, event.LastTimestamp.Time, event.EventTime.Time}, time.Time.Compare)
	s.Evictions = append(s.Evictions, Eviction{
		// The event's own namespace is the one that its author had to be allowed to write to.
		Pod: replica.Key{Kind: model.KindPod, Namespace: cmp.Or(event.Namespace, metav1.NamespaceDefault), Name: about.Name},
		At:  at.UTC(), Message: fmt.Sprintf("%.1024s", event.Message),
	})
}

// AddEvictions reads the evictions of one namespace, or of all, into a snapshot that is not
// yet shared. [Client.Fetch] leaves them out, since a server has to scan all events to find them.
func (c *Client) AddEvictions(ctx context.Context, s *Snapshot, namespace string) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.listEvictions(ctx, namespace, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		s.noteEvent(item.(*corev1.Event))
		return nil
	})
	if err != nil {
		return fmt.Errorf("events cannot be read, so past evictions are left out: %w", err)
	}
	return nil
}

func (c *Client) listEvictions(ctx context.Context, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	list := &corev1.EventList{}
	return list, c.evictionEvents(namespace, options).Do(ctx).Into(list)
}

func (c *Client) evictionEvents(namespace string, options metav1.ListOptions) *rest.Request {
	options.FieldSelector = "reason=" + reasonPreempted
	return c.rest.Get().AbsPath("/api/v1").Namespace(namespace).Resource("events").
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}
