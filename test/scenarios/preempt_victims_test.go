package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestPreemptionEvictsOnlyWhatLetsThePodStart(t *testing.T) {
	node := []Object{Node("n", "cpu=4,memory=4Gi")}
	urgent := func(requests string) PodBuilder { return Pod("urgent", requests).Priority(100) }
	runEvictionCases(t, map[string]evictionCase{
		"as many as it takes": {
			cluster: node, running: copiesOf(4, Pod("low", "cpu=1").On("n")), arrives: []Object{urgent("cpu=2")},
			evicted: "low low", started: "urgent",
		},
		"nobody while another node has room": {
			cluster: []Object{Node("n", "cpu=4"), Node("free", "cpu=4")}, running: []Object{Pod("low", "cpu=4").On("n")},
			arrives: []Object{urgent("cpu=4")}, started: "urgent",
		},
		"nobody of equal priority": {
			cluster: node, running: []Object{Pod("peer", "cpu=4").On("n").Priority(100)}, arrives: []Object{urgent("cpu=1")},
		},
		"nobody if all of lower priority are too few": {
			cluster: node, running: []Object{Pod("low", "cpu=2").On("n"), Pod("high", "cpu=2").On("n").Priority(200)},
			arrives: []Object{urgent("cpu=3")},
		},
		"nobody on a node that it cannot use": {
			cluster: node, running: []Object{Pod("low", "cpu=4").On("n")}, arrives: []Object{urgent("cpu=1").Selecting("pool=b")},
		},
		"nobody who holds none of what is short": {
			cluster: node, running: []Object{Pod("cpu", "cpu=1").On("n"), Pod("memory", "memory=4Gi").On("n").Priority(50)},
			arrives: []Object{urgent("cpu=1,memory=1Gi")}, evicted: "memory", started: "urgent",
		},
		"not the small one if the large one must go anyway": {
			cluster: node, running: []Object{Pod("small", "cpu=1").On("n"), Pod("large", "cpu=3").On("n").Priority(50)},
			arrives: []Object{urgent("cpu=3")}, evicted: "large", started: "urgent",
		},
		"nobody if a pod that is leaving frees enough": {
			cluster: node, running: []Object{Pod("low", "cpu=2").On("n"), Pod("leaving", "cpu=2").On("n").Priority(50).With(terminatingSlowly)},
			arrives: []Object{urgent("cpu=2")},
		},
		"the holder of its port": {
			cluster: node, running: []Object{Pod("low", "cpu=1").On("n"), Pod("listener", "cpu=1").On("n").Priority(50).HostPort(80)},
			arrives: []Object{urgent("cpu=1").HostPort(80)}, evicted: "listener", started: "urgent",
		},
		"the pod that it must keep apart from": {
			cluster: node, running: []Object{Pod("low", "cpu=1").On("n"), Pod("noisy", "cpu=1").On("n").Priority(50).Label("app", "noisy")},
			arrives: []Object{urgent("cpu=1").ApartFrom("app=noisy", corev1.LabelHostname)}, evicted: "noisy", started: "urgent",
		},
		"not the pod that it must be beside": {
			cluster: node, running: []Object{Pod("cache", "cpu=4").On("n").Label("app", "cache")},
			arrives: []Object{urgent("cpu=1").Beside("app=cache", corev1.LabelHostname)},
		},
		"one pod for a pod slot": {
			cluster: []Object{Node("n", "cpu=4,pods=2")}, running: copiesOf(2, Pod("low", "").On("n")),
			arrives: []Object{urgent("cpu=1")}, evicted: "low", started: "urgent",
		},
		"each of two pods has its own victims": {
			cluster: node, running: copiesOf(4, Pod("low", "cpu=1").On("n")), arrives: copiesOf(2, urgent("cpu=1")),
			evicted: "low low", started: "urgent urgent",
		},
		"nobody with preemptionPolicy Never": {
			cluster: node, running: []Object{Pod("low", "cpu=4").On("n")}, arrives: []Object{urgent("cpu=1").With(neverPreempting)},
		},
	}, recreateVictims)
}

