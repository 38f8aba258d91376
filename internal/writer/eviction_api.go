package writer

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/model"
)

// banDuration is how soon the permission to evict is noticed after it is granted.
const banDuration = 5 * time.Minute

var errMayNotEvict = errors.New("no permission to create pods/eviction")

// evictionBan has, for each namespace where Berth may not evict, when it learnt so.
type evictionBan struct {
	mu    sync.Mutex
	since map[string]time.Time
}

// tryEviction is a dry run. It passes where the server allows none, as when a webhook
// has side effects, since that says nothing of the eviction itself.
func (w *Writer) tryEviction(ctx context.Context, pod *model.Pod) error {
	err := w.requestEviction(ctx, pod, []string{metav1.DryRunAll})
	if apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "does not support dry run") {
		return nil
	}
	return err
}

// requestEviction does not retry: the server asks for that whenever a budget refuses.
func (w *Writer) requestEviction(ctx context.Context, pod *model.Pod, dryRun []string) error {
	if w.evictionBan.covers(pod.Namespace, w.clock.Now()) {
		return errMayNotEvict
	}
	options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
	options.DryRun = dryRun
	eviction, err := w.clients.NewEviction(ctx, metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, options)
	if err != nil {
		return err
	}
	request := w.onPod(http.MethodPost, pod).SubResource("eviction").MaxRetries(0).Body(eviction)
	for _, stage := range dryRun {
		// Admission reads only the query. Without it, a webhook would act as on a real eviction.
		request.Param("dryRun", stage)
	}
	err = request.Do(ctx).Error()
	if !apierrors.IsForbidden(err) || !w.lacksEvictionRight(ctx, pod.Namespace) {
		return err
	}
	if first := w.evictionBan.impose(pod.Namespace, w.clock.Now()); first {
		klog.FromContext(ctx).Info("Warning: Berth may not create pods/eviction, so it cannot reclaim borrowed quota", "namespace", pod.Namespace)
	}
	return errMayNotEvict
}

// lacksEvictionRight tells a missing permission from a webhook that protects one pod.
func (w *Writer) lacksEvictionRight(ctx context.Context, namespace string) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	review, err := w.clients.Builtin.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: "create", Resource: "pods", Subresource: "eviction",
		}},
	}, metav1.CreateOptions{})
	return err == nil && !review.Status.Allowed
}

func (b *evictionBan) covers(namespace string, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	since, banned := b.since[namespace]
	return banned && now.Sub(since) < banDuration
}

func (b *evictionBan) impose(namespace string, now time.Time) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, again := b.since[namespace]
	b.since[namespace] = now
	return !again
}
