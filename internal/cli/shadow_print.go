package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/shadow"
)

// maxShadowRows is how many of the latest differences of each kind are printed as text.
const maxShadowRows = 30

func printShadowReport(p *page, r *shadow.Report) {
	if len(r.Schedulers) == 0 {
		p.linef(0, "No pod has named one of these schedulers. Check --scheduler-names.")
		return
	}
	p.linef(0, "Watched %s for %s: %s bound, %d evicted.", strings.Join(r.Schedulers, " and "),
		duration.HumanDuration(r.Until.Sub(r.From)), model.Count(r.Bound, "pod"), r.Evictions.Total())

	p.heading("Jobs that waited, and that Berth would have started")
	printLatest(p, []string{"NAMESPACE", "JOB", "PODS", "LASTED", "BERTH WOULD HAVE USED"}, r.Waited.Jobs, func(job shadow.Job) []span {
		return append(jobCells(job), plain(roomFor(job)))
	})
	p.heading("Pods that ran, and that Berth would have refused")
	printLatest(p, []string{"NAMESPACE", "JOB", "PODS", "LASTED", "REASON"}, r.Refused.Jobs, func(job shadow.Job) []span {
		return append(jobCells(job), plain(job.Message))
	})
	p.heading("Evictions that Berth would not have made")
	printLatest(p, []string{"NAMESPACE", "POD", "NODE", "AT", "WHY NOT"}, r.Evictions.Pods, func(e shadow.Eviction) []span {
		return []span{plain(e.Object.Namespace), plain(e.Object.Name), plain(e.Node), plain(model.FormatTime(e.At)), plain(whyNot(e))}
	})
	if agreed := r.Evictions.ByVerdict[shadow.Agreed]; agreed > 0 {
		p.line(itemIndent, styled(faint, fmt.Sprintf("Berth agrees with %s.", model.Count(agreed, "eviction"))))
	}
	if left := r.Evictions.ByVerdict[shadow.NotJudged]; left > 0 {
		p.line(itemIndent, styled(yellow, fmt.Sprintf("%s could not be judged.", model.Count(left, "eviction"))))
	}
}

func printLatest[T any](p *page, header []string, items []T, row func(T) []span) {
	if len(items) == 0 {
		p.line(itemIndent, styled(green, "None."))
		return
	}
	earlier := max(len(items)-maxShadowRows, 0)
	var rows [][]span
	for _, item := range items[earlier:] {
		rows = append(rows, row(item))
	}
	if p.table(itemIndent, header, rows); earlier > 0 {
		p.line(itemIndent, styled(faint, fmt.Sprintf("Not shown: %d earlier. Add -o json to see them.", earlier)))
	}
}

func jobCells(job shadow.Job) []span {
	lasted := duration.HumanDuration(job.Until.Sub(job.From))
	if job.Ongoing {
		lasted += " so far"
	}
	return []span{plain(orNone(job.Object.Namespace)), plain(kindAndName(job.Object)), plain(strconv.Itoa(job.Pods)), plain(lasted)}
}

func kindAndName(object replica.Key) string {
	return strings.ToLower(string(object.Kind)) + "/" + object.Name
}

func roomFor(job shadow.Job) string {
	if job.Evictions > 0 {
		return "the room of " + model.Count(job.Evictions, "evicted pod")
	}
	return "free room"
}

func whyNot(e shadow.Eviction) string {
	switch e.Verdict {
	case shadow.JobWouldWait:
		return fmt.Sprintf("it was evicted for %s, which no evictions would let start: %s", e.For, e.Message)
	case shadow.NotNeeded:
		return fmt.Sprintf("it was evicted for %s, which can start without an eviction", e.For)
	}
	names := make([]string, len(e.Instead))
	for i, victim := range e.Instead {
		names[i] = victim.Namespace + "/" + victim.Name
	}
	return fmt.Sprintf("for %s, Berth would have evicted %s instead", e.For, some(names))
}

// shadowLog prints a line for each thing as it happens.
type shadowLog struct{ w io.Writer }

func (l shadowLog) printf(format string, args ...any) {
	p := newPage(l.w)
	p.linef(0, format, args...)
	_ = p.flush() // The report matters more than its log.
}

func (l shadowLog) found(news shadow.News) {
	for _, job := range news.Waited {
		l.printf("%s Waits: %s: Berth would have started %s in %s", model.FormatTime(job.From), job.Object, model.Count(job.Pods, "pod"), roomFor(job))
	}
	for _, job := range news.Refused {
		l.printf("%s Runs: %s: Berth would have refused %s: %s", model.FormatTime(job.From), job.Object, model.Count(job.Pods, "pod"), job.Message)
	}
	for _, e := range news.Evictions {
		l.printf("%s Evicted: %s: %s", model.FormatTime(e.At), e.Object, whyNot(e))
	}
}

func (l shadowLog) stalled(err error) {
	if err == nil {
		l.printf("The cluster is being followed again.")
	} else {
		l.printf("Warning: nothing is judged until the cluster can be followed again: %v", err)
	}
}
