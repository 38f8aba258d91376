package writer

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/policy"
)

// evictionServer accepts every step but those in its replies. A step is a verb
// and a pod, such as "try a", "evict a", "mark a", "delete a" or "read a".
type evictionServer struct {
	version string
	replies map[string]reply
}

func stepOf(c call) string {
	pod, subresource, _ := strings.Cut(strings.TrimPrefix(c.path, "/api/v1/namespaces/ns/pods/"), "/")
	switch {
	case strings.HasSuffix(c.path, "/selfsubjectaccessreviews"):
		return "review"
	case pod == "":
		return "discover"
	case subresource == "eviction" && strings.Contains(c.query, "dryRun=All"):
		return "try " + pod
	case subresource == "eviction":
		return "evict " + pod
	case subresource == "status":
		return "mark " + pod
	case c.method == http.MethodDelete:
		return "delete " + pod
	}
	return "read " + pod
}

func (s evictionServer) answer(c call) reply {
	step := stepOf(c)
	if r, scripted := s.replies[step]; scripted {
		return r
	}
	if pod, isRead := strings.CutPrefix(step, "read "); isRead {
		return podOn(pod, "node")
	}
	return reply{http.StatusOK, fmt.Sprintf(`{"resources": [{"name": "pods/eviction", "group": "policy", "version": %q}]}`, cmp.Or(s.version, "v1"))}
}

func (f *fixture) evict(reclaimed, preempted []string) engine.EvictionEnded {
	eviction := &engine.Eviction{For: "job", Profile: "berth"}
	for _, name := range preempted {
		eviction.Victims = append(eviction.Victims, planner.Victim{Pod: newPod(name), Cause: policy.ByPriority})
	}
	for _, name := range reclaimed {
		eviction.Victims = append(eviction.Victims, planner.Victim{Pod: newPod(name), Cause: policy.ByReclaim})
	}
	f.Evict(eviction)
	return <-f.evicted
}

func (f *fixture) steps() (steps []string) {
	for _, c := range f.received() {
		if step := stepOf(c); step != "discover" && !strings.HasPrefix(step, "read") {
			steps = append(steps, step)
		}
	}
	return steps
}

func TestEvictionCostsAsFewPodsAsItCan(t *testing.T) {
	var (
		budget, missing = reply{status: http.StatusTooManyRequests}, reply{status: http.StatusNotFound}
		terminating     = reply{http.StatusOK, `{"metadata": {"uid": "p", "deletionTimestamp": "2000-01-01T00:00:00Z"}}`}
		noDryRun        = reply{http.StatusBadRequest, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 400, "message": "admission webhook \"w\" does not support dry run"}`}
		all             = []string{"try r", "evict r", "mark r", "mark p", "delete p"}
	)
	for name, test := range map[string]struct {
		replies map[string]reply
		steps   []string
		stay    []types.UID
		refused types.UID
	}{
		"all go":                     {steps: all},
		"a budget refuses the try":   {map[string]reply{"try r": budget}, all[:1], []types.UID{"r", "p"}, "r"},
		"a webhook allows no try":    {replies: map[string]reply{"try r": noDryRun}, steps: all},
		"a budget refuses later":     {map[string]reply{"evict r": budget}, all[:2], []types.UID{"r", "p"}, "r"},
		"a deletion is refused":      {map[string]reply{"delete p": {status: http.StatusForbidden}}, all, []types.UID{"p"}, "p"},
		"a deletion's reply is lost": {replies: map[string]reply{"delete p": {}, "read p": terminating}, steps: all},
		"a victim has gone":          {replies: map[string]reply{"mark p": missing, "read p": missing}, steps: all[:4]},
		"a victim has a namesake":    {replies: map[string]reply{"mark p": {status: http.StatusConflict}, "read p": podOn("other", "")}, steps: all[:4]},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, evictionServer{replies: test.replies}.answer)
				ended := f.evict([]string{"r"}, []string{"p"})
				if got := f.steps(); !slices.Equal(got, test.steps) {
					t.Errorf("the steps were %q, want %q", got, test.steps)
				}
				if !slices.Equal(ended.Stay, test.stay) || ended.Refused != test.refused {
					t.Errorf("%q stay and %q was refused, want %q and %q", ended.Stay, ended.Refused, test.stay, test.refused)
				}
			})
		})
	}
}

func TestHalfDoneEvictionOutlastsAPassingError(t *testing.T) {
	const budget = `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 429, "details": {"causes": [{"reason": "DisruptionBudget"}]}}`
	for name, test := range map[string]struct {
		failure         reply
		failures, tries int
		stays           bool
	}{
		"an overloaded server": {reply{status: http.StatusTooManyRequests}, 3, 4, false},
		"a broken connection":  {reply{}, 3, 4, false},
		"an error for ever":    {reply{status: http.StatusInternalServerError}, 99, 10, true},
		"a budget":             {reply{http.StatusTooManyRequests, budget}, 99, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tries := 0
				f := start(t, func(c call) reply {
					if stepOf(c) == "delete p" {
						if tries++; tries <= test.failures {
							return test.failure
						}
					}
					return evictionServer{}.answer(c)
				})
				if ended := f.evict([]string{"r"}, []string{"p"}); tries != test.tries || (len(ended.Stay) > 0) != test.stays {
					t.Errorf("%q stay after %d tries, want %t after %d", ended.Stay, tries, test.stays, test.tries)
				}
			})
		})
	}
}

func TestEvictionIsInTheServedVersionAndNamesItsPod(t *testing.T) {
	for _, version := range []string{"v1beta1", "v1"} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, evictionServer{version: version}.answer)
			f.evict([]string{"r"}, nil)
			if !slices.ContainsFunc(f.received(), func(c call) bool {
				return stepOf(c) == "evict r" && strings.Contains(c.body, `"policy/`+version+`"`) && strings.Contains(c.body, `"preconditions":{"uid":"r"}`)
			}) {
				t.Errorf("no eviction in %s with a UID among %v", version, f.received())
			}
		})
	}
}

func TestOnlyAMissingPermissionPausesEvictions(t *testing.T) {
	for allowed, want := range map[bool][]string{
		false: {"evict a", "review", "mark p", "delete p", "evict c", "mark c"},
		true:  {"evict a", "review", "evict b", "mark b", "mark p", "delete p", "evict c", "mark c"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, evictionServer{replies: map[string]reply{
				"evict a": {status: http.StatusForbidden},
				"review":  {http.StatusCreated, fmt.Sprintf(`{"status": {"allowed": %t}}`, allowed)},
			}}.answer)
			f.evict([]string{"a"}, nil)
			f.evict([]string{"b"}, nil)
			f.evict(nil, []string{"p"})
			<-time.After(banDuration)
			f.evict([]string{"c"}, nil)
			if got := f.steps(); !slices.Equal(got, want) {
				t.Errorf("with the permission %t, the steps were %q, want %q", allowed, got, want)
			}
		})
	}
}
