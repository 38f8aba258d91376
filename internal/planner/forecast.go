package planner

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/timeline"
)

// maxForecastWork bounds one forecast to about a quarter of a second. It counts the steps of
// the lines that are read.
const maxForecastWork = 5_000_000

// forecast plays the queue forward by sums: each job in turn takes the first room that is
// free for as long as it may run.
type forecast struct {
	planner *Planner
	now     time.Time
	ruler   ruler
	// nodes is indexed by slot. Lines are made as they are needed, and know nothing of holds until
	// each holder's turn has come.
	nodes  []*timeline.Line
	quotas map[quota.Home]*timeline.Line
	// taken has the nodes that the jobs so far will use.
	taken sets.Set[*ledger.Node]
	work  int
}

// Forecast returns when each job will start, where that can be known, and the work that this took
// in units of about 50 ns. The jobs must come in the order of the queue. It changes nothing.
func (p *Planner) Forecast(ctx context.Context, jobs []*Job) (starts []model.Start, work int) {
	needs := model.Resources{}
	for _, job := range jobs {
		needs.Add(p.placer.Needs(job.Members[0]))
		needs.Add(p.placer.Needs(job.Members[len(job.Members)-1]))
	}
	f := &forecast{
		planner: p, now: p.clock.Now(), ruler: p.rulerFor(needs.Names()), taken: sets.New[*ledger.Node](),
		nodes: make([]*timeline.Line, len(p.ledger.Column(corev1.ResourcePods).Allocatable)),
	}
	starts = make([]model.Start, len(jobs))
	for i, job := range jobs {
		switch kept := p.keptFor(job); {
		case len(kept) > 0:
			starts[i] = f.forKept(ctx, job, kept)
		case f.work < maxForecastWork:
			starts[i] = f.estimate(ctx, job)
		}
	}
	return starts, f.work + workPerChange*len(jobs)
}

// forKept confirms a hold's start, unless a job ahead of it will have taken its room by then.
func (f *forecast) forKept(ctx context.Context, job *Job, kept []*ledger.Claim) model.Start {
	keep := kept[0].Keep
	if keep.State != ledger.Held || slices.ContainsFunc(kept, func(claim *ledger.Claim) bool { return claim.Node.Facts == nil }) {
		return model.Start{}
	}
	from := model.Later(keep.Start.At, f.now)
	span := timeline.Span{From: from}
	if keep.Start.Known() {
		span.Until = job.end(from)
	}
	overtaken := keep.Start.Known() && slices.ContainsFunc(kept, func(claim *ledger.Claim) bool {
		return f.taken.Has(claim.Node) && f.lineOf(claim.Node).Least(span).Holds(f.ruler.of(claim), 1) == 0
	})
	if overtaken {
		return f.estimate(ctx, job)
	}
	for _, claim := range kept {
		f.take(span, claim.Node, f.ruler.of(claim))
		f.charge(span, claim.Pod)
	}
	return keep.Start
}

// estimate goes by the commonest members of the job.
func (f *forecast) estimate(ctx context.Context, job *Job) model.Start {
	p := f.planner
	g, invalid := p.goalOf(ctx, job)
	if f.work += workPerChange * len(job.Members); invalid != nil {
		return model.Start{}
	}
	members := g.commonest()
	first := members[0]
	if first.Pod.Reservations.Required || first.Pod.Span().From.After(f.now) || len(members) <= g.optional() {
		return model.Start{}
	}
	need := timeline.Need{Each: f.ruler.axes.Of(p.placer.Needs(first.Subject)), Count: len(members) - g.optional(), Length: job.RunTime()}
	quotas := f.quotasOf(first.Pod)
	var start time.Time
	var best []*ledger.Node
	for _, nodes := range f.domainsFor(ctx, g, members) {
		if at, found := timeline.Earliest(need, f.linesOf(first, nodes), quotas); found && (best == nil || at.Before(start)) {
			start, best = at, nodes
		}
	}
	// What keeps it from starting now is nothing that the sums can see.
	if !start.After(f.now) {
		return model.Start{}
	}
	span, missing := need.From(start), need.Count
	for _, place := range timeline.Places(need, start, f.linesOf(first, best)) {
		for ; place.Pods > 0 && missing > 0; place.Pods, missing = place.Pods-1, missing-1 {
			f.take(span, best[place.Node], need.Each)
			f.charge(span, first.Pod)
		}
	}
	return model.Start{At: inWholeSeconds(start)}
}

