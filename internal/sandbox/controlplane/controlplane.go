// Package controlplane runs a throwaway etcd and kube-apiserver.
//
// The API server listens on loopback, authenticates every request and
// authorises with RBAC. etcd listens on a Unix socket in a private folder.
// No controllers or kubelets run, so the admission plugins that rely on them
// are off.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	startTimeout = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// Options configures a control plane. The zero value is ready to use.
type Options struct {
	// LogFile has the servers' logs appended to it. Empty means a file in the
	// control plane's own folder, which goes away with it.
	LogFile string
	// APIServerFlags override the control plane's own.
	APIServerFlags []string
}

// ControlPlane is a running etcd and kube-apiserver.
type ControlPlane struct {
	dir         string
	logFile     string
	givenFlags  []string
	credentials credentials
	config      *rest.Config
	// put is nil unless etcd is embedded.
	put func(ctx context.Context, key string, value []byte) error
	// stopAPIServer may be called twice. rerunAPIServer starts it again on its port.
	stopAPIServer  func() error
	rerunAPIServer func(context.Context) error

	// cleanups are run by Stop, last first.
	cleanups []func() error
	stopOnce sync.Once
	stopErr  error
}

// start prepares the folder and credentials, and has launch start the servers.
func start(ctx context.Context, opts Options, launch func(*ControlPlane) error) (*ControlPlane, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "berth-")
	if err != nil {
		return nil, fmt.Errorf("create the control plane's folder: %w", err)
	}
	cp := &ControlPlane{dir: dir, logFile: opts.LogFile, givenFlags: opts.APIServerFlags}
	cp.onStop(func() error { return os.RemoveAll(dir) })
	if err := cp.prepare(); err != nil {
		return nil, errors.Join(err, cp.Stop())
	}
	if err := errors.Join(launch(cp), ctx.Err()); err != nil {
		return nil, errors.Join(err, cp.Stop())
	}
	return cp, nil
}

func (cp *ControlPlane) prepare() (err error) {
	if cp.dir, err = filepath.Abs(cp.dir); err != nil {
		return err
	}
	if cp.logFile == "" {
		cp.logFile = cp.path("control-plane.log")
	}
	if cp.credentials, err = writeCredentials(cp.dir); err != nil {
		return fmt.Errorf("create credentials: %w", err)
	}
	return nil
}

// Config returns a fresh administrator's configuration with no client rate limit.
func (cp *ControlPlane) Config() *rest.Config { return rest.CopyConfig(cp.config) }

// Kubeconfig returns the path of an administrator's kubeconfig file.
func (cp *ControlPlane) Kubeconfig() string { return cp.path("kubeconfig") }

// Dir returns the control plane's private folder. Stop removes it, along with
// anything that the caller has put there.
func (cp *ControlPlane) Dir() string { return cp.dir }

// Put writes to the API server's storage, past its validation. It needs a control plane from [Start].
func (cp *ControlPlane) Put(ctx context.Context, key string, value []byte) error {
	return cp.put(ctx, key, value)
}

// RestartAPIServer breaks all connections, and returns once a new server is ready
// at the same address. An embedded server is shut down, and an external one killed.
func (cp *ControlPlane) RestartAPIServer(ctx context.Context) error {
	if err := cp.stopAPIServer(); err != nil {
		return err
	}
	return cp.rerunAPIServer(ctx)
}

// Stop stops the servers and removes their folder. It may be called again.
func (cp *ControlPlane) Stop() error {
	cp.stopOnce.Do(func() {
		for _, cleanup := range slices.Backward(cp.cleanups) {
			cp.stopErr = errors.Join(cp.stopErr, cleanup())
		}
	})
	return cp.stopErr
}

func (cp *ControlPlane) onStop(cleanup func() error) { cp.cleanups = append(cp.cleanups, cleanup) }

func (cp *ControlPlane) path(name string) string { return filepath.Join(cp.dir, name) }

// apiServerFlags returns the flags that every kube-apiserver since 1.18 accepts, and then those that were given.
func (cp *ControlPlane) apiServerFlags(etcdURL string, port int) []string {
	return append([]string{
		// The flag is a line of CSV, and the socket's path may have a comma.
		`--etcd-servers="` + strings.ReplaceAll(etcdURL, `"`, `""`) + `"`,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		fmt.Sprintf("--secure-port=%d", port),
		"--tls-cert-file=" + cp.path(servingCertFile),
		"--tls-private-key-file=" + cp.path(servingKeyFile),

		"--anonymous-auth=false",
		"--token-auth-file=" + cp.path(tokenFile),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + cp.path(serviceAccountKeyFile),
		"--service-account-signing-key-file=" + cp.path(serviceAccountKeyFile),

		// The aggregation layer's identity towards extension servers.
		"--proxy-client-cert-file=" + cp.path(proxyCertFile),
		"--proxy-client-key-file=" + cp.path(proxyKeyFile),
		"--requestheader-client-ca-file=" + cp.path(proxyCertFile),
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",

		"--service-cluster-ip-range=10.0.0.0/16",
		"--endpoint-reconciler-type=none", // Endpoints cannot be on loopback.
		"--allow-privileged=true",
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",

		// Never throttle: benchmarks should measure the client.
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=0",
		"--max-mutating-requests-inflight=0",
	}, cp.givenFlags...)
}

// listen takes a loopback port, or any free one for zero.
func listen(ctx context.Context, port int) (net.Listener, int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
	if err != nil {
		return nil, 0, err
	}
	return listener, listener.Addr().(*net.TCPAddr).Port, nil
}

// awaitReady waits until the API server is usable, or until failure returns an error.
func (cp *ControlPlane) awaitReady(ctx context.Context, failure func() error) error {
	config := cp.Config()
	config.Timeout = 5 * time.Second
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	var notReady error
	err = wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		notReady = client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		if notReady == nil {
			// The server creates this namespace in the background.
			_, notReady = client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
		}
		return notReady == nil, failure()
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("kube-apiserver did not become ready: %w", errors.Join(err, notReady))
	}
	return err
}
