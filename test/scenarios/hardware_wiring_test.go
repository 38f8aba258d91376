package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

const (
	cardHint      = keys.AnnotationDeviceAllocateHint
	jointly       = keys.AnnotationDeviceJointAllocate
	partitionSpec = keys.AnnotationGPUPartitionSpec

	anyFunction  = `{"rdma":{"vfSelector":{}}}`
	nearby       = `{"deviceTypes":["gpu","rdma"]}`
	sameSwitches = `{"deviceTypes":["gpu","rdma"],"requiredScope":"SamePCIe"}`
)

// cardPod returns a pod of so many whole GPUs, and so much of RDMA cards.
func cardPod(name string, gpus, rdma int) PodBuilder {
	return Pod(name, fmt.Sprintf("nvidia.com/gpu=%d,koordinator.sh/rdma=%d", gpus, rdma))
}

// busyOn returns a pod that runs on node n with all of one card, such as gpu4 or rdma1.
func busyOn(card string) PodBuilder {
	kind, minor := card[:len(card)-1], card[len(card)-1:]
	pod, amounts := cardPod("has-"+card, 1, 0), `"koordinator.sh/gpu-core":"100","koordinator.sh/gpu-memory-ratio":"100"`
	if kind == "rdma" {
		pod, amounts = cardPod("has-"+card, 0, 100), `"koordinator.sh/rdma":"100"`
	}
	return pod.On("n").Annotate(keys.AnnotationDeviceAllocated, fmt.Sprintf(`{%q:[{"minor":%s,"id":%q,"resources":{%s}}]}`, kind, minor, card, amounts))
}

// cardCase is one pod on one node, which has [WiredGPUs] unless it says otherwise.
type cardCase struct {
	cards      DeviceBuilder
	nodeLabels string
	// busy lists the cards that other pods have.
	busy string
	pod  PodBuilder
	// Only one of these is set. annotation is all of the pod's, and waits and invalid are part of its message.
	gets, annotation, waits, invalid string
}

// runCardCases requires the same under each strategy.
func runCardCases(t *testing.T, cases map[string]cardCase) {
	t.Helper()
	for name, tc := range cases {
		for _, strategy := range []model.StrategyType{model.LeastAllocated, model.LeastStranded} {
			t.Run(name+"/"+string(strategy), func(t *testing.T) { tc.check(t, New(t, cardStrategy(strategy))) })
		}
	}
}

func (tc cardCase) check(t *testing.T, c *Cluster) {
	t.Helper()
	if tc.cards.Device == nil {
		tc.cards = WiredGPUs("n")
	}
	node := Node("n", "cpu=64").Offering(tc.cards)
	for key, value := range Pairs(tc.nodeLabels) {
		node.Label(key, value)
	}
	c.Apply(node, tc.cards, tc.pod)
	for card := range strings.FieldsSeq(tc.busy) {
		c.Apply(busyOn(card))
	}
	c.Settle()
	switch annotations := Get[*corev1.Pod](c, tc.pod.Name).Annotations; {
	case tc.invalid != "":
		c.ExpectWaiting(tc.pod.Name, model.Invalid, tc.invalid)
	case tc.waits != "":
		c.ExpectWaiting(tc.pod.Name, model.Unschedulable, tc.waits)
	case tc.annotation != "":
		if got := annotations[keys.AnnotationDeviceAllocated]; got != tc.annotation {
			t.Errorf("\n got %s\nwant %s\nwaiting: %v", got, tc.annotation, c.Waits())
		}
	default:
		if got := GrantOf(t, annotations).String(); got != tc.gets {
			t.Errorf("got %q, want %q; waiting: %v", got, tc.gets, c.Waits())
		}
	}
	checkNothingOverfull(t, c)
}

