package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	prometheus "github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

func newUsage(o *options) *cobra.Command {
	var since, until pastTime
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show the GPU-hours and other resources that each quota has used",
		Long: `Usage adds up what the pods of each quota and its descendants have asked for, for as
long as they had a node. It reads the record that the scheduler keeps on each quota.
With -n, it shows the quotas of that namespace.`,
		Example: `  berth usage
  berth usage --since 30d
  berth usage --since 2030-01-07 --until 2030-01-14 -o json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := answer(cmd.Context(), o, question[advice.Usage]{
				kind: "Usage", print: printUsage,
				ask: func(_ context.Context, s *session) (*advice.Usage, error) { return o.usage(s, since, until) },
			})
			return err
		},
	}
	cmd.Flags().Var(&since, "since", "Count from so long ago, such as 12h or 30d, from a date in UTC, or from an RFC 3339 time. The default is a week before --until.")
	cmd.Flags().Var(&until, "until", "Count until a time, given as for --since. The default is now, or the time of the snapshot.")
	return cmd
}

func (o *options) usage(s *session, since, until pastTime) (*advice.Usage, error) {
	const week = 7 * 24 * time.Hour
	now := s.Now().UTC()
	to := until.resolve(now)
	if to.After(now) {
		to = now
	}
	from := to.Add(-week)
	if since.text != "" {
		from = since.resolve(now)
	}
	if !from.Before(to) {
		return nil, fmt.Errorf("--since is %s, which is not before %s", from.Format(time.RFC3339), to.Format(time.RFC3339))
	}
	usage := s.Usage(from, to)
	if namespace := o.quotaNamespace(); namespace != "" {
		usage.Quotas = slices.DeleteFunc(usage.Quotas, func(q advice.QuotaUsage) bool { return q.Object.Namespace != namespace })
	}
	s.basis.Warnings = append(s.basis.Warnings, gapsIn(usage, now)...)
	return usage, nil
}

// gapsIn says where the records fall short of the question.
func gapsIn(usage *advice.Usage, now time.Time) (warnings []string) {
	days := model.Resolutions[len(model.Resolutions)-1].Kept - 1
	oldestDay := now.AddDate(0, 0, -days).Truncate(24 * time.Hour)
	var recorded, blurred bool
	var unrecordable []string
	for _, q := range usage.Quotas {
		if !q.Recordable() {
			unrecordable = append(unrecordable, q.Path[len(q.Path)-1])
		} else if !q.RecordedSince.IsZero() {
			inTotalOnly := func(t time.Time) bool { return t.After(q.RecordedSince) && t.Before(oldestDay) }
			recorded, blurred = true, blurred || inTotalOnly(usage.Since) || inTotalOnly(usage.Until)
		}
	}
	if len(unrecordable) > 0 {
		warnings = append(warnings, "no record is kept on scheduler-plugins' quotas, so only the scheduler's metrics count "+some(unrecordable))
	}
	if !recorded && len(usage.Quotas) > len(unrecordable) {
		warnings = append(warnings, "no quota has a record yet; Berth's scheduler begins one when a quota is first used")
	}
	if blurred {
		warnings = append(warnings, fmt.Sprintf("what was used more than %d days ago is known only in total, and is taken to be even", days))
	}
	return warnings
}

func printUsage(p *page, usage *advice.Usage, _ time.Time) {
	if len(usage.Quotas) == 0 {
		p.linef(0, "There are no quotas.")
		return
	}
	const minute = "2006-01-02 15:04"
	p.linef(0, "Resource-hours from %s to %s UTC.", usage.Since.Format(minute), usage.Until.Format(minute))
	p.line(0)
	resources, others := []corev1.ResourceName{model.GPUs, corev1.ResourceCPU, corev1.ResourceMemory}, sets.New[corev1.ResourceName]()
	for _, q := range usage.Quotas {
		others = others.Union(sets.KeySet(q.Hours))
	}
	resources = append(resources, sets.List(others.Delete(resources...))...)

	header := []string{"QUOTA"}
	for _, name := range resources {
		title, _ := usageColumn(name)
		header = append(header, title)
	}
	var rows [][]span
	for _, q := range usage.Quotas {
		depth := len(q.Path) - 1
		row := []span{plain(strings.Repeat("  ", depth) + q.Path[depth])}
		for _, name := range resources {
			if _, unit := usageColumn(name); q.RecordedSince.IsZero() {
				row = append(row, plain("-"))
			} else {
				row = append(row, plain(fmt.Sprintf("%.1f", q.Hours[name]/unit)))
			}
		}
		if q.RecordedSince.After(usage.Since) {
			row = append(row, styled(faint, "recorded since "+q.RecordedSince.Format(minute)))
		}
		rows = append(rows, row)
	}
	p.table(0, header, rows)
}

func usageColumn(name corev1.ResourceName) (title string, unit float64) {
	if title = strings.ToUpper(string(name)); model.CountsBytes(name) {
		return title + " (GiB)", 1 << 30
	}
	return title, 1
}

// pastTime is a flag that gives a time, or how long ago it was.
type pastTime struct {
	text string
	at   *time.Time
	ago  time.Duration
}

func (t *pastTime) String() string { return t.text }
func (*pastTime) Type() string     { return "time" }

func (t *pastTime) Set(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			*t = pastTime{text: text, at: &at}
			return nil
		}
	}
	ago, err := prometheus.ParseDuration(text)
	if err != nil {
		return errors.New("must be a duration such as 12h or 30d, a date such as 2030-01-07, or an RFC 3339 time")
	}
	*t = pastTime{text: text, ago: time.Duration(ago)}
	return nil
}

func (t *pastTime) resolve(now time.Time) time.Time {
	if t.at != nil {
		return t.at.UTC()
	}
	return now.Add(-t.ago)
}
