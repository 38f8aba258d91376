package dashboard_test

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/advice"
	. "github.com/berth/berth/internal/engine/enginetest"
)

type status struct {
	Edition, Failure string
	Age              float64
}

type jobs struct {
	Total int
	Items []struct{ Object advice.Object }
}

func (j jobs) names() (names []string) {
	for _, item := range j.Items {
		names = append(names, item.Object.Name)
	}
	return names
}

func TestOnlyItsOwnPageIsAnswered(t *testing.T) {
	b := newBoard(t, Node("n", "cpu=4"))
	for url, want := range map[string]int{
		"http://127.0.0.1:8080/": http.StatusOK, "http://LOCALHOST/": http.StatusOK, "http://[::1]:1/": http.StatusOK,
		"http://example.com/": http.StatusForbidden, "http://localhost.example.com/api/overview": http.StatusForbidden,
		"http://localhost/api/node?name=none": http.StatusNotFound, "http://localhost/api/explanation?kind=Pod&namespace=a&name=b": http.StatusNotFound,
		"http://localhost/api/jobs?offset=-1": http.StatusBadRequest, "http://localhost/api/timeline?limit=101": http.StatusBadRequest,
		"http://localhost/api/jobs?offset=9000": http.StatusOK, "http://localhost/api/jobs?q=" + strings.Repeat("a", 257): http.StatusBadRequest,
	} {
		if got := b.get(url, nil).Code; got != want {
			t.Errorf("%s: got %d, want %d", url, got, want)
		}
	}
	if got := b.get("http://localhost/api/overview", http.Header{"Sec-Fetch-Site": {"cross-site"}}).Code; got != http.StatusForbidden {
		t.Errorf("another site got %d", got)
	}
}

func TestTheClusterIsReadOnlyWhenItHasChanged(t *testing.T) {
	b := newBoard(t, Node("n", "cpu=4"))
	first := ask[status](b, "status")
	b.clock.Step(10 * time.Second)
	if got := ask[status](b, "status"); got != first || got.Age != 0 {
		t.Errorf("a quiet cluster went from %+v to %+v", first, got)
	}
	b.cutOff(errors.New("no answer"))
	if got, want := ask[status](b, "status"), (status{first.Edition, "no answer", 60}); got != want || b.reads != 1 {
		t.Errorf("in an outage: got %+v after %d readings, want %+v", got, b.reads, want)
	}
	b.cutOff(nil)
	b.add(Pod("new", "cpu=8"))
	check(t, b.Load())
	if got := ask[status](b, "status"); got.Edition == first.Edition || got.Age != 0 || got.Failure != "" || ask[jobs](b, "jobs").Total != 1 {
		t.Errorf("after a change: %+v", got)
	}
}

func TestASlowExplanationBlocksNothing(t *testing.T) {
	b := newBoard(t, longQueue(2)...)
	begun, release, ended := make(chan struct{}), make(chan struct{}), make(chan int)
	b.beforeAdvice = func() {
		close(begun)
		<-release
	}
	const route = "explanation?kind=Pod&namespace=default&name="
	go func() { ended <- b.get("http://localhost/api/"+route+"wait-000", nil).Code }()
	<-begun

	b.add(Pod("new", "cpu=8"))
	check(t, b.Load())
	if got := ask[jobs](b, "jobs").Total; got != 3 {
		t.Errorf("the queue has %d jobs, want 3", got)
	}
	if got := ask[advice.Explanation](b, route+"new"); len(got.Obstacles) == 0 {
		t.Errorf("another job's explanation is %+v", got)
	}
	close(release)
	if got := <-ended; got != http.StatusOK {
		t.Errorf("the slow one ended with %d", got)
	}
}