func TestGPUPartitions(t *testing.T) {
	const honor = keys.LabelGPUPartitionPolicy + "=Honor"
	const onePair = `{"2":[{"minors":[0,1],"gpuLinkType":"NVLink","ringBusBandwidth":"200Gi","allocationScore":1}]}`
	const twoTiers = `{"2":[{"minors":[2,3],"allocationScore":1},{"minors":[0,1],"allocationScore":"2"}]}`
	table := func(table string) DeviceBuilder { return WiredGPUs("n").Annotate(keys.AnnotationGPUPartitions, table) }
	honoring := func(text string) DeviceBuilder { return table(text).Label(keys.LabelGPUPartitionPolicy, "Honor") }
	ofModel := func(name string) string { return keys.LabelGPUModel + "=" + name }
	gpus := func(count int) PodBuilder { return cardPod("pod", count, 0) }
	insisting := func(spec string) PodBuilder { return gpus(2).Annotate(partitionSpec, spec) }

	runCardCases(t, map[string]cardCase{
		"a table offers its pair":         {cards: honoring(onePair), pod: gpus(2), gets: "gpu0 gpu1"},
		"and no other pair":               {cards: honoring(onePair), busy: "gpu0", pod: gpus(2), waits: "Insufficient Partitioned GPU Devices"},
		"and no other size":               {cards: honoring(onePair), pod: gpus(1), waits: "Unsupported number of GPU requests"},
		"parts of cards are not bound":    {cards: honoring(onePair), pod: share("pod", "50"), gets: "gpu0"},
		"a bad table is still honored":    {cards: honoring(`{"2":`), pod: gpus(2), waits: "missing GPU Partition Table"},
		"a table's policy is its own":     {cards: table(onePair), nodeLabels: honor, pod: gpus(1), gets: "gpu0"},
		"a longer name has no table":      {nodeLabels: honor + "," + ofModel("H100-80GB-HBM3"), pod: gpus(2), waits: "missing GPU Partition Table"},
		"nor has another vendor's model":  {nodeLabels: honor + "," + ofModel("H20") + "," + keys.LabelGPUVendor + "=other", pod: gpus(2), waits: "missing GPU Partition Table"},
		"the Device's model serves too":   {cards: WiredGPUs("n").Label(keys.LabelGPUModel, "H20"), nodeLabels: honor, pod: gpus(2), gets: "gpu0 gpu1"},
		"three cards are no partition":    {nodeLabels: honor + "," + ofModel("H800"), pod: gpus(3), waits: "Unsupported number of GPU requests"},
		"but will do if one is preferred": {nodeLabels: ofModel("H100"), busy: "gpu2 gpu3", pod: gpus(3), gets: "gpu4 gpu5 gpu6"},

		"the highest score goes first": {cards: table(twoTiers), pod: insisting("{}"), gets: "gpu0 gpu1"},
		"then the next":                {cards: table(twoTiers), busy: "gpu0", pod: insisting(`{"allocatePolicy":"BestEffort"}`), gets: "gpu2 gpu3"},
		"unless the pod is restricted": {cards: table(twoTiers), busy: "gpu0", pod: insisting(`{"allocatePolicy":"Restricted"}`), waits: "Insufficient Partitioned GPU Devices"},
		"enough bandwidth":             {cards: table(onePair), pod: insisting(`{"ringBusBandwidth":"200Gi"}`), gets: "gpu0 gpu1"},
		"no stated bandwidth":          {cards: table(twoTiers), pod: insisting(`{"ringBusBandwidth":"1"}`), waits: "Insufficient Partitioned GPU Devices"},
		"a malformed demand":           {pod: insisting("{"), invalid: "invalid GPUPartitionSpec annotation, err: "},

		"a pair leaves four whole":   {cards: GPUs("n", 8, "80Gi"), nodeLabels: ofModel("H800"), busy: "gpu4", pod: gpus(2), gets: "gpu6 gpu7"},
		"one card breaks no pair":    {cards: GPUs("n", 8, "80Gi"), nodeLabels: ofModel("H800"), busy: "gpu4", pod: gpus(1), gets: "gpu5"},
		"an unhealthy card's groups": {cards: GPUs("n", 8, "80Gi").Card(4, unhealthy), nodeLabels: ofModel("H800"), pod: gpus(2), gets: "gpu6 gpu7"},
		"a partition keeps the scope": {
			cards: honoring(`{"2":[{"minors":[1,2]},{"minors":[6,7]}]}`), pod: gpus(2).Annotate(cardHint, `{"gpu":{"requiredTopologyScope":"PCIe"}}`), gets: "gpu6 gpu7",
		},
	})
}

func unhealthy(card *schedulingv1alpha1.DeviceInfo) { card.Health = false }

func withoutFunctions(card *schedulingv1alpha1.DeviceInfo) { card.VFGroups = nil }

