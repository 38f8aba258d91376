package writer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// Some device plugins cannot tell which pod they are asked to serve. So pods are bound
// to such a node one at a time, under a lock that the plugin removes.

const (
	// lockLifetime is how long a plugin is given to remove a lock.
	lockLifetime = 5 * time.Minute
	// lockPatience is how long a single pod waits for one before its bind fails.
	lockPatience = 5 * time.Second
	lockInterval = 500 * time.Millisecond
)

var errLocked = errors.New("has been locked")

// nodeLock is the value of the annotation.
type nodeLock struct {
	taken time.Time
	pod   types.NamespacedName
}

// parseNodeLock gives a lock that has long expired for a value that is missing or malformed.
func parseNodeLock(value string) nodeLock {
	parts := strings.Split(value, ",")
	if len(parts) != 3 || len(validation.IsDNS1123Label(parts[1]))+len(validation.IsDNS1123Subdomain(parts[2])) > 0 {
		return nodeLock{}
	}
	taken, _ := time.Parse(time.RFC3339, parts[0])
	return nodeLock{taken, types.NamespacedName{Namespace: parts[1], Name: parts[2]}}
}

func (l nodeLock) String() string {
	return strings.Join([]string{l.taken.UTC().Format(time.RFC3339), l.pod.Namespace, l.pod.Name}, ",")
}

func nameOf(pod *model.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

// lockNode waits for the lock. The members of a gang wait for as long as it takes,
// since their siblings are being bound.
func (w *Writer) lockNode(ctx context.Context, b *engine.Binding, inGang bool) error {
	for began := w.clock.Now(); ; {
		var err error
		w.prepared.do(func() { err = w.tryLock(ctx, b) })
		switch contended := errors.Is(err, errLocked) || apierrors.IsConflict(err); {
		case err == nil:
			return nil
		case !contended || !inGang && w.clock.Since(began) >= lockPatience:
			return fmt.Errorf("failed to lock node: %w", err)
		case !w.pause(ctx, lockInterval):
			return context.Cause(ctx)
		}
		select {
		case <-b.Withdrawn():
			return engine.ErrWithdrawn
		default:
		}
	}
}

func (w *Writer) tryLock(ctx context.Context, b *engine.Binding) error {
	lock, version, err := w.readLock(ctx, b)
	if err != nil {
		return err
	}
	if w.clock.Since(lock.taken).Abs() <= lockLifetime && lock.pod != nameOf(b.Pod) {
		holder := &model.Pod{Ref: model.Ref{Namespace: lock.pod.Namespace, Name: lock.pod.Name}}
		if err := w.onPod(http.MethodGet, holder).Do(ctx).Error(); err == nil {
			return fmt.Errorf("node %q %w for pod %s", b.Node, errLocked, lock.pod)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return w.writeLock(ctx, b, version, new(nodeLock{w.clock.Now(), nameOf(b.Pod)}.String()))
}

// unlockNode is for a pod that will not be bound. A lock that stays expires by itself.
func (w *Writer) unlockNode(ctx context.Context, b *engine.Binding) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lock, version, err := w.readLock(ctx, b)
		if err != nil || lock.pod != nameOf(b.Pod) {
			return err
		}
		return w.writeLock(ctx, b, version, nil)
	})
	if err != nil && !apierrors.IsNotFound(err) {
		klog.FromContext(ctx).Error(err, "Could not release the lock of a node", "node", b.Node, "pod", b.Pod.Ref)
	}
}

func (w *Writer) readLock(ctx context.Context, b *engine.Binding) (lock nodeLock, version string, err error) {
	var node corev1.Node
	err = w.onNode(http.MethodGet, b.Node).Do(ctx).Into(&node)
	return parseNodeLock(node.Annotations[b.NodeLock]), node.ResourceVersion, err
}

// writeLock removes the lock if value is nil.
func (w *Writer) writeLock(ctx context.Context, b *engine.Binding, version string, value *string) error {
	edit := patch[struct{}]{Metadata: patchMetadata{ResourceVersion: version, Annotations: map[string]*string{b.NodeLock: value}}}
	return w.onNode(http.MethodPatch, b.Node).SetHeader("Content-Type", string(types.MergePatchType)).Body(edit.encode()).Do(ctx).Error()
}

func (w *Writer) onNode(method, name string) *rest.Request {
	return w.clients.Builtin.CoreV1().RESTClient().Verb(method).Timeout(requestTimeout).Resource("nodes").Name(name)
}
