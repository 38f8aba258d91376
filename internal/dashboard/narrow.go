package dashboard

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
)

// The engine's words may name any object. For a reader who may not see all, the functions here
// build answers anew from what is known to be the reader's own, so a field that nobody has
// thought of is left out.

func (v view) narrowed(whole *advice.Explanation) explanation {
	e := explanation{Explanation: &advice.Explanation{Object: whole.Object, State: whole.State, NodesHaveRoom: whole.NodesHaveRoom, Incomplete: whole.Incomplete}}
	var members []*member
	if j := v.visibleJob(v.jobOf[whole.Object]); j != nil {
		members = j.members
	}
	if whole.Outcome != nil {
		e.Outcome = new(v.outcomeOf(*whole.Outcome))
	}
	for _, o := range whole.Obstacles {
		obstacle := advice.Obstacle{Kind: o.Kind, Summary: v.summaryOf(o, members)}
		if o.Quota != nil && v.sees(o.Quota.Object) {
			obstacle.Quota = o.Quota
		}
		if o.Nodes != nil && o.Domains == nil && v.seesNodes() {
			obstacle.Nodes = &advice.NodeFigures{Total: o.Nodes.Total, Nearest: o.Nodes.Nearest, Short: o.Nodes.Short}
		}
		e.Obstacles = append(e.Obstacles, obstacle)
	}
	e.Suggestions = v.suggestionsOf(whole.Suggestions)
	e.Withheld = len(whole.Suggestions) - len(e.Suggestions)
	if b := whole.Backlog; b != nil {
		e.Backlog = &advice.Backlog{Members: b.Members, Suggestions: v.suggestionsOf(b.Suggestions)}
	}
	if h := whole.History; h != nil {
		e.History = &advice.History{Ending: h.Ending, Ended: h.Ended, At: h.At, Reason: h.Reason, Detail: h.Detail}
		for _, eviction := range h.Evictions {
			if v.sees(eviction.Pod) {
				e.History.Evictions = append(e.History.Evictions, snapshot.Eviction{Pod: eviction.Pod, At: eviction.At})
			}
		}
	}
	return e
}

// summaryOf words an obstacle for the job that has these members.
func (v view) summaryOf(o advice.Obstacle, members []*member) string {
	switch o.Kind {
	case advice.ByNodes:
		// Such a summary tells of the pod's own demands, and counts nodes.
		if o.Nodes != nil && (o.Domains == nil || v.seesNodes()) && v.namesOnlyOwn(o.Summary) {
			return o.Summary
		}
		return "the nodes that it may use have too little room for it"
	case advice.ByQuota:
		if o.Quota != nil && v.sees(o.Quota.Object) && v.namesOnlyOwn(o.Summary) {
			return o.Summary
		}
		summary := "its quota, or one above that, has too little left" + shortIn(o.Quota)
		if o.CountsWaiting() {
			summary += ", counting the pods that wait for nodes before it"
		}
		return summary
	case advice.ByFault:
		for _, m := range members {
			if faults := slices.Concat(m.pod.Faults, m.pod.Devices.Faults).Blocking(); len(faults) > 0 && m.node == "" {
				return faults.String()
			}
		}
		return "something is wrong with it, its gang or its quota: kubectl describe says what"
	case advice.ByGang:
		return "its gang, or one that is linked to it, lacks members or a PodGroup"
	case advice.ByGates:
		return "it has scheduling gates"
	case advice.ByScheduler:
		return "it names another scheduler"
	case advice.ByStartTime:
		return "it is booked for later"
	case advice.ByOperator:
		return "it has no pods that could run"
	default:
		return "it cannot be placed at present: kubectl describe says why"
	}
}

func shortIn(figures *advice.QuotaFigures) string {
	if figures == nil {
		return ""
	}
	var names []string
	for _, row := range figures.Resources {
		names = append(names, string(row.Resource))
	}
	return fmt.Sprintf(" of %s", strings.Join(names, " and "))
}

// qualifier finds what comes before each slash: a namespace, or the domain of a key or a resource.
var qualifier = regexp.MustCompile(`([a-z0-9.-]+)/`)

// namesOnlyOwn catches the gang of another namespace that the reader's is linked to. It goes by the
// reader's rights alone, so that its answer says nothing of which other names exist.
func (v view) namesOnlyOwn(text string) bool {
	return !slices.ContainsFunc(qualifier.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return !strings.Contains(match[1], ".") && !v.may(permission{model.KindPod, match[1]})
	})
}

func (v view) suggestionsOf(whole []advice.Suggestion) (suggestions []advice.Suggestion) {
	for _, s := range whole {
		if slices.ContainsFunc(s.Changes, func(c advice.Change) bool { return !v.seesChange(c) }) {
			continue
		}
		suggestion := advice.Suggestion{Outcome: v.outcomeOf(s.Outcome)}
		for _, c := range s.Changes {
			change := advice.Change{Action: c.Action, Summary: c.Summary}
			for _, pod := range c.Pods {
				if v.sees(pod.Object) {
					change.Pods = append(change.Pods, advice.AwaitedPod{Object: pod.Object})
				}
			}
			suggestion.Changes = append(suggestion.Changes, change)
		}
		suggestions = append(suggestions, suggestion)
	}
	return suggestions
}

// seesChange reports whether the reader may see all that a change's summary names.
func (v view) seesChange(c advice.Change) bool {
	switch c.Action {
	case advice.ReduceRequest, advice.DropNodeSelector, advice.DropNodeAffinity, advice.RemoveGates, advice.SetSchedulerName, advice.WaitForPods:
		return true
	case advice.RaiseQuotaMax, advice.RaiseQuotaMin, advice.AddNodes, advice.Uncordon:
		return v.sees(*c.Object)
	case advice.Tolerate:
		return v.seesNodes()
	case advice.LowerGangMin:
		return v.may(permission{model.KindPod, model.GangID(c.Name).Object().Namespace})
	default:
		return false
	}
}

// outcomeOf leaves an eviction without a name if its victim is hidden.
func (v view) outcomeOf(whole advice.Outcome) (outcome advice.Outcome) {
	for _, p := range whole.Placements {
		if v.seesNodes() && v.sees(p.Object) {
			outcome.Placements = append(outcome.Placements, advice.Placement{Object: p.Object, Node: p.Node})
		}
	}
	for _, victim := range whole.Evictions {
		var eviction advice.Eviction
		if v.sees(victim.Object) {
			eviction.Object = victim.Object
		}
		outcome.Evictions = append(outcome.Evictions, eviction)
	}
	return outcome
}
