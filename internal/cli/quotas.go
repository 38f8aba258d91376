package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/internal/advice"
)

func newQuotas(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "quotas",
		Short: "Show the quota tree, with min, share, use and max",
		Long: `Quotas shows the whole tree, since quotas of all namespaces share the cluster,
and the size and use of each pool.
With -n, it shows the quotas of that namespace and their ancestors.`,
		Aliases:           []string{"quota"},
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := answer(cmd.Context(), o, question[advice.QuotaTree]{
				kind: "QuotaTree", print: printQuotas,
				ask: func(_ context.Context, s *session) (*advice.QuotaTree, error) {
					tree := s.Quotas()
					if namespace := o.quotaNamespace(); namespace != "" {
						tree.Quotas = leadingTo(namespace, tree.Quotas)
					}
					return tree, nil
				},
			})
			return err
		},
	}
}

func leadingTo(namespace string, quotas []advice.Quota) []advice.Quota {
	kept := []advice.Quota{}
	for _, q := range quotas {
		if q.Children = leadingTo(namespace, q.Children); len(q.Children) > 0 || q.Object.Namespace == namespace {
			kept = append(kept, q)
		}
	}
	return kept
}

// quotaTable is a tree on its way to a page.
type quotaTable struct {
	rows, pools [][]span
	problems    []string
	// fairShare adds a column.
	fairShare bool
}

func printQuotas(p *page, tree *advice.QuotaTree, _ time.Time) {
	if len(tree.Quotas) == 0 {
		p.linef(0, "There are no quotas.")
		return
	}
	var t quotaTable
	for _, q := range tree.Quotas {
		t.add(q, "", "")
	}
	header := []string{"QUOTA", "RESOURCE", "MIN", "SHARE", "USED", "REQUESTED", "MAX"}
	if t.fairShare {
		header = append(header, "PAST USE")
	}
	p.table(0, header, t.rows)
	var outside []string
	for name, amount := range tree.Outside {
		outside = append(outside, amount.String()+" "+string(name))
	}
	if slices.Sort(outside); len(outside) > 0 {
		p.line(0, styled(faint, "Pods outside any quota use "+strings.Join(outside, " and ")+"."))
	}
	if len(t.pools) > 0 {
		p.heading("Pools")
		p.table(itemIndent, []string{"POOL", "NODES", "SELECTOR", "RESOURCE", "SIZE", "USED BY ITS QUOTAS", "BY OTHERS"}, t.pools)
	}
	if len(t.problems) > 0 {
		p.heading("Problems")
	}
	for _, problem := range t.problems {
		p.linef(itemIndent, "%s", problem)
	}
}

// add puts branch before the quota's name, and trunk before all that hangs below it.
func (t *quotaTable) add(q advice.Quota, branch, trunk string) {
	name, below := branch+q.Name(), trunk
	if q.Pool != nil {
		name += " (pool)"
		t.addPool(q.Object.Name, q.Pool)
	}
	if len(q.Children) > 0 {
		below += "│"
	}
	if len(q.Resources) == 0 {
		t.rows = append(t.rows, []span{plain(name)})
	}
	for _, r := range q.Resources {
		used := plain(r.Used.String())
		if r.Share != nil && r.Used.Cmp(*r.Share) > 0 {
			used.style = yellow
		}
		row := []span{
			plain(name), plain(string(r.Resource)), plain(r.Min.String()), amountOrNone(r.Share), used, plain(r.Requested.String()), amountOrNone(r.Max),
		}
		if r.FairShare != nil {
			row, t.fairShare = append(row, plain(strconv.FormatFloat(r.FairShare.PastUse, 'f', 2, 64))), true
		}
		t.rows, name = append(t.rows, row), below
	}
	for _, problem := range q.Problems {
		t.problems = append(t.problems, q.Name()+": "+problem)
	}
	for i, child := range q.Children {
		if i == len(q.Children)-1 {
			t.add(child, trunk+"└─ ", trunk+"   ")
		} else {
			t.add(child, trunk+"├─ ", trunk+"│  ")
		}
	}
}

func (t *quotaTable) addPool(name string, pool *advice.Pool[resource.Quantity]) {
	nodes, selector := strconv.Itoa(pool.Nodes), orNone(pool.Selector)
	for _, r := range pool.Resources {
		t.pools = append(t.pools, []span{
			plain(name), plain(nodes), plain(selector), plain(string(r.Resource)), plain(r.Size.String()), plain(r.Used.String()), plain(r.Others.String()),
		})
		name, nodes, selector = "", "", ""
	}
}

func amountOrNone(amount *resource.Quantity) span {
	if amount == nil {
		return plain("-")
	}
	return plain(amount.String())
}
