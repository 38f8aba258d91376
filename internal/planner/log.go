package planner

import (
	"context"
	"fmt"
	"math"
	"strings"

	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/ledger"
)

// log says why this node, and why these victims.
func (a *attempt) log(ctx context.Context) {
	log := klog.FromContext(ctx).V(4)
	if !log.Enabled() {
		return
	}
	d := &a.decision
	log = log.WithValues("job", a.job.String())
	for _, choice := range d.Placed {
		log.Info("Chose a node", "pod", choice.Pod.Ref, "node", choice.Node.Name, "why", choice.Why.String())
	}
	if d.Shortfall != nil {
		log.Info("Found no free room", "reason", d.Shortfall.String())
	} else {
		for _, refused := range d.Refused {
			log.Info("Found no free room", "pod", refused.Pod.Ref, "reason", refused.Reason.String())
		}
	}
	if d.Obstacles.CutShort {
		log.Info("Cut the search short, to go on later", "domainsTried", a.job.Progress.domainsTried())
	}
	if a.next == nil {
		return
	}

	verb := map[ledger.ClaimState]string{ledger.Nominated: "Nominated a node", ledger.Held: "Holding room", ledger.Booked: "Booked room"}[d.Keep.State]
	for _, assigned := range a.next.assignments {
		log.Info(verb, "pod", assigned.Pod.Ref, "node", assigned.Node.Name)
	}
	if start := d.Keep.Start; start.Known() {
		log.Info("Planned a start", "at", start.At, "promised", start.Promised)
	}
	for _, u := range a.next.units {
		for _, victim := range u.victims {
			about := log.WithValues("pod", victim.Pod.Ref, "node", victim.Node.Name, "lacking", u.reason.lacking)
			if victim.Cause == "" {
				about.Info("Counting on a pod to leave", "by", victim.Pod.End())
			} else {
				about.Info("Chose a victim", "cause", victim.Cause, "priority", victim.priority, "withGroup", u.group)
			}
		}
	}
	if len(d.Victims) > 0 {
		log.Info("These victims cost the least of those tried", "cost", a.next.cost.String())
	}
}

func (c *cost) String() string {
	parts := []string{fmt.Sprintf("%d protected pods, %d past a budget, %d quotas below their share, %d gangs broken", c.protected, c.budgets, c.shares, c.gangs)}
	if top := c.tiers[0]; top.level > 0 {
		parts = append(parts, fmt.Sprintf("highest priority %d", top.level+math.MinInt32-1))
	}
	return strings.Join(parts, ", ")
}