func TestDeviceHints(t *testing.T) {
	const fast, forAll = `{"rdma":{"selector":{"matchLabels":{"type":"fast"}}}}`, `{"rdma":{"allocateStrategy":"ApplyForAll"}}`
	oneFast := func() DeviceBuilder {
		return WiredGPUs("n").Card(10, func(card *schedulingv1alpha1.DeviceInfo) { card.Labels = Pairs("type=fast") })
	}
	nics := func(amount int, hint string) PodBuilder { return cardPod("pod", 0, amount).Annotate(cardHint, hint) }
	scoped := func(count int, scope string) PodBuilder {
		return cardPod("pod", count, 0).Annotate(cardHint, `{"gpu":{"requiredTopologyScope":"`+scope+`"}}`)
	}
	ofEach := func(amount string) string {
		var entries []string
		for minor := 1; minor <= 4; minor++ {
			entries = append(entries, fmt.Sprintf(`{"minor":%d,"id":"rdma%[1]d","resources":{"koordinator.sh/rdma":%q}}`, minor, amount))
		}
		return `{"rdma":[` + strings.Join(entries, ",") + `]}`
	}

	runCardCases(t, map[string]cardCase{
		"the selected card":   {cards: oneFast(), pod: nics(1, fast), gets: "rdma3"},
		"or none":             {cards: oneFast(), busy: "rdma3", pod: nics(1, fast), waits: "Insufficient rdma devices"},
		"a null hint":         {pod: nics(1, `{"rdma":null}`), gets: "rdma1"},
		"a malformed hint":    {pod: nics(1, `{"rdma":`), invalid: "invalid DeviceAllocateHint annotation, err: "},
		"a bad selector":      {pod: nics(1, `{"rdma":{"selector":{"matchLabels":{"a b":""}}}}`), invalid: "invalid Selector of DeviceHint, deviceType: rdma, err: "},
		"a virtual function":  {pod: nics(1, anyFunction), gets: "rdma1 0000:1f:00.2"},
		"a card without any":  {cards: WiredGPUs("n").Card(8, withoutFunctions), pod: nics(1, anyFunction), gets: "rdma2 0000:2f:00.2"},
		"a node without any":  {cards: GPUs("n", 0, "1Gi").NICs(1), pod: nics(1, anyFunction), waits: "Insufficient rdma VirtualFunctions"},
		"no group that suits": {pod: nics(1, `{"rdma":{"vfSelector":{"matchLabels":{"type":"fast"}}}}`), waits: "the pod's hints allow 0"},

		"some of every card":  {pod: nics(1, forAll), annotation: ofEach("1")},
		"unless one is full":  {busy: "rdma2", pod: nics(1, forAll), waits: "on 3 of its 4 rdma devices and the pod needs 4"},
		"or unhealthy":        {cards: WiredGPUs("n").Card(9, unhealthy), pod: nics(1, forAll), waits: "some are unhealthy"},
		"a count of cards":    {pod: nics(4, `{"rdma":{"allocateStrategy":"RequestsAsCount"}}`), annotation: ofEach("1")},
		"of whole cards":      {pod: nics(4, `{"rdma":{"allocateStrategy":"RequestsAsCount","exclusivePolicy":"DeviceLevel"}}`), annotation: ofEach("100")},
		"above 100 it is not": {pod: nics(200, `{"rdma":{"allocateStrategy":"RequestsAsCount"}}`), gets: "rdma1 rdma2"},

		"one switch":          {busy: "gpu5", pod: scoped(2, "PCIe"), gets: "gpu6 gpu7"},
		"one zone":            {busy: "gpu5", pod: scoped(4, "NUMANode"), gets: "gpu0 gpu1 gpu2 gpu3"},
		"no zone has four":    {busy: "gpu0 gpu5", pod: scoped(4, "NUMANode"), waits: "Insufficient Topology Scoped GPU Devices"},
		"no topology":         {cards: GPUs("n", 2, "16Gi"), pod: scoped(2, "Node"), waits: "missing GPU Device Topology Tree"},
		"one card":            {pod: scoped(1, "Device"), gets: "gpu0"},
		"two are not one":     {pod: scoped(2, "Device"), invalid: "Device means one card"},
		"an unknown scope":    {pod: scoped(2, "Rack"), invalid: "requiredTopologyScope"},
		"a switch to oneself": {busy: "gpu0", pod: cardPod("pod", 1, 0).Annotate(cardHint, `{"gpu":{"exclusivePolicy":"PCIeLevel"}}`), gets: "gpu2"},
		"parts of several": {
			pod:     Pod("pod", "koordinator.sh/gpu.shared=2,koordinator.sh/gpu-memory-ratio=50").Annotate(cardHint, `{"gpu":{"requiredTopologyScope":"PCIe"}}`),
			invalid: "Unsupported Multi-Shared GPU",
		},
	})
}

