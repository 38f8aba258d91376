package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// verdict is what a scheduler made of a pod.
type verdict struct{ node, reason, message string }

// comparedPod goes to the one node that can take it, or waits if node is empty.
// No pod's verdict depends on where, or whether, another has been placed.
type comparedPod struct {
	podBuilder
	node string
}

func TestAgreesWithKubeScheduler(t *testing.T) {
	s := newServer(t)
	var theirs, ours map[string]verdict

	s.run(t, "kube-scheduler", func(_ *testing.T, c *cluster) {
		// It waits for ever for APIs that are not there, and can emulate no server without this one.
		c.needs(sinceDRA)
		theirs = verdictsOf(c, c.newScheduler(kubeScheduler).as(stockAccount).flags(fmt.Sprint("--emulated-version=1.", c.minor)))
	})
	s.run(t, "Berth", func(_ *testing.T, c *cluster) {
		ours = verdictsOf(c, c.newScheduler(berth).flags("--scheduler-names="+corev1.DefaultSchedulerName))
	})
	if theirs == nil || ours == nil {
		return // One has failed or been skipped, or -run has left it out.
	}

	for name, want := range theirs {
		// The first sentence is the fit error. The rest is from plugins that try to make room.
		want.message = strings.TrimSpace(strings.SplitAfter(want.message, ". ")[0])
		if got := ours[name]; got.node != want.node || got.reason != want.reason || !strings.Contains(got.message, want.message) {
			t.Errorf("pod %s:\n         Berth: %+v\nkube-scheduler: %+v", name, got, want)
		}
	}
}

func verdictsOf(c *cluster, s *scheduler) map[string]verdict {
	c.applyf(`{apiVersion: node.k8s.io/%s, kind: RuntimeClass, metadata: {name: vm}, handler: vm, overhead: {podFixed: {cpu: "2"}}}`,
		c.stableSince(sinceStableRuntimeClasses))
	c.applyf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unbound}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	c.addNode("east", "4", inZone("east"))
	c.addNode("west", "2", inZone("west"))
	c.addNode("reserved", "2", inZone("north"), tainted("dedicated"))
	c.create(
		newPod("db", "0").on("west").label("app", "db").spec(hostPort(5432)).spec(hostPort(80)),
		newPod("cache", "0").on("east").label("app", "cache").spec(hostPort(80)),
	)
	pods := slices.DeleteFunc(comparedPods(), func(pod comparedPod) bool {
		return c.minor < map[string]uint{"sidecar": sinceSidecars, "gated": sinceSchedulingGates}[pod.Name]
	})
	for _, pod := range pods {
		c.createOnceAdmitted(pod.scheduler(corev1.DefaultSchedulerName))
	}

	s.start()
	verdicts := map[string]verdict{}
	for _, want := range pods {
		pod := c.awaitPod(want.Name, "decided", func(pod *corev1.Pod) bool {
			check(c.t, s.Err())
			return isBound(pod) || whyWaiting(pod).Reason != ""
		})
		why := whyWaiting(pod)
		verdicts[pod.Name] = verdict{node: pod.Spec.NodeName, reason: why.Reason, message: why.Message}
		if pod.Spec.NodeName != want.node {
			c.t.Errorf("pod %s: got %+v, want node %q", pod.Name, verdicts[pod.Name], want.node)
		}
	}
	return verdicts
}

func comparedPods() []comparedPod {
	inVM := func(spec *corev1.PodSpec) { spec.RuntimeClassName = new("vm") }
	tolerant := func(spec *corev1.PodSpec) {
		spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
	}
	return []comparedPod{
		{newPod("too-big", "5"), ""},
		{newPod("too-much-of-both", "5").memory("64Gi"), ""},
		{newPod("init-container", "3").spec(initContainer("3", nil)), "east"},
		{newPod("sidecar", "3").spec(initContainer("3", new(corev1.ContainerRestartPolicyAlways))), ""},
		{newPod("overhead-fits", "0").spec(inVM).selecting(corev1.LabelHostname, "west"), "west"},
		{newPod("overhead", "3").spec(inVM), ""},
		{newPod("node-affinity", "0").spec(requireZone("west")), "west"},
		{newPod("no-such-zone", "0").spec(requireZone("south")), ""},
		{newPod("tolerant", "0").spec(requireZone("north")).spec(tolerant), "reserved"},
		{newPod("intolerant", "0").spec(requireZone("north")), ""},
		{newPod("near-db", "0").spec(near("db")), "west"},
		{newPod("near-nobody", "0").spec(near("nobody")), ""},
		{newPod("away-from-db", "0").spec(awayFrom("db")), "east"},
		{newPod("away-from-all", "0").spec(awayFrom("db", "cache")), ""},
		{newPod("free-port", "0").spec(hostPort(5432)), "east"},
		{newPod("taken-port", "0").spec(hostPort(80)), ""},
		{newPod("spread", "0").label("app", "cache").spec(spreadOver(corev1.LabelTopologyZone, "cache")), "west"},
		{newPod("spread-without-label", "0").spec(spreadOver("rack", "cache")), ""},
		{newPod("missing-volume", "0").volume("missing"), ""},
		{newPod("unbound-volume", "0").volume("unbound"), ""},
		{newPod("gated", "0").gated(), ""},
	}
}

func initContainer(cpu string, restart *corev1.ContainerRestartPolicy) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		first := container("first", cpu)
		first.RestartPolicy = restart
		spec.InitContainers = append(spec.InitContainers, first)
	}
}

func hostPort(port int32) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Containers[0].Ports = append(spec.Containers[0].Ports, corev1.ContainerPort{ContainerPort: port, HostPort: port})
	}
}

func requireZone(zone string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
			}}},
		}}
	}
}

func ofApps(apps ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: apps}}}
}

func near(app string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: ofApps(app)}},
		}}
	}
}

func awayFrom(apps ...string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: ofApps(apps...)}},
		}}
	}
}

func spreadOver(key, app string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: ofApps(app),
		}}
	}
}
