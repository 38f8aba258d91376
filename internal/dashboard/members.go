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
func (m *member) keeps() roomState {
	if m.pod.Span().Exists() {
		return booked
	}
	return held
}

// memberList is the members of all jobs.
type memberList struct {
	all     []*member
	waiting map[types.UID]*member
}

func membersOf(e *engine.Engine, nodes []*nodeDetail) memberList {
	l := memberList{waiting: map[types.UID]*member{}}
	quotas := e.Ledger().Quotas
	add := func(m *member) {
		if m.object = replica.KeyFor(m.pod.Ref); !quotas.OnlyBuiltIn() {
			m.quota = quotas.HomeOf(m.pod).String()
		}
		l.all = append(l.all, m)
	}
	for _, job := range e.WaitingJobs() {
		for _, pod := range job.Members {
			if e.Ledger().Node(pod.BookedOn()) != nil {
				continue
			}
			l.waiting[pod.UID] = &member{pod: pod, row: advice.WorkloadOf(job.Members[0]), foreign: job.Foreign}
			add(l.waiting[pod.UID])
		}
	}
	for _, d := range nodes {
		for _, o := range d.Occupants {
			add(&member{pod: o.pod, row: advice.WorkloadOf(o.pod), node: d.Name})
		}
	}
	l.noteKeptRoom(e)
	return l
}

func (l memberList) noteKeptRoom(e *engine.Engine) {
	for claim := range e.Ledger().Kept() {
		if m := l.waiting[claim.Pod.UID]; m != nil {
			m.keptOn = claim.Node.Name
		}
	}
}

// jobs returns the queue, then the jobs that wait for other schedulers, then the rest by name.
func (l memberList) jobs(queue *advice.Queue) []*job {
	rows := map[advice.Object][]*member{}
	for _, m := range l.all {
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
