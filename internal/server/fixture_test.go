package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	et "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// busyCluster has something of every feature.
func busyCluster(t *testing.T) *et.Cluster {
	t.Helper()
	c := et.New(t, et.Options{Tune: func(s *model.Settings) { s.Quotas.FairShareHalfLife = time.Hour }},
		et.Node("a", "cpu=16,memory=32Gi"), et.Usage("a", "cpu=1,memory=1Gi", et.Start()),
		et.Quota("org", "cpu=4", "cpu=8").Parent(), et.Quota("team", "cpu=2", "cpu=3").Under("org"),
		et.Reservation(et.Pod("spot", "cpu=4,memory=2Gi"), "owns=spot").Reusable(schedulingv1alpha1.AllocatePolicyAligned),
	)
	c.Settle()
	c.Apply(
		et.Pod("owner", "cpu=1,memory=1Gi").Label("owns", "spot").HostPort(80),
		et.PodGroup("train", 2),
		et.Pod("train-0", "cpu=1").InPodGroup("train").InQuota("team"), et.Pod("train-1", "cpu=1").InPodGroup("train").InQuota("team"),
		et.Pod("lonely", "cpu=1").InGang("pair", 2),
	)
	c.Settle()
	c.Apply(et.Pod("over", "cpu=2").InQuota("team"), et.Pod("wrong", "cpu=1").Annotate(keys.AnnotationGangName, "a,b"))
	c.Settle()
	return c
}

func standby() *Leader { return nil }

func leading(c *et.Cluster) Endpoints {
	leader := &Leader{
		Pods: corelisters.NewPodLister(cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)),
		Ask: func(_ context.Context, look func(*engine.Engine)) error {
			look(c.Engine)
			return nil
		},
	}
	return Endpoints{Leader: func() *Leader { return leader }}
}

func call(t *testing.T, endpoints Endpoints, method, path string) (status int, body string) {
	answer := httptest.NewRecorder()
	endpoints.all().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), method, path, nil))
	return answer.Code, answer.Body.String()
}

func get(t *testing.T, endpoints Endpoints, path string) string {
	t.Helper()
	status, body := call(t, endpoints, http.MethodGet, path)
	if status != http.StatusOK {
		t.Fatalf("GET %s: status %d: %s", path, status, body)
	}
	return body
}
