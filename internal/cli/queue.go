package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

func newQueue(o *options) *cobra.Command {
	return &cobra.Command{
		Use:               "queue",
		Short:             "List what waits in order, a row for each workload, with age and reason",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			namespace, _, err := o.namespace()
			if err != nil {
				return err
			}
			var elsewhere int
			_, err = answer(cmd.Context(), o, question[advice.Queue]{
				kind: "Queue",
				ask: func(ctx context.Context, s *session) (*advice.Queue, error) {
					queue, err := s.Queue(ctx)
					if err == nil && !o.allNamespaces {
						outside := func(o advice.Object) bool { return o.Namespace != "" && o.Namespace != namespace }
						elsewhere = len(queue.Workloads)
						queue.Jobs = slices.DeleteFunc(queue.Jobs, func(job advice.QueuedJob) bool { return outside(job.Object) })
						queue.Workloads = slices.DeleteFunc(queue.Workloads, func(w advice.QueuedWorkload) bool { return outside(w.Object) })
						queue.Broken = slices.DeleteFunc(queue.Broken, func(gang advice.BrokenGang) bool { return outside(gang.Object) })
						elsewhere -= len(queue.Workloads)
						queue.Mislabelled = problemsIn(namespace, queue.Mislabelled)
					}
					return queue, err
				},
				print: func(p *page, queue *advice.Queue, now time.Time) {
					printQueue(p, queue, now, o.allNamespaces)
					if elsewhere > 0 {
						p.line(0, styled(faint, fmt.Sprintf("Not shown: %s outside namespace %s. Add -A to see all.", model.Count(elsewhere, "job"), namespace)))
					}
					printMislabelled(p, queue.Mislabelled)
				},
			})
			return err
		},
	}
}

func problemsIn(namespace string, problems []advice.Problem) (kept []advice.Problem) {
	for _, problem := range problems {
		problem.Objects = slices.DeleteFunc(problem.Objects, func(o advice.Object) bool { return o.Namespace != "" && o.Namespace != namespace })
		if len(problem.Objects) > 0 {
			kept = append(kept, problem)
		}
	}
	return kept
}

func printQueue(p *page, queue *advice.Queue, now time.Time, withNamespace bool) {
	const namespaceColumn, startColumn = 1, 7
	header := []string{"#", "NAMESPACE", "JOB", "MEMBERS", "PRIORITY", "QUOTA", "AGE", "START", "REASON"}
	rows := make([][]span, len(queue.Workloads))
	for i, job := range queue.Workloads {
		rows[i] = []span{
			plain(strconv.Itoa(job.Position)), plain(orNone(job.Object.Namespace)), plain(kindAndName(job.Object)),
			plain(strconv.Itoa(job.Members)), plain(priorityOf(job.Job)), plain(orNone(job.Quota)), plain(between(job.Created, now)), startCell(job.Start), reasonOf(job),
		}
	}
	drop := func(column int) {
		header = slices.Delete(header, column, column+1)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
	if !slices.ContainsFunc(queue.Workloads, func(w advice.QueuedWorkload) bool { return w.Start != nil }) {
		drop(startColumn)
	}
	if !withNamespace {
		drop(namespaceColumn)
	}
	if len(rows) == 0 {
		p.linef(0, "No jobs are waiting.")
	} else {
		p.table(0, header, rows)
	}
	printBroken(p, queue.Broken)
	if queue.OtherSchedulers > 0 {
		p.line(0, styled(faint, fmt.Sprintf("Not shown: %s of other schedulers.", model.Count(queue.OtherSchedulers, "job"))))
	}
}

func reasonOf(w advice.QueuedWorkload) span {
	var text string
	if len(w.Broken) > 0 {
		text = "broken; "
	}
	switch {
	case w.Obstacle != nil:
		if w.Fit > 0 {
			text += fmt.Sprintf("%d can start; for the rest, ", w.Fit)
		}
		if text += w.Obstacle.Summary; len(w.HeldOn) > 0 {
			text += "; room is held for it on " + some(w.HeldOn)
		}
		return plain(text)
	case w.Evictions > 0:
		return styled(yellow, text+"it can start by evicting "+model.Count(w.Evictions, "pod"))
	}
	return styled(green, text+"the cluster has room for it")
}

func priorityOf(job advice.Job) string {
	if job.Unranked {
		return "-"
	}
	return fmt.Sprint(job.Priority)
}

func orNone(text string) string {
	if text == "" {
		return "-"
	}
	return text
}
