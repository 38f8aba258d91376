// Package e2e runs the real scheduler, as a child process, against a real etcd
// and kube-apiserver.
//
// Each top-level test has a control plane. Its cases take turns on it, and each
// starts with an empty cluster, a namespace and a scheduler of its own.
package e2e

import (
	"testing"

	"github.com/spf13/cobra"
	upstream "k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/berth/berth/internal/app"
	"github.com/berth/berth/test/harness"
)

const (
	berth         harness.Program = "berth-scheduler"
	kubeScheduler harness.Program = "kube-scheduler"
)

func TestMain(m *testing.M) {
	harness.Main(m, map[harness.Program]func() *cobra.Command{
		berth:         app.NewCommand,
		kubeScheduler: func() *cobra.Command { return upstream.NewSchedulerCommand() },
	})
}
