package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// building serialises newAPIServer, which touches Kubernetes' process-wide registries.
var building sync.Mutex

type apiServer interface {
	Run(ctx context.Context) error
}

func (cp *ControlPlane) startAPIServer(ctx context.Context, etcdURL string, port int) error {
	listener, port, err := listen(ctx, port)
	if err != nil {
		return err
	}
	cp.rerunAPIServer = func(ctx context.Context) error { return cp.startAPIServer(ctx, etcdURL, port) }
	cp.onStop(func() error {
		_ = listener.Close() // Already closed if the server ran.
		return nil
	})
	if err := cp.publish(port); err != nil {
		return err
	}

	// A server that is stopped before it is ready ends the whole process from
	// its post-start hooks. So a cancelled start-up is seen through, then stopped.
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	server, err := newAPIServer(ctx, listener, append(cp.apiServerFlags(etcdURL, port),
		// Without these, one open watch delays Stop by a minute.
		"--shutdown-watch-termination-grace-period=1s",
		"--shutdown-send-retry-after=true",
	))
	if err != nil {
		stop()
		return err
	}
	running, exited := context.WithCancel(context.WithoutCancel(ctx))
	var runErr error
	go func() {
		defer exited()
		runErr = server.Run(ctx)
	}()
	cp.stopAPIServer = func() error {
		stop()
		<-running.Done()
		return runErr
	}
	cp.onStop(cp.stopAPIServer)
	return cp.awaitReady(ctx, func() error {
		if running.Err() != nil {
			return errors.New("it stopped during start-up")
		}
		return nil
	})
}

// newAPIServer builds what app.Run would, without claiming process-wide names.
func newAPIServer(ctx context.Context, listener net.Listener, args []string) (apiServer, error) {
	building.Lock()
	defer building.Unlock()

	opts, err := parseOptions(args)
	if err != nil {
		return nil, err
	}
	opts.SecureServing.Listener = listener
	completedOptions, err := opts.Complete(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(completedOptions.Validate()...); err != nil {
		return nil, err
	}
	config, err := app.NewConfig(completedOptions)
	if err != nil {
		return nil, err
	}
	completedConfig, err := config.Complete()
	if err != nil {
		return nil, err
	}
	chain, err := app.CreateServerChain(completedConfig)
	if err != nil {
		return nil, err
	}
	return chain.PrepareRun()
}

func parseOptions(args []string) (*options.ServerRunOptions, error) {
	// A registry of its own keeps each server from resetting the process's feature gates.
	registry := basecompatibility.NewComponentGlobalsRegistry()
	err := registry.Register(basecompatibility.DefaultKubeComponent,
		stampedVersion{compatibility.DefaultBuildEffectiveVersion()}, utilfeature.DefaultMutableFeatureGate.DeepCopy())
	if err != nil {
		return nil, err
	}
	opts := options.NewServerRunOptions()
	opts.GenericServerRunOptions.ComponentGlobalsRegistry = registry

	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, set := range opts.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return opts, registry.Set()
}

// stampedVersion reports the Kubernetes minor release as the server's version.
// Without linker flags it would be a v0.0.0 that kubectl and Helm reject.
type stampedVersion struct {
	basecompatibility.MutableEffectiveVersion
}

func (v stampedVersion) Info() *version.Info {
	info := v.MutableEffectiveVersion.Info()
	info.GitVersion = fmt.Sprintf("v%s.%s.0+sandbox", info.Major, info.Minor)
	return info
}
