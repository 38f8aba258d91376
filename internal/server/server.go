// Package server serves the scheduler's health, metrics and debug routes. The
// secure port has them all, and lets the API server check its callers. The open
// port checks nobody, and has only health and metrics unless asked for more.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	genericserver "k8s.io/apiserver/pkg/server"
	serveroptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	cliflag "k8s.io/component-base/cli/flag"
)

const (
	// defaultPort is kube-scheduler's and koord-scheduler's, so that their
	// probes and scrape jobs keep working.
	defaultPort = 10259
	// shutdownTimeout is short because a process that lost its lease must exit.
	shutdownTimeout = time.Second

	lookupPath    = "/configmaps/extension-apiserver-authentication"
	lookupTimeout = 3 * time.Second
)

// Options holds the serving, authentication and authorisation flags.
type Options struct {
	serving        *serveroptions.SecureServingOptions
	authentication *serveroptions.DelegatingAuthenticationOptions
	authorization  *serveroptions.DelegatingAuthorizationOptions
}

// NewOptions returns kube-scheduler's defaults.
func NewOptions() *Options {
	o := &Options{
		serving:        serveroptions.NewSecureServingOptions(),
		authentication: serveroptions.NewDelegatingAuthenticationOptions(),
		authorization:  serveroptions.NewDelegatingAuthorizationOptions(),
	}
	o.serving.BindPort = defaultPort
	o.serving.ServerCert.CertDirectory = "" // Keep a generated certificate in memory.
	o.serving.ServerCert.PairName = "berth-scheduler"
	o.authentication.TolerateInClusterLookupFailure = true
	o.authentication.RemoteKubeConfigFileOptional = true
	o.authorization.RemoteKubeConfigFileOptional = true
	return o
}

// AddFlags registers the options' flags.
func (o *Options) AddFlags(sections *cliflag.NamedFlagSets) {
	o.serving.AddFlags(sections.FlagSet("secure serving"))
	o.authentication.AddFlags(sections.FlagSet("authentication"))
	o.authorization.AddFlags(sections.FlagSet("authorization"))
}

// Validate checks the flags' values.
func (o *Options) Validate() error {
	return errors.Join(slices.Concat(o.serving.Validate(), o.authentication.Validate(), o.authorization.Validate())...)
}

// DelegateTo names the kubeconfig through which callers' tokens are checked
// when there is no other way: no flag for it, and no service account.
func (o *Options) DelegateTo(kubeconfig string) {
	if _, err := rest.InClusterConfig(); err == nil || kubeconfig == "" {
		return
	}
	if o.authentication.RemoteKubeConfigFile == "" {
		o.authentication.RemoteKubeConfigFile = kubeconfig
		// Nobody asked for the cluster's client CAs, and watching for them fills
		// the log where they are absent or out of reach.
		o.authentication.SkipInClusterLookup = true
	}
	o.authorization.RemoteKubeConfigFile = cmp.Or(o.authorization.RemoteKubeConfigFile, kubeconfig)
}

// Start serves until stop is called, which is not when ctx ends: probes are
// answered while the scheduler drains. With port 0 it serves nothing. It does
// not need the API server to be reachable.
func (o *Options) Start(ctx context.Context, endpoints Endpoints) (stop func(), err error) {
	if o.serving.BindPort == 0 && o.serving.Listener == nil {
		return func() {}, nil
	}
	if err := o.serving.MaybeDefaultWithSelfSignedCerts("localhost", nil, []net.IP{net.IPv4(127, 0, 0, 1)}); err != nil {
		return nil, fmt.Errorf("creating a serving certificate: %w", err)
	}
	var serving *genericserver.SecureServingInfo
	if err := o.serving.ApplyTo(&serving); err != nil {
		return nil, fmt.Errorf("cannot serve (choose another --secure-port, or 0 for none): %w", err)
	}
	defer func() {
		if err != nil {
			_ = serving.Listener.Close()
		}
	}()

	lookups, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	o.authentication.WithCustomRoundTripper(boundLookups(lookups))
	var authentication genericserver.AuthenticationInfo
	if err := o.authentication.ApplyTo(&authentication, serving, nil); err != nil {
		return nil, fmt.Errorf("setting up authentication: %w", err)
	}
	var authorization genericserver.AuthorizationInfo
	if err := o.authorization.ApplyTo(&authorization); err != nil {
		return nil, fmt.Errorf("setting up authorization: %w", err)
	}

	stopping := make(chan struct{})
	handler := guard(endpoints.all(), authentication.Authenticator, authorization.Authorizer)
	stopped, _, err := serving.Serve(handler, shutdownTimeout, stopping)
	if err != nil {
		close(stopping)
		return nil, fmt.Errorf("serving: %w", err)
	}
	return func() {
		close(stopping)
		<-stopped
	}, nil
}

// boundLookups ties to ctx the reads of the cluster's client CAs that the library
// makes, with no deadline, before it serves: a silent API server must not hold
// up health checks or a signal. The watches that follow are left alone.
func boundLookups(ctx context.Context) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if strings.HasSuffix(req.URL.Path, lookupPath) {
				req = req.WithContext(ctx)
			}
			return next.RoundTrip(req)
		})
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
