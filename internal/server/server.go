// Package server serves the scheduler's health, metrics and debug endpoints over
// HTTPS, with authentication and authorisation delegated to the API server.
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
	cliflag "k8s.io/component-base/cli/flag"
)

const (
	// defaultPort is kube-scheduler's and koord-scheduler's, so that their
	// probes and scrape jobs keep working.
	defaultPort = 10259
	// shutdownTimeout is short because a process that lost its lease must exit.
	shutdownTimeout = time.Second
	lookupTimeout   = 3 * time.Second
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

// DelegateTo sets the kubeconfig through which callers are checked, unless the
// flags name another.
func (o *Options) DelegateTo(kubeconfig string) {
	o.authentication.RemoteKubeConfigFile = cmp.Or(o.authentication.RemoteKubeConfigFile, kubeconfig)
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
		return nil, fmt.Errorf("serving on --secure-port=%d (0 switches it off): %w", o.serving.BindPort, err)
	}
	defer func() {
		if err != nil {
			_ = serving.Listener.Close()
		}
	}()

	authentication, err := o.authenticate(ctx, serving)
	if err != nil {
		return nil, fmt.Errorf("setting up authentication: %w", err)
	}
	var authorization genericserver.AuthorizationInfo
	if err := o.authorization.ApplyTo(&authorization); err != nil {
		return nil, fmt.Errorf("setting up authorization: %w", err)
	}

	stopping := make(chan struct{})
	handler := guard(endpoints.handler(), authentication.Authenticator, authorization.Authorizer)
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

// authenticate builds the authenticator. The library reads a ConfigMap for it
// with no deadline, so that request is given one: a silent API server must not
// hold up health checks or a signal.
func (o *Options) authenticate(ctx context.Context, serving *genericserver.SecureServingInfo) (genericserver.AuthenticationInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	o.authentication.WithCustomRoundTripper(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if strings.HasSuffix(req.URL.Path, "/configmaps/extension-apiserver-authentication") {
				req = req.WithContext(ctx)
			}
			return next.RoundTrip(req)
		})
	})
	var info genericserver.AuthenticationInfo
	err := o.authentication.ApplyTo(&info, serving, nil)
	return info, err
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
