package dashboard

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

// job is one row of the page: a gang, the pods of one owner, or a pod or a Reservation by itself.
type job struct {
	Object advice.Object `json:"object"`
	Gang   bool          `json:"gang,omitempty"`
	// Position is zero unless it is in Berth's queue.
	Position int       `json:"position,omitempty"`
	Priority int32     `json:"priority,omitempty"`
	Created  time.Time `json:"created"`
	Quota    string    `json:"quota,omitempty"`
	// Waiting and Running count its members, and Nodes those that it runs on.
	Waiting int `json:"waiting"`
	Running int `json:"running"`
	Nodes   int `json:"nodes"`
	// State is how the members that have a node have it.
	State roomState `json:"state,omitempty"`
	// Requests is that of the members that wait, or of all if none does.
	Requests  model.Resources `json:"requests"`
	Obstacle  *reason         `json:"obstacle,omitempty"`
	Evictions int             `json:"evictions,omitempty"`
	Holds     bool            `json:"holds,omitempty"`
	Broken    bool            `json:"broken,omitempty"`
	// Start is only that of the next member if they start OneByOne.
	Start    *advice.Start `json:"start,omitempty"`
	OneByOne bool          `json:"oneByOne,omitempty"`

	// members has those that wait first. queued is nil unless it is in the queue.
	members []*member
	queued  *advice.QueuedWorkload
	terms   func() string
}

// reason is the summary of an obstacle.
type reason struct {
	Kind    advice.ObstacleKind `json:"kind"`
	Summary string              `json:"summary"`
}

func newJob(object advice.Object, members []*member, queued *advice.QueuedWorkload, broken bool) *job {
	first := members[0]
	j := &job{
		Object: object, Gang: first.pod.Gang.ID != "", Created: first.pod.Created, Quota: first.quota, Requests: model.Resources{}, Broken: broken,
		members: members, queued: queued, terms: sync.OnceValue(func() string { return termsOf(members) }),
	}
	if first.pod.Ranked() {
		j.Priority = first.pod.Priority
	}
	nodes := sets.New[string]()
	for _, m := range members {
		if m.node == "" {
			j.Waiting++
		} else {
			j.Running, j.State = j.Running+1, roomStateOf(m.pod)
			nodes.Insert(m.node)
		}
		if m.node == "" || j.Waiting == 0 {
			j.Requests.Add(m.pod.Requests)
			j.Created = model.Earlier(j.Created, m.pod.Created)
		}
		j.Holds = j.Holds || m.keptOn != "" && m.keeps() == held
	}
	j.Nodes = nodes.Len()
	if queued != nil {
		j.Position, j.Evictions, j.Start, j.OneByOne = queued.Position, queued.Evictions, queued.Start, queued.Jobs > 1
		if o := queued.Obstacle; o != nil {
			j.Obstacle = &reason{o.Kind, o.Summary}
		}
	} else if first.foreign {
		j.Obstacle = &reason{advice.ByScheduler, fmt.Sprintf("it names the scheduler %q, so Berth leaves it alone", first.pod.Profile)}
	}
	return j
}

// visibleJob returns what the reader may see of a job, or nil. Linked gangs may span namespaces.
func (v view) visibleJob(j *job) *job {
	if j == nil || v.everything() {
		return j
	}
	hidden := func(m *member) bool { return !v.sees(m.object) }
	if !slices.ContainsFunc(j.members, func(m *member) bool { return !hidden(m) }) {
		return nil
	}
	visible := *j
	if slices.ContainsFunc(j.members, hidden) {
		members := slices.DeleteFunc(slices.Clone(j.members), hidden)
		if members[0].node != "" {
			visible.queued = nil
		}
		visible = *newJob(advice.WorkloadOf(members[0].pod), members, visible.queued, false)
	}
	if q := visible.queued; q != nil && q.Obstacle != nil {
		visible.Obstacle = &reason{q.Obstacle.Kind, v.summaryOf(*q.Obstacle, visible.members)}
	}
	return &visible
}

func (v view) visibleJobs() []*job {
	var jobs []*job
	for _, j := range v.jobs {
		if visible := v.visibleJob(j); visible != nil {
			jobs = append(jobs, visible)
		}
	}
	return jobs
}

// serveJobs lists the queue, or all jobs that a search finds.
func serveJobs(v view, req *http.Request) (listing[*job], error) {
	search, err := searchIn(req)
	if err != nil {
		return listing[*job]{}, err
	}
	if search != "" {
		return pageOf(find(v.visibleJobs(), search), req)
	}
	return pageOf(slices.DeleteFunc(v.visibleJobs(), func(j *job) bool { return j.Position == 0 }), req)
}

type jobDetail struct {
	*job
	// Members has the first of them.
	Members []memberNode `json:"members"`
}

type memberNode struct {
	Object advice.Object `json:"object"`
	Node   string        `json:"node,omitempty"`
}

func serveJob(v view, req *http.Request) (jobDetail, error) {
	object := objectIn(req)
	d := jobDetail{job: v.visibleJob(v.jobOf[object])}
	if d.job == nil || !v.sees(object) {
		return jobDetail{}, notShown(object)
	}
	for _, m := range d.members[:min(len(d.members), maxRows)] {
		d.Members = append(d.Members, memberNode{m.object, m.node})
	}
	return d, nil
}
