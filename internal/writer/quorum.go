package writer

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// quorum holds a request's members back until the minimum of every gang is ready,
// whichever members those are.
type quorum struct {
	// abandon ends the work of all members, once a minimum is out of reach.
	abandon   context.CancelCauseFunc
	calledOff func(*engine.Binding) bool
	reached   chan struct{}

	mu    sync.Mutex
	gangs map[model.GangID]*tally
	// over is set once the quorum has been reached or abandoned.
	over bool
}

// tally is how many members a gang needs, how many more it may lose, and which are ready.
type tally struct {
	need, spare int
	ready       sets.Set[*engine.Binding]
}

func newQuorum(request *engine.BindRequest, abandon context.CancelCauseFunc, calledOff func(*engine.Binding) bool) *quorum {
	q := &quorum{abandon: abandon, calledOff: calledOff, reached: make(chan struct{}), gangs: map[model.GangID]*tally{}}
	for _, b := range request.Bindings {
		id := b.Pod.Gang.ID
		if q.gangs[id] == nil {
			q.gangs[id] = &tally{need: -request.Spare[id], spare: request.Spare[id], ready: sets.New[*engine.Binding]()}
		}
		q.gangs[id].need++
	}
	return q
}

// await counts a member as ready, and returns nil once it is to be bound.
func (q *quorum) await(ctx context.Context, b *engine.Binding) error {
	q.mu.Lock()
	q.gangs[b.Pod.Gang.ID].ready.Insert(b)
	q.count()
	q.mu.Unlock()

	select {
	case <-q.reached:
		return nil
	case <-ctx.Done():
	}
	q.lose(b, context.Cause(ctx))
	select {
	case <-q.reached:
		// The others may be counting on it.
		if q.counted(b) {
			return nil
		}
	default:
	}
	return context.Cause(ctx)
}

func (q *quorum) counted(b *engine.Binding) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.gangs[b.Pod.Gang.ID].ready.Has(b)
}

// lose notes that a member will not be bound.
func (q *quorum) lose(b *engine.Binding, why error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.over {
		return
	}
	gang := q.gangs[b.Pod.Gang.ID]
	gang.ready.Delete(b)
	if gang.spare--; gang.spare < 0 {
		q.over = true
		q.abandon(why)
	}
	q.count()
}

func (q *quorum) count() {
	if q.over {
		return
	}
	for _, gang := range q.gangs {
		if gang.ready.Len() < gang.need {
			return
		}
	}
	for _, gang := range q.gangs {
		for b := range gang.ready {
			if q.calledOff(b) {
				return // It is about to be lost, which counts again.
			}
		}
	}
	q.over = true
	close(q.reached)
}
