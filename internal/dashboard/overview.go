package dashboard

import (
	"net/http"
	"slices"
	"time"

	"github.com/berth/berth/internal/model"
)

// overview is what the page shows before anything is opened, but for its long lists. Its
// amounts, like those of all routes, are in the units of [model.Resources].
type overview struct {
	Cluster       string    `json:"cluster"`
	Configuration string    `json:"configuration,omitempty"`
	Warnings      []string  `json:"warnings,omitempty"`
	Time          time.Time `json:"time"`
	// Namespaces is null for a reader who may list the pods of all.
	Namespaces []string `json:"namespaces"`

	// Nodes is null for a reader who may not list them.
	Nodes     []node     `json:"nodes"`
	Groupings []grouping `json:"groupings"`
	Quotas    []quota    `json:"quotas"`
	Jobs      jobTotals  `json:"jobs"`
}

type jobTotals struct {
	Waiting int `json:"waiting"`
	// Members are those that wait in the Waiting jobs, and Holding those of the jobs that have room held.
	Members int `json:"members"`
	Holding int `json:"holding"`
	Running int `json:"running"`
	Foreign int `json:"foreign"`
}

func serveOverview(v view, _ *http.Request) (overview, error) {
	o := overview{Cluster: v.reading.Cluster, Time: v.time, Quotas: append([]quota{}, v.quotasUnder("", 0, v.quotas)...)}
	if v.everything() {
		o.Configuration, o.Warnings = v.reading.Configuration, v.warnings
	}
	if !v.may(permission{kind: model.KindPod}) {
		o.Namespaces = []string{}
		for p := range v.granted {
			if p.kind == model.KindPod {
				o.Namespaces = append(o.Namespaces, p.namespace)
			}
		}
		slices.Sort(o.Namespaces)
	}
	if v.seesNodes() {
		o.Nodes, o.Groupings = make([]node, len(v.nodes)), v.groupings
		for i, detail := range v.nodes {
			o.Nodes[i] = detail.node
		}
	}
	for _, j := range v.visibleJobs() {
		o.Jobs.add(j)
	}
	return o, nil
}

func (t *jobTotals) add(j *job) {
	if j.Running > 0 {
		t.Running++
	}
	if j.Holds {
		t.Holding++
	}
	if j.Position > 0 {
		t.Waiting++
		t.Members += j.Waiting
	} else if j.Waiting > 0 {
		t.Foreign++
	}
}
