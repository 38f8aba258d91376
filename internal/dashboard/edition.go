package dashboard

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/advice"
)

// edition is all that any reader is told of one reading. Only its explanations change.
type edition struct {
	tag      string
	reading  Reading
	time     time.Time
	warnings []string

	// nodes are in order of name, and jobs in that of the queue, before those that are not in it.
	nodes     []*nodeDetail
	groupings []grouping
	quotas    []*quota
	jobs      []*job
	// jobOf has each job under its own name, and under those of its members, gangs and controllers.
	jobOf map[advice.Object]*job
	// permissions are those that would each show some of it.
	permissions sets.Set[permission]

	mu        sync.Mutex
	explained map[advice.Object]*advice.Explanation
}

// newEdition keeps nothing of the engine, which is most of the memory that it takes.
func newEdition(ctx context.Context, reading Reading) (*edition, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	advisor, err := reading.NewAdvisor(ctx)
	if err != nil {
		return nil, err
	}
	engine := advisor.Engine()
	engine.Placer().CatchUp()
	e := &edition{
		tag: rand.Text(), reading: reading, time: advisor.Now(), warnings: slices.Concat(reading.Warnings, advisor.SwitchedOff()),
		nodes: describeNodes(engine, advisor.Now()), permissions: sets.New[permission](), explained: map[advice.Object]*advice.Explanation{},
	}
	e.groupings = append(groupingsOf(e.nodes), networkGroupings(engine.Placer().Network().Tree())...)
	e.quotas = describeQuotas(advisor, e.nodes)
	for _, pod := range advisor.Members() {
		if d := e.nodeNamed(pod.BookedOn()); d != nil {
			d.keep(pod, booked)
		}
	}
	members := membersOf(engine, e.nodes)

	// The queue has the engine place all that it can, so what is there now was read first.
	// It also forms the holds that are due.
	queue, err := advisor.Queue(ctx)
	if err != nil {
		return nil, err
	}
	members.noteKeptRoom(engine)
	for _, m := range members.all {
		if d := e.nodeNamed(m.keptOn); d != nil {
			d.keep(m.pod, m.keeps())
		}
	}
	for _, d := range e.nodes {
		d.balance()
	}
	e.jobs = members.jobs(queue)
	e.index()
	return e, nil
}

func (e *edition) index() {
	e.jobOf = make(map[advice.Object]*job, len(e.jobs))
	for _, j := range e.jobs {
		for _, m := range j.members {
			e.permissions.Insert(permissionFor(m.object))
			for _, name := range advice.NamesOf(m.pod) {
				if e.jobOf[name] == nil {
					e.jobOf[name] = j
				}
			}
		}
	}
	var addQuotas func([]*quota)
	addQuotas = func(branches []*quota) {
		for _, q := range branches {
			e.permissions.Insert(permissionFor(q.object))
			addQuotas(q.children)
		}
	}
	addQuotas(e.quotas)
}
