package scenarios

import (
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
)

// dice draws the parts of a random cluster. The pools of values are small, so
// that the parts often meet.
type dice struct {
	*rapid.T
	// features adds gangs, Reservations, quotas and load to plain pods.
	features bool
	// hardware adds cards and pinned CPUs.
	hardware bool
	// pools adds pools of racks and zones, with quotas in them.
	pools bool
	// adoption adds Reservations that adopt, and placeholders.
	adoption bool
	made     int
	rolled   uint64
}

func pick[V any](d *dice, values ...V) V { return rapid.SampledFrom(values).Draw(d.T, "pick") }

func (d *dice) oneIn(n int) bool { return rapid.IntRange(1, n).Draw(d.T, "die") == n }

func (d *dice) name(prefix string) string {
	d.made++
	return fmt.Sprintf("%s%s-%d", pick(d, "", "", "", "other/"), prefix, d.made)
}

func (d *dice) nodeName() string { return pick(d, "n1", "n2", "n3", "n4", "n5", "n6") }
func (d *dice) app() string      { return pick(d, "a", "b", "c") }

func (d *dice) topologyKey() string {
	return pick(d, corev1.LabelHostname, corev1.LabelTopologyZone, "rack")
}

func (d *dice) config() string {
	const head = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles:\n- schedulerName: berth\n" +
		"  plugins: {multiPoint: {enabled: [{name: Coscheduling}, {name: Reservation, weight: 5000}, {name: ElasticQuota}, {name: LoadAwareScheduling},\n" +
		"    {name: DeviceShare}, {name: NodeNUMAResource}]}}\n"
	const gpus = "resources: [{name: cpu, weight: 1}, {name: memory, weight: 2}, {name: example.com/gpu, weight: 3}]"
	args := head + "  pluginConfig:\n" + pick(d, "", "  - {name: DeviceShare, args: {scoringStrategy: {type: LeastStranded}}}\n")
	return pick(d, "", "", head,
		args+"  - {name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated, "+gpus+"}}}\n"+
			"  - {name: NodeResourcesBalancedAllocation, args: {resources: [{name: cpu}, {name: memory}, {name: example.com/gpu}]}}\n"+
			"  - {name: InterPodAffinity, args: {hardPodAffinityWeight: 40, ignorePreferredTermsOfExistingPods: true}}\n",
		args+"  - {name: NodeResourcesFit, args: {scoringStrategy: {type: RequestedToCapacityRatio, "+gpus+
			", requestedToCapacityRatio: {shape: [{utilization: 20, score: 0}, {utilization: 70, score: 10}, {utilization: 100, score: 3}]}}}}\n"+
			"  - {name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway}, "+
			"{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule}]}}\n")
}

func (d *dice) node(name string) NodeBuilder {
	node := Node(name, pick(d, "cpu=4,memory=8Gi", "cpu=8,memory=8Gi", "cpu=7,memory=30Gi,example.com/gpu=2", "cpu=16,memory=64Gi,pods=3"))
	for _, key := range []string{corev1.LabelTopologyZone, "rack"} {
		if !d.oneIn(5) {
			node.Label(key, pick(d, "x", "y", "z", ""))
		}
	}
	if d.oneIn(3) {
		node.Spec.Taints = []corev1.Taint{{Key: "t", Effect: pick(d, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoSchedule)}}
	}
	if d.oneIn(3) {
		node.Status.Images = []corev1.ContainerImage{{Names: []string{pick(d, "app:latest", "big:1")}, SizeBytes: 900 << 20}}
	}
	node.Spec.Unschedulable = d.oneIn(10)
	if d.hardware {
		d.equip(node)
	}
	return node
}

// hardwareOf is the same for every node: two zones of two cores and a GPU each.
func hardwareOf(node string) (DeviceBuilder, TopologyBuilder) {
	return GPUs(node, 2, "16Gi").At("0a 1b"), Topology(node, "cpu=4,memory=32Gi", "cpu=4,memory=32Gi")
}

