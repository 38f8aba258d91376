package kube

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"
)

// Clients share one connection and one rate limit, but see [ForReports].
type Clients struct {
	Builtin kubernetes.Interface
	// JSON reaches custom resources and metrics, by absolute path.
	JSON rest.Interface

	catalog *catalog
}

// NewClients does not contact the server.
func NewClients(config *rest.Config) (clients Clients, err error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fence{next} })
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return clients, err
	}
	if config.QPS > 0 {
		config.RateLimiter = rateLimits{
			RateLimiter: flowcontrol.NewTokenBucketRateLimiter(config.QPS, config.Burst),
			reports:     flowcontrol.NewTokenBucketRateLimiter(config.QPS, config.Burst),
		}
	}
	if clients.Builtin, err = kubernetes.NewForConfigAndClient(config, connection); err != nil {
		return clients, err
	}
	clients.JSON, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), connection)
	clients.catalog = &catalog{client: discovery.ToDiscoveryInterfaceWithContext(clients.Builtin.Discovery().WithLegacy()), clock: clock.RealClock{}}
	return clients, err
}

type reportsKey struct{}

// ForReports returns a context under which [Clients] draw on a second rate limit, of
// the same size. It is for statuses and events, so that they never delay a bind.
func ForReports(ctx context.Context) context.Context {
	return context.WithValue(ctx, reportsKey{}, true)
}

type rateLimits struct {
	flowcontrol.RateLimiter
	reports flowcontrol.RateLimiter
}

func (l rateLimits) Wait(ctx context.Context) error {
	if ctx.Value(reportsKey{}) != nil {
		return l.reports.Wait(ctx)
	}
	return l.RateLimiter.Wait(ctx)
}

type permitKey struct{}

// WithPermit returns a context under which [Clients] send a write only if permit
// returns nil. It is asked at the last moment, after any wait for the rate limit.
func WithPermit(ctx context.Context, permit func() error) context.Context {
	return context.WithValue(ctx, permitKey{}, permit)
}

// MayWrite returns the reason why nothing may be written under ctx, if there is one.
func MayWrite(ctx context.Context) error {
	if permit, given := ctx.Value(permitKey{}).(func() error); given && ctx.Err() == nil {
		return permit()
	}
	return ctx.Err()
}

// fence holds back the writes that have no permit, upstream's plugins' included.
type fence struct{ next http.RoundTripper }

func (f fence) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		if err := MayWrite(r.Context()); err != nil {
			if r.Body != nil {
				_ = r.Body.Close()
			}
			return nil, err
		}
	}
	return f.next.RoundTrip(r)
}

// WrappedRoundTripper lets client-go reach the connection underneath.
func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }

// NewEviction returns an Eviction in the version that the server takes today.
func (c Clients) NewEviction(ctx context.Context, pod metav1.ObjectMeta, options *metav1.DeleteOptions) (runtime.Object, error) {
	entry, err := c.catalog.find(ctx, corev1.SchemeGroupVersion.WithResource("pods/eviction"))
	if entry != nil && entry.Version == policyv1beta1.SchemeGroupVersion.Version {
		return &policyv1beta1.Eviction{ObjectMeta: pod, DeleteOptions: options}, nil
	}
	return &policyv1.Eviction{ObjectMeta: pod, DeleteOptions: options}, err
}
