package numa_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

const (
	tooFewCPUs = "not enough cpus available to satisfy request"
	partCore   = "node(s) requested cpus not multiple cpus per core"
)

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestPinning(t *testing.T) {
	for name, c := range map[string]struct {
		node, topology, pod meta
		shared              bool
		taken, cpu, want    string
	}{
		"the emptiest zone": {topology: reserving("0-1"), cpu: "4", want: "8-11"},
		"the fullest zone":  {topology: reserving("0-1"), node: mostFirst, cpu: "4", want: "2-5"},
		"spread":            {topology: reserving("0-1"), pod: preferSpread, cpu: "4", want: "8,10,12,14"},
		"spread, fullest":   {topology: reserving("0-1"), node: mostFirst, pod: preferSpread, cpu: "4", want: "2-4,6"},
		"spread in rounds":  {pod: preferSpread, cpu: "6", want: "0-4,6"},
		"across zones":      {topology: reserving("0-1"), cpu: "10", want: "2-3,8-15"},
		"too many":          {topology: reserving("0-1"), cpu: "15", want: tooFewCPUs},

		"the odd CPU spares a whole core": {taken: "6,8-15", cpu: "3", want: "0-1,7"},
		"whole cores beat more CPUs":      {taken: "0,2,4,6,8-13", cpu: "2", want: "14-15"},
		"loose CPUs will do":              {taken: "0,2,4,6,8-15", cpu: "2", want: "1,3"},

		"required whole cores, odd count": {pod: requireFull, cpu: "3", want: partCore},
		"required whole cores, none free": {pod: requireFull, taken: "0,2,4,6,8-15", cpu: "2", want: tooFewCPUs},
		"required spread crosses zones":   {pod: requireSpread, cpu: "5", want: "0,2,4,6,8"},
		"required spread, too few cores":  {pod: requireSpread, cpu: "9", want: tooFewCPUs},

		"an ordinary pod":         {shared: true, cpu: "4", want: ""},
		"a burstable one":         {pod: meta{keys.AnnotationResourceSpec: `{"preferredCPUBindPolicy":"ConstrainedBurst"}`}, cpu: "4", want: ""},
		"a batch one":             {pod: meta{keys.LabelPriorityClass: "koord-batch"}, cpu: "4", want: ""},
		"a node that pins all":    {node: fullOnly, shared: true, cpu: "2", want: "0-1"},
		"it outranks preferences": {node: fullOnly, pod: preferSpread, cpu: "2", want: "0-1"},
		"it passes over no cpu":   {node: fullOnly, shared: true, cpu: "0 1Gi", want: ""},
		"it refuses fractions": {
			node: fullOnly, shared: true, cpu: "500m", want: "node(s) pin every pod, so the requested CPUs must be integer",
		},
		"it refuses the other policy": {
			node: fullOnly, pod: requireSpread, cpu: "2", want: "node(s) cpu bind policy conflicts with pod's required cpu bind policy",
		},
		"a kubelet that admits whole cores only": {
			topology: meta{keys.AnnotationKubeletCPUManagerPolicy: `{"policy":"static","options":{"full-pcpus-only":"true"}}`},
			shared:   true, cpu: "3", want: partCore,
		},
		"every kind of reserved CPU": {
			node: meta{keys.AnnotationNodeReservation: `{"reservedCPUs":"4","applyPolicy":"ReservedCPUsOnly"}`},
			topology: meta{
				keys.AnnotationKubeletCPUManagerPolicy: `{"reservedCPUs":"0"}`,
				keys.AnnotationPodCPUAllocs:            `[{"uid":"x","cpuset":"1","managedByKubelet":true},{"uid":"y","cpuset":"5"}]`,
				keys.AnnotationNodeReservation:         `{"reservedCPUs":"2"}`,
				keys.AnnotationSystemQoSResource:       `{"cpuset":"3"}`,
			},
			cpu: "11", want: "5-15",
		},
		"system CPUs that are shared": {
			topology: meta{keys.AnnotationSystemQoSResource: `{"cpuset":"0-3","cpusetExclusive":false}`}, cpu: "16", want: "0-15",
		},
		"unreadable reserved CPUs": {topology: reserving("first"), cpu: "2", want: "node(s) invalid CPU Topology"},
	} {
		r := newRig(newNode("a", "16 32Gi", c.node), twoZones.topology("a", c.topology))
		r.running("other", "", pinnedTo(c.taken))
		pod := newPod("p", c.cpu, lsr, c.pod)
		if c.shared {
			pod = newPod("p", c.cpu, c.pod)
		}
		expect(t, name, r.try(pod), c.want)
	}
}

func TestOneSocketBeatsTwo(t *testing.T) {
	// Zones have 2, 3, 4 and 0 free, so the two emptiest are on different sockets.
	r := newRig(newNode("a", "16"), hardware{sockets: 2, zonesPerSocket: 2, coresPerZone: 4, threads: 1}.topology("a"))
	r.running("other", "", pinnedTo("0-1,4,12-15"))
	expect(t, "five CPUs", r.try(newPod("p", "5", lsr)), "2-3,5-7")
}

