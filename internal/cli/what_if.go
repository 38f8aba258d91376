package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/proposal"
)

func newWhatIf(o *options) *cobra.Command {
	var files []string
	var copies nodeCopies
	var scenario advice.Scenario
	cmd := &cobra.Command{
		Use:   "what-if",
		Short: "Say whether manifests would fit, where, and who would be evicted",
		Long: `What-if runs the scheduler's engine as if manifests were applied, or nodes added or removed.

It exits with 0 if all would be placed, 3 if something would wait, and 1 on an error.`,
		Example: "  berth what-if -f train.yaml\n  berth what-if -f train.yaml --add-nodes 4 --like gpu-1\n  berth what-if --remove-node gpu-1",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := copies.check(); err != nil {
				return err
			}
			scenario.AddNodes = copies.all
			return o.whatIf(cmd.Context(), files, scenario)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&files, "filename", "f", nil, "A manifest, a folder of them, or - for standard input. May be repeated.")
	copies.addFlags(flags)
	flags.StringSliceVar(&scenario.RemoveNodes, "remove-node", nil, "Remove a node, and place its pods elsewhere. May be repeated.")
	utilruntime.Must(errors.Join(
		cmd.RegisterFlagCompletionFunc("like", o.completeNames(model.KindNode, "")),
		cmd.RegisterFlagCompletionFunc("remove-node", o.completeNames(model.KindNode, "")),
	))
	return cmd
}

func (o *options) whatIf(ctx context.Context, files []string, scenario advice.Scenario) error {
	switch {
	case len(files) == 0 && len(scenario.AddNodes) == 0 && len(scenario.RemoveNodes) == 0:
		return errors.New("give -f, --add-nodes or --remove-node")
	case o.snapshot == "-" && slices.Contains(files, "-"):
		return errors.New("--snapshot and -f cannot both read standard input")
	}
	documents, err := document.Reader{MaxBytes: proposal.MaxFileBytes, Stdin: o.streams.In}.Load(files...)
	if err != nil {
		return err
	}
	var namespace proposal.Namespace
	if namespace.Name, namespace.Required, err = o.namespace(); err != nil {
		return err
	}
	forecast, err := answer(ctx, o, question[advice.Forecast]{
		kind: "Forecast", print: printForecast,
		ask: func(ctx context.Context, s *session) (_ *advice.Forecast, err error) {
			if len(files) > 0 {
				if scenario.Proposal, err = proposal.New(documents, namespace, s.cluster, s.settings.TemplatesConfigMap()); err != nil {
					return nil, err
				}
			}
			return s.WhatIf(ctx, scenario)
		},
	})
	if err == nil && !forecast.AllPlaced {
		return errWaits
	}
	return err
}
