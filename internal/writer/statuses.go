package writer

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/model"
)

// statuses keeps the latest write for each object, and retries it until it
// succeeds, or is replaced or forgotten.
type statuses struct {
	queue workqueue.TypedRateLimitingInterface[statusKey]

	mu     sync.Mutex
	latest map[statusKey]*statusWrite
}

type statusKey struct {
	uid types.UID
	// errand sets apart the writes that a status must not replace.
	errand bool
}

type statusWrite struct {
	object model.Ref
	send   func(context.Context) error
}

func newStatuses() *statuses {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[statusKey](200*time.Millisecond, time.Minute)
	return &statuses{queue: workqueue.NewTypedRateLimitingQueue(backoff), latest: map[statusKey]*statusWrite{}}
}

func (s *statuses) set(object model.Ref, send func(context.Context) error) {
	s.put(statusKey{uid: object.UID}, &statusWrite{object, send})
}

func (s *statuses) addErrand(object model.Ref, send func(context.Context) error) {
	s.put(statusKey{uid: object.UID, errand: true}, &statusWrite{object, send})
}

func (s *statuses) put(key statusKey, write *statusWrite) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest[key] = write
	s.queue.Add(key)
}

func (s *statuses) forget(uid types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.latest, statusKey{uid: uid})
}

// stop drops what is waiting. The next leader works it out again.
func (s *statuses) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.latest)
	s.queue.ShutDown()
}

func (s *statuses) serve(ctx context.Context) {
	for {
		key, closed := s.queue.Get()
		if closed {
			return
		}
		if s.send(ctx, key) {
			s.queue.Forget(key)
		} else {
			s.queue.AddRateLimited(key)
		}
		s.queue.Done(key)
	}
}

func (s *statuses) send(ctx context.Context, key statusKey) (done bool) {
	s.mu.Lock()
	write := s.latest[key]
	s.mu.Unlock()
	if write == nil {
		return true
	}

	// A conflict need not mean that a newer version is on its way: a webhook can answer so too.
	if err := write.send(ctx); err != nil && !apierrors.IsNotFound(err) {
		if s.queue.NumRequeues(key) == 0 && ctx.Err() == nil && !apierrors.IsConflict(err) {
			klog.FromContext(ctx).Error(err, "Could not update an object; retrying", "kind", write.object.Kind, "object", write.object)
		}
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest[key] == write {
		delete(s.latest, key)
	}
	return true
}
