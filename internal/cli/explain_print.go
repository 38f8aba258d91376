package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

const (
	itemIndent   = 2
	detailIndent = 5
)

func printExplanation(p *page, e *advice.Explanation, now time.Time) {
	name := styled(bold, e.Object.String())
	switch e.State {
	case advice.Finished:
		printEnding(p, e, now)
	case advice.Placed:
		p.line(0, name, plain(" is not waiting for the scheduler: it is "), styled(green, "on "+nodesOf(*e.Outcome)), plain("."))
		printBroken(p, e.Broken)
	case advice.Booked:
		p.line(0, name, plain(" waits for its start time: it has room "), styled(green, "on "+nodesOf(*e.Outcome)), plain("."))
		p.linef(0, "%s", e.Reported)
	case advice.Fits:
		printFits(p, e, now)
	case advice.Waiting:
		p.line(0, name, plain(" is "), styled(yellow, "waiting"), plain("."))
		printJob(p, e, now)
		printObstacles(p, e)
		printSuggestions(p, e, now)
	}
	printEvictions(p, e.History, now)
	printMislabelled(p, e.Mislabelled)
}

func printBroken(p *page, gangs []advice.BrokenGang) {
	const few = 10
	for _, gang := range gangs[:min(len(gangs), few)] {
		p.line(0, styled(red, sentence(gang.String())))
	}
	if len(gangs) > few {
		p.linef(0, "So are %d more.", len(gangs)-few)
	}
}

func printBacklog(p *page, b *advice.Backlog) {
	facts := []string{fmt.Sprintf("%d of its pods wait, and ask for %s in all", b.Members, requestsOf(b.Requests))}
	if b.Fit > 0 {
		facts = append(facts, fmt.Sprintf("%d of them can start now", b.Fit))
	}
	if b.Running > 0 {
		facts = append(facts, fmt.Sprintf("%d running", b.Running))
	}
	if b.NotCreated > 0 {
		facts = append(facts, fmt.Sprintf("%d yet to be created", b.NotCreated))
	}
	p.linef(0, "%s.", strings.Join(facts, "; "))
}

func printMislabelled(p *page, problems []advice.Problem) {
	if len(problems) > 0 {
		p.heading("Running outside the quota that they name; their replacements will wait")
		printProblems(p, problems)
	}
}

func printFits(p *page, e *advice.Explanation, now time.Time) {
	verdict, outlook := styled(green, "the cluster has room for it"), "If it does not start in a moment"
	if evictions := e.Outcome.Evictions; len(evictions) > 0 {
		verdict, outlook = styled(yellow, "it can start by evicting "+advice.Count(len(evictions), "pod")), "They must leave first. If it then does not start"
		if slices.ContainsFunc(evictions, func(victim advice.Eviction) bool { return victim.Cause == policy.ByReclaim }) {
			outlook = "Borrowed room is taken back once the job has waited for delayEvictTime. If it then does not start"
		}
	}
	p.line(0, styled(bold, e.Object.String()), plain(" is waiting, but "), verdict, plain("."))
	printJob(p, e, now)
	p.line(0)
	printOutcome(p, 0, *e.Outcome)
	if e.Reported != "" {
		p.linef(0, "The scheduler last said: %s", e.Reported)
	}
	p.linef(0, "%s, check that the scheduler is running, and has this configuration.", outlook)
}

func printJob(p *page, e *advice.Explanation, now time.Time) {
	printBroken(p, e.Broken)
	job := e.Job
	if job == nil {
		return
	}
	if e.Backlog != nil {
		printBacklog(p, e.Backlog)
	}
	facts := []string{"asks for " + requestsOf(job.Requests), fmt.Sprint("priority ", job.Priority)}
	if job.Unranked {
		facts[1] = "no priority"
	}
	if job.Quota != "" {
		facts = append(facts, "quota "+job.Quota)
	}
	if len(job.Pools) > 0 {
		facts = append(facts, describePools(job.Pools))
	}
	if job.Position > 0 {
		facts = append(facts, fmt.Sprintf("number %d in the queue", job.Position))
	}
	if len(job.HeldOn) > 0 {
		facts = append(facts, "holds room on "+some(job.HeldOn))
	}
	facts = append(facts, "created "+ageOf(*job, now)+" ago")
	subject := "It"
	if len(job.Gangs) > 0 {
		subject = fmt.Sprintf("Gang %s (%s waiting)", strings.Join(job.Gangs, " + "), advice.Count(job.Members, "member"))
	} else if job.Object != e.Object {
		subject = job.Object.String()
	}
	if e.Backlog != nil {
		subject = "The next, " + subject + ","
	}
	p.linef(0, "%s %s.", subject, strings.Join(facts, "; "))
	if e.Backlog == nil {
		printStart(p, 0, "Its start", job.Start, now)
	} else {
		printStart(p, 0, "The start of the next", job.Start, now)
		printStart(p, 0, "The start of the last", e.Backlog.LastStart, now)
	}
}

func requestsOf(requests corev1.ResourceList) string {
	if len(requests) == 0 {
		return "no resources"
	}
	return advice.Amounts(requests)
}

func ageOf(job advice.Job, now time.Time) string {
	return duration.HumanDuration(max(now.Sub(job.Created), 0))
}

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
			rows = append(rows, []span{plain(advice.Count(objection.Nodes, "node")), plain(objection.Words())})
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
			ends = "ends within " + duration.HumanDuration(max(pod.Ends.Sub(now), 0))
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

func causeOf(eviction advice.Eviction) string {
	switch eviction.Cause {
	case policy.ByPriority:
		return fmt.Sprint("priority ", eviction.Priority)
	case policy.ByReclaim:
		return "borrowed room"
	case policy.ByInterruption:
		return "interruptible"
	case policy.ByOverrun:
		return "past its run time"
	case policy.ByMove:
		return "moved elsewhere"
	case policy.ByBrokenGang:
		return "broken gang"
	}
	return string(eviction.Cause)
}

func nodesOf(outcome advice.Outcome) string {
	var nodes []string
	for _, placement := range outcome.Placements {
		nodes = append(nodes, placeOf(placement.Node, placement.Reservation, placement.Adopts))
	}
	return tally(nodes)
}

func placeOf(node, reservation string, adopts []advice.Object) string {
	if len(adopts) > 0 {
		names := make([]string, len(adopts))
		for i, pod := range adopts {
			names[i] = nameOf(pod)
		}
		return fmt.Sprintf("%s (adopting %s)", node, some(names))
	}
	if reservation == "" {
		return node
	}
	return fmt.Sprintf("%s (Reservation %s)", node, reservation)
}

// tally lists each name once, with how often it comes if that is more than once.
func tally(names []string) string {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(names)))
	for i, name := range distinct {
		if counts[name] > 1 {
			distinct[i] = fmt.Sprintf("%s ×%d", name, counts[name])
		}
	}
	return some(distinct)
}

func nameOf(object advice.Object) string {
	return model.Ref{Namespace: object.Namespace, Name: object.Name}.String()
}