func TestPreemptionPrefersTheLeastHarm(t *testing.T) {
	// Each pair is tried on one node and on two, in both orders, for a pod and for a gang.
	pod := func(name string, priority int32) PodBuilder { return Pod(name, "cpu=2").Priority(priority) }
	pairs := map[string]struct {
		victim, spared PodBuilder
		others         []Object
	}{
		"lowest priority": {victim: pod("victim", 1).With(startedAgo(time.Hour)), spared: pod("spared", 2)},
		"youngest":        {victim: pod("victim", 1).With(startedAgo(time.Minute)), spared: pod("spared", 1).With(startedAgo(time.Hour))},
		"no broken budget before lowest priority": {
			victim: pod("victim", 2), spared: pod("spared", 1).Label("app", "web"), others: []Object{Budget("web", "app=web", 0)},
		},
		"a budget with room protects nobody": {
			victim: pod("victim", 1).Label("app", "web"), spared: pod("spared", 2), others: []Object{Budget("web", "app=web", 1)},
		},
		"a budget of another namespace protects nobody": {
			victim: pod("victim", 1).Label("app", "web"), spared: pod("spared", 2), others: []Object{Budget("other/web", "app=web", 0)},
		},
		"no broken gang before lowest priority": {victim: pod("victim", 2), spared: pod("spared", 1).InGang("g", 1)},
		"no broken budget before no broken gang": {
			victim: pod("victim", 2).InGang("g", 1), spared: pod("spared", 1).Label("app", "web"), others: []Object{Budget("web", "app=web", 0)},
		},
	}
	layouts := map[string]struct {
		nodes          []Object
		victim, spared string
	}{
		"one node":    {[]Object{Node("n", "cpu=4")}, "n", "n"},
		"first node":  {[]Object{Node("n1", "cpu=2"), Node("n2", "cpu=2")}, "n1", "n2"},
		"second node": {[]Object{Node("n1", "cpu=2"), Node("n2", "cpu=2")}, "n2", "n1"},
	}
	cases := map[string]evictionCase{}
	for name, pair := range pairs {
		for where, layout := range layouts {
			for kind, urgent := range map[string]PodBuilder{"pod": pod("urgent", 100), "gang": pod("urgent", 100).InGang("urgent", 1)} {
				victim, spared := PodBuilder{Pod: pair.victim.DeepCopy()}, PodBuilder{Pod: pair.spared.DeepCopy()}
				cases[name+"/"+where+"/"+kind] = evictionCase{
					cluster: layout.nodes, running: append([]Object{victim.On(layout.victim), spared.On(layout.spared)}, pair.others...),
					arrives: []Object{urgent}, evicted: "victim", started: "urgent",
				}
			}
		}
	}
	runEvictionCases(t, cases)
}

func TestPreemptionWeighsSizeOnlyForMoreThanAPlainPod(t *testing.T) {
	node := []Object{Node("n", "cpu=4")}
	running := []Object{Pod("large", "cpu=3").On("n").With(startedAgo(time.Minute)), Pod("small", "cpu=1").On("n").With(startedAgo(time.Hour))}
	runEvictionCases(t, map[string]evictionCase{
		"a gang takes the least resources before the youngest": {
			cluster: node, running: running, arrives: []Object{Pod("urgent", "cpu=1").Priority(100).InGang("urgent", 1)},
			evicted: "small", started: "urgent",
		},
		"a plain pod takes the youngest, as kube-scheduler does": {
			cluster: node, running: running, arrives: []Object{Pod("urgent", "cpu=1").Priority(100)},
			evicted: "large", started: "urgent",
		},
	})
}

func TestPreemptionKeepsBudgetsIfItCan(t *testing.T) {
	web := func(node string) PodBuilder { return Pod("web-"+node, "cpu=2").On(node).Label("app", "web") }
	nodes := []Object{Node("n1", "cpu=2"), Node("n2", "cpu=2"), Node("n3", "cpu=2"), Budget("web", "app=web", 1)}
	running := []Object{web("n1"), web("n2"), Pod("batch", "cpu=2").On("n3").Priority(50)}
	runEvictionCases(t, map[string]evictionCase{
		"it breaks one if nothing else helps": {
			cluster: []Object{Node("n", "cpu=2"), Budget("web", "app=web", 0)}, running: []Object{web("n")},
			arrives: []Object{Pod("urgent", "cpu=2").Priority(100)}, evicted: "web", started: "urgent",
		},
		"the members of a gang spend one budget between them": {
			cluster: nodes, running: running, arrives: copiesOf(2, Pod("urgent", "cpu=2").Priority(100).InGang("urgent", 2)),
			evicted: "web batch", started: "urgent urgent",
		},
		"so do two pods, before its status shows the first victim": {
			cluster: nodes, running: running, arrives: copiesOf(2, Pod("urgent", "cpu=2").Priority(100)),
			evicted: "web batch", started: "urgent urgent",
		},
	})
}

