package server

import (
	"net/http"
	"strings"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	apifilters "k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	serverfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/client-go/kubernetes/scheme"
)

// guard lets through only the requests that are authorised.
func guard(handler http.Handler, authn authenticator.Request, authz authorizer.UnconditionalAuthorizer) http.Handler {
	resolver := &permissionResolver{}
	handler = apifilters.WithAuthorization(handler, authz, scheme.Codecs)
	handler = apifilters.WithAuthentication(handler, authn, apifilters.Unauthorized(scheme.Codecs), nil, nil)
	handler = apifilters.WithRequestInfo(handler, resolver)
	handler = apifilters.WithCacheControl(handler)
	return serverfilters.WithPanicRecovery(handler, resolver)
}

// permissionResolver has the JSON routes authorised as paths under /debug. Every
// account in a cluster may get /apis/*, for discovery, and would see all pods.
type permissionResolver struct{ request.RequestInfoFactory }

func (r *permissionResolver) NewRequestInfo(req *http.Request) (*request.RequestInfo, error) {
	info, err := r.RequestInfoFactory.NewRequestInfo(req)
	if err == nil && strings.HasPrefix(info.Path, apiPrefix) {
		info.Path = "/debug" + info.Path
	}
	return info, err
}
