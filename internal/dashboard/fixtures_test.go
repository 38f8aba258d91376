package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/dashboard"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/snapshot"
)

const gpu = "nvidia.com/gpu"

// now is when a board is first read.
func now() time.Time { return Start().Add(10 * time.Minute) }

// board is a dashboard of a cluster that the test can change, or cut off.
type board struct {
	*dashboard.Dashboard
	t     testing.TB
	clock *clocktesting.FakeClock

	mu      sync.Mutex
	objects []Object
	changes uint64
	reads   int
	// outage is why nothing has been heard since lost.
	outage error
	lost   time.Time
	// beforeAdvice, if set, is called before the next engine is built.
	beforeAdvice func()
}

func newBoard(t testing.TB, objects ...Object) *board { return newTeamBoard(t, nil, objects...) }

func newTeamBoard(t testing.TB, team *dashboard.Team, objects ...Object) *board {
	b := &board{t: t, clock: clocktesting.NewFakeClock(now()), objects: objects}
	b.Dashboard = dashboard.New(t.Context(), dashboard.Source{Read: b.read, Freshness: b.freshness}, team, b.clock)
	check(t, b.Load())
	return b
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *board) locked(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// add also lets a minute pass, so that the next reading is due.
func (b *board) add(objects ...Object) {
	b.locked(func() { b.objects, b.changes = slices.Concat(b.objects, objects), b.changes+1 })
	b.clock.Step(time.Minute)
}

// cutOff lets a minute pass in an outage. With nil, it ends one.
func (b *board) cutOff(err error) {
	b.locked(func() { b.outage, b.lost = err, b.clock.Now() })
	b.clock.Step(time.Minute)
}

func (b *board) freshness() (f snapshot.Freshness) {
	b.locked(func() {
		if f = (snapshot.Freshness{Changes: b.changes, AsOf: b.clock.Now(), Err: b.outage}); b.outage != nil {
			f.AsOf = b.lost
		}
	})
	return f
}

func (b *board) read(context.Context) (dashboard.Reading, error) {
	reading := dashboard.Reading{Freshness: b.freshness(), Cluster: "example", Configuration: "Berth's default configuration"}
	var objects []Object
	b.locked(func() {
		b.reads++
		for _, object := range b.objects {
			objects = append(objects, object.DeepCopyObject().(Object))
		}
	})
	copied, err := snapshot.Of(b.clock.Now(), objects...)
	reading.NewAdvisor = func(ctx context.Context) (*advice.Advisor, error) {
		var before func()
		if b.locked(func() { before, b.beforeAdvice = b.beforeAdvice, nil }); before != nil {
			before()
		}
		cfg, err := config.Default([]string{config.DefaultSchedulerName})
		if err != nil {
			return nil, err
		}
		return advice.New(ctx, copied, cfg)
	}
	return reading, err
}

func (b *board) get(url string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	request.Header = header
	b.ServeHTTP(response, request)
	return response
}

// ask reads a route's answer into as much of it as the test cares about.
func ask[Answer any](b *board, route string) (answer Answer) {
	b.t.Helper()
	response := b.get("http://localhost/api/"+route, nil)
	if err := json.Unmarshal(response.Body.Bytes(), &answer); err != nil {
		b.t.Fatalf("%s: %d %s", route, response.Code, response.Body)
	}
	return answer
}

func ofJob(name string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(Job(name, 0), batchv1.SchemeGroupVersion.WithKind("Job"))}
	}
}

func lasting(runTime time.Duration) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.ActiveDeadlineSeconds = new(int64(runTime.Seconds())) }
}

func in(namespace string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Namespace = namespace }
}

func cordon(node *corev1.Node) { node.Spec.Unschedulable = true }

