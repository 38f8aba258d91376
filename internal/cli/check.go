package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/advice"
)

func newCheck(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "List what Berth does not support in the configuration and the cluster, and invalid objects",
		Long: `Check is for before a migration. It reads koord-scheduler's configuration if one is running,
and judges the objects of all namespaces.

It exits with 3 if jobs would wait because of what it finds, and 1 on an error.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings, err := answer(cmd.Context(), o, question[advice.Findings]{
				kind: "Findings", why: forMigration, print: printFindings,
				ask: func(ctx context.Context, s *session) (*advice.Findings, error) { return s.Check(ctx) },
			})
			if err == nil && findings.Blocked() {
				return errWaits
			}
			return err
		},
	}
}

func printFindings(p *page, f *advice.Findings, _ time.Time) {
	p.line(0, styled(bold, "Configuration"))
	if len(f.NoEffect) == 0 {
		p.line(itemIndent, styled(green, "Berth implements all of it."))
	}
	for _, setting := range f.NoEffect {
		p.line(itemIndent, styled(yellow, "No effect: "), plain(setting))
	}
	p.heading("Objects")
	if len(f.Problems) == 0 {
		p.line(itemIndent, styled(green, "All are valid, and ask for nothing that Berth lacks."))
	}
	printProblems(p, f.Problems)
}
