// Package e2e runs the real scheduler, as a child process, against a real etcd
// and kube-apiserver.
//
// Each top-level test has a control plane. Its cases take turns on it, and each
// starts with an empty cluster, a namespace and a scheduler of its own.
package e2e

import (
	"os"
	"testing"

	"k8s.io/component-base/cli"
	upstream "k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/berth/berth/internal/app"
)

// programEnv turns the test binary into a scheduler, so that none has to be built.
const programEnv = "BERTH_TEST_PROGRAM"

type program string

const (
	berth         program = "berth-scheduler"
	kubeScheduler program = "kube-scheduler"
)

func TestMain(m *testing.M) {
	switch program(os.Getenv(programEnv)) {
	case berth:
		os.Exit(cli.Run(app.NewCommand()))
	case kubeScheduler:
		os.Exit(cli.Run(upstream.NewSchedulerCommand()))
	default:
		m.Run()
	}
}
