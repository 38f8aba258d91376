package server

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	et "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// expect compares the top-level keys that want has, less generated UIDs. want is YAML.
func expect(t *testing.T, endpoints Endpoints, path, want string) {
	t.Helper()
	var got, wanted map[string]any
	for text, into := range map[string]*map[string]any{get(t, endpoints, apiPrefix+path): &got, want: &wanted} {
		if err := yaml.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	ignoreUIDs := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == `["uid"]` }, cmp.Ignore())
	for key := range wanted {
		if diff := cmp.Diff(wanted[key], got[key], ignoreUIDs); diff != "" {
			t.Errorf("%s: %s (-want +got):\n%s", path, key, diff)
		}
	}
}

func TestNodeRoutes(t *testing.T) {
	endpoints := leading(busyCluster(t))
	expect(t, endpoints, "nodes/a", `
allocatable: {cpu: "16", memory: 32Gi, pods: "110"}
requested: {cpu: "6", memory: 2Gi, pods: "3"}
nonZeroRequested: {cpu: "6", memory: 2448Mi}
remaining: {cpu: "10", memory: 30Gi, pods: "107"}
usedPorts: [{protocol: TCP, port: 80}]
pods:
- {kind: Reservation, name: spot, state: Bound, requests: {cpu: "3", memory: 1Gi}}
- {kind: Pod, namespace: default, name: owner, state: Bound, requests: {cpu: "1", memory: 1Gi}}
- {kind: Pod, namespace: default, name: train-0, state: Bound, requests: {cpu: "1"}}
- {kind: Pod, namespace: default, name: train-1, state: Bound, requests: {cpu: "1"}}`)
	expect(t, endpoints, "plugins/Reservation/nodeReservations/a", `
items:
- name: spot
  state: Bound
  allocateOnce: false
  allocatePolicy: Aligned
  allocatable: {cpu: "4", memory: 2Gi}
  allocated: {cpu: "1", memory: 1Gi}
  remaining: {cpu: "3", memory: 1Gi}
  assignedPods: [{kind: Pod, namespace: default, name: owner, state: Bound, requests: {cpu: "1", memory: 1Gi}}]`)
}

func TestGangRoutes(t *testing.T) {
	c := busyCluster(t)
	endpoints := leading(c)
	expect(t, endpoints, "plugins/Coscheduling/gang/default/train", `
name: default/train
hasGangInit: true
gangFrom: GangFromPodGroupCrd
minRequiredNumber: 2
totalChildrenNum: 2
mode: Strict
gangMatchPolicy: once-satisfied
waitTime: 600000000000
gangGroup: [default/train]
gangGroupInfo: {gangGroupId: default/train, broken: false}
onceResourceSatisfied: true
children: {default/train-0: {}, default/train-1: {}}
boundChildren: {default/train-0: {}, default/train-1: {}}
pendingChildren: {}`)
	const pair = "plugins/Coscheduling/gang/default/pair"
	expect(t, endpoints, pair, `{gangFrom: GangFromPodAnnotation, onceResourceSatisfied: false, pendingChildren: {default/lonely: {}}}`)
	expect(t, endpoints, "plugins/Coscheduling/gangs", `default/pair: `+get(t, endpoints, apiPrefix+pair))

	c.HoldBinds = true
	c.Apply(et.Pod("partner", "cpu=1").InGang("pair", 2))
	c.Drain()
	expect(t, endpoints, pair, `{pendingChildren: {}, waitingForBindChildren: {default/lonely: {}, default/partner: {}}}`)
}

func TestQuotaRoutes(t *testing.T) {
	endpoints := leading(busyCluster(t))
	expect(t, endpoints, "plugins/ElasticQuota/quotas/team?includePods=true", `
name: team
parentName: org
isParent: false
tree: ""
allowLentResource: true
min: {cpu: "2"}
autoScaleMin: {cpu: "2"}
max: {cpu: "3"}
sharedWeight: {cpu: "3"}
used: {cpu: "2"}
request: {cpu: "4"}
runtime: {cpu: "3"}
podCache:
  default/train-0: {isAssigned: true, resource: {cpu: "1"}}
  default/train-1: {isAssigned: true, resource: {cpu: "1"}}
  default/over: {isAssigned: false, resource: {cpu: "2"}}`)
	expect(t, endpoints, "plugins/ElasticQuota/quota/team", `{name: team, podCache: null}`)
	expect(t, endpoints, "plugins/ElasticQuota/quota/org", `{isParent: true, parentName: koordinator-root-quota, used: {cpu: "2"}}`)
}

func TestQuotaTreesAndScaledMins(t *testing.T) {
	root := et.Quota("pool", "cpu=4", "cpu=4").Parent().Label(keys.LabelQuotaTreeID, "t").Label(keys.LabelQuotaIsRoot, "true")
	root.Annotations[keys.AnnotationQuotaTotalResource] = `{"cpu":"4"}`
	c := et.New(t, et.Options{Tune: func(s *model.Settings) { s.Quotas.MultiTree = true }},
		et.Node("a", "cpu=12"), root, et.Quota("x", "cpu=8", "cpu=8"), et.Quota("y", "cpu=8", "cpu=8"),
		et.Pod("x", "cpu=6").InQuota("x").On("a"), et.Pod("y", "cpu=6").InQuota("y").On("a"))
	c.Settle()
	endpoints := leading(c)
	expect(t, endpoints, "plugins/ElasticQuota/quotas/x", `{min: {cpu: "8"}, autoScaleMin: {cpu: "4"}}`)
	pool := get(t, endpoints, apiPrefix+"plugins/ElasticQuota/quotas/pool")
	expect(t, endpoints, "plugins/ElasticQuota/quotas?tree=t", "x: null\npool: "+pool)
}

