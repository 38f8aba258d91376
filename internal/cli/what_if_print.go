package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

func printForecast(p *page, f *advice.Forecast, now time.Time) {
	var total, waiting int
	for _, workload := range merged(f.Workloads) {
		total, waiting = total+len(workload.Members), waiting+printWorkload(p, workload, now)
	}
	printBroken(p, f.Broken)
	if len(f.Evictions) > 0 {
		p.heading("Would be evicted")
		var rows [][]span
		for _, e := range f.Evictions {
			rows = append(rows, []span{styled(red, nameOf(e.Object)), plain(e.Node), plain(causeOf(e)), plain(e.For)})
		}
		p.table(itemIndent, []string{"POD", "NODE", "WHY", "FOR"}, rows)
	}
	if len(f.AlsoPlaced) > 0 {
		var names []string
		for _, placement := range f.AlsoPlaced {
			names = append(names, nameOf(placement.Object))
		}
		p.heading("Waiting now, and would start too")
		p.linef(itemIndent, "%s", some(names))
	}
	printRisks(p, f.Risks)
	if len(f.Problems) > 0 {
		p.heading("Problems")
		printProblems(p, f.Problems)
	}
	if p.text.Len() > 0 {
		p.line(0)
	}
	for _, note := range f.Notes {
		p.line(0, styled(faint, note))
	}
	switch {
	case total == 0:
		p.line(0, styled(green, "Nothing needs a node."))
	case waiting == 0:
		p.line(0, styled(green, "All would be placed."))
	default:
		p.line(0, styled(yellow, fmt.Sprintf("%d of %d would wait.", waiting, total)))
	}
}

func printRisks(p *page, risks []advice.Risk) {
	const few = 8
	if len(risks) > 0 {
		p.heading("Put at risk")
	}
	for _, r := range risks {
		consequence := "Other quotas may take that back by evicting pods of these, likeliest first:"
		if r.Limit == quota.LimitMax {
			consequence = "Until its use falls, none of its pods starts or is replaced. That concerns:"
		}
		p.line(itemIndent, plain(fmt.Sprintf("Quota %s would use %s %s, ", r.Quota.Name, &r.Used, r.Resource)),
			styled(red, fmt.Sprintf("%s over its %s of %s", &r.Over, r.Limit, &r.To)), plain(". "+consequence))
		var rows [][]span
		for _, w := range r.Workloads[:min(len(r.Workloads), few)] {
			rows = append(rows, []span{
				plain(w.Object.String()), plain(model.Count(w.Pods, "pod")), plain(fmt.Sprintf("%s %s", &w.Used, r.Resource)), plain(fmt.Sprint("priority ", w.Priority)),
			})
		}
		if p.table(detailIndent, nil, rows); len(r.Workloads) > few {
			p.linef(detailIndent, "and %d more", len(r.Workloads)-few)
		}
	}
}

// merged makes one workload of the pods of a gang or an owner.
func merged(workloads []advice.Workload) (all []advice.Workload) {
	index := map[advice.Object]int{}
	for _, w := range workloads {
		object := cmp.Or(w.PartOf, w.Object)
		i, known := index[object]
		if !known {
			i, index[object], all = len(all), len(all), append(all, advice.Workload{Object: object})
		}
		all[i].Members = append(all[i].Members, w.Members...)
	}
	return all
}

// printWorkload counts the members that wait.
func printWorkload(p *page, w advice.Workload, now time.Time) (waiting int) {
	var nodes []string
	for _, member := range w.Members {
		if member.Obstacle == nil {
			nodes = append(nodes, placeOf(member.Node, member.Reservation, member.Adopts))
		} else {
			waiting++
		}
	}
	name := styled(bold, w.Object.String())
	if w.Object.Kind == model.KindNode {
		name = styled(bold, "The pods of node "+w.Object.Name)
	}
	switch {
	case len(w.Members) == 0:
		p.line(0, name, plain(": none to place"))
	case len(w.Members) == 1 && waiting == 0:
		p.line(0, name, plain(": "), styled(green, "would go to "+nodes[0]))
	case waiting == 0:
		p.line(0, name, plain(": "), styled(green, fmt.Sprintf("all %d would be placed", len(nodes))), plain(", on "+tally(nodes)))
	case len(nodes) == 0:
		p.line(0, name, plain(": "), styled(yellow, "would wait"))
	default:
		p.line(0, name, plain(": "), styled(yellow, fmt.Sprintf("%d of %d would wait", waiting, len(w.Members))), plain("; the rest would go to "+tally(nodes)))
	}
	if len(nodes) > 0 && !w.Members[0].From.IsZero() {
		p.linef(itemIndent, "Its room would be booked from %s.", model.FormatTime(w.Members[0].From))
	}
	printReasons(p, w.Members, now)
	return waiting
}

// printReasons gives one reason for each workload: that of its first member to wait. A quota that
// only counts waiting pods gives way to what those wait for. Pods that are not created yet come apart.
func printReasons(p *page, members []advice.Fate, now time.Time) {
	const few = 10
	type key struct {
		workload  advice.Object
		uncreated bool
	}
	type group struct {
		advice.Fate
		names []string
	}
	var groups []*group
	byKey := map[key]*group{}
	for _, member := range members {
		if member.Obstacle == nil {
			continue
		}
		member.Obstacle = cmp.Or(member.Behind, member.Obstacle)
		k := key{member.Workload, member.Obstacle.Kind == advice.ByOperator}
		g := byKey[k]
		if g == nil {
			g = &group{Fate: member}
			byKey[k], groups = g, append(groups, g)
		}
		if g.Obstacle.CountsWaiting() && member.Obstacle.Kind == advice.ByNodes {
			g.Fate = member
		}
		g.names = append(g.names, nameOf(member.Object))
	}
	for _, g := range groups[:min(len(groups), few)] {
		if len(groups) > 1 || g.Workload.Kind != "" {
			p.line(itemIndent, styled(faint, some(g.names)+":"))
		}
		p.linef(itemIndent, "%s", sentence(g.Obstacle.Summary))
		printFigures(p, detailIndent, *g.Obstacle)
		printStart(p, itemIndent, "Its start", g.Start, now)
	}
	if len(groups) > few {
		p.linef(itemIndent, "and %d more, which -o json lists", len(groups)-few)
	}
}
