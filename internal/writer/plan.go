package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/internal/engine"
)

// bindTask is one binding of a plan, or the preparing of the whole plan.
type bindTask struct {
	run *planRun
	// target is nil for the preparing.
	target target
}

// planRun is a plan on its way to the server.
type planRun struct {
	*engine.Plan
	// refusal is decided once, by the first binding, for all of them.
	decide  sync.Once
	refusal error
}

// Bind implements [engine.Writer].
func (w *Writer) Bind(plan *engine.Plan) {
	run := &planRun{Plan: plan}
	if slices.ContainsFunc(plan.Bindings, needsPreparing) {
		w.binds.Add(&bindTask{run: run})
		return
	}
	for i := range plan.Bindings {
		w.binds.Add(&bindTask{run: run, target: w.targetOf(&plan.Bindings[i])})
	}
}

func (w *Writer) begins(ctx context.Context, run *planRun) bool {
	run.decide.Do(func() {
		if run.refusal = w.confirmPodGroups(ctx, run.PodGroups); w.calledOff(run.Withdrawn()) {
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

func (w *Writer) serveBinds(ctx context.Context) {
	for {
		task, closed := w.binds.Get()
		if closed {
			return
		}
		switch {
		case task.target == nil:
			w.detached.Go(func() { w.prepareAndBind(ctx, task.run) })
		case w.begins(ctx, task.run):
			w.bind(ctx, task.run.Plan, task.target)
		default:
			w.finish(ctx, task.run.Plan, task.target.binding(), task.run.refusal)
		}
		w.binds.Done(task)
	}
}

// needsPreparing is false where the binding itself can carry the annotations.
func needsPreparing(b engine.Binding) bool { return b.Setup != nil || needsPatch(&b) }

func needsPatch(b *engine.Binding) bool {
	return len(b.Unannotate) > 0 || len(b.Annotate) > 0 && (b.Binder != nil || b.Pod.Reservation != nil)
}

// prepareAndBind binds no member until all are ready. That can take minutes, so it
// does not occupy a worker.
func (w *Writer) prepareAndBind(ctx context.Context, run *planRun) {
	targets := make([]target, len(run.Bindings))
	for i := range targets {
		targets[i] = w.targetOf(&run.Bindings[i])
	}
	err := w.confirmPodGroups(ctx, run.PodGroups)
	if err == nil {
		err = w.prepare(ctx, run.Plan, targets)
	}
	if w.calledOff(run.Withdrawn()) {
		err = engine.ErrWithdrawn
	}
	inParallel(len(targets), func(i int) {
		if err != nil {
			w.finish(ctx, run.Plan, targets[i].binding(), err)
		} else {
			w.bind(ctx, run.Plan, targets[i])
		}
	})
}

// prepare ends at the first failure, and returns it.
func (w *Writer) prepare(ctx context.Context, plan *engine.Plan, targets []target) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		select {
		case <-plan.Withdrawn():
		case <-w.stopping:
		case <-ctx.Done():
		}
		fail(engine.ErrWithdrawn)
	}()

	// All at once: a provisioner sees a volume only when its member's setup has begun.
	var setups sync.WaitGroup
	for _, b := range plan.Bindings {
		if b.Setup != nil {
			setups.Go(func() {
				if err := b.Setup.Run(ctx); err != nil {
					fail(fmt.Errorf("preparing %s for pod %s: %w", b.Setup, b.Pod.Ref, err))
				}
			})
		}
	}
	setups.Wait()

	inParallel(len(targets), func(i int) {
		if b := targets[i].binding(); needsPatch(b) && ctx.Err() == nil {
			if err := targets[i].annotate(ctx); err != nil {
				fail(fmt.Errorf("annotating %s: %w", b.Pod.Ref, err))
			}
		}
	})
	return context.Cause(ctx)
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
func (w *Writer) finish(ctx context.Context, plan *engine.Plan, b *engine.Binding, err error) {
	if err != nil && b.Setup != nil {
		b.Setup.Undo(ctx)
	}
	if errors.Is(err, errGone) {
		err = nil
	} else if err == nil {
		w.record(b.Pod.Ref, b.Pod.Profile, "Binding", engine.Event{
			Reason: "Scheduled", Message: fmt.Sprintf("Successfully assigned %s to %s", b.Pod.Ref, b.Node),
		})
	}
	w.inbox.Add(engine.BindEnded{Plan: plan, UID: b.Pod.UID, Err: err})
}
