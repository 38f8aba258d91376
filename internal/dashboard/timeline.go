package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

// span is one bar of the timeline: the members of a job that run, or those that will.
type span struct {
	Object   advice.Object   `json:"object"`
	State    spanState       `json:"state"`
	Members  int             `json:"members"`
	Requests model.Resources `json:"requests,omitempty"`
	// Holds says that room is held until it starts.
	Holds bool `json:"holds,omitempty"`
	// OneByOne says that From is only the start of the next member.
	OneByOne bool `json:"oneByOne,omitempty"`
	// Either time is absent if it is not known.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// spanState is a [roomState], or one of the constants. Each is also a class in the page's style sheet.
type spanState string

const (
	spanPromised    spanState = "promised"
	spanEstimated   spanState = "estimated"
	spanMaintenance spanState = "maintenance"
)

// spansOf returns the bars of those of a job's members that are wanted. What comes with a node has none.
func spansOf(j *job, wanted func(*member) bool) (spans []span) {
	present := span{Object: j.Object, State: spanState(j.State)}
	coming := span{Object: j.Object, State: spanEstimated, OneByOne: j.OneByOne}
	if j.Start != nil {
		if coming.From = j.Start.Time; j.Start.Promised {
			coming.State = spanPromised
		}
	}
	for _, m := range j.members {
		switch pod := m.pod; {
		case !wanted(m) || pod.Tenure.DaemonSet || pod.Tenure.Static:
		case m.node != "" && pod.Reservation != nil:
			present.add(pod, cmp.Or(pod.Reservation.Start, pod.Created), pod.Reservation.Expires)
		case m.node != "":
			present.add(pod, pod.Started(), pod.End())
		case m.keptOn != "" && m.keeps() == booked:
			coming.State = spanState(booked)
			coming.add(pod, pod.Span().From, pod.Span().Until)
		case j.Start != nil:
			coming.add(pod, coming.From, pod.Lifetime.End(coming.From))
			coming.Holds = coming.Holds || m.keptOn != ""
		case m.keptOn != "":
			coming.add(pod, time.Time{}, time.Time{})
			coming.Holds = true
		}
	}
	if coming.OneByOne {
		coming.To = time.Time{}
	}
	return slices.DeleteFunc([]span{present, coming}, func(s span) bool { return s.Members == 0 })
}

// add widens a bar, which has an end only if every member does.
func (s *span) add(pod *model.Pod, from, to time.Time) {
	if s.Members == 0 {
		s.Requests, s.To = model.Resources{}, to
	}
	s.Members, s.From, s.To = s.Members+1, model.Earlier(s.From, from), model.Later(s.To, to)
	s.Requests.Add(pod.Requests)
}

// maintenanceOf returns one bar for each window, under the first node that has it.
func maintenanceOf(nodes []*nodeDetail, search string) (spans []span) {
	index := map[model.Window]int{}
	for _, d := range nodes {
		if !d.maintenance.Exists() || !strings.Contains(d.Name, strings.TrimPrefix(strings.ToLower(search), "node/")) {
			continue
		}
		if _, known := index[d.maintenance]; !known {
			index[d.maintenance] = len(spans)
			spans = append(spans, span{Object: nodeObject(d.Name), State: spanMaintenance, From: d.maintenance.From, To: d.maintenance.Until})
		}
		spans[index[d.maintenance]].Members++
	}
	return spans
}

// inTimeOrder puts first the bars that have a time ahead, by that time, then holds without one, then what has no end.
func inTimeOrder(spans []span, now time.Time) []span {
	next := func(s span) (rank int, at time.Time) {
		switch {
		case s.From.After(now):
			return 0, s.From
		case !s.To.IsZero():
			return 0, s.To
		case s.Holds:
			return 1, time.Time{}
		}
		return 2, s.From
	}
	slices.SortStableFunc(spans, func(x, y span) int {
		xRank, xAt := next(x)
		yRank, yAt := next(y)
		return cmp.Or(xRank-yRank, xAt.Compare(yAt), x.From.Compare(y.From))
	})
	return spans
}

func serveTimeline(v view, req *http.Request) (listing[span], error) {
	search, err := searchIn(req)
	if err != nil {
		return listing[span]{}, err
	}
	var spans []span
	if v.seesNodes() {
		spans = maintenanceOf(v.nodes, search)
	}
	for _, j := range find(v.visibleJobs(), search) {
		spans = append(spans, spansOf(j, func(*member) bool { return true })...)
	}
	return pageOf(inTimeOrder(spans, v.time), req)
}

// spansOn returns the bars of a node's occupants, unless none has a time.
func (v view) spansOn(d *nodeDetail) []span {
	spans, seen := maintenanceOf([]*nodeDetail{d}, ""), map[*job]bool{}
	for _, o := range d.Occupants {
		if j := v.jobOf[o.Object]; !seen[j] {
			seen[j] = true
			spans = append(spans, spansOf(v.visibleJob(j), func(m *member) bool { return m.node == d.Name || m.keptOn == d.Name })...)
		}
	}
	if !slices.ContainsFunc(spans, func(s span) bool { return s.Holds || s.From.After(v.time) || !s.To.IsZero() }) {
		return nil
	}
	return inTimeOrder(spans, v.time)
}
