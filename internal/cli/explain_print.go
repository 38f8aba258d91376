package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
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

func printFits(p *page, e *advice.Explanation, now time.Time) {
	verdict, outlook := styled(green, "the cluster has room for it"), "If it does not start in a moment"
	if evictions := e.Outcome.Evictions; len(evictions) > 0 {
		verdict, outlook = styled(yellow, "it can start by evicting "+model.Count(len(evictions), "pod")), "They must leave first. If it then does not start"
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
	facts = append(facts, "created "+ago(job.Created, now))
	subject := "It"
	if len(job.Gangs) > 0 {
		subject = fmt.Sprintf("Gang %s (%s waiting)", strings.Join(job.Gangs, " + "), model.Count(job.Members, "member"))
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
