package numa_test

import (
	"testing"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

const (
	noZone       = "node(s) had no single NUMA zone that fits"
	noZones      = "node(s) had no set of NUMA zones that fits"
	notInside    = "Reservation(s) Insufficient cpus or NUMA resources"
	missingZones = "node(s) missing NUMA resources"
)

func TestPolicies(t *testing.T) {
	for name, c := range map[string]struct {
		node  meta
		taken string
		pod   *model.Pod
		want  string
	}{
		"one zone is too small": {singleZone, cpuIn(0, "5"), newPod("p", "10"), noZone},
		"two will do":           {restricted, cpuIn(0, "5"), newPod("p", "10"), "0=cpu:3 1=cpu:7"},
		"the poorer is second":  {restricted, cpuIn(1, "5"), newPod("p", "10"), "0=cpu:7 1=cpu:3"},
		"the emptier zone":      {restricted, cpuIn(0, "5"), newPod("p", "2 1Gi"), "1=cpu:2,memory:1Gi"},
		"the lower id":          {restricted, "{}", newPod("p", "2"), "0=cpu:2"},
		"memory decides":        {singleZone, "{}", newPod("p", "1 17Gi"), noZone},
		"an exhausted member":   {restricted, cpuIn(0, "8"), newPod("p", "1 20Gi"), noZones},
		"falling back to all":   {bestEffort, cpuIn(0, "8"), newPod("p", "1 20Gi"), "0=memory:10Gi 1=cpu:1,memory:10Gi"},
		"not even all":          {bestEffort, cpuIn(0, "8"), newPod("p", "9"), noZones},
		"no requests":           {meta{keys.LabelNUMATopologyPolicy: "Tight"}, "{}", newPod("p", ""), ""},
		"an unknown policy":     {meta{keys.LabelNUMATopologyPolicy: "Tight"}, "{}", newPod("p", "1"), "node(s) invalid NUMA Topology policy"},

		"split in whole cores":       {restricted, "{}", newPod("p", "10", lsr, requireFull), "0-3,8-13 0=cpu:4 1=cpu:6"},
		"shared pods take zone room": {singleZone, cpuIn(0, "500m"), newPod("p", "8", lsr), "8-15 1=cpu:8"},
		"pinned pods take it too":    {singleZone, pinnedTo("0-3,8-11"), newPod("p", "5"), noZone},

		"the pod's own policy": {nil, "{}", newPod("p", "2", ownPolicy(keys.NUMASingleNode)), "0=cpu:2"},
		"two policies":         {restricted, "{}", newPod("p", "2", ownPolicy(keys.NUMASingleNode)), "node(s) NUMA Topology policy not match"},
		"wide beside narrow":   {nil, pinnedTo("0"), newPod("p", "10", ownPolicy(keys.NUMARestricted)), noZones},
		"narrow beside wide":   {nil, pinnedTo("0,8"), newPod("p", "2", ownPolicy(keys.NUMASingleNode)), noZone},
		"best effort mixes":    {nil, pinnedTo("0"), newPod("p", "10", ownPolicy(keys.NUMABestEffort)), "0=cpu:5 1=cpu:5"},
		"so does a pod that may": {
			nil, pinnedTo("0,8"),
			newPod("p", "2", meta{keys.AnnotationNUMATopologySpec: `{"numaTopologyPolicy":"Restricted","singleNUMANodeExclusive":"Preferred"}`}), "0=cpu:2",
		},
	} {
		r := newRig(newNode("a", "16 32Gi", c.node), twoZones.topology("a"))
		r.running("other", "", c.taken)
		expect(t, name, r.try(c.pod), c.want)
	}
}

func TestPolicyOfTheTopology(t *testing.T) {
	topology := twoZones.topology("a", reserving("0-1"))
	topology.Policy = keys.NUMASingleNode
	r := newRig(newNode("a", "16", mostFirst), topology)
	expect(t, "the fuller zone, less what is reserved", r.try(newPod("p", "6")), "0=cpu:6")
	expect(t, "one more", r.try(newPod("p", "7")), "1=cpu:7")

	r.SetNode(0, newNode("a", "16", restricted))
	expect(t, "the label wins", r.try(newPod("p", "10")), "0=cpu:5 1=cpu:5")
	r.RemoveTopology("a")
	expect(t, "no topology", r.try(newPod("p", "1")), missingZones)
}

func TestAmplifiedZones(t *testing.T) {
	r := newRig(newNode("a", "32", singleZone, doubled), twoZones.topology("a", reserving("8-15")))
	expect(t, "pinned", r.place(newPod("pinned", "2", lsr)), "0-1 0=cpu:2")
	expect(t, "the rest", r.try(newPod("p", "12")), "0=cpu:12")
	expect(t, "more", r.try(newPod("p", "13")), noZone)

	r.SetTopology(twoZones.topology("a", reserving("8-15"), doubled))
	expect(t, "the rest, as given", r.try(newPod("p", "4")), "0=cpu:4")
	expect(t, "more, as given", r.try(newPod("p", "5")), noZone)
}

func TestDevices(t *testing.T) {
	needing := func(all model.ZoneSet) option {
		return func(s *numa.Scope) { s.DevicesFit = func(zones model.ZoneSet) bool { return all&^zones == 0 } }
	}
	favouring := func(s *numa.Scope) { s.Favoured = func() model.ZoneSet { return 0b10 } }
	for name, c := range map[string]struct {
		node      meta
		options   []option
		cpu, want string
		zones     model.ZoneSet
	}{
		"their zone":              {singleZone, []option{needing(0b10)}, "2", "1=cpu:2", 0b10},
		"in two zones":            {singleZone, []option{needing(0b11)}, "2", noZone, 0},
		"they widen the set":      {restricted, []option{needing(0b11)}, "2", "0=cpu:1 1=cpu:1", 0b11},
		"cpu may not widen it":    {restricted, []option{needing(0b10)}, "10", noZones, 0},
		"unless by best effort":   {bestEffort, []option{needing(0b10)}, "10", "0=cpu:5 1=cpu:5", 0b11},
		"or they are in no zone":  {restricted, []option{needing(0)}, "10", "0=cpu:5 1=cpu:5", 0b11},
		"the best beat the score": {singleZone, []option{needing(0), favouring}, "2", "1=cpu:2", 0b10},
	} {
		r := newRig(newNode("a", "16", c.node), twoZones.topology("a"))
		r.running("other", "1", cpuIn(1, "1"))
		pod := newPod("p", c.cpu)
		expect(t, name, r.try(pod, c.options...), c.want)
		if demand, scope := r.ask(pod, c.options...); r.Assign(0, demand, scope).Zones != c.zones {
			t.Errorf("%s: zones are %b, want %b", name, r.Assign(0, demand, scope).Zones, c.zones)
		}
	}
}

func TestReservedCPUsGoToOwners(t *testing.T) {
	r := newRig(newNode("a", "16"), twoZones.topology("a"))
	expect(t, "the Reservation", r.place(newReservation("r", "6", lsr)), "0-5")
	expect(t, "a stranger", r.try(newPod("p", "11", lsr)), tooFewCPUs)
	expect(t, "one that ignores it", r.try(newPod("p", "16", lsr), ignoring), "0-15")
	expect(t, "an owner", r.place(newPod("owner", "2", lsr), drawingOn("r"), confined), "0-1")
	expect(t, "a second", r.try(newPod("p", "4", lsr), drawingOn("r"), confined), "2-5")
	expect(t, "a larger one, confined", r.try(newPod("p", "6", lsr), drawingOn("r"), confined), notInside)
	expect(t, "a larger one", r.try(newPod("p", "6", lsr), drawingOn("r")), "2-5,8-9")

	r.Remove(0, "r")
	expect(t, "the owner keeps its own", r.try(newPod("p", "14", lsr)), "2-15")
}

func TestReservedZonesGoToOwners(t *testing.T) {
	r := newRig(newNode("a", "16 32Gi", singleZone), twoZones.topology("a"))
	expect(t, "the Reservation", r.place(newReservation("r", "6")), "0=cpu:6")
	expect(t, "an owner, with memory from the node", r.place(newPod("owner", "4 1Gi"), drawingOn("r"), confined), "0=cpu:4,memory:1Gi")
	expect(t, "a larger one, confined", r.try(newPod("p", "3"), drawingOn("r"), confined), notInside)
	expect(t, "a filler", r.place(newPod("filler", "8")), "1=cpu:8")
	expect(t, "a larger one", r.try(newPod("p", "4"), drawingOn("r")), "0=cpu:4")
	expect(t, "nothing counts twice", r.try(newPod("p", "2")), "0=cpu:2")
	expect(t, "nor is lost", r.try(newPod("p", "3")), noZone)
}

func TestAnOwnerStaysSpreadBeyondItsReservation(t *testing.T) {
	r := newRig(newNode("a", "16", mostFirst), twoZones.topology("a"))
	expect(t, "the Reservation", r.place(newReservation("r", "1", lsr)), "0")
	expect(t, "the owner", r.try(newPod("p", "2", lsr, requireSpread), drawingOn("r")), "0,2")
}