func TestJointAllocation(t *testing.T) {
	joint := func(gpus, rdma int, how string) PodBuilder { return cardPod("pod", gpus, rdma).Annotate(jointly, how) }
	runCardCases(t, map[string]cardCase{
		"a card for each switch": {pod: joint(3, 1, nearby), gets: "gpu0 gpu1 gpu2 rdma1 rdma2"},
		"GPUs always lead":       {pod: joint(1, 200, `{"deviceTypes":["rdma","gpu"]}`), gets: "gpu0 rdma1 rdma2"},
		"only one has functions": {
			cards: WiredGPUs("n").Card(9, withoutFunctions).Card(10, withoutFunctions).Card(11, withoutFunctions),
			pod:   joint(4, 1, nearby).Annotate(cardHint, anyFunction), gets: "gpu0 gpu1 gpu2 gpu3 rdma1 0000:1f:00.2",
		},
		"more than requested only if near": {busy: "rdma2", pod: joint(4, 1, nearby), gets: "gpu0 gpu1 gpu2 gpu3 rdma1"},
		"the zone comes before the rest":   {busy: "gpu4 rdma3", pod: joint(1, 1, nearby), gets: "gpu5 rdma4"},
		"a malformed wish":                 {pod: joint(1, 1, "["), invalid: "invalid DeviceJointAllocate annotation, err: "},

		"other GPUs are tried":    {busy: "rdma1", pod: joint(1, 1, sameSwitches), gets: "gpu2 rdma2"},
		"spread for enough cards": {pod: joint(2, 200, sameSwitches), gets: "gpu0 gpu2 rdma1 rdma2"},
		"no switch has both":      {busy: "gpu0 gpu1 rdma2 rdma3 rdma4", pod: joint(1, 1, sameSwitches), waits: "Device Joint-Allocate rules violation"},
		"no card at all":          {cards: GPUs("n", 1, "16Gi").NICs(1).Card(1, unhealthy), pod: joint(1, 1, sameSwitches), waits: "Insufficient rdma devices"},
		"no topology":             {cards: GPUs("n", 1, "16Gi").NICs(1), pod: joint(1, 1, sameSwitches), waits: "Device Joint-Allocate rules violation"},
		"another partition is tried": {
			cards: WiredGPUs("n").Label(keys.LabelGPUModel, "H800"), busy: "rdma2",
			pod: joint(4, 1, sameSwitches).Annotate(partitionSpec, "{}"), gets: "gpu4 gpu5 gpu6 gpu7 rdma3 rdma4",
		},
		"what the node's agent reads": {
			pod: joint(1, 1, sameSwitches).Annotate(cardHint, anyFunction),
			annotation: `{"gpu":[{"minor":0,"id":"gpu0","resources":{"koordinator.sh/gpu-core":"100","koordinator.sh/gpu-memory":"80Gi","koordinator.sh/gpu-memory-ratio":"100"}}],` +
				`"rdma":[{"minor":1,"id":"rdma1","resources":{"koordinator.sh/rdma":"1"},"extension":{"vfs":[{"minor":-1,"busID":"0000:1f:00.2"}]}}]}`,
		},
	})
}

func TestDemandsForCardsNeedADevice(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=8,nvidia.com/gpu=8,koordinator.sh/rdma=400"),
		cardPod("wishes", 1, 1).Annotate(jointly, nearby), cardPod("demands", 1, 1).Annotate(jointly, sameSwitches), cardPod("wired", 2, 0).Annotate(partitionSpec, "{}"))
	c.ExpectPlaced("wishes")
	c.ExpectWaiting("demands", model.Unschedulable, "Device object is missing")
	c.ExpectWaiting("wired", model.Unschedulable, "missing GPU Partition Table")

	c.Apply(WiredGPUs("n"))
	c.ExpectPlaced("wishes", "demands")
	Edit(c, "n", func(node *corev1.Node) { node.Labels[keys.LabelGPUModel] = "H800" })
	c.ExpectPlaced("wishes", "demands", "wired")
}