func TestKeptRoomIsNotUsedQuota(t *testing.T) {
	c := et.New(t, et.Options{}, et.Node("a", "cpu=2"), et.Quota("team", "cpu=4", "cpu=4"), et.Pod("low", "cpu=2").InQuota("team").On("a"))
	c.VictimsLinger = true
	c.Apply(et.Pod("high", "cpu=2").InQuota("team").Priority(9))
	c.Settle()
	endpoints, before := leading(c), c.Engine.Ledger().Snapshot()
	expect(t, endpoints, "plugins/ElasticQuota/quotas/team", `{used: {cpu: "2"}, request: {cpu: "4"}}`)
	expect(t, endpoints, "nodes/a", `
pods:
- {kind: Pod, namespace: default, name: high, state: Kept, requests: {cpu: "2"}}
- {kind: Pod, namespace: default, name: low, state: Bound, requests: {cpu: "2"}}`)
	if diff := cmp.Diff(before, c.Engine.Ledger().Snapshot()); diff != "" {
		t.Errorf("looking changed the ledger:\n%s", diff)
	}
}

func TestLoadRoute(t *testing.T) {
	c := et.New(t, et.Options{}, et.Node("a", "cpu=8,memory=8Gi"), et.Pod("old", "cpu=2,memory=100M").Priority(9500))
	c.Advance(time.Hour)
	report := et.Usage("a", "cpu=1,memory=1Gi", c.Clock.Now())
	report.Status.PodsMetric = []slov1alpha1.PodMetricInfo{{
		Namespace: "default", Name: "old", Priority: slov1alpha1.PriorityProd, PodUsage: slov1alpha1.Usage{Resources: et.Amounts("cpu=500m")},
	}}
	c.Apply(report, et.Pod("new", "cpu=1,memory=100M").Priority(9500))
	c.Settle()
	expect(t, leading(c), "plugins/LoadAwareScheduling/node/a", `
pods: [default/new, default/old]
prodUsage: {cpu: 500m}
nodeDelta: {cpu: 850m, memory: 70M}
nodeDeltaPods: [default/new]
prodDelta: {cpu: 850m, memory: 70M}
prodDeltaPods: [default/new]
nodeEstimated: {cpu: 2550m, memory: 140M}
nodeEstimatedPods: [default/new, default/old]`)
}

func TestHardwareRoutes(t *testing.T) {
	cards := &schedulingv1alpha1.Device{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	cards.Spec.Devices = []schedulingv1alpha1.DeviceInfo{{Type: "rdma", Minor: new(int32), Health: true, Resources: et.Amounts("koordinator.sh/rdma=100")}}
	topology := &topologyv1alpha1.NodeResourceTopology{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{
		keys.AnnotationCPUTopology: `{"detail":[{"id":0,"core":0},{"id":1,"core":1}]}`,
	}}}
	c := et.New(t, et.Options{}, et.Node("a", "cpu=2,koordinator.sh/rdma=100"), cards, topology,
		et.Pod("fast", "cpu=1,koordinator.sh/rdma=30").Label(keys.LabelQoSClass, "LSR"))
	c.Settle()
	endpoints := leading(c)
	const devices = "plugins/DeviceShare/nodeDeviceSummaries"
	expect(t, endpoints, devices+"/a", `
deviceFree: {koordinator.sh/rdma: "70"}
allocateSet: {rdma: {default/fast: {"0": {koordinator.sh/rdma: "30"}}}}`)
	expect(t, endpoints, devices, "a: "+get(t, endpoints, apiPrefix+devices+"/a"))
	expect(t, endpoints, "plugins/NodeNUMAResource/nodes/a", `{availableCPUs: "1", allocatedPods: [{namespace: default, name: fast, cpuset: "0"}]}`)
}

func TestEveryRouteRefusesInJSON(t *testing.T) {
	endpoints := leading(busyCluster(t))
	var index map[string][]string
	if err := yaml.Unmarshal([]byte(get(t, endpoints, apiPrefix+"__services__")), &index); err != nil || len(index["GET"]) != len(apiRoutes())+1 {
		t.Fatalf("the index is %v, with error %v", index, err)
	}
	refuses := func(endpoints Endpoints, method, path string, want int, message string) {
		if status, body := call(t, endpoints, method, path); status != want || !strings.HasPrefix(body, `{"message":"`+message) {
			t.Errorf("%s %s: got %d %s, want %d with %q", method, path, status, body, want, message)
		}
	}
	refuses(endpoints, http.MethodGet, apiPrefix+"nodes", http.StatusNotFound, "no such route")
	for _, path := range index["GET"] {
		refuses(Endpoints{Leader: standby}, http.MethodGet, path, http.StatusServiceUnavailable, `the instance is not leader"}`)
		refuses(endpoints, http.MethodPost, path, http.StatusMethodNotAllowed, "only GET")
		if strings.Contains(path, "NodeNUMAResource") {
			refuses(endpoints, http.MethodGet, path, http.StatusInternalServerError, "cannot find")
		} else if strings.Contains(path, ":") {
			refuses(endpoints, http.MethodGet, path, http.StatusNotFound, "cannot find")
		}
	}
}
