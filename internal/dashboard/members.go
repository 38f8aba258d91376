package dashboard

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// member is a pod or a Reservation that has a node, or needs one.
type member struct {
	pod    *model.Pod
	object advice.Object
	// row is the workload under which the queue lists it. Linked gangs wait under the first.
	row   advice.Object
	quota string
	// node is where it is, and keptOn where room is kept for it while it waits.
	node, keptOn string
	foreign      bool
}

// keeps returns how room is kept for it. A booking's status may not show its node yet.
func (m *member) keeps() tenure {
	if m.pod.Span().Exists() {
		return booked
	}
	return held
}

func workloadOf(pod *model.Pod) advice.Object { return advice.NamesOf(pod)[0] }

// roster is the members of all jobs.
type roster struct {
	all     []*member
	waiting map[types.UID]*member
}

func membersOf(e *engine.Engine, nodes []*nodeDetail) roster {
	r := roster{waiting: map[types.UID]*member{}}
	quotas := e.Ledger().Quotas
	add := func(m *member) {
		if m.object = replica.KeyFor(m.pod.Ref); !quotas.OnlyBuiltIn() {
			m.quota = quotas.HomeOf(m.pod).String()
		}
		r.all = append(r.all, m)
	}
	for _, job := range e.WaitingJobs() {
		for _, pod := range job.Members {
			if e.Ledger().Node(pod.BookedOn()) != nil {
				continue
			}
			r.waiting[pod.UID] = &member{pod: pod, row: workloadOf(job.Members[0]), foreign: job.Foreign}
			add(r.waiting[pod.UID])
		}
	}
	for _, d := range nodes {
		for _, t := range d.Tenants {
			add(&member{pod: t.pod, row: workloadOf(t.pod), node: d.Name})
		}
	}
	r.noteKeptRoom(e)
	return r
}

func (r roster) noteKeptRoom(e *engine.Engine) {
	for claim := range e.Ledger().Kept() {
		if m := r.waiting[claim.Pod.UID]; m != nil {
			m.keptOn = claim.Node.Name
		}
	}
}

// jobs returns the queue, then the jobs that wait for other schedulers, then the rest by name.
func (r roster) jobs(queue *advice.Queue) []*job {
	rows := map[advice.Object][]*member{}
	for _, m := range r.all {
		rows[m.row] = append(rows[m.row], m)
	}
	broken := map[advice.Object]bool{}
	for _, gang := range queue.Broken {
		broken[gang.Object] = true
	}
	jobs := make([]*job, 0, len(rows))
	for i := range queue.Workloads {
		w := &queue.Workloads[i]
		if members := rows[w.Object]; members != nil && members[0].node == "" {
			jobs = append(jobs, newJob(w.Object, members, w, broken[w.Object]))
			delete(rows, w.Object)
		}
	}
	queued := len(jobs)
	for object, members := range rows {
		jobs = append(jobs, newJob(object, members, nil, broken[object]))
	}
	slices.SortFunc(jobs[queued:], func(x, y *job) int {
		return cmp.Or(min(y.Waiting, 1)-min(x.Waiting, 1), cmp.Compare(x.Object.Namespace, y.Object.Namespace), cmp.Compare(x.Object.Name, y.Object.Name), x.Object.Compare(y.Object))
	})
	return jobs
}
