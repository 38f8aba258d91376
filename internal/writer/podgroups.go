package writer

import (
	"context"
	"fmt"
	"net/http"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

// confirmPodGroups fails unless the server still has the PodGroups that a request was
// made by. Pods and PodGroups come on different watches, so a new job's first pod can
// arrive while the engine still knows the last job's PodGroup, with a lower minimum.
func (w *Writer) confirmPodGroups(ctx context.Context, groups []*model.PodGroup) error {
	for _, known := range groups {
		answer := w.onCustom(http.MethodGet, sigsv1alpha1.PodGroupResource, known.Ref).Do(ctx)
		switch err := answer.Error(); {
		case apierrors.IsForbidden(err):
			// A role that may only list and watch PodGroups must not stop every gang.
			continue
		case err != nil:
			return fmt.Errorf("reading PodGroup %q before binding its members: %w", known.ID, err)
		}
		body, _ := answer.Raw()
		stored, _ := kinds.DecodeParts[sigsv1alpha1.PodGroup](body)
		// It has no status subresource, so its generation moves with its status too.
		if stored.UID != known.UID || !reflect.DeepEqual(model.ParsePodGroup(stored).Spec, known.Spec) {
			return fmt.Errorf("PodGroup %q has changed since the gang was placed", known.ID)
		}
	}
	return nil
}