// domainsFor returns the nodes that the members may use: in each domain, if they must share one.
func (f *forecast) domainsFor(ctx context.Context, g *goal, members []*member) (domains [][]*ledger.Node) {
	p, first := f.planner, members[0]
	usable := p.placer.SelectsSometime(ctx, first.Subject)
	if first.UsesClaims() {
		before := p.placer.Work()
		usable = p.placer.Reachable(ctx, first.Subject).Has
		f.work += p.placer.Work() - before
	}
	all := []domain.Domain{{Nodes: p.placer.Nodes()}}
	if g.sharesDomains() {
		at := slices.Index(g.members, first)
		for _, group := range g.root.Subgroups {
			if len(group.Members) >= len(members) && slices.Contains(group.Members, at) {
				all = slices.DeleteFunc(slices.Clone(p.splits.Of(&all[0], group.Keys)), func(d domain.Domain) bool { return g.rulesOut(group, &d) })
				break
			}
		}
	}
	for _, d := range all {
		f.work += workPerEstimate * len(d.Nodes)
		domains = append(domains, slices.DeleteFunc(slices.Clone(d.Nodes), func(node *ledger.Node) bool { return !usable(node) }))
	}
	return domains
}

func (f *forecast) linesOf(m *member, nodes []*ledger.Node) []*timeline.Line {
	lines := make([]*timeline.Line, len(nodes))
	for i, node := range nodes {
		lines[i] = f.lineOf(node).Barring(f.planner.placer.Closed(m.Subject, node))
		f.work += lines[i].Steps()
	}
	return lines
}

func (f *forecast) lineOf(node *ledger.Node) *timeline.Line {
	if f.nodes[node.Slot] == nil {
		line := timeline.NewLine(f.now, f.ruler.free(node, nil))
		if node.Timed+len(node.Kept) > 0 {
			for claim := range node.Claims() {
				if f.work += workPerEstimate; claim.State() == ledger.Booked {
					line.Give(timeline.Span{Until: claim.Keep.Start.At}, f.ruler.of(claim))
				}
				if end := f.endOf(claim); !end.IsZero() && (claim.Reservation == "" || claim.Keep != nil) {
					line.Give(timeline.Span{From: end}, f.ruler.of(claim))
				}
			}
		}
		f.nodes[node.Slot] = line
	}
	return f.nodes[node.Slot]
}

// endOf is when a claim's room falls free, or zero. A pod that is long past its end has none.
func (f *forecast) endOf(claim *ledger.Claim) time.Time {
	if claim.State() == ledger.Held {
		return f.now
	}
	if span := claim.Pod.Span(); span.Exists() {
		return span.Until
	}
	end := model.Earlier(claim.Pod.Lifetime.End(startOf(claim, f.now)), f.planner.evictions.leavesBy(claim.Pod))
	if end.After(f.now) {
		return end
	}
	if end = end.Add(gracePeriodOf(claim.Pod) + overstay); end.After(f.now) {
		return end
	}
	return time.Time{}
}

func (f *forecast) take(span timeline.Span, node *ledger.Node, room timeline.Room) {
	f.lineOf(node).Take(span, room)
	f.taken.Insert(node)
}

func (f *forecast) charge(span timeline.Span, pod *model.Pod) {
	for _, line := range f.quotasOf(pod) {
		line.Take(span, f.ruler.axes.Of(pod.Requests))
		f.work += line.Steps()
	}
}

// quotasOf returns the lines of the pod's quota and those above it, each up to its max.
func (f *forecast) quotasOf(pod *model.Pod) (lines []*timeline.Line) {
	home := f.planner.ledger.Quotas.HomeOf(pod)
	if !home.Real() {
		return nil
	}
	if f.quotas == nil {
		f.quotas = map[quota.Home]*timeline.Line{}
		f.chargeClaims()
	}
	for above := range home.Lineage() {
		if f.quotas[above] == nil {
			most := make(timeline.Room, len(f.ruler.axes))
			for i, name := range f.ruler.axes {
				if amount, limited := above.Max(name); limited {
					most[i] = min(amount, timeline.Unlimited)
				} else {
					most[i] = timeline.Unlimited
				}
			}
			f.quotas[above] = timeline.NewLine(f.now, most)
		}
		lines = append(lines, f.quotas[above])
	}
	return lines
}

// chargeClaims rounds ends up to the minute, so that a quota with many pods has few steps.
func (f *forecast) chargeClaims() {
	for node := range f.planner.ledger.Nodes() {
		for claim := range node.Claims() {
			end := f.endOf(claim)
			if f.work += workPerEstimate; end.Equal(f.now) {
				continue
			}
			if !end.IsZero() {
				end = end.Add(time.Minute - 1).Truncate(time.Minute)
			}
			for _, line := range f.quotasOf(claim.Pod) {
				line.Take(timeline.Span{From: claim.Pod.Span().From, Until: end}, f.ruler.axes.Of(claim.Held))
			}
		}
	}
}
