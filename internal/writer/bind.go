package writer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/engine"
)

// target is a pod or a Reservation that is being bound.
type target interface {
	binding() *engine.Binding
	annotate(ctx context.Context) error
	// bind may be repeated: a second request cannot move what the first has bound.
	bind(ctx context.Context) error
	// locate reads the object's node from the server. It returns errGone if the
	// object is, and errEdited if it is no longer what was placed.
	locate(ctx context.Context) (node string, err error)
}

var (
	errGone   = errors.New("the object no longer exists")
	errEdited = errors.New("the object was edited while it was being bound")
)

func (w *Writer) targetOf(b *engine.Binding) target {
	if b.Pod.Reservation != nil {
		placed := b.Pod.Reservation.Object
		return &reservationTarget{Binding: b, writer: w, version: placed.ResourceVersion, status: placed.Status}
	}
	return podTarget{Binding: b, writer: w}
}

func (w *Writer) bind(ctx context.Context, request *engine.BindRequest, t target) {
	err := t.bind(ctx)
	if err == nil {
		w.finish(ctx, request, t.binding(), nil)
		return
	}
	w.detached.Go(func() { w.finish(ctx, request, t.binding(), w.settle(ctx, t, err)) })
}

// settle finds out what came of a bind that ended in an error. It reports failure,
// which frees the room, only when no request of its own can still take effect.
func (w *Writer) settle(ctx context.Context, t target, err error) error {
	const maxConflicts = 5
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Cap: 5 * time.Second, Steps: math.MaxInt}
	b := t.binding()
	klog.FromContext(ctx).V(2).Info("A bind did not succeed; checking its outcome", "object", b.Pod.Ref, "node", b.Node, "err", err)

	var inDoubtUntil time.Time
	noteDoubt := func() {
		if outcomeUnknown(err) {
			inDoubtUntil = w.clock.Now().Add(requestTimeout)
		}
	}
	noteDoubt()
	conflicts := 0
	for {
		// A Reservation is bound over one version of it, and locate reads the next.
		outdated := apierrors.IsConflict(err) && b.Pod.Reservation != nil && conflicts < maxConflicts
		if outdated {
			conflicts++
		}
		certain := !w.clock.Now().Before(inDoubtUntil)

		switch node, problem := t.locate(ctx); {
		case errors.Is(problem, errGone), errors.Is(problem, errEdited):
			return problem
		case problem == nil && node == b.Node:
			return nil
		case problem == nil && node != "":
			return fmt.Errorf("already bound to node %s", node)
		case certain && !outdated && (problem == nil || refusedOutright(err)):
			return fmt.Errorf("binding rejected: %w", err)
		}

		if !w.pause(ctx, backoff.Step()) {
			return context.Cause(ctx)
		}
		// Each request to an extender that does not answer would renew the doubt, for ever.
		if errors.As(err, new(extenderRefusal)) {
			continue
		}
		if err = t.bind(ctx); err == nil {
			return nil
		}
		noteDoubt()
	}
}

// outcomeUnknown is true if the server may yet carry out the request.
func outcomeUnknown(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		// An extender has not bound the pod if it has answered so, or was never reached.
		var connection *net.OpError
		unreached := errors.As(err, &connection) && connection.Op == "dial"
		return !errors.As(err, new(extenderRefusal)) || errors.As(err, new(*url.Error)) && !unreached
	}
	code := status.Status().Code
	return apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || code == http.StatusBadGateway
}

// refusedOutright is true if the request was certainly not carried out.
func refusedOutright(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) || apierrors.IsTooManyRequests(err)
}
