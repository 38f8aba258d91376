package controlplane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
	clientfeatures "k8s.io/client-go/features"

	"github.com/berth/berth/internal/sandbox/child"
)

// Old releases want host:port even for a Unix socket. These name sockets in
// the servers' working folder, which is the private one.
const (
	etcdClientURL = "unix://etcd:2379"
	etcdPeerURL   = "unix://etcd:2380"
)

// StartExternal is Start with binDir/etcd and binDir/kube-apiserver as child
// processes, for trying other Kubernetes versions. It leaves klog alone, but
// switches streamed lists off for all of this process's informers: against
// Kubernetes 1.18 they never end.
func StartExternal(ctx context.Context, binDir string, opts Options) (*ControlPlane, error) {
	binDir, err := filepath.Abs(binDir)
	if err != nil {
		return nil, err
	}
	if err := utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(clientfeatures.WatchListClient): false}); err != nil {
		return nil, err
	}
	return start(ctx, opts, func(cp *ControlPlane) error {
		// As a variable, fsync is switched off without upsetting an etcd too old for the flag.
		etcd, err := cp.spawn(filepath.Join(binDir, "etcd"), []string{
			"--name=sandbox",
			"--data-dir=etcd",
			"--listen-client-urls=" + etcdClientURL,
			"--advertise-client-urls=" + etcdClientURL,
			"--listen-peer-urls=" + etcdPeerURL,
			"--initial-advertise-peer-urls=" + etcdPeerURL,
			"--initial-cluster=sandbox=" + etcdPeerURL,
		}, "ETCD_UNSAFE_NO_FSYNC=true")
		if err != nil {
			return err
		}
		return cp.spawnAPIServer(ctx, filepath.Join(binDir, "kube-apiserver"), etcd)
	})
}

// spawnAPIServer starts the server on a free port. A child cannot be handed a
// listener, so if another process takes the port first, it tries another.
func (cp *ControlPlane) spawnAPIServer(ctx context.Context, path string, etcd *child.Process) error {
	extraFlags, err := insecurePortOff(ctx, path)
	if err != nil {
		return err
	}
	for {
		listener, port, err := listen(ctx, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(listener.Close(), cp.publish(port)); err != nil {
			return err
		}
		var server *child.Process
		cp.stopAPIServer = func() error {
			server.Kill()
			return nil
		}
		cp.rerunAPIServer = func(ctx context.Context) (err error) {
			if server, err = cp.spawn(path, append(cp.apiServerFlags(etcdClientURL, port), extraFlags...)); err != nil {
				return err
			}
			return cp.awaitReady(ctx, func() error { return errors.Join(etcd.Err(), server.Err()) })
		}
		err = cp.rerunAPIServer(ctx)
		lostPort := server != nil && server.Err() != nil && ctx.Err() == nil && !portIsFree(ctx, port)
		if !lostPort {
			return err
		}
	}
}

// insecurePortOff returns the flag that closes the unauthenticated port, if
// this release has it: old ones open the port by default, new ones reject the flag.
func insecurePortOff(ctx context.Context, path string) ([]string, error) {
	help, err := exec.CommandContext(ctx, path, "--help").CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("run %s --help: %w", path, err)
	}
	if bytes.Contains(help, []byte("--insecure-port int")) {
		return []string{"--insecure-port=0"}, nil
	}
	return nil, nil
}

func portIsFree(ctx context.Context, port int) bool {
	listener, _, err := listen(ctx, port)
	return err == nil && listener.Close() == nil
}

func (cp *ControlPlane) spawn(path string, args []string, env ...string) (*child.Process, error) {
	process, err := child.Start(child.Command{
		Name: filepath.Base(path), Path: path, Args: args, Env: env, Dir: cp.dir, LogFile: cp.logFile,
	})
	if err != nil {
		return nil, err
	}
	cp.onStop(func() error {
		process.Kill() // Its data is about to be removed, so there is nothing to finish.
		return nil
	})
	return process, nil
}
