package dashboard_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/dashboard"
	. "github.com/berth/berth/internal/engine/enginetest"
)

// reviewer plays the cluster, for three tokens. "admin" may list anything, "tenant" anything in
// the namespace default, and "operator" nodes as well.
type reviewer struct {
	*dashboard.Team
	clock         *clocktesting.FakeClock
	revoked, down atomic.Bool
}

func newReviewer(t *testing.T) *reviewer {
	r := &reviewer{clock: clocktesting.NewFakeClock(now())}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var question struct {
			Spec struct {
				Token, User        string
				ResourceAttributes authorizationv1.ResourceAttributes
			}
		}
		if err := json.NewDecoder(req.Body).Decode(&question); err != nil || r.down.Load() {
			http.Error(w, "no review", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		spec, wanted := question.Spec, question.Spec.ResourceAttributes
		if spec.Token != "" {
			known := spec.Token == "admin" || spec.Token == "tenant" || spec.Token == "operator"
			_ = json.NewEncoder(w).Encode(authenticationv1.TokenReview{
				Status: authenticationv1.TokenReviewStatus{Authenticated: known, User: authenticationv1.UserInfo{Username: spec.Token}},
			})
			return
		}
		allowed := spec.User == "admin" || wanted.Namespace == "default" || spec.User == "operator" && wanted.Resource == "nodes"
		_ = json.NewEncoder(w).Encode(authorizationv1.SubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: allowed && !r.revoked.Load()}})
	}))
	t.Cleanup(server.Close)
	var err error
	r.Team, err = dashboard.NewTeam(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}}, r.clock)
	check(t, err)
	return r
}

func (b *board) getAs(token, route string) *httptest.ResponseRecorder {
	return b.get("https://berth.example.com/api/"+route, http.Header{"Authorization": {"Bearer " + token}})
}

func TestRightsAreTheClustersAndLapse(t *testing.T) {
	r := newReviewer(t)
	b := newTeamBoard(t, r.Team, longQueue(1)...)
	for _, route := range []string{"status", "overview", "jobs", "job", "node", "timeline", "explanation"} {
		for _, token := range []string{"", "forged"} {
			if got := b.getAs(token, route).Code; got != http.StatusUnauthorized {
				t.Errorf("%s with the token %q: got %d", route, token, got)
			}
		}
	}
	seesJob := func() bool { return strings.Contains(b.getAs("tenant", "jobs").Body.String(), "wait-000") }
	if !seesJob() {
		t.Error("a tenant does not see its own job")
	}
	r.revoked.Store(true)
	if r.clock.Step(time.Minute); seesJob() {
		t.Error("a right outlasts its binding")
	}
	r.down.Store(true)
	r.clock.Step(time.Minute)
	if got := b.getAs("admin", "jobs").Code; got != http.StatusServiceUnavailable {
		t.Errorf("while the cluster cannot be asked: got %d", got)
	}
}

// Each of the reader's jobs is entangled with something that has "secret" in its name.
func TestNothingOfOtherNamespacesShows(t *testing.T) {
	const linked = `["default/half", "secret/secret-half"]`
	theirs := func(name, requests string) PodBuilder { return Pod("secret-"+name, requests).With(in("secret")) }
	parent := Quota("secret-parent", "cpu=1", "cpu=1").Parent()
	parent.Namespace = "secret"
	node := func(name string) NodeBuilder {
		return Node("node-"+name, "cpu=4").Label("for", name).With(func(n *corev1.Node) { n.Labels[corev1.LabelHostname] = name })
	}
	c := New(t, Options{}, node("r"), Reservation(Pod("secret-reservation", "cpu=4").Selecting("for=r"), "app=launch"))
	c.Settle()
	b := newTeamBoard(t, newReviewer(t).Team, append(All[Object](c),
		node("a"), theirs("victim", "cpu=4").On("node-a"), Pod("evicts", "cpu=4").Priority(9).Selecting("for=a"),
		node("b"), theirs("finite", "cpu=3").With(lasting(time.Hour)).On("node-b"), Pod("behind", "cpu=1").Selecting("for=b"), Pod("awaits", "cpu=4").Selecting("for=b"),
		theirs("holder", "cpu=4").Priority(0).Selecting("for=b").With(func(p *corev1.Pod) { p.CreationTimestamp.Time = Start() }),
		node("c"), parent, Quota("own", "cpu=1", "cpu=8").Under("secret-parent"), Pod("over", "cpu=2").InQuota("own").Selecting("for=c"),
		Pod("half", "cpu=1").InGang("half", 1).Annotate(keys.AnnotationGangGroups, linked),
		theirs("half", "cpu=64").InGang("secret-half", 1).Annotate(keys.AnnotationGangGroups, linked),
		Pod("owner", "cpu=5").Label("app", "launch").Selecting("for=r"),
	)...)

	routes := []string{"status", "overview", "jobs", "timeline", "jobs?q=e", "node?name=node-a", "node?name=node-b", "node?name=node-r"}
	own := []string{"evicts", "behind", "awaits", "over", "half", "owner"}
	for _, name := range own {
		routes = append(routes, "job?kind=Pod&namespace=default&name="+name, "explanation?kind=Pod&namespace=default&name="+name)
	}
	told := map[string]string{}
	for _, token := range []string{"admin", "operator", "tenant"} {
		for _, route := range routes {
			answer := b.getAs(token, route)
			body := answer.Body.String()
			if answer.Code != http.StatusOK {
				if token != "tenant" || !strings.HasPrefix(route, "node") {
					t.Errorf("%s as %s: %d %s", route, token, answer.Code, body)
				}
				continue
			}
			if told[token] += body; token != "admin" && strings.Contains(body, "secret") || token == "tenant" && strings.Contains(body, "node-") {
				t.Errorf("%s as %s: %s", route, token, body)
			}
		}
	}
	for _, name := range []string{"victim", "finite", "holder", "parent", "half", "reservation"} {
		if !strings.Contains(told["admin"], "secret-"+name) {
			t.Errorf("not even an administrator is told of secret-%s", name)
		}
	}
	for _, route := range []string{"jobs?q=secret", "timeline?q=secret"} {
		if got := b.getAs("operator", route).Body.String(); !strings.Contains(got, `"total":0`) {
			t.Errorf("%s: %s", route, got)
		}
	}
	for _, route := range []string{"job?kind=Pod&namespace=secret&name=", "explanation?kind=Pod&namespace=secret&name=", "explanation?kind=Pod&namespace=default&name="} {
		exists, absent := b.getAs("operator", route+"secret-victim"), b.getAs("operator", route+"secret-nobody")
		if exists.Code != http.StatusNotFound || strings.Replace(exists.Body.String(), "victim", "nobody", 1) != absent.Body.String() {
			t.Errorf("%s tells %q from %q", route, exists.Body, absent.Body)
		}
	}
}

func TestPageSignsInAndKeepsTheAddress(t *testing.T) {
	page := open(t, newTeamBoard(t, newReviewer(t).Team, heldCluster()...), "?job=Job/default/trainer")
	page.click("#token")
	page.press("forged" + kb.Enter)
	page.awaitText("#refusal", "does not accept")
	page.picture("sign-in")
	page.run("document.querySelector('#token').select()")
	page.press("tenant" + kb.Enter)
	page.awaitText("#details", "What stands in the way")
	page.expect("document.cookie === '' && !document.querySelector('#nodes') && document.querySelector('#status').innerText.includes('tenant')")
	page.picture("tenant")
	page.click("#sign-out")
	page.await("document.querySelector('#token').checkVisibility() && !document.body.textContent.includes('trainer')")
}