func wiredPod(name string, gpus int) PodBuilder {
	return cardPod(name, gpus, 1).Annotate(jointly, sameSwitches).Annotate(cardHint, anyFunction)
}

func TestReservationHandsItsFunctionsToItsOwners(t *testing.T) {
	for _, policy := range []schedulingv1alpha1.AllocatePolicy{schedulingv1alpha1.AllocatePolicyAligned, schedulingv1alpha1.AllocatePolicyRestricted} {
		c := New(t, Options{}, append(gpuNode(WiredGPUs("n").Functions(1)), Reservation(wiredPod("booked", 1), "app=a").Reusable(policy))...)
		c.Settle()
		c.Restart()
		c.Apply(wiredPod("outsider", 1), wiredPod("owner", 1).Label("app", "a"))
		expectGrants(t, c, grants{"booked": "gpu0 rdma1 0000:1f:00.2", "owner": "gpu0 rdma1 0000:1f:00.2", "outsider": "gpu2 rdma2 0000:2f:00.2"})
	}
}

func TestGangGetsAFunctionForEachMemberOrNone(t *testing.T) {
	c := New(t, Options{}, slices.Concat(gpuNode(WiredGPUs("n").Functions(1)), copiesOf(5, wiredPod("big", 1).InGang("big", 5)))...)
	c.ExpectWaiting("big-0", model.Unschedulable, "4 of 5")
	c.Apply(copiesOf(2, wiredPod("pair", 4).InGang("pair", 2))...)
	expectGrants(t, c, grants{
		"pair-0": "gpu0 gpu1 gpu2 gpu3 rdma1 0000:1f:00.2 rdma2 0000:2f:00.2",
		"pair-1": "gpu4 gpu5 gpu6 gpu7 rdma3 0000:3f:00.2 rdma4 0000:4f:00.2",
	})
}

func TestEvictionsFreeFunctionsAndPartitions(t *testing.T) {
	h800 := gpuNode(WiredGPUs("n").Label(keys.LabelGPUModel, "H800"))
	function := func(name string) PodBuilder { return cardPod(name, 0, 1).Annotate(cardHint, anyFunction) }
	runEvictionCases(t, map[string]evictionCase{
		"a victim's virtual function": {
			cluster: gpuNode(GPUs("n", 0, "1Gi").NICs(1).Functions(1)), running: []Object{function("low").Priority(1), cardPod("bystander", 0, 1)},
			arrives: []Object{function("urgent").Priority(9)}, evicted: "low", started: "urgent",
		},
		"the partition with the fewest victims": {
			cluster: h800, running: []Object{busyOn("gpu0"), busyOn("gpu1"), busyOn("gpu4").Priority(9), busyOn("gpu5").Priority(9)},
			arrives: []Object{cardPod("urgent", 4, 0).Annotate(partitionSpec, "{}").Priority(5)}, evicted: "has has", started: "urgent",
		},
		"no eviction makes a partition of three": {
			cluster: h800, running: []Object{cardPod("low", 8, 0)},
			arrives: []Object{cardPod("urgent", 3, 0).Annotate(partitionSpec, "{}").Priority(5)}, says: "nvidia.com/gpu",
		},
	})
}

