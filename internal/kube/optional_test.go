package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

// relistTime covers the longest that an informer waits before it lists again.
const relistTime = time.Minute

// podGroupAPI serves two pages of one PodGroup in memory, so that tests can run on a fake clock.
type podGroupAPI struct {
	mu       sync.Mutex
	state    access
	requests int // For PodGroups, as opposed to discovery.
}

func (a *podGroupAPI) RoundTrip(r *http.Request) (*http.Response, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	switch path := r.URL.Path; {
	case path == "/apis" && a.state == absent:
		_, _ = w.WriteString(`{}`)
	case path == "/apis":
		_, _ = fmt.Fprintf(w, `{"groups": [{"versions": [{"groupVersion": %q}]}]}`, sigsv1alpha1.GroupVersion)
	case path != Path(sigsv1alpha1.PodGroupResource, ""):
		_, _ = w.WriteString(`{"resources": [{"name": "podgroups"}]}`)
	default:
		a.requests++
		return a.servePodGroups(r), nil
	}
	return w.Result(), nil
}

func (a *podGroupAPI) servePodGroups(r *http.Request) *http.Response {
	w := httptest.NewRecorder()
	switch {
	case a.state == absent:
		w.WriteHeader(http.StatusNotFound)
	case a.state == forbidden:
		w.WriteHeader(http.StatusForbidden)
	case r.URL.Query().Has("watch"):
		silent, _ := io.Pipe()
		return &http.Response{StatusCode: http.StatusOK, Body: silent}
	case r.URL.Query().Get("resourceVersion") == "0": // From a cache that is behind.
		_, _ = w.WriteString(`{"metadata": {"resourceVersion": "1"}}`)
	case r.URL.Query().Has("continue"):
		_, _ = w.WriteString(`{"metadata": {"resourceVersion": "3"}, "items": [{"metadata": {"name": "second"}}]}`)
	default:
		_, _ = w.WriteString(`{"metadata": {"resourceVersion": "3", "continue": "next"}, "items": [{"metadata": {"name": "first"}}]}`)
	}
	return w.Result()
}

func (a *podGroupAPI) become(state access) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.state = state
}

func (a *podGroupAPI) requested() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.requests
}

func quiet(t *testing.T) context.Context { return klog.NewContext(t.Context(), klog.Logger{}) }

// recorder is an inbox that keeps each batch.
type recorder struct {
	mu      sync.Mutex
	batches []engine.Batch
}

func (r *recorder) Add(change engine.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.batches = append(r.batches, change.(engine.Batch))
}

func (r *recorder) take() []engine.Batch {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	batches := r.batches
	r.batches = nil
	return batches
}

func clusterOf(t *testing.T, server http.RoundTripper, settings model.Settings, inbox Inbox) *Cluster {
	t.Helper()
	clients, err := NewClients(&rest.Config{Host: "in-memory", Transport: server, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	return NewCluster(Config{Clients: clients, Settings: settings, Inbox: inbox, Clock: clock.RealClock{}})
}

// watchPodGroups returns once the watch is in sync.
func watchPodGroups(t *testing.T, api *podGroupAPI) *feed {
	t.Helper()
	source := podGroupSource(t, api)
	f := source.cluster.addFeed(kinds.Named(model.KindPodGroup), source, func(_, _ []kinds.Object) {})
	<-f.relist(quiet(t))
	return f
}

func podGroupSource(t *testing.T, api *podGroupAPI) *optional {
	t.Helper()
	c := clusterOf(t, api, model.Settings{}, &recorder{})
	return c.optional(kinds.Named(model.KindPodGroup), keepObject)
}

func wantObjects(t *testing.T, store cache.Store, after time.Duration, want int) {
	t.Helper()
	<-time.After(after)
	synctest.Wait()
	if got := len(store.List()); got != want {
		t.Fatalf("%d objects after %s, want %d", got, after, want)
	}
}

func TestFirstListIsCurrentAndWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wantObjects(t, watchPodGroups(t, &podGroupAPI{state: readable}).store, 0, 2)
	})
}

func TestAbsentAPIIsNotAskedForUntilItAppears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &podGroupAPI{state: absent}
		store := watchPodGroups(t, api).store
		wantObjects(t, store, time.Hour, 0)
		if got := api.requested(); got != 0 {
			t.Errorf("%d requests for an absent API, want none", got)
		}
		api.become(readable)
		wantObjects(t, store, 2*discoveryInterval, 2)
	})
}

func TestForbiddenAPIIsAskedForSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &podGroupAPI{state: forbidden}
		f := watchPodGroups(t, api)
		store := f.store
		<-f.relist(quiet(t))
		wantObjects(t, store, forbiddenInterval-time.Second, 0)
		if got := api.requested(); got != 1 {
			t.Errorf("%d requests for a forbidden API, want 1", got)
		}
		api.become(readable)
		wantObjects(t, store, relistTime, 2)
	})
}

func TestObjectsGoWithTheirAPIButNotWithAPermission(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &podGroupAPI{}
		o := podGroupSource(t, api)
		list := func(state access) (runtime.Object, error) {
			api.become(state)
			<-time.After(discoveryInterval)
			return o.ListWithContext(quiet(t), metav1.ListOptions{})
		}

		if got, err := list(readable); err != nil || meta.LenList(got) != 1 {
			t.Errorf("got %v and error %v, want the first page", got, err)
		}
		if got, err := list(forbidden); !apierrors.IsForbidden(err) {
			t.Errorf("without the permission, got %v and error %v, want the refusal", got, err)
		}
		if got, err := list(absent); err != nil || meta.LenList(got) != 0 {
			t.Errorf("without the API, got %v and error %v, want no objects", got, err)
		}
	})
}

func TestObjectsOutlastAServerThatIsStarting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &podGroupAPI{state: readable}
		f := watchPodGroups(t, api)
		api.become(absent)
		<-time.After(discoveryInterval)
		listed := f.relist(quiet(t))
		wantObjects(t, f.store, absenceGrace/2, 2)
		api.become(readable)
		<-listed
		wantObjects(t, f.store, 0, 2)
	})
}
