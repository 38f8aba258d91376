package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
)

// printEnding is for an object that needs no node any more.
func printEnding(p *page, e *advice.Explanation, now time.Time) {
	h := e.History
	if h == nil || h.Ending == "" {
		p.line(0, styled(bold, e.Object.String()), plain(" has finished, or is being deleted. It needs no node."))
		return
	}
	verdict := map[advice.Ending]span{
		advice.Succeeded: styled(green, "finished"), advice.Failed: styled(red, "failed"), advice.Gone: styled(yellow, "no longer exists"),
	}[h.Ending]
	var rest string
	if !h.At.IsZero() {
		rest += " " + ago(h.At, now)
	}
	if h.Reason != "" && h.Ending == advice.Failed {
		rest += " (" + h.Reason + ")"
	}
	if h.Ended != e.Object {
		p.line(0, styled(bold, e.Object.String()), plain(" has no members that run or wait."))
	}
	p.line(0, styled(bold, h.Ended.String()), plain(" "), verdict, plain(rest+"."))
	if h.Detail != "" {
		p.linef(0, "%s", sentence(h.Detail))
	}
}

// printEvictions gives each message once, the latest first.
func printEvictions(p *page, h *advice.History, now time.Time) {
	const few = 10
	if h == nil || len(h.Evictions) == 0 {
		return
	}
	var latest []snapshot.Eviction
	pods := map[string][]string{}
	for _, eviction := range slices.Backward(h.Evictions) {
		if pods[eviction.Message] == nil {
			latest = append(latest, eviction)
		}
		pods[eviction.Message] = append(pods[eviction.Message], eviction.Pod.Name)
	}
	p.heading(model.Count(len(h.Evictions), "pod") + " evicted")
	for _, eviction := range latest[:min(len(latest), few)] {
		slices.Sort(pods[eviction.Message])
		p.line(itemIndent, styled(faint, some(pods[eviction.Message])+", "+ago(eviction.At, now)+":"))
		p.linef(detailIndent, "%s.", strings.TrimSuffix(eviction.Message, "."))
	}
	if len(latest) > few {
		p.linef(itemIndent, "and earlier ones, which -o json lists")
	}
}
