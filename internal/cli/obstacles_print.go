package cli

import (
	"fmt"
	"strings"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

func printObstacles(p *page, e *advice.Explanation) {
	p.heading("What stands in the way")
	for i, obstacle := range e.Obstacles {
		p.linef(itemIndent, "%d. %s", i+1, sentence(obstacle.Summary))
		printFigures(p, detailIndent, obstacle)
	}
	if e.NodesHaveRoom {
		p.line(itemIndent, styled(green, "Beyond that, the nodes have room."))
	}
}

func printFigures(p *page, indent int, o advice.Obstacle) {
	var rows [][]span
	if o.Quota != nil {
		for _, r := range o.Quota.Resources {
			rows = append(rows, []span{
				plain(string(r.Resource)), plain(r.Used.String()), plain(r.Requested.String()), plain(r.Limit.String()), styled(red, r.Short.String()),
			})
		}
		p.table(indent, []string{"RESOURCE", "USED", "REQUESTED", strings.ToUpper(string(o.Quota.Limit)), "SHORT"}, rows)
	}
	if o.Domains != nil {
		printDomains(p, indent, o.Domains)
	}
	if o.Nodes != nil {
		for _, objection := range o.Nodes.Objections {
			rows = append(rows, []span{plain(model.Count(objection.Nodes, "node")), plain(objection.Words())})
		}
		if len(rows) > 0 {
			p.table(indent, nil, rows)
		}
		if o.Nodes.Nearest != "" && o.Domains == nil {
			p.line(indent, plain("The nearest fit, "+o.Nodes.Nearest+", is short of "), styled(red, advice.Amounts(o.Nodes.Short)), plain("."))
		}
	}
	for _, note := range o.Notes {
		p.linef(indent, "%s", sentence(note))
	}
}

func printDomains(p *page, indent int, domains *advice.DomainFigures) {
	var rows [][]span
	for _, d := range domains.Nearest {
		rows = append(rows, []span{plain(d.Name), plain(fmt.Sprintf("%d of %d", d.Fit, domains.Members)), styled(red, advice.Amounts(d.Short))})
	}
	if len(rows) > 0 {
		p.table(indent, []string{"DOMAIN", "ROOM FOR", "SHORT"}, rows)
	}
	if more := domains.Total - len(rows); more > 0 && !domains.Fixed {
		p.linef(indent, "and %d more with no more room", more)
	}
}