func (d *dice) equip(node NodeBuilder) {
	cards, _ := hardwareOf(node.Name)
	if node.Offering(cards); d.oneIn(2) {
		node.Label(keys.LabelNUMATopologyPolicy, pick(d, "SingleNUMANode", "Restricted", "BestEffort"))
	}
}

// addHardware may give a pod parts of cards, or CPUs of its own.
func (d *dice) addHardware(pod PodBuilder) {
	requests := pod.Spec.Containers[0].Resources.Requests
	maps.Copy(requests, Amounts(pick(d, "", "koordinator.sh/gpu=30", "koordinator.sh/gpu=60", "koordinator.sh/gpu=100", "koordinator.sh/gpu=200")))
	if requests.Cpu().MilliValue()%1000 == 0 && d.oneIn(2) {
		pod.Pinned().Annotate(keys.AnnotationResourceSpec, pick(d, "{}", `{"requiredCPUBindPolicy":"SpreadByPCPUs"}`))
	}
}

func (d *dice) requests() string {
	return pick(d, "cpu=1,memory=1Gi", "cpu=500m,memory=3Gi", "cpu=2", "cpu=3,memory=100Mi", "", "cpu=1,example.com/gpu=1", "cpu=6,memory=7Gi")
}

// template is a pod without the keys of Berth's own features.
func (d *dice) template(name string) PodBuilder {
	pod := Pod(name, d.requests()).Label("app", d.app()).Priority(pick[int32](d, 0, 0, 5))
	if d.hardware {
		d.addHardware(pod)
	}
	spec := &pod.Spec
	spec.Containers[0].Image = pick(d, "app", "big:1")
	if d.oneIn(3) {
		spec.Tolerations = []corev1.Toleration{{Key: "t", Operator: corev1.TolerationOpExists}}
	}
	if d.oneIn(6) {
		pod.Selecting("rack=" + pick(d, "x", "y"))
	}
	if d.oneIn(8) {
		pod.HostPort(pick[int32](d, 80, 81))
	}
	if d.oneIn(8) {
		spec.InitContainers = []corev1.Container{{
			Name: "init", Image: "app", Resources: corev1.ResourceRequirements{Requests: Amounts("cpu=1500m")},
			RestartPolicy: pick(d, nil, ptr.To(corev1.ContainerRestartPolicyAlways)),
		}}
	}
	if d.oneIn(2) {
		spec.Affinity = d.affinity()
	}
	for d.oneIn(4) && len(spec.TopologySpreadConstraints) < 2 {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, d.spread())
	}
	return pod
}

func (d *dice) pod() PodBuilder {
	pod := d.template(d.name("pod"))
	if d.oneIn(3) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: pod.Labels["app"], Controller: ptr.To(true)}}
	}
	switch {
	case d.oneIn(12):
		pod.Spec.Overhead = Amounts("cpu=250m")
	case d.oneIn(12) && len(pod.Spec.InitContainers) == 0:
		pod.Spec.Resources = &corev1.ResourceRequirements{Requests: Amounts("cpu=6")}
	case d.oneIn(10):
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "gate"}}
	}
	if d.features {
		d.addFeatures(pod)
		switch {
		case d.oneIn(5):
			pod.Annotate(keys.AnnotationReservationAffinity, pick(d, "{}", `{"reservationSelector":{"rack":"x"}}`))
		case d.oneIn(20):
			pod.Label(keys.LabelReservationIgnored, "true")
		}
	}
	return pod
}

func (d *dice) addFeatures(pod PodBuilder) {
	if d.oneIn(3) {
		size := pick(d, 2, 3)
		pod.InGang(fmt.Sprint("gang-of-", size), size).Annotate(keys.AnnotationGangMatchPolicy, "waiting-and-running")
	}
	if d.pools && d.oneIn(4) {
		pod.InQuota(pick(d, "x-default", "y-other", "y"))
	} else if d.oneIn(2) && (!d.pools || d.oneIn(3)) {
		pod.InQuota(pick(d, "left", "right"))
	}
}

