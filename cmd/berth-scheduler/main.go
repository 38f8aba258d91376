// Command berth-scheduler watches a Kubernetes cluster and binds its pods.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/berth/berth/internal/app"
)

func main() {
	os.Exit(cli.Run(app.NewCommand()))
}
