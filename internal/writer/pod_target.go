package writer

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/model"
)

type podTarget struct {
	*engine.Binding
	writer *Writer
}

// extenderRefusal is the error of an extender that binds.
type extenderRefusal struct{ error }

func (e extenderRefusal) Unwrap() error { return e.error }

func (t podTarget) binding() *engine.Binding { return t.Binding }

func (t podTarget) annotate(ctx context.Context) error {
	edits := patchMetadata{UID: t.Pod.UID, Annotations: annotationEdits(t.Annotate, t.Unannotate), Labels: t.Label}
	return t.writer.onPod(http.MethodPatch, t.Pod).SetHeader("Content-Type", string(types.MergePatchType)).
		Body(patch[struct{}]{Metadata: edits}.encode()).Do(ctx).Error()
}

// bind carries the annotations, which the server puts on the pod in the same write.
func (t podTarget) bind(ctx context.Context) error {
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Pod.Namespace, Name: t.Pod.Name, UID: t.Pod.UID, Annotations: t.Annotate},
		Target:     corev1.ObjectReference{Kind: "Node", Name: t.Node},
	}
	if t.Binder != nil {
		if err := kube.MayWrite(ctx); err != nil {
			return err
		}
		err := t.Binder.Bind(binding)
		if err == nil {
			return nil
		} else if !t.Binder.IsIgnorable() {
			return extenderRefusal{err}
		}
		klog.FromContext(ctx).Info("Binding in place of an ignorable extender that failed", "pod", t.Pod.Ref, "err", err)
	}
	return t.writer.onPod(http.MethodPost, t.Pod).SubResource("binding").Body(binding).Do(ctx).Error()
}

func (t podTarget) locate(ctx context.Context) (string, error) {
	pod, err := t.writer.readPod(ctx, t.Pod)
	return pod.Spec.NodeName, err
}

// readPod returns errGone if the pod is, even if it has a namesake.
func (w *Writer) readPod(ctx context.Context, pod *model.Pod) (stored corev1.Pod, err error) {
	err = w.onPod(http.MethodGet, pod).Do(ctx).Into(&stored)
	if apierrors.IsNotFound(err) || err == nil && stored.UID != pod.UID {
		return corev1.Pod{}, errGone
	}
	return stored, err
}

// onPod starts a request whose answer, unlike a typed client's, need not be decoded.
func (w *Writer) onPod(method string, pod *model.Pod) *rest.Request {
	return w.clients.Builtin.CoreV1().RESTClient().Verb(method).Timeout(requestTimeout).
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name)
}