func TestExclusivePolicies(t *testing.T) {
	cores := meta{keys.AnnotationResourceSpec: `{"preferredCPUExclusivePolicy":"PCPULevel"}`}
	r := newRig(newNode("a", "16", mostFirst), twoZones.topology("a"))
	expect(t, "first", r.place(newPod("p", "1", lsr, cores)), "0")
	expect(t, "an indifferent pod", r.try(newPod("q", "1", lsr)), "1")
	expect(t, "another core", r.try(newPod("q", "1", lsr, cores)), "2")
	expect(t, "no way round", r.try(newPod("q", "15", lsr, cores)), "1-15")

	zones := meta{keys.AnnotationResourceSpec: `{"preferredCPUExclusivePolicy":"NUMANodeLevel"}`}
	expect(t, "the other value is no rival", r.place(newPod("r", "2", lsr, zones)), "2-3")
	expect(t, "another zone", r.try(newPod("s", "2", lsr, zones)), "8-9")
}

func TestPodsCountBeforeTheirTopology(t *testing.T) {
	r := newRig(newNode("a", "16"), nil)
	r.running("other", "14", pinnedTo("0-13"))
	expect(t, "without", r.try(newPod("p", "2", lsr)), "node(s) invalid CPU Topology")

	r.SetTopology(twoZones.topology("a"))
	expect(t, "with", r.try(newPod("p", "2", lsr)), "14-15")
	if diff := cmp.Diff([]int{0}, r.TakeChanged()); diff != "" {
		t.Errorf("changed slots:\n%s", diff)
	}
	if r.SetTopology(twoZones.topology("a")); r.TakeChanged() != nil {
		t.Error("the same topology counts as a change")
	}
}

func TestOverlappingGrants(t *testing.T) {
	r := newRig(newNode("a", "16"), twoZones.topology("a", reserving("8-15")))
	r.running("victim", "6", pinnedTo("0-5"))
	r.running("nominee", "4", pinnedTo("0-3"))
	r.Remove(0, "victim")
	expect(t, "the rest", r.try(newPod("p", "4", lsr)), "4-7")
	expect(t, "more", r.try(newPod("p", "5", lsr)), tooFewCPUs)
}

func TestAmplifiedCPU(t *testing.T) {
	const short = "Insufficient amplified cpu"
	r := newRig(newNode("a", "32 32Gi", doubled), twoZones.topology("a"))
	r.running("pinned", "4", pinnedTo("0-3"))
	r.running("shared", "16", "{}")
	expect(t, "8 shared", r.try(newPod("p", "8")), "")
	expect(t, "9 shared", r.try(newPod("p", "9")), short)
	expect(t, "4 pinned", r.try(newPod("p", "4", lsr)), "8-11")
	expect(t, "5 pinned", r.try(newPod("p", "5", lsr)), short)

	r.SetNode(0, newNode("a", "32", meta{keys.AnnotationAmplificationRatio: `{"cpu":`}))
	expect(t, "a bad ratio", r.try(newPod("p", "1")), "node(s) invalid CPU amplification ratio")
	expect(t, "a bad ratio, and no cpu", r.try(newPod("p", "0 1Gi")), "")
}

func TestAnnotations(t *testing.T) {
	const status, spec = keys.AnnotationResourceStatus, keys.AnnotationResourceSpec
	for name, c := range map[string]struct {
		node meta
		pod  *model.Pod
		want map[string]string
	}{
		"an ordinary pod": {pod: newPod("p", "2")},
		"a copied result": {pod: newPod("p", "2", meta{status: pinnedTo("0-1")}), want: meta{status: "{}"}},
		"no policy":       {pod: newPod("p", "2", lsr), want: meta{status: pinnedTo("0-1"), spec: `{"preferredCPUBindPolicy":"FullPCPUs"}`}},
		"its own policy":  {pod: newPod("p", "2", lsr, preferSpread), want: meta{status: pinnedTo("0,2")}},
		"the default, required": {
			pod:  newPod("p", "2", lsr, meta{spec: `{"requiredCPUBindPolicy":"Default","preferredCPUExclusivePolicy":"PCPULevel"}`}),
			want: meta{status: pinnedTo("0-1"), spec: `{"requiredCPUBindPolicy":"FullPCPUs","preferredCPUExclusivePolicy":"PCPULevel"}`},
		},
		"the node's policy": {node: fullOnly, pod: newPod("p", "2"), want: meta{status: pinnedTo("0-1"), spec: requireFull[spec]}},
		"zones, not amplified": {
			node: meta{keys.LabelNUMATopologyPolicy: "Restricted", keys.AnnotationAmplificationRatio: `{"cpu":2}`},
			pod:  newPod("p", "4 1Gi", lsr, requireFull),
			want: meta{status: `{"cpuset":"0-3","numaNodeResources":[{"node":0,"resources":{"cpu":"4","memory":"1Gi"}}]}`},
		},
	} {
		r := newRig(newNode("a", "16 32Gi", c.node), twoZones.topology("a"))
		demand, scope := r.ask(c.pod)
		if diff := cmp.Diff(c.want, numa.Annotations(c.pod, r.Assign(0, demand, scope))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
