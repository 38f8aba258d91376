package writer

import (
	"context"
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/reservation"
)

// reservationTarget binds by writing the status Available.
type reservationTarget struct {
	*engine.Binding
	writer *Writer
	// version is the latest known to be the Reservation that was placed. A status
	// subresource checks nothing else, not even the UID.
	version string
	// status is that version's, from which a patch must start.
	status schedulingv1alpha1.ReservationStatus
}

func (t *reservationTarget) binding() *engine.Binding { return t.Binding }

func (t *reservationTarget) request(method string) *rest.Request {
	return t.writer.onCustom(method, schedulingv1alpha1.ReservationResource, t.Pod.Ref)
}

func (t *reservationTarget) annotate(ctx context.Context) error {
	if err := t.writer.annotateAdopted(ctx, t.Binding); err != nil {
		return err
	}
	_, err := t.observe(t.request(http.MethodPatch).Body(annotationPatch(t.Pod.UID, t.Annotate, t.Unannotate)).Do(ctx))
	return err
}

func (t *reservationTarget) bind(ctx context.Context) error {
	patch, err := statusPatch(t.version, t.status, reservation.Placed(t.Pod, t.Node, t.writer.clock.Now()))
	if err != nil {
		return err
	}
	return t.request(http.MethodPatch).Suffix("status").Body(patch).Do(ctx).Error()
}

func (t *reservationTarget) locate(ctx context.Context) (string, error) {
	node, err := t.observe(t.request(http.MethodGet).Do(ctx))
	if apierrors.IsNotFound(err) {
		return "", errGone
	}
	return node, err
}

// observe reads the Reservation from an answer, and returns its node.
func (t *reservationTarget) observe(answer rest.Result) (string, error) {
	if err := answer.Error(); err != nil {
		return "", err
	}
	var stored struct {
		Metadata metav1.ObjectMeta                    `json:"metadata"`
		Status   schedulingv1alpha1.ReservationStatus `json:"status"`
	}
	body, _ := answer.Raw()
	if err := json.Unmarshal(body, &stored); err != nil {
		return "", err
	}
	switch placed := t.Pod.Reservation.Object; {
	case stored.Metadata.UID != placed.UID:
		return "", errGone
	case stored.Status.NodeName != "" && stored.Status.Phase != schedulingv1alpha1.ReservationWaiting:
		return stored.Status.NodeName, nil
	case stored.Metadata.Generation != placed.Generation || stored.Status.Phase == schedulingv1alpha1.ReservationFailed:
		return "", errEdited
	}
	t.version, t.status = stored.Metadata.ResourceVersion, stored.Status
	return "", nil
}
