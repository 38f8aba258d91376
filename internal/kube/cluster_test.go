package kube

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

const (
	podsPath         = "/api/v1/pods"
	budgetsPath      = "/apis/policy/v1/poddisruptionbudgets"
	betaBudgetsPath  = "/apis/policy/v1beta1/poddisruptionbudgets"
	claimsPath       = "/apis/resource.k8s.io/v1/resourceclaims"
	driversPath      = "/apis/storage.k8s.io/v1/csidrivers"
	betaCapacityPath = "/apis/storage.k8s.io/v1beta1/csistoragecapacities"
)

// quietServer serves lists, in memory. Its watches never say anything.
type quietServer struct {
	mu       sync.Mutex
	lists    map[string]string
	watches  []io.Closer
	notFound []string
}

func (s *quietServer) serve(collection string, items ...string) *quietServer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lists == nil {
		s.lists = map[string]string{}
	}
	s.lists[collection] = strings.Join(items, ",")
	return s
}

// restart ends all watches, and stops serving the collections.
func (s *quietServer) restart(without ...string) {
	<-time.After(time.Minute)
	s.mu.Lock()
	for _, collection := range without {
		delete(s.lists, collection)
	}
	for _, watch := range s.watches {
		_ = watch.Close()
	}
	s.mu.Unlock()
	<-time.After(relistTime)
}

func (s *quietServer) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	var groups metav1.APIGroupList
	var resources metav1.APIResourceList
	for collection := range s.lists {
		groups.Groups = append(groups.Groups, metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: strings.TrimPrefix(path.Dir(collection), "/apis/")}}})
		if path.Dir(collection) == r.URL.Path {
			resources.APIResources = append(resources.APIResources, metav1.APIResource{Name: path.Base(collection)})
		}
	}

	items, served := s.lists[r.URL.Path]
	switch {
	case r.URL.Path == "/api":
		_, _ = w.WriteString(`{"versions": ["v1"]}`)
	case r.URL.Path == "/apis":
		_ = json.NewEncoder(w).Encode(groups)
	case len(resources.APIResources) > 0:
		_ = json.NewEncoder(w).Encode(resources)
	case !served && !strings.HasPrefix(r.URL.Path, "/api/"):
		s.notFound = append(s.notFound, r.URL.Path)
		w.WriteHeader(http.StatusNotFound)
	case r.URL.Query().Has("watch"):
		silent, end := io.Pipe()
		s.watches = append(s.watches, end)
		return &http.Response{StatusCode: http.StatusOK, Header: w.Header(), Body: silent}, nil
	default:
		_, _ = fmt.Fprintf(w, `{%s"metadata": {"resourceVersion": "%d"}, "items": [%s]}`, typeOfList(r.URL.Path), 10+len(items), items)
	}
	return w.Result(), nil
}

func typeOfList(collection string) string {
	for kind := range scheme.Scheme.AllKnownTypes() {
		if resource, _ := meta.UnsafeGuessKindToResource(kind); Path(resource, "") == collection || Path(resource, "koordinator-system") == collection {
			return fmt.Sprintf(`"apiVersion": %q, "kind": "%sList", `, kind.GroupVersion(), kind.Kind)
		}
	}
	return ""
}

func item(name, uid, version string, fields ...string) string {
	return "{" + strings.Join(append(fields, fmt.Sprintf(`"metadata": {"name": %q, "uid": %q, "resourceVersion": %q}`, name, uid, version)), ",") + "}"
}

func watched(t *testing.T, server *quietServer, apis model.APISettings) (*Cluster, *recorder) {
	t.Helper()
	inbox := &recorder{}
	c := clusterOf(t, server, model.Settings{APIs: apis}, inbox)
	if err := c.Watch(quiet(t)); err != nil {
		t.Fatal(err)
	}
	return c, inbox
}

// told describes each batch that is not empty.
func (r *recorder) told() (batches []string) {
	for _, batch := range r.take() {
		var changes []string
		for _, change := range batch {
			switch change := change.(type) {
			case engine.PodSeen:
				changes = append(changes, "+"+string(change.Pod.UID))
			case engine.PodGone:
				changes = append(changes, "-"+string(change.UID))
			case engine.BudgetSeen:
				changes = append(changes, fmt.Sprintf("+%s covers=%t", change.Budget.UID, change.Budget.Covers(&corev1.Pod{})))
			case engine.InventorySeen:
				changes = append(changes, "+"+string(change.Inventory.UID))
			case engine.TopologySeen:
				changes = append(changes, "+"+string(change.Topology.UID))
			case engine.BudgetGone:
				changes = append(changes, "-"+string(change.Budget.UID))
			}
		}
		if len(changes) > 0 {
			batches = append(batches, strings.Join(changes, " "))
		}
	}
	return batches
}

func TestCatchUpTellsAllThatAStuckWatchMissedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(quietServer).serve(podsPath, item("same", "same", "1"), item("edited", "edited", "2"), item("replaced", "old", "3"))
		c, inbox := watched(t, server, model.APISettings{})
		inbox.take()

		server.serve(podsPath, item("same", "same", "1"), item("edited", "edited", "4"), item("replaced", "new", "5"), item("added", "added", "6"))
		if err := c.CatchUp(quiet(t)); err != nil {
			t.Fatal(err)
		}
		if got, want := inbox.told(), []string{"-old +edited +new +added"}; !slices.Equal(got, want) {
			t.Errorf("told %q, want %q", got, want)
		}
		if pods, _ := c.Informers.Core().V1().Pods().Lister().List(labels.Everything()); len(pods) != 4 {
			t.Errorf("plugins see %d pods, want 4", len(pods))
		}
	})
}

func TestCatchUpWaitsForResourceClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(quietServer).serve(claimsPath)
		c, _ := watched(t, server, model.APISettings{})
		server.serve(claimsPath, item("allocated", "allocated", "20"))
		done := make(chan error, 1)
		go func() { done <- c.CatchUp(quiet(t)) }()
		select {
		case err := <-done:
			t.Fatalf("caught up without the claim, with error %v", err)
		case <-time.After(time.Second / 2):
		}

		server.mu.Lock()
		for _, watch := range server.watches {
			_ = watch.Close() // Ending this soon makes an informer list again.
		}
		server.mu.Unlock()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func TestBudgetsAreReadInTheBestAllowedVersion(t *testing.T) {
	const emptySelector = `"spec": {"selector": {}}`
	for name, test := range map[string]struct {
		served []string
		choice model.APIChoice
		want   []string
	}{
		"both":         {served: []string{betaBudgetsPath, budgetsPath}, want: []string{"+v1 covers=true"}},
		"beta only":    {served: []string{betaBudgetsPath}, want: []string{"+v1beta1 covers=false"}},
		"beta chosen":  {served: []string{betaBudgetsPath, budgetsPath}, choice: model.APIBeta, want: []string{"+v1beta1 covers=false"}},
		"switched off": {served: []string{betaBudgetsPath, budgetsPath}, choice: model.APIAbsent},
		"neither":      {},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := new(quietServer)
				for _, collection := range test.served {
					server.serve(collection, item("web", path.Base(path.Dir(collection)), "1", emptySelector))
				}
				_, inbox := watched(t, server, model.APISettings{Budgets: test.choice})
				if got := inbox.told(); !slices.Equal(got, test.want) || len(server.notFound) > 0 {
					t.Errorf("told %q after asking in vain for %q, want %q", got, server.notFound, test.want)
				}
			})
		})
	}
}

func TestUpgradeIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kept := item("kept", "kept", "1")
		server := new(quietServer).serve(betaBudgetsPath, kept)
		_, inbox := watched(t, server, model.APISettings{})
		inbox.take()

		server.serve(budgetsPath, kept, item("added", "added", "2")).restart(betaBudgetsPath)
		if got, want := inbox.told(), []string{"+added covers=false"}; !slices.Equal(got, want) || len(server.notFound) > 0 {
			t.Errorf("told %q after asking in vain for %q, want %q", got, server.notFound, want)
		}
	})
}

func TestDriversPublishCapacityOnlyWhileItCanBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(quietServer).serve(driversPath, item("disks", "disks", "1", `"spec": {"storageCapacity": true}`))
		c, _ := watched(t, server, model.APISettings{})
		want := func(publishes bool, capacities int) {
			t.Helper()
			driver, err := c.Informers.Storage().V1().CSIDrivers().Lister().Get("disks")
			found, _ := c.Informers.Storage().V1().CSIStorageCapacities().Lister().List(labels.Everything())
			if err != nil || (driver.Spec.StorageCapacity != nil) != publishes || len(found) != capacities {
				t.Errorf("got driver %v, capacities %v and error %v, want %t and %d", driver, found, err, publishes, capacities)
			}
		}
		want(false, 0)
		server.serve(betaCapacityPath, item("pool", "pool", "2", `"capacity": "1Gi"`)).restart()
		want(true, 1)
	})
}

func TestResourceClaimsCanBeSwitchedOff(t *testing.T) {
	for noDRA, want := range map[bool]int{false: 1, true: 0} {
		synctest.Test(t, func(t *testing.T) {
			c, _ := watched(t, new(quietServer).serve(claimsPath, item("gpu", "gpu", "1")), model.APISettings{NoDRA: noDRA})
			wantObjects(t, c.Informers.Resource().V1().ResourceClaims().Informer().GetStore(), 0, want)
		})
	}
}

func TestHardwareIsReadIfAProfileUsesIt(t *testing.T) {
	for want, profile := range map[string]model.ProfileSettings{
		"":       {},
		"+cards": {Devices: model.DeviceSettings{Enabled: true}},
		"+cpus":  {CPUs: model.CPUSettings{Enabled: true}},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := new(quietServer).
				serve("/apis/scheduling.koordinator.sh/v1alpha1/devices", item("a", "cards", "1")).
				serve("/apis/topology.node.k8s.io/v1alpha1/noderesourcetopologies", item("a", "cpus", "1"))
			inbox := &recorder{}
			settings := model.Settings{Profiles: map[string]model.ProfileSettings{"plain": {}, "other": profile}}
			if err := clusterOf(t, server, settings, inbox).Watch(quiet(t)); err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(inbox.told(), " "); got != want {
				t.Errorf("told %q, want %q", got, want)
			}
		})
	}
}

func TestNamespacesHaveTheirNameAsALabel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := watched(t, new(quietServer).serve("/api/v1/namespaces", item("team", "team", "1")), model.APISettings{})
		if found, _ := c.Informers.Core().V1().Namespaces().Lister().List(labels.SelectorFromSet(labels.Set{corev1.LabelMetadataName: "team"})); len(found) != 1 {
			t.Errorf("the label selects %v, want the namespace", found)
		}
	})
}
