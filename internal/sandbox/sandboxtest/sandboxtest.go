// Package sandboxtest helps tests use a real control plane.
package sandboxtest

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/sandbox/controlplane"
	"github.com/berth/berth/internal/sandbox/manifest"
)

// BinDirEnv names a folder with the etcd and kube-apiserver of another
// Kubernetes version, for ControlPlane to run instead of the embedded ones.
const BinDirEnv = "BERTH_TEST_KUBE_BIN"

// ControlPlane starts a control plane that ends with the test. It skips the test under -short.
func ControlPlane(t testing.TB, apiServerFlags ...string) *controlplane.ControlPlane {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	start := controlplane.Start
	if binDir := os.Getenv(BinDirEnv); binDir != "" {
		start = func(ctx context.Context, opts controlplane.Options) (*controlplane.ControlPlane, error) {
			return controlplane.StartExternal(ctx, binDir, opts)
		}
	}
	cp, err := start(t.Context(), controlplane.Options{APIServerFlags: apiServerFlags})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cp.Stop(); err != nil {
			t.Errorf("stop the control plane: %v", err)
		}
	})
	return cp
}

// Apply applies YAML documents, or fails the test.
func Apply(t testing.TB, config *rest.Config, documents string) {
	t.Helper()
	objects, err := manifest.Parse(t.Name(), strings.NewReader(documents))
	if err == nil {
		err = manifest.Apply(t.Context(), config, objects)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until condition holds. An error, or two minutes, fails the test.
func Eventually(t testing.TB, what string, condition func(context.Context) (bool, error)) {
	t.Helper()
	if err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, condition); err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}