// heldCluster is examples/holds: of eight GPUs, three are in use and five are held for a gang.
func heldCluster() []Object {
	objects := []Object{
		Node("gpu-1", "cpu=32,"+gpu+"=4"), Node("gpu-2", "cpu=32,"+gpu+"=4"),
		Pod("running", gpu+"=2").With(lasting(time.Hour)).On("gpu-1"), Pod("quick", gpu+"=1").With(lasting(10 * time.Minute)).On("gpu-1"),
	}
	for _, name := range []string{"trainer-x7k2p", "trainer-b9qwz"} {
		objects = append(objects, Pod(name, gpu+"=4").With(ofJob("trainer")).With(lasting(2*time.Hour)).InGang("team", 2).
			Annotate(keys.AnnotationGangMode, string(keys.GangModeNonStrict)).Annotate(keys.AnnotationGangWaitingTime, "2h"))
	}
	return objects
}

// longQueue has one node, and so many pods that are too large for it.
func longQueue(pods int) []Object {
	objects := []Object{Node("small", "cpu=1")}
	for i := range pods {
		objects = append(objects, Pod(fmt.Sprintf("wait-%03d", i), "cpu=2"))
	}
	return objects
}

// busyCluster has had the scheduler at work on it, with every feature that the page shows.
func busyCluster(t testing.TB) []Object {
	c := New(t, Options{})
	for i := range 8 {
		name := fmt.Sprintf("gpu-%02d", i)
		node, cards := Node(name, "cpu=96,memory=768Gi").Label("pool", "gpu"), GPUs(name, 8, "80Gi")
		if node.Spec.Unschedulable = i == 7; i == 7 {
			node.InMaintenance(3*time.Hour, 5*time.Hour)
		}
		c.Apply(cards, Topology(name, "cpu=48", "cpu=48"), node.Offering(cards))
	}
	for i := range 4 {
		c.Apply(Node(fmt.Sprintf("cpu-%02d", i), "cpu=64,memory=256Gi").Label("pool", "general"))
	}
	c.Apply(
		Quota("research", gpu+"=40", gpu+"=80").Parent(), Quota("speech", gpu+"=24", gpu+"=48").Under("research"), Quota("vision", gpu+"=16", gpu+"=32").Under("research"),
		Quota("shop", "cpu=160,memory=1000Gi", "cpu=256,memory=1500Gi"),
		Reservation(Pod("launch", "cpu=32,memory=128Gi").InQuota("shop").Selecting("pool=general"), "app=launch"),
		Reservation(Pod("workshop", "cpu=48,memory=192Gi").InQuota("shop").Selecting("pool=general"), "app=workshop").Booking(330*time.Minute, 3*time.Hour))
	job := func(namespace, name string, pods int, requests string, runTime time.Duration, edit func(PodBuilder)) {
		for i := range pods {
			pod := Pod(fmt.Sprint(name, "-", i), requests).With(in(namespace)).With(ofJob(name)).InQuota(namespace)
			if runTime > 0 {
				pod.With(lasting(runTime))
			}
			edit(pod)
			c.Apply(pod)
		}
		c.Settle()
	}
	gang := func(size int) func(PodBuilder) {
		return func(pod PodBuilder) { pod.InGang(pod.OwnerReferences[0].Name, size) }
	}
	const whole, alone = "cpu=48,memory=512Gi," + gpu + "=8", "cpu=8,memory=64Gi," + gpu + "=1"
	job("speech", "pretrain", 3, whole, 5*time.Hour, gang(3))
	job("vision", "finetune", 2, whole, 4*time.Hour, gang(2))
	job("speech", "evaluate", 5, alone, 90*time.Minute, func(pod PodBuilder) { pod.Pinned() })
	job("shop", "storefront", 10, "cpu=10,memory=40Gi", 0, func(pod PodBuilder) { pod.Selecting("pool=general") })
	job("speech", "distill", 2, whole, 3*time.Hour, gang(2))
	c.Advance(6 * time.Minute)
	job("vision", "sweep", 6, "cpu=24,memory=256Gi,"+gpu+"=4", time.Hour, func(PodBuilder) {})
	c.Apply(Pod("typo", "koordinator.sh/gpu=150").With(in("speech")).InQuota("speech"))
	c.Advance(now().Sub(c.Clock.Now()))
	for i, node := range All[*corev1.Node](c) {
		c.Apply(Usage(node.Name, fmt.Sprintf("cpu=%d,memory=%dGi", 8+i*7%12, 40+i*13%60), c.Clock.Now()))
	}
	return All[Object](c)
}
