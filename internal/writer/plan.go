package writer

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// bindTask is one binding of a request, or the preparing of the whole request.
type bindTask struct {
	run *planRun
	// target is nil for the preparing.
	target target
}

// planRun is a request on its way to the server.
type planRun struct {
	*engine.BindRequest
	// refusal is decided once, by the first binding, for all of them.
	decide  sync.Once
	refusal error
}

// Bind implements [engine.Writer].
func (w *Writer) Bind(request *engine.BindRequest) {
	run := &planRun{BindRequest: request}
	if slices.ContainsFunc(request.Bindings, needsPreparing) {
		w.binds.Add(&bindTask{run: run})
		return
	}
	for i := range request.Bindings {
		queue := w.binds
		if request.Bindings[i].Binder != nil {
			queue = w.extenderBinds
		}
		queue.Add(&bindTask{run: run, target: w.targetOf(&request.Bindings[i])})
	}
}

func (w *Writer) begins(ctx context.Context, run *planRun) bool {
	run.decide.Do(func() {
		if run.refusal = w.confirmPodGroups(ctx, run.PodGroups); w.calledOff(run.Bindings[0].Withdrawn()) {
			run.refusal = engine.ErrWithdrawn
		}
	})
	return run.refusal == nil
}

func (w *Writer) calledOff(withdrawn <-chan struct{}) bool {
	select {
	case <-withdrawn:
	case <-w.stopping:
	default:
		return false
	}
	return true
}

func (w *Writer) serveBinds(ctx context.Context, queue workqueue.TypedInterface[*bindTask]) {
	for {
		task, closed := queue.Get()
		if closed {
			return
		}
		switch {
		case task.target == nil:
			w.detached.Go(func() { w.prepareAndBind(ctx, task.run.BindRequest) })
		case w.begins(ctx, task.run):
			w.bind(ctx, task.run.BindRequest, task.target)
		default:
			w.finish(ctx, task.run.BindRequest, task.target.binding(), task.run.refusal)
		}
		queue.Done(task)
	}
}

// needsPreparing is false where the binding itself can carry the annotations.
func needsPreparing(b engine.Binding) bool { return mayWait(b) || needsPatch(&b) }

func mayWait(b engine.Binding) bool { return b.Setup != nil || b.NodeLock != "" }

func needsPatch(b *engine.Binding) bool {
	return len(adoptedBy(b))+len(b.Disown)+len(b.Label) > 0 ||
		len(b.Unannotate) > 0 || len(b.Annotate) > 0 && (b.Binder != nil || b.Pod.Reservation != nil)
}

// prepareAndBind binds no member until each gang's minimum is ready, and the rest as they
// become ready. That can take minutes, so it does not occupy a worker.
func (w *Writer) prepareAndBind(ctx context.Context, request *engine.BindRequest) {
	preparing, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	if err := w.confirmPodGroups(ctx, request.PodGroups); err != nil {
		if w.calledOff(request.Bindings[0].Withdrawn()) {
			err = engine.ErrWithdrawn
		}
		abandon(err)
	}
	q := newQuorum(request, abandon, func(b *engine.Binding) bool { return w.calledOff(b.Withdrawn()) })
	// No setup waits for another to end: a provisioner sees a volume only when its setup has begun.
	var members sync.WaitGroup
	for i := range request.Bindings {
		t := w.targetOf(&request.Bindings[i])
		begun := func() {}
		if t.binding().Setup != nil {
			begun = w.awaitTurn(preparing)
		}
		members.Go(func() {
			err := w.prepare(preparing, t, q, begun)
			if err == nil && t.binding().NodeLock != "" {
				err = w.lockNode(ctx, t.binding(), len(request.Bindings) > 1)
			}
			w.limitFor(t).do(func() {
				if err != nil {
					w.finish(ctx, request, t.binding(), err)
				} else {
					w.bind(ctx, request, t)
				}
			})
		})
	}
	if slices.ContainsFunc(request.Bindings, mayWait) {
		w.inbox.Add(engine.SetupsBegun{Request: request})
	}
	members.Wait()
}

// awaitTurn paces setups by the server's answers, so that a backlog of them does not flood
// it. The turn ends with the first call of begun, or after setupPatience.
func (w *Writer) awaitTurn(ctx context.Context) (begun func()) {
	w.setups <- struct{}{}
	turn, end := context.WithTimeout(ctx, setupPatience)
	context.AfterFunc(turn, func() { <-w.setups })
	return end
}

// limitFor keeps an extender that hangs from stopping other pods.
func (w *Writer) limitFor(t target) limit {
	if t.binding().Binder != nil {
		return w.preparedForExtenders
	}
	return w.prepared
}

// prepare returns nil once the member is to be bound.
func (w *Writer) prepare(ctx context.Context, t target, q *quorum, begun func()) error {
	b := t.binding()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		select {
		case <-b.Withdrawn():
		case <-w.stopping:
		case <-ctx.Done():
		}
		fail(engine.ErrWithdrawn)
	}()

	if b.Setup != nil && ctx.Err() == nil {
		if err := b.Setup.Run(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: begun})); err != nil {
			fail(fmt.Errorf("preparing %s for pod %s: %w", b.Setup, b.Pod.Ref, err))
		}
	}
	begun()
	if needsPatch(b) && ctx.Err() == nil {
		w.prepared.do(func() {
			if err := t.annotate(ctx); err != nil {
				fail(fmt.Errorf("annotating %s: %w", b.Pod.Ref, err))
			}
		})
	}
	if err := context.Cause(ctx); err != nil {
		q.lose(b, err)
		return err
	}
	return q.await(ctx, b)
}

// limit lets as many calls run at once as it has room for.
type limit chan struct{}

func (l limit) do(call func()) {
	l <- struct{}{}
	defer func() { <-l }()
	call()
}

// inParallel does every piece, even after ctx has ended, since each must be answered.
func inParallel(pieces int, do func(piece int)) {
	var group errgroup.Group
	group.SetLimit(bindWorkers)
	for piece := range pieces {
		group.Go(func() error { do(piece); return nil })
	}
	_ = group.Wait()
}

// finish tells the engine how a binding ended.
func (w *Writer) finish(ctx context.Context, request *engine.BindRequest, b *engine.Binding, err error) {
	if err != nil && b.Setup != nil {
		b.Setup.Undo(ctx)
	}
	if err != nil {
		w.disownAdopted(ctx, b)
	}
	if err != nil && b.NodeLock != "" {
		w.unlockNode(ctx, b)
	}
	if errors.Is(err, errGone) {
		err = nil
	} else if err == nil {
		w.record(b.Pod.Ref, b.Pod.Profile, "Binding", model.Event{
			Reason: "Scheduled", Message: fmt.Sprintf("Successfully assigned %s to %s", b.Pod.Ref, b.Node),
		})
	}
	w.inbox.Add(engine.BindEnded{Request: request, UID: b.Pod.UID, Err: err})
}
