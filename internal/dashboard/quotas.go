package dashboard

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// quota is one branch of the tree. A list of them has each parent before its children.
type quota struct {
	Name string `json:"name"`
	// Parent is the nearest ancestor that the reader may see, and Depth counts those.
	Parent    string              `json:"parent,omitempty"`
	Depth     int                 `json:"depth"`
	Resources []account           `json:"resources"`
	Pool      *advice.Pool[int64] `json:"pool,omitempty"`
	Past      []pastUse           `json:"past,omitempty"`
	Problems  []string            `json:"problems,omitempty"`

	object   advice.Object
	lends    bool
	children []*quota
}

// account is one resource of a quota.
type account struct {
	advice.QuotaResource[int64]
	Waiting int64 `json:"waiting"`
	// Borrowed is its use beyond the min, and Lent the part of the min that others use.
	Borrowed int64 `json:"borrowed"`
	Lent     int64 `json:"lent"`
}

// pastUse has the hours of one resource in the last day, 7 days and 30 days, as [advice.QuotaUsage] counts them.
type pastUse struct {
	Resource corev1.ResourceName `json:"resource"`
	Hours    []float64           `json:"hours"`
}

func pastUses(advisor *advice.Advisor) map[advice.Object][]pastUse {
	past := map[advice.Object][]pastUse{}
	for _, days := range []int{1, 7, 30} {
		for _, q := range advisor.Usage(advisor.Now().UTC().AddDate(0, 0, -days), advisor.Now()).Quotas {
			for i, name := range slices.Sorted(maps.Keys(q.Hours)) {
				if i == len(past[q.Object]) {
					past[q.Object] = append(past[q.Object], pastUse{Resource: name})
				}
				past[q.Object][i].Hours = append(past[q.Object][i].Hours, q.Hours[name])
			}
		}
	}
	return past
}

// describeQuotas returns those at the top. It needs an advisor that has not been asked anything.
func describeQuotas(advisor *advice.Advisor, nodes []*nodeDetail) []*quota {
	lends := map[advice.Object]bool{}
	for _, view := range advisor.Engine().ViewQuotas(false) {
		lends[replica.KeyFor(view.Quota.Ref)] = view.Quota.Lends
	}
	top := branchesOf(advice.QuotasIn(advisor, func(_ corev1.ResourceName, amount int64) int64 { return amount }), lends, pastUses(advisor))

	room := model.Resources{}
	for _, d := range nodes {
		for name, u := range d.Use {
			room[name] += u.Capacity
		}
	}
	var unpooled []*quota
	for _, q := range top {
		if q.Pool == nil {
			unpooled = append(unpooled, q)
			continue
		}
		pool := model.Resources{}
		for _, row := range q.Pool.Resources {
			pool[row.Resource] = row.Size - row.Others
			room[row.Resource] -= row.Size
		}
		traceLoans(q.children, pool, nil)
	}
	traceLoans(unpooled, room, nil)
	return top
}

func branchesOf(views []advice.QuotaIn[int64], lends map[advice.Object]bool, past map[advice.Object][]pastUse) (branches []*quota) {
	for _, view := range views {
		q := &quota{
			Name: view.Name(), Resources: []account{}, Pool: view.Pool, Past: past[view.Object], Problems: view.Problems,
			object: view.Object, lends: lends[view.Object], children: branchesOf(view.Children, lends, past),
		}
		for _, row := range view.Resources {
			a := account{QuotaResource: row, Waiting: max(row.Requested-row.Used, 0)}
			if row.Share != nil {
				a.Borrowed = max(row.Used-row.Min, 0)
			}
			q.Resources = append(q.Resources, a)
		}
		branches = append(branches, q)
	}
	return branches
}

// traceLoans works out whose mins are in use by others, among siblings that have so much room between
// them. Borrowers first use what no min covers. The rest is put down to the idle mins, by their size.
// lentAbove is what their parent has lent.
func traceLoans(siblings []*quota, room, lentAbove model.Resources) {
	mins, covered, idle := model.Resources{}, model.Resources{}, model.Resources{}
	for _, q := range siblings {
		for _, a := range q.Resources {
			mins[a.Resource] += a.Min
			covered[a.Resource] += max(a.Min, a.Used)
			idle[a.Resource] += q.idle(a)
		}
	}
	lent := model.Resources{}
	for name := range covered {
		// Mins may add up to more than the room, but no more is lent than somebody uses.
		borrowed := covered[name] - mins[name] + lentAbove[name]
		lent[name] = min(max(covered[name]-room[name], 0), borrowed, idle[name])
	}
	for _, q := range siblings {
		own, passedOn := model.Resources{}, model.Resources{}
		for i := range q.Resources {
			a := &q.Resources[i]
			if spare := q.idle(*a); spare > 0 {
				a.Lent = min(int64(math.Round(float64(lent[a.Resource])*float64(spare)/float64(idle[a.Resource]))), spare)
				lent[a.Resource], idle[a.Resource] = lent[a.Resource]-a.Lent, idle[a.Resource]-spare
			}
			own[a.Resource], passedOn[a.Resource] = a.Min-a.Lent+a.Borrowed, a.Lent
		}
		traceLoans(q.children, own, passedOn)
	}
}

func (q *quota) idle(a account) int64 {
	if !q.lends {
		return 0
	}
	return max(a.Min-a.Used, 0)
}

// quotasUnder lists the branches that the reader may see, and their descendants.
func (v view) quotasUnder(parent string, depth int, branches []*quota) (list []quota) {
	for _, branch := range branches {
		if !v.sees(branch.object) {
			list = append(list, v.quotasUnder(parent, depth, branch.children)...)
			continue
		}
		q := quota{Name: branch.Name, Parent: parent, Depth: depth, Resources: branch.Resources, Past: branch.Past, Problems: branch.Problems}
		if v.seesNodes() {
			q.Pool = branch.Pool
		}
		if len(q.Problems) > 0 && !v.everything() {
			q.Problems = []string{"Something is wrong with it. Its events say what."}
		}
		list = append(append(list, q), v.quotasUnder(q.Name, depth+1, branch.children)...)
	}
	return list
}
