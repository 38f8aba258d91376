package engine

import "context"

type question struct {
	ctx      context.Context
	look     func(*Engine)
	answered chan struct{}
}

func (q question) applyTo(e *Engine) {
	if q.ctx.Err() == nil {
		e.refreshJobs()
		q.look(e)
	}
	close(q.answered)
}

// Ask calls look on the engine's goroutine, after all changes added so far. Nothing
// is decided meanwhile, so look should only copy what it needs. After an error it
// may still be running, and its results must not be read.
func (i *Inbox) Ask(ctx context.Context, look func(*Engine)) error {
	q := question{ctx: ctx, look: look, answered: make(chan struct{})}
	i.Add(q)
	select {
	case <-q.answered:
	case <-ctx.Done():
	}
	return ctx.Err()
}
