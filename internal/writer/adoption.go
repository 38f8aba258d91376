package writer

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/klog/v2"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

func adoptedBy(b *engine.Binding) []model.Ref {
	if b.Pod.Reservation == nil {
		return nil
	}
	return b.Pod.Reservation.Adopted
}

// annotateAdopted brings the pods in line with what a Reservation has adopted.
func (w *Writer) annotateAdopted(ctx context.Context, b *engine.Binding) error {
	key, value := reservation.AllocatedAnnotation(b.Pod)
	return errors.Join(
		w.annotateEach(ctx, b.Disown, engine.Binding{Unannotate: []string{key}}),
		w.annotateEach(ctx, adoptedBy(b), engine.Binding{Annotate: map[string]string{key: value}}))
}

// disownAdopted undoes annotateAdopted before the engine hears of the failure, so that
// it cannot undo the next attempt. What it fails to remove, that attempt does.
func (w *Writer) disownAdopted(ctx context.Context, b *engine.Binding) {
	if err := w.annotateEach(ctx, adoptedBy(b), engine.Binding{Unannotate: []string{keys.AnnotationReservationAllocated}}); err != nil {
		klog.FromContext(ctx).V(2).Info("Adopted pods keep their annotation for now", "reservation", b.Pod.Ref, "err", err)
	}
}

// annotateEach passes over a pod that has gone: its room is what the Reservation is for.
func (w *Writer) annotateEach(ctx context.Context, pods []model.Ref, edit engine.Binding) error {
	for _, ref := range pods {
		edit.Pod = &model.Pod{Ref: ref}
		pod := podTarget{writer: w, Binding: &edit}
		if err := pod.annotate(ctx); err != nil {
			if _, problem := pod.locate(ctx); !errors.Is(problem, errGone) {
				return fmt.Errorf("pod %s: %w", ref, err)
			}
		}
	}
	return nil
}
