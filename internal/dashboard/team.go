package dashboard

import (
	"context"
	"crypto/sha256"
	"maps"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

const (
	// trustTime is how long the cluster's word on a token or a right is kept.
	trustTime     = 30 * time.Second
	reviewTimeout = 5 * time.Second
	reviewsAtOnce = 16
	// With this prefix, a browser takes the cookie only over HTTPS, and only for this host.
	sessionCookie = "__Host-berth"
	// maxCookieToken is what a browser's cookie can hold.
	maxCookieToken = 4096 - len(sessionCookie)
)

// Team asks the cluster who a reader is, and what they may list.
type Team struct {
	client kubernetes.Interface
	// users is keyed by a token's digest, and answers by a question.
	users, answers *cache.Expiring
}

type digest [sha256.Size]byte

// permission is that to list a kind in a namespace, or in all if that is empty.
type permission struct {
	kind      model.Kind
	namespace string
}

type question struct {
	token digest
	permission
}

// NewTeam needs an account that may create TokenReviews and SubjectAccessReviews.
func NewTeam(config *rest.Config, clock clock.Clock) (*Team, error) {
	config = rest.CopyConfig(config)
	// Each API group gets a limit of its own, so a flood of bad tokens delays no review of rights.
	config.QPS, config.Burst, config.Timeout = 500, 2000, reviewTimeout
	client, err := kubernetes.NewForConfig(config)
	return &Team{client: client, users: cache.NewExpiringWithClock(clock), answers: cache.NewExpiringWithClock(clock)}, err
}

// tokenOf prefers the header, which a proxy that has signed the reader in may set.
func tokenOf(req *http.Request) string {
	if scheme, token, _ := strings.Cut(req.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	if cookie, err := req.Cookie(sessionCookie); err == nil {
		return cookie.Value
	}
	return ""
}

// signIn keeps the token in a cookie, where no script can read it and other tabs share it.
func (t *Team) signIn(w http.ResponseWriter, req *http.Request) {
	token := tokenOf(req)
	user, err := t.userOf(req.Context(), token)
	if err == nil && len(token) > maxCookieToken {
		err = refuse(http.StatusBadRequest, "A browser cannot keep a token of more than %d bytes.", maxCookieToken)
	}
	if err == nil {
		setSession(w, token, 0)
	}
	reply(w, req, user.Username, err)
}

func signOut(w http.ResponseWriter, _ *http.Request) { setSession(w, "", -1) }

func setSession(w http.ResponseWriter, token string, maxAge int) {
	http.SetCookie(w, &http.Cookie{Name: sessionCookie, Value: token, Path: "/", MaxAge: maxAge, Secure: true, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

func (t *Team) userOf(ctx context.Context, token string) (user authenticationv1.UserInfo, err error) {
	if token == "" {
		return user, refuse(http.StatusUnauthorized, "Sign in with a bearer token.")
	}
	key := digest(sha256.Sum256([]byte(token)))
	if known, found := t.users.Get(key); found {
		return known.(authenticationv1.UserInfo), nil
	}
	review, err := t.client.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil {
		return user, cannotReview(err)
	}
	if !review.Status.Authenticated {
		return user, refuse(http.StatusUnauthorized, "The cluster does not accept that token.")
	}
	t.users.Set(key, review.Status.User, trustTime)
	return review.Status.User, nil
}

// cannotReview gives no details, since the reader may be anybody.
func cannotReview(err error) error {
	if apierrors.IsForbidden(err) {
		return refuse(http.StatusServiceUnavailable, "the dashboard's account may not create TokenReviews and SubjectAccessReviews")
	}
	return refuse(http.StatusServiceUnavailable, "the cluster cannot be asked what you may see")
}

// rightsOf asks about single namespaces only for the kinds that the reader may not list in all. e may be nil.
func (t *Team) rightsOf(req *http.Request, e *edition) (rights, error) {
	token := tokenOf(req)
	user, err := t.userOf(req.Context(), token)
	if err != nil {
		return rights{}, err
	}
	r, key := rights{reader: user.Username, granted: sets.New[permission]()}, digest(sha256.Sum256([]byte(token)))
	if err := t.grant(req.Context(), r, key, user, everywhere()); err != nil || e == nil {
		return r, err
	}
	wanted := e.permissions.Clone()
	// A job that has ended may have left its namespace empty.
	if namespace := objectIn(req).Namespace; len(validation.IsDNS1123Label(namespace)) == 0 {
		wanted.Insert(permission{model.KindPod, namespace})
	}
	maps.DeleteFunc(wanted, func(p permission, _ sets.Empty) bool { return r.may(p) })
	return r, t.grant(req.Context(), r, key, user, wanted.UnsortedList())
}

// grant adds to the reader's rights those of the permissions that the cluster gives.
func (t *Team) grant(ctx context.Context, r rights, token digest, user authenticationv1.UserInfo, wanted []permission) error {
	allowed := make([]bool, len(wanted))
	reviews, reviewing := errgroup.WithContext(ctx)
	reviews.SetLimit(reviewsAtOnce)
	for i, p := range wanted {
		if known, found := t.answers.Get(question{token, p}); found {
			allowed[i] = known.(bool)
			continue
		}
		reviews.Go(func() (err error) {
			if allowed[i], err = t.review(reviewing, user, p); err == nil {
				t.answers.Set(question{token, p}, allowed[i], trustTime)
			}
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return cannotReview(err)
	}
	for i, p := range wanted {
		if allowed[i] {
			r.granted.Insert(p)
		}
	}
	return nil
}

func (t *Team) review(ctx context.Context, user authenticationv1.UserInfo, p permission) (bool, error) {
	kind := kinds.Named(p.kind)
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: kind.Group, Resource: kind.Resource, Namespace: p.namespace},
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := t.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