func TestGPUsAreCountedOnce(t *testing.T) {
	type gpus struct{ Capacity, Requested, Reserved, Held, Excess, Free, Unhealthy int64 }
	four := func() NodeBuilder { return Node("n", "cpu=32,"+gpu+"=4") }
	unready := func(node *corev1.Node) {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	}
	scheduled := func(objects ...Object) []Object {
		c := New(t, Options{}, objects...)
		c.Settle()
		return All[Object](c)
	}
	cards := GPUs("n", 2, "80Gi")
	failed := scheduled(Node("n", "cpu=32").Offering(cards), cards, Pod("a", "koordinator.sh/gpu=100"), Pod("b", "koordinator.sh/gpu=90"))
	for _, object := range failed {
		if device, is := object.(*schedulingv1alpha1.Device); is {
			device.Spec.Devices[0].Health = false
		}
	}
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: resourcev1.ResourceSliceSpec{
		Driver: "gpu.example.com", NodeName: new("n"), Pool: resourcev1.ResourcePool{Name: "n", ResourceSliceCount: 1}, Devices: []resourcev1.Device{{Name: "a"}, {Name: "b"}},
	}}
	for name, test := range map[string]struct {
		objects []Object
		want    gpus
	}{
		"in use":                          {[]Object{four(), Pod("a", gpu+"=1").On("n")}, gpus{Capacity: 400, Requested: 100, Free: 3}},
		"held":                            {heldCluster(), gpus{Capacity: 800, Requested: 300, Held: 500}},
		"cordoned":                        {[]Object{four().With(cordon)}, gpus{Capacity: 400}},
		"in maintenance":                  {[]Object{four().InMaintenance(0, time.Hour)}, gpus{Capacity: 400}},
		"claimable":                       {[]Object{Node("n", "cpu=32"), slice}, gpus{Capacity: 200, Free: 2}},
		"not ready":                       {[]Object{four().With(unready)}, gpus{Capacity: 400}},
		"reserved":                        {scheduled(four(), Reservation(Pod("r", gpu+"=3"), "app=a")), gpus{Capacity: 400, Reserved: 300, Free: 1}},
		"booked":                          {scheduled(four(), Reservation(Pod("r", gpu+"=3"), "app=a").Booking(time.Hour, time.Hour), Pod("a", gpu+"=2").With(lasting(time.Minute))), gpus{Capacity: 400, Requested: 200, Reserved: 200}},
		"shared":                          {scheduled(Node("n", "cpu=32").Offering(cards), cards, Pod("a", "koordinator.sh/gpu=10")), gpus{Capacity: 200, Requested: 10, Free: 1}},
		"a card has failed under its pod": {failed, gpus{Capacity: 100, Requested: 90, Excess: 100, Unhealthy: 1}},
		"a device plugin has lost a card": {
			[]Object{four().With(func(n *corev1.Node) { n.Status.Capacity = Amounts(gpu + "=5") }), Pod("a", gpu+"=5").On("n")},
			gpus{Capacity: 400, Requested: 400, Excess: 100, Unhealthy: 1},
		},
	} {
		var got gpus
		for _, node := range ask[struct {
			Nodes []struct {
				Use                     map[string]gpus
				FreeGPUs, UnhealthyGPUs int64
			}
		}](newBoard(t, test.objects...), "overview").Nodes {
			u := node.Use["all GPUs"]
			got = gpus{got.Capacity + u.Capacity, got.Requested + u.Requested, got.Reserved + u.Reserved, got.Held + u.Held,
				got.Excess + u.Excess, got.Free + node.FreeGPUs, got.Unhealthy + node.UnhealthyGPUs}
		}
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestAHoldLeavesTheGPUsOfResourceClaimsFree(t *testing.T) {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: resourcev1.ResourceSliceSpec{
		Driver: "gpu.example.com", NodeName: new("n"), Pool: resourcev1.ResourcePool{Name: "n", ResourceSliceCount: 1}, Devices: []resourcev1.Device{{Name: "a"}, {Name: "b"}},
	}}
	class := &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "gpu.example.com"}, Spec: resourcev1.DeviceClassSpec{ExtendedResourceName: new(gpu)}}
	holder := Pod("holder", "cpu=20,"+gpu+"=2").With(func(pod *corev1.Pod) {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: metav1.NewTime(Start()),
		}}
	})
	b := newBoard(t, Node("n", "cpu=32"), slice, class, Pod("running", "cpu=20").With(lasting(time.Hour)).On("n"), holder)
	node := ask[struct {
		Use      map[string]struct{ Held int64 }
		FreeGPUs int64
	}](b, "node?name=n")
	if node.Use["cpu"].Held != 12_000 || node.Use["all GPUs"].Held != 0 || node.FreeGPUs != 2 {
		t.Errorf("got %+v, want 12 cores held and both GPUs free", node)
	}
}

