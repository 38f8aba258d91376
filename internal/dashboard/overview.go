package dashboard

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

// overview is what the page shows before anything is opened. Its amounts are in
// the units of [model.Resources].
type overview struct {
	Cluster       string    `json:"cluster"`
	Configuration string    `json:"configuration"`
	Warnings      []string  `json:"warnings,omitempty"`
	Time          time.Time `json:"time"`
	Live          bool      `json:"live"`

	Nodes     []node     `json:"nodes"`
	Groupings []grouping `json:"groupings"`
	Quotas    []quota    `json:"quotas"`
	// Jobs have only the summary of their obstacle.
	Jobs            []advice.QueuedJob `json:"jobs"`
	OtherSchedulers int                `json:"otherSchedulers"`
}

type quota struct {
	Name      string                              `json:"name"`
	Resources map[corev1.ResourceName]quotaAmount `json:"resources"`
	Problems  []string                            `json:"problems,omitempty"`
	Children  []quota                             `json:"children"`
}

// quotaAmount is an [advice.QuotaResource] in numbers that can be drawn.
type quotaAmount struct {
	Min       int64  `json:"min"`
	Share     *int64 `json:"share,omitempty"`
	Used      int64  `json:"used"`
	Requested int64  `json:"requested"`
	Max       *int64 `json:"max,omitempty"`
}

// survey also returns the details of each node, by name.
func survey(ctx context.Context, reading Reading) (*overview, map[string]*nodeDetail, error) {
	// The nodes come first, because the queue has the engine place all that it can.
	details := describeNodes(reading.Advisor.Engine())
	queue, err := reading.Advisor.Queue(ctx)
	if err != nil {
		return nil, nil, err
	}
	view := &overview{
		Cluster: reading.Cluster, Configuration: reading.Configuration, Warnings: reading.Warnings, Time: reading.Advisor.Now(),
		Nodes: make([]node, len(details)), Groupings: groupingsOf(details), Quotas: describeQuotas(reading.Advisor.Quotas().Quotas),
		Jobs: queue.Jobs, OtherSchedulers: queue.OtherSchedulers,
	}
	byName := make(map[string]*nodeDetail, len(details))
	for i, detail := range details {
		view.Nodes[i], byName[detail.Name] = detail.node, detail
	}
	for i, job := range view.Jobs {
		if job.Obstacle != nil {
			view.Jobs[i].Obstacle = &advice.Obstacle{Kind: job.Obstacle.Kind, Summary: job.Obstacle.Summary}
		}
	}
	return view, byName, nil
}

func describeQuotas(tree []advice.Quota) []quota {
	quotas := make([]quota, len(tree))
	for i, q := range tree {
		amounts := map[corev1.ResourceName]quotaAmount{}
		for _, r := range q.Resources {
			amounts[r.Resource] = quotaAmount{
				Min: model.AmountOf(r.Resource, r.Min), Used: model.AmountOf(r.Resource, r.Used), Requested: model.AmountOf(r.Resource, r.Requested),
				Share: optionalAmount(r.Resource, r.Share), Max: optionalAmount(r.Resource, r.Max),
			}
		}
		quotas[i] = quota{Name: q.Object.Name, Resources: amounts, Problems: q.Problems, Children: describeQuotas(q.Children)}
	}
	return quotas
}

func optionalAmount(name corev1.ResourceName, quantity *resource.Quantity) *int64 {
	if quantity == nil {
		return nil
	}
	return new(model.AmountOf(name, *quantity))
}
