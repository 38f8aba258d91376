package controlplane_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth/berth/internal/sandbox/controlplane"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

func TestAccess(t *testing.T) {
	cp := sandboxtest.ControlPlane(t)
	listPods := func(config *rest.Config) error {
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
		return err
	}
	if err := listPods(rest.AnonymousClientConfig(cp.Config())); !apierrors.IsUnauthorized(err) {
		t.Errorf("without credentials: got %v, want Unauthorized", err)
	}
	nobody := cp.Config()
	nobody.Impersonate.UserName = "nobody"
	if err := listPods(nobody); !apierrors.IsForbidden(err) {
		t.Errorf("without a role: got %v, want Forbidden", err)
	}
	fromFile, err := clientcmd.BuildConfigFromFlags("", cp.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(listPods(fromFile), listPods(cp.Config())); err != nil {
		t.Errorf("as the administrator: %v", err)
	}
	if info, err := os.Stat(cp.Dir()); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is not private: %v, %v", info, err)
	}
	if info, err := kubernetes.NewForConfigOrDie(fromFile).ServerVersion(); err != nil || !strings.HasPrefix(info.GitVersion, "v1.") {
		t.Errorf("version: got %v, %v, want v1.x", info, err)
	}
}

func TestControlPlanesAreIndependent(t *testing.T) {
	for _, name := range []string{"first", "second"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cp := sandboxtest.ControlPlane(t)
			namespaces := kubernetes.NewForConfigOrDie(cp.Config()).CoreV1().Namespaces()
			if _, err := namespaces.Create(t.Context(), &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "same"}}, metav1.CreateOptions{}); err != nil {
				t.Fatal(err)
			}
			watch, err := namespaces.Watch(t.Context(), metav1.ListOptions{})
			if err != nil {
				t.Fatal(err)
			}
			defer watch.Stop()
			if err := cp.Stop(); err != nil {
				t.Errorf("Stop with a watch open: %v", err)
			}
			if _, err := os.Stat(cp.Dir()); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("the folder is still there: %v", err)
			}
		})
	}
}

func TestAggregatedAPIIsProxied(t *testing.T) {
	cp := sandboxtest.ControlPlane(t)
	extension := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(strconv.Quote(r.Header.Get("X-Remote-User"))))
	}))
	defer extension.Close()
	sandboxtest.Apply(t, cp.Config(), `
apiVersion: v1
kind: Service
metadata: {name: extension}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.example.com}
spec:
  group: example.com
  version: v1
  groupPriorityMinimum: 1
  versionPriority: 1
  insecureSkipTLSVerify: true
  service: {namespace: default, name: extension, port: `+strings.TrimPrefix(extension.URL, "https://127.0.0.1:")+`}
`)
	client := kubernetes.NewForConfigOrDie(cp.Config()).RESTClient()
	sandboxtest.Eventually(t, "the extension server sees the caller", func(ctx context.Context) (bool, error) {
		body, err := client.Get().AbsPath("/apis/example.com/v1/things").DoRaw(ctx)
		return err == nil && string(body) == `"admin"`, nil
	})
}

func TestCancelledStartLeavesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a control plane")
	}
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := controlplane.Start(ctx, controlplane.Options{})
		result <- err
	}()
	sandboxtest.Eventually(t, "the API server is starting", func(context.Context) (bool, error) {
		found, err := filepath.Glob(filepath.Join(tmp, "*", "kubeconfig"))
		return len(found) > 0 || len(result) > 0, err
	})
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	wantEmpty(t, tmp)
}

func TestMissingBinariesLeaveNothing(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	if _, err := controlplane.StartExternal(t.Context(), tmp, controlplane.Options{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want a missing file", err)
	}
	wantEmpty(t, tmp)
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