func TestOnlyWhatOthersUseIsLent(t *testing.T) {
	type loan struct{ Borrowed, Lent int64 }
	a, b, busy := Quota("a", "cpu=4", "cpu=16"), Quota("b", "cpu=4", "cpu=16"), Pod("p", "cpu=7").InQuota("a").On("n")
	for name, test := range map[string]struct {
		objects []Object
		want    map[string]loan
	}{
		"from a sibling":            {[]Object{Node("n", "cpu=8"), a, b, busy}, map[string]loan{"a": {3000, 0}, "b": {0, 3000}}},
		"first what no min covers":  {[]Object{Node("n", "cpu=10"), a, b, busy}, map[string]loan{"a": {3000, 0}, "b": {0, 1000}}},
		"mins beyond the cluster's": {[]Object{Node("n", "cpu=6"), a, b}, map[string]loan{"a": {}, "b": {}}},
		"through a parent": {
			[]Object{Node("n", "cpu=8"), a, Quota("b", "cpu=4", "cpu=16").Parent(), Quota("c", "cpu=4", "cpu=16").Under("b"), busy},
			map[string]loan{"a": {3000, 0}, "b": {0, 3000}, "c": {0, 3000}},
		},
	} {
		got := map[string]loan{}
		for _, q := range ask[struct {
			Quotas []struct {
				Name      string
				Resources []loan
			}
		}](newBoard(t, test.objects...), "overview").Quotas {
			got[q.Name] = q.Resources[0]
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestSearch(t *testing.T) {
	b := newBoard(t, append(heldCluster(),
		Pod("sweep-1", "cpu=64").With(ofJob("sweep")), Pod("sweep-2", "cpu=64").With(ofJob("sweep")), Pod("sweep2-1", "cpu=64").With(ofJob("sweep2")),
		Pod("stray", "cpu=1").With(in("lab")).With(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "yunikorn" }))...)
	for search, want := range map[string][]string{
		"":        {"sweep", "sweep2", "team"},
		"trainer": {"team"}, "Job/Trainer": {"team"}, "jobs.batch/trainer": {"team"}, "b9qwz": {"team"}, "po/trainer-x7k2p": {"team"}, "default/team": {"team"},
		"job/sweep": {"sweep"}, "job/swe": {"sweep", "sweep2"}, "sweep even when empty": {"sweep", "sweep2"},
		"stray": {"stray"}, "yunikorn": {"stray"}, "scheduler/other": {"stray"}, "lab/": {"stray"},
		"node/gpu-1": {"quick", "running"}, "job/quick": nil,
	} {
		if got := slices.Sorted(slices.Values(ask[jobs](b, "jobs?q="+url.QueryEscape(search)).names())); !slices.Equal(got, want) {
			t.Errorf("%q finds %q, want %q", search, got, want)
		}
	}
}

func TestTimeline(t *testing.T) {
	type span struct {
		Object   struct{ Name string }
		State    string
		Holds    bool
		From, To time.Time
	}
	bar := func(name, state string, from, to time.Duration) span {
		s := span{State: state, From: now().Add(from), To: now().Add(to)}
		s.Object.Name = name
		return s
	}
	want := []span{bar("quick", "running", 0, 10*time.Minute), bar("running", "running", 0, time.Hour), bar("team", "promised", time.Hour, 3*time.Hour)}
	want[2].Holds = true
	want = append(want, bar("spare", "maintenance", 5*time.Hour, 6*time.Hour))
	want = append(want, bar("class", "booked", 7*time.Hour, 8*time.Hour))
	class := Reservation(Pod("class", "cpu=1").Selecting(corev1.LabelHostname+"=spare"), "app=class").Booking(now().Sub(Start())+7*time.Hour, time.Hour)
	spare := Node("spare", "cpu=4").InMaintenance(now().Sub(Start())+5*time.Hour, now().Sub(Start())+6*time.Hour)
	if diff := cmp.Diff(want, ask[struct{ Items []span }](newBoard(t, append(heldCluster(), spare, class)...), "timeline").Items); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