func TestSchedulingHintDemandsCardsAndCPUs(t *testing.T) {
	const both = `{"extensions":{"DeviceShare":{},"NodeNUMAResource":null}}`
	const cards = `{"gpu":[{"minor":5,"resources":{"koordinator.sh/gpu-core":"100"}}],` +
		`"rdma":[{"minor":2,"resources":{"koordinator.sh/rdma":"1"},"extension":{"vfs":[{"busID":"0000:2f:00.3"}]}}]}`
	onCards := func(name string, gpus int) PodBuilder {
		return cardPod(name, gpus, 1).Annotate(keys.AnnotationSchedulingHint, both).Annotate(keys.AnnotationDeviceAllocated, cards)
	}
	onCPUs := func(name, status string) PodBuilder {
		return Pod(name, "cpu=2").Annotate(keys.AnnotationSchedulingHint, both).Annotate(keys.AnnotationResourceStatus, status)
	}
	c := New(t, Options{}, append(gpuNode(WiredGPUs("n")), Topology("n", "cpu=8", "cpu=8"),
		onCards("cards", 1), onCards("same-cards", 1), onCards("more-cards", 2),
		onCPUs("cpus", `{"cpuset":"3,12"}`).Pinned(), onCPUs("same-cpus", `{"cpuset":"3-4"}`).Pinned(), onCPUs("more-cpus", `{"cpuset":"5"}`),
		onCPUs("zone", `{"numaNodeResources":[{"node":1}]}`), onCPUs("no-such-zone", `{"numaNodeResources":[{"node":2}]}`),
		cardPod("nothing-listed", 1, 0).Annotate(keys.AnnotationSchedulingHint, both))...)

	c.ExpectPlaced("cards", "cpus", "zone", "nothing-listed")
	c.ExpectWaiting("same-cards", model.Unschedulable, "the pod's hints allow 1")
	c.ExpectWaiting("more-cards", model.Invalid, "demands 1 of type gpu, and the pod requests 2")
	c.ExpectWaiting("same-cpus", model.Unschedulable, "can pin 1 of the CPUs 3-4")
	c.ExpectWaiting("more-cpus", model.Invalid, "demands 1 CPUs")
	c.ExpectWaiting("no-such-zone", model.Unschedulable, "in the zones [2]")
	got := grantsIn(t, c)
	for name, want := range (grants{"cards": "gpu5 rdma2 0000:2f:00.3", "cpus": "cpus:3,12", "zone": "zone1:2"}) {
		if got[name] != want {
			t.Errorf("%s got %q, want %q", name, got[name], want)
		}
	}

	c.Delete(onCards("cards", 1), onCPUs("cpus", ""))
	c.ExpectPlaced("same-cards", "same-cpus", "zone", "nothing-listed")
}

func TestGangOfAnyVendorsGPUsIsGathered(t *testing.T) {
	for _, name := range []string{"nvidia.com/gpu", "gpu.intel.com/i915", "example.com/gpu"} {
		c := New(t, Options{}, NetworkTopology("Rack=rack"))
		for i, rack := range []string{"a", "b", "b"} {
			c.Apply(Node(fmt.Sprint("n", i), "cpu=8,"+name+"=1").Label("rack", rack))
		}
		c.Apply(copiesOf(2, Pod("train", name+"=1").InGang("train", 2))...)
		c.ExpectPlacements(Placements{"train-0": "n1", "train-1": "n2"})
	}
}

func TestARefusalGivesThePodsOwnFiguresAndSelector(t *testing.T) {
	const unmatched, said = `"selector":{"matchLabels":{"a":"b"}}`, "(the pod's selector matches 0)"
	hinted := func(hint string) PodBuilder { return cardPod("pod", 2, 0).Annotate(cardHint, `{"gpu":{`+hint+`}}`) }
	runCardCases(t, map[string]cardCase{
		"more than any node has": {pod: cardPod("pod", 0, 100).Annotate(cardHint, `{"rdma":{"allocateStrategy":"RequestsAsCount"}}`), waits: "the pod needs 100"},
		"a selector":             {pod: hinted(unmatched), waits: said},
		"with a scope":           {pod: hinted(unmatched + `,"requiredTopologyScope":"PCIe"`), waits: said},
		"with a partition":       {nodeLabels: keys.LabelGPUModel + "=H800", pod: hinted(unmatched).Annotate(partitionSpec, "{}"), waits: said},
	})
}

func TestAPodWhoseHintsChangeBeforeItIsBoundIsPlacedAgain(t *testing.T) {
	c := New(t, Options{}, gpuNode(GPUs("n", 0, "1Gi").NICs(4))...)
	c.HoldBinds = true
	c.Apply(cardPod("edited", 0, 4).Annotate(cardHint, `{"rdma":{"allocateStrategy":"RequestsAsCount","exclusivePolicy":"DeviceLevel"}}`))
	if c.Drain(); len(c.Held) != 1 {
		t.Fatalf("%d binds are queued, want 1", len(c.Held))
	}
	Edit(c, "edited", func(pod *corev1.Pod) { delete(pod.Annotations, cardHint) })
	c.Drain()
	c.HoldBinds = false
	c.ExpectPlaced("edited")
	if got := grantsIn(t, c)["edited"]; len(strings.Fields(got)) != 1 {
		t.Errorf("it has %q, want part of one card", got)
	}
}
