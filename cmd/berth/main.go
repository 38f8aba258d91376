// Command berth says why jobs wait and what would let them run. Under the name
// kubectl-berth it is a kubectl plugin.
package main

import (
	"context"
	"os"
	"os/signal"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl does

	"github.com/berth/berth/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
