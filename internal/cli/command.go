// Package cli is the berth command: flags in, and printed answers out.
package cli

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/version"
)

// Exit statuses.
const (
	exitError = 1
	exitWaits = 3
)

// errWaits ends a command whose answer, which it has printed, is that something would wait.
var errWaits = errors.New("something would wait")

// Streams are a process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Run runs a command line, the program's name included, and returns its exit
// status. It may set the process's Kubernetes feature gates.
func Run(ctx context.Context, args []string, streams Streams) int {
	root := newRoot(streams)
	program, args := strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args[1:]
	switch program {
	case "kubectl-berth":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"}
	case "kubectl_complete-berth":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)

	switch err := root.ExecuteContext(klog.NewContext(ctx, logr.Discard())); {
	case err == nil:
		return 0
	case errors.Is(err, errWaits):
		return exitWaits
	default:
		printError(newPage(streams.Err), err)
		return exitError
	}
}

func newRoot(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use: "berth",
		Long: `berth says why jobs wait, and what would let them run.

It runs the scheduler's own engine on a copy of the cluster, and never writes to the cluster.`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	o := newOptions(streams, root)
	root.AddCommand(newExplain(o), newWhatIf(o), newQueue(o), newQuotas(o), newSnapshot(o), newUsage(o), newReplay(o), newCheck(o), newShadow(o), newDashboard(o))
	return root
}

// maxErrorLines keeps a mistake that is in every object from filling the screen.
const maxErrorLines = 30

// printError indents all lines but the first, so that none can pose as other output.
func printError(p *page, err error) {
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	p.line(0, styled(red, "error:"), plain(" "+lines[0]))
	for _, line := range lines[1:min(len(lines), maxErrorLines)] {
		p.linef(2, "%s", strings.ReplaceAll(line, "\t", "  "))
	}
	if more := len(lines) - maxErrorLines; more > 0 {
		p.linef(2, "and %d more", more)
	}
	_ = p.flush() // There is nowhere left to say so.
}
