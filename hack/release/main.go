// Command release builds Berth's image, or a whole release, with no container engine.
// It is a module of its own, so that its libraries stay out of Berth's.
//
//	go run -C hack/release . image -push registry.example.com/berth:v0.2.0
//	go run -C hack/release . all -version v0.2.0 -repository registry.example.com/berth
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

func main() {
	if err := run(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	source, err := findCheckout(ctx, ".")
	if err != nil {
		return err
	}
	r, err := parse(os.Args[1:], source, os.Stderr)
	if err != nil {
		return err
	}
	return r.produce(ctx, r.compile, os.Stdout)
}
