package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/dashboard"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/snapshot"
)

// board is a dashboard of a cluster that the test can replace.
type board struct {
	*dashboard.Dashboard
	clock   *clocktesting.FakeClock
	objects atomic.Pointer[[]Object]
	reads   atomic.Int32
}

func newBoard(t *testing.T, objects ...Object) *board {
	b := &board{clock: clocktesting.NewFakeClock(Start().Add(150 * time.Second))}
	b.objects.Store(&objects)
	b.Dashboard = dashboard.New(t.Context(), dashboard.Source{Live: true, Read: b.read}, b.clock)
	return b
}

// change makes the next reading due. Without objects, it fails.
func (b *board) change(objects ...Object) {
	b.objects.Store(&objects)
	b.clock.Step(time.Minute)
}

func (b *board) read(ctx context.Context) (dashboard.Reading, error) {
	b.reads.Add(1)
	var objects []Object
	for _, object := range *b.objects.Load() {
		objects = append(objects, object.DeepCopyObject().(Object))
	}
	if len(objects) == 0 {
		return dashboard.Reading{}, errors.New("the server is down")
	}
	copied, err := snapshot.Of(b.clock.Now(), objects...)
	cfg, configErr := config.Default([]string{config.DefaultSchedulerName})
	if err := errors.Join(err, configErr); err != nil {
		return dashboard.Reading{}, err
	}
	advisor, err := advice.New(ctx, copied, cfg)
	return dashboard.Reading{Advisor: advisor, Cluster: "example", Configuration: "Berth's default configuration"}, err
}

func (b *board) get(url string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	request.Header = header
	b.ServeHTTP(response, request)
	return response
}

func TestOnlyItsOwnPageIsAnswered(t *testing.T) {
	b := newBoard(t, Node("n", "cpu=4"))
	for url, want := range map[string]int{
		"http://127.0.0.1:8080/": http.StatusOK, "http://LOCALHOST/": http.StatusOK, "http://[::1]:1/": http.StatusOK,
		"http://example.com/": http.StatusForbidden, "http://localhost.example.com/api/overview": http.StatusForbidden,
		"http://localhost/api/node?name=none": http.StatusNotFound,
	} {
		if got := b.get(url, nil).Code; got != want {
			t.Errorf("%s: got %d, want %d", url, got, want)
		}
	}
	if got := b.get("http://localhost/api/overview", http.Header{"Sec-Fetch-Site": {"cross-site"}}).Code; got != http.StatusForbidden || b.reads.Load() != 0 {
		t.Errorf("another site got %d, after %d readings", got, b.reads.Load())
	}
}

func TestPagesShareOneReading(t *testing.T) {
	const overview = "http://localhost/api/overview"
	b := newBoard(t, Node("old", "cpu=4"))
	seen := http.Header{"If-None-Match": {b.get(overview, nil).Header().Get("ETag")}}
	if got := b.get(overview, seen).Code; got != http.StatusNotModified || b.reads.Load() != 1 {
		t.Errorf("got %d, after %d readings", got, b.reads.Load())
	}
	b.change(Node("new", "cpu=4"))
	if got := b.get(overview, seen).Body.String(); !strings.Contains(got, `"name":"new"`) {
		t.Errorf("the change is not in %s", got)
	}
}

// busyCluster has had the scheduler at work on it, with every feature that the page shows.
func busyCluster(t *testing.T, nodes int) []Object {
	const gpu = "nvidia.com/gpu"
	c := New(t, Options{})
	for i := range nodes {
		name, pool := fmt.Sprintf("cpu-%02d", i), "general"
		if i%4 == 0 {
			name, pool = fmt.Sprintf("gpu-%02d", i/4), "gpu"
		}
		node := Node(name, "cpu=32,memory=128Gi").Label("pool", pool)
		if node.Spec.Unschedulable = i%97 == 7; pool == "gpu" {
			cards := GPUs(name, 4, "80Gi")
			node.Offering(cards)
			c.Apply(cards, Topology(name, "cpu=16", "cpu=16"))
		}
		c.Apply(node)
	}
	cpu := func(perNode int) string { return fmt.Sprint("cpu=", perNode*nodes) }
	c.Apply(Quota("research", cpu(12), cpu(20)).Parent(), Quota("vision", cpu(4), cpu(9)).Under("research"), Quota("speech", cpu(8), cpu(16)).Under("research"),
		Quota("shop", cpu(8), cpu(14)), Reservation(Pod("launch", "cpu=12,memory=32Gi").InQuota("shop").Selecting("pool=general"), "app=launch"))
	for i := range nodes {
		c.Apply(Pod(fmt.Sprint("web-", i), fmt.Sprintf("cpu=%d,memory=%dGi", 2+i*5%9, 8+i%5*8)).InQuota("shop").Selecting("pool=general"),
			Pod(fmt.Sprint("label-", i), fmt.Sprintf("cpu=%d,memory=24Gi", 6+i%2*4)).InQuota("vision"))
		if i%2 == 0 {
			c.Apply(Pod(fmt.Sprint("serve-", i), "cpu=4,memory=16Gi,koordinator.sh/gpu=60").Pinned().InQuota("speech"))
		}
	}
	c.Settle()
	c.Advance(90 * time.Second)
	for i, node := range All[*corev1.Node](c) {
		c.Apply(Usage(node.Name, fmt.Sprintf("cpu=%d,memory=%dGi", 2+i*7%6, 20+i*13%40), c.Clock.Now()))
	}
	for i := range nodes/4 + 1 {
		c.Apply(Pod(fmt.Sprint("train-", i), "cpu=4,"+gpu+"=2").InGang("train", nodes/4+1).InQuota("speech"))
	}
	c.Apply(Pod("sweep", "cpu=16,memory=16Gi").InQuota("vision"), Pod("typo", "koordinator.sh/gpu=150").InQuota("speech"))
	c.Advance(15 * time.Second)
	return All[Object](c)
}