func (d *dice) reservation() ReservationBuilder {
	template := d.template(d.name("reservation"))
	d.addFeatures(template)
	r := Reservation(template, "app="+d.app())
	if !d.oneIn(3) {
		r.Reusable(pick(d, schedulingv1alpha1.AllocatePolicyRestricted, schedulingv1alpha1.AllocatePolicyAligned, ""))
	}
	if d.oneIn(4) {
		r.Label(keys.LabelReservationOrder, pick(d, "1", "2"))
	}
	return r
}

func (d *dice) quota() QuotaBuilder {
	return Quota(pick(d, "left", "right"), pick(d, "cpu=0", "cpu=2", "cpu=4"), pick(d, "cpu=4", "cpu=9", "cpu=100"))
}

func (d *dice) usage(now time.Time) Object {
	return Usage(d.nodeName(), pick(d, "cpu=100m,memory=1Gi", "cpu=2,memory=4Gi", "cpu=7,memory=1Gi"), now)
}

func (d *dice) selector() *metav1.LabelSelector {
	return pick(d,
		&metav1.LabelSelector{MatchLabels: Pairs("app=" + d.app())},
		&metav1.LabelSelector{MatchLabels: Pairs("app=" + d.app())},
		&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpNotIn, Values: []string{d.app()}}}},
		&metav1.LabelSelector{}, nil)
}

func (d *dice) spread() corev1.TopologySpreadConstraint {
	policies := []*corev1.NodeInclusionPolicy{nil, ptr.To(corev1.NodeInclusionPolicyHonor), ptr.To(corev1.NodeInclusionPolicyIgnore)}
	constraint := corev1.TopologySpreadConstraint{
		MaxSkew: pick[int32](d, 1, 2), TopologyKey: d.topologyKey(), LabelSelector: d.selector(),
		WhenUnsatisfiable:  pick(d, corev1.ScheduleAnyway, corev1.DoNotSchedule),
		NodeAffinityPolicy: pick(d, policies...), NodeTaintsPolicy: pick(d, policies...),
	}
	if constraint.WhenUnsatisfiable == corev1.DoNotSchedule && d.oneIn(3) {
		constraint.MinDomains = ptr.To[int32](3)
	}
	if constraint.LabelSelector != nil && d.oneIn(4) {
		constraint.MatchLabelKeys = []string{"app"}
	}
	return constraint
}

func (d *dice) affinity() *corev1.Affinity {
	terms := func(oneIn int) (terms []corev1.PodAffinityTerm) {
		for d.oneIn(oneIn) && len(terms) < 2 {
			terms = append(terms, corev1.PodAffinityTerm{
				TopologyKey: d.topologyKey(), LabelSelector: d.selector(),
				NamespaceSelector: pick(d, nil, nil, &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: Pairs("team=red")}),
			})
		}
		return terms
	}
	weighted := func() (weighted []corev1.WeightedPodAffinityTerm) {
		for _, term := range terms(3) {
			weighted = append(weighted, corev1.WeightedPodAffinityTerm{Weight: pick[int32](d, 1, 30, 100), PodAffinityTerm: term})
		}
		return weighted
	}
	affinity := &corev1.Affinity{
		PodAffinity:     &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(5), PreferredDuringSchedulingIgnoredDuringExecution: weighted()},
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(4), PreferredDuringSchedulingIgnoredDuringExecution: weighted()},
	}
	if d.oneIn(3) {
		affinity.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: pick[int32](d, 1, 70),
			Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: "rack", Operator: corev1.NodeSelectorOpIn, Values: []string{pick(d, "x", "y")}},
			}},
		}}}
	}
	return affinity
}

func (d *dice) namespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pick(d, "default", "other"), Labels: Pairs("team=" + pick(d, "red", "blue"))}}
}

func replicaSet(app string) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: app},
		Spec:       appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: Pairs("app=" + app)}},
	}
}
