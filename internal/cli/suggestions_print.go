package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/internal/advice"
)

func printSuggestions(p *page, e *advice.Explanation, now time.Time) {
	whom := "it"
	if b := e.Backlog; b != nil {
		printAlternatives(p, b.Suggestions, fmt.Sprintf("all %d", b.Members), now)
		whom = "the next"
	}
	printAlternatives(p, e.Suggestions, whom, now)
	if e.Incomplete {
		p.line(0)
		p.linef(0, "The search ran out of time. A longer --search-time may find more.")
	} else if len(e.Suggestions) == 0 && e.Obstacles[len(e.Obstacles)-1].Kind == advice.ByNodes {
		p.line(0)
		p.linef(0, "No change to nodes, quotas, requests or tolerations let it run in a trial.")
	}
}

func printAlternatives(p *page, suggestions []advice.Suggestion, whom string, now time.Time) {
	if len(suggestions) > 1 {
		p.heading("Any one of these would let " + whom + " run")
	} else if len(suggestions) == 1 {
		p.heading("This would let " + whom + " run")
	}
	for i, suggestion := range suggestions {
		var summaries []string
		for _, change := range suggestion.Changes {
			summaries = append(summaries, change.Summary)
		}
		p.line(itemIndent, plain(fmt.Sprintf("%d. ", i+1)), styled(green, sentence(strings.Join(summaries, ", and "))))
		for _, change := range suggestion.Changes {
			printAwaited(p, change.Pods, now)
		}
		printOutcome(p, detailIndent, suggestion.Outcome)
	}
}

func printAwaited(p *page, pods []advice.AwaitedPod, now time.Time) {
	const few = 8
	var rows [][]span
	for _, pod := range pods[:min(len(pods), few)] {
		ends := "no deadline"
		if !pod.Ends.IsZero() {
			ends = "ends within " + between(now, pod.Ends)
		}
		rows = append(rows, []span{plain(nameOf(pod.Object)), plain("on " + pod.Node), plain(ends)})
	}
	p.table(detailIndent, nil, rows)
	if len(pods) > few {
		p.linef(detailIndent, "and %d more", len(pods)-few)
	}
}

func printOutcome(p *page, indent int, outcome advice.Outcome) {
	text := "It would go to " + nodesOf(outcome)
	if len(outcome.Evictions) == 0 {
		p.linef(indent, "%s.", text)
		return
	}
	var victims []string
	for _, eviction := range outcome.Evictions {
		victims = append(victims, fmt.Sprintf("%s (%s)", nameOf(eviction.Object), causeOf(eviction)))
	}
	p.line(indent, plain(text+", "), styled(red, "evicting "+some(victims)), plain("."))
}
