package snapshot

import (
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// Client reads a cluster. Its transport refuses every request but a GET.
type Client struct {
	rest            rest.Interface
	leaseNamespaces []string
}

// NewClient does not contact the server. A scheduler's configuration is read only if it
// holds a Lease in one of leaseNamespaces, kube-system or koordinator-system.
func NewClient(config *rest.Config, leaseNamespaces ...string) (*Client, error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	config.NegotiatedSerializer, config.WarningHandler = scheme.Codecs.WithoutConversion(), rest.NoWarnings{}
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	// Each kind has one request in flight, and that is limit enough.
	config.QPS = -1
	client, err := rest.UnversionedRESTClientFor(config)
	return &Client{rest: client, leaseNamespaces: trustedNamespaces(leaseNamespaces)}, err
}

type readOnly struct{ next http.RoundTripper }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return nil, fmt.Errorf("refusing to send %s %s: berth only reads", request.Method, request.URL.Path)
	}
	return r.next.RoundTrip(request)
}