func TestPreemptionSparesProtectedPods(t *testing.T) {
	cases := map[string]evictionCase{}
	for name, protect := range map[string]func(*corev1.Pod){
		"disable-preemptible":     func(pod *corev1.Pod) { pod.Labels[keys.LabelDisablePreemptible] = "true" },
		"the same, in capitals":   func(pod *corev1.Pod) { pod.Labels[keys.LabelDisablePreemptible] = "True" },
		"preemptible is false":    func(pod *corev1.Pod) { pod.Labels[keys.LabelQuotaPreemptible] = "false" },
		"younger than minRunTime": startedAgo(time.Minute),
	} {
		protected := Pod("protected", "cpu=2").On("n").With(startedAgo(2 * time.Hour)).With(protect)
		tc := evictionCase{
			options: fileWith("{name: Berth, args: {minRunTime: 1h}}"),
			cluster: []Object{Node("n", "cpu=4")},
			running: []Object{protected, Pod("other", "cpu=2").On("n").Priority(50).With(startedAgo(2 * time.Hour))},
			arrives: []Object{Pod("urgent", "cpu=4").Priority(2_000_000_000)},
		}
		cases[name+"/even from a critical pod"] = tc
		tc.arrives, tc.evicted, tc.started = []Object{Pod("urgent", "cpu=2").Priority(100)}, "other", "urgent"
		cases[name+"/another goes instead"] = tc
	}
	runEvictionCases(t, cases)
}

func TestPreemptionAndLoad(t *testing.T) {
	// The node's threshold is 6.5 cores, and a new pod counts as 85% of its request.
	cluster := func(total string, pods map[string]string) []Object {
		report := Usage("n", total, Start())
		for name, usage := range pods {
			report.Status.PodsMetric = append(report.Status.PodsMetric, slov1alpha1.PodMetricInfo{
				Namespace: "default", Name: name, PodUsage: slov1alpha1.Usage{Resources: Amounts(usage)},
			})
		}
		return []Object{Node("n", "cpu=10,memory=64Gi"), report}
	}
	old := func(name, requests string, priority int32) PodBuilder {
		return Pod(name, requests).On("n").Priority(priority).With(startedAgo(time.Hour)).With(func(pod *corev1.Pod) {
			pod.CreationTimestamp = *pod.Status.StartTime
		})
	}
	urgent := func(requests string) []Object { return []Object{Pod("urgent", requests).Priority(100)} }
	runEvictionCases(t, map[string]evictionCase{
		"load alone evicts nobody": {
			cluster: cluster("cpu=9", map[string]string{"hot": "cpu=9"}), running: []Object{old("hot", "cpu=2", 0)},
			arrives: urgent("cpu=1"), says: "usage",
		},
		"the victim's load leaves with it": {
			cluster: cluster("cpu=9", map[string]string{"hot": "cpu=8", "high": "cpu=1"}),
			running: []Object{old("hot", "cpu=9", 0), old("high", "cpu=1", 200)},
			arrives: urgent("cpu=2"), evicted: "hot", started: "urgent",
		},
		"nobody goes if the load that stays is too high": {
			cluster: cluster("cpu=9", map[string]string{"cool": "cpu=1", "high": "cpu=8"}),
			running: []Object{old("cool", "cpu=9", 0), old("high", "cpu=1", 200)}, arrives: urgent("cpu=2"),
		},
		"no further victim goes for the sake of load": {
			cluster: cluster("cpu=9", map[string]string{"cool": "cpu=1", "hot": "cpu=8"}),
			running: []Object{old("cool", "cpu=9", 0), old("hot", "cpu=1", 1)}, arrives: urgent("cpu=2"),
		},
		"a node that the victims leave idle takes a pod of any size": {
			cluster: cluster("cpu=9", map[string]string{"hot": "cpu=8500m"}), running: []Object{old("hot", "cpu=9", 0)},
			arrives: urgent("cpu=10"), evicted: "hot", started: "urgent",
		},
	})
}
