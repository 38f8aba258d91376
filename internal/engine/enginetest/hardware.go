package enginetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// DeviceBuilder is a Device in the making.
type DeviceBuilder struct{ *schedulingv1alpha1.Device }

// GPUs returns the Device of a node with so many healthy GPUs.
func GPUs(node string, count int, memory string) DeviceBuilder {
	capacity := fmt.Sprintf("%s=100,%s=100,%s=%s", keys.ResourceGPUCore, keys.ResourceGPUMemoryRatio, keys.ResourceGPUMemory, memory)
	return DeviceBuilder{&schedulingv1alpha1.Device{ObjectMeta: clusterWide(node)}}.add(schedulingv1alpha1.GPU, count, capacity)
}

// NICs adds RDMA cards.
func (b DeviceBuilder) NICs(count int) DeviceBuilder {
	return b.add(schedulingv1alpha1.RDMA, count, string(keys.ResourceRDMA)+"=100")
}

func (b DeviceBuilder) add(kind schedulingv1alpha1.DeviceType, count int, capacity string) DeviceBuilder {
	for minor := range int32(count) {
		b.Spec.Devices = append(b.Spec.Devices, schedulingv1alpha1.DeviceInfo{
			Type: kind, ID: fmt.Sprint(kind, minor), Minor: new(minor), Health: true, Resources: Amounts(capacity),
		})
	}
	return b
}

// At gives the cards, in order, a NUMA zone and a PCIe switch, as in "0a 0a 1b".
func (b DeviceBuilder) At(places string) DeviceBuilder {
	for i, place := range strings.Fields(places) {
		b.Spec.Devices[i].Topology = &schedulingv1alpha1.DeviceTopology{NodeID: int32(place[0] - '0'), PCIEID: place[1:]}
	}
	return b
}

// WiredGPUs returns the Device of a node with GPUs 0 to 7 and RDMA cards 1 to 4, each of which has
// two virtual functions. Each PCIe switch has two GPUs and one card, and each NUMA zone two switches.
func WiredGPUs(node string) DeviceBuilder {
	b := GPUs(node, 8, "80Gi").NICs(5)
	b.Spec.Devices = slices.Delete(b.Spec.Devices, 8, 9)
	return b.At("0a 0a 0b 0b 1c 1c 1d 1d 0a 0b 1c 1d").Functions(2)
}

// Functions gives each RDMA card so many virtual functions. The first of card 1 is 0000:1f:00.2.
func (b DeviceBuilder) Functions(count int) DeviceBuilder {
	for i, card := range b.Spec.Devices {
		if card.Type != schedulingv1alpha1.RDMA {
			continue
		}
		var group schedulingv1alpha1.VirtualFunctionGroup
		for function := range count {
			group.VFs = append(group.VFs, schedulingv1alpha1.VirtualFunction{Minor: -1, BusID: fmt.Sprintf("0000:%df:00.%d", *card.Minor, function+2)})
		}
		b.Spec.Devices[i].VFGroups = []schedulingv1alpha1.VirtualFunctionGroup{group}
	}
	return b
}

// Label sets a label.
func (b DeviceBuilder) Label(key, value string) DeviceBuilder {
	b.Labels[key] = value
	return b
}

// Annotate sets an annotation.
func (b DeviceBuilder) Annotate(key, value string) DeviceBuilder {
	b.Annotations[key] = value
	return b
}

// Card applies any edit to one card.
func (b DeviceBuilder) Card(index int, edit func(*schedulingv1alpha1.DeviceInfo)) DeviceBuilder {
	edit(&b.Spec.Devices[index])
	return b
}

// Offering makes the cards allocatable under every name by which pods ask for them.
func (b NodeBuilder) Offering(device DeviceBuilder) NodeBuilder {
	offered := model.Resources{}
	for _, card := range device.Spec.Devices {
		offered.Add(model.ResourcesOf(card.Resources))
		if card.Type == schedulingv1alpha1.GPU {
			offered.Add(model.Resources{keys.ResourceNvidiaGPU: 1, keys.ResourceGPU: model.WholeCard, keys.ResourceGPUShared: model.WholeCard})
		}
	}
	for name, amount := range offered.List() {
		b.Status.Allocatable[name] = amount
	}
	return b
}

// TopologyBuilder is a NodeResourceTopology in the making.
type TopologyBuilder struct {
	*topologyv1alpha1.NodeResourceTopology
}

// Topology returns that of a node with a socket for each zone. Each zone has the
// given amounts, and its CPUs are numbered on from the last zone's, two to a core.
func Topology(node string, zones ...string) TopologyBuilder {
	topology := &topologyv1alpha1.NodeResourceTopology{ObjectMeta: clusterWide(node), TopologyPolicies: []topologyv1alpha1.TopologyPolicy{"None"}}
	var layout keys.CPUTopology
	for id, text := range zones {
		amounts := Amounts(text)
		zone := topologyv1alpha1.Zone{Name: fmt.Sprint("node-", id), Type: topologyv1alpha1.ZoneTypeNode}
		for _, name := range model.ResourcesOf(amounts).Names() {
			zone.Resources = append(zone.Resources, topologyv1alpha1.ZoneResource{Name: string(name), Allocatable: amounts[name]})
		}
		topology.Zones = append(topology.Zones, zone)
		for cpu := range int(amounts.Cpu().Value()) {
			layout.Detail = append(layout.Detail, keys.CPUInfo{ID: len(layout.Detail), Core: cpu / 2, Socket: id, Node: id})
		}
	}
	encoded, _ := json.Marshal(layout) // Integers always encode.
	return TopologyBuilder{topology}.Annotate(keys.AnnotationCPUTopology, string(encoded))
}

// Annotate sets an annotation.
func (b TopologyBuilder) Annotate(key, value string) TopologyBuilder {
	b.Annotations[key] = value
	return b
}

// Pinned asks for CPUs of the pod's own.
func (b PodBuilder) Pinned() PodBuilder {
	return b.Label(keys.LabelQoSClass, string(slov1alpha1.QoSReserved))
}

// Grant is what the node's agent reads on a pod or Reservation.
type Grant struct {
	Cards  keys.DeviceAllocations
	Status keys.ResourceStatus
}

// GrantOf reads the annotations without the scheduler's parser.
func GrantOf(t T, annotations map[string]string) (grant Grant) {
	t.Helper()
	decode := func(key string, into func([]byte) error) {
		if value, found := annotations[key]; found {
			if err := into([]byte(value)); err != nil {
				t.Fatalf("%s is %q: %v", key, value, err)
			}
		}
	}
	decode(keys.AnnotationDeviceAllocated, func(value []byte) error { return json.Unmarshal(value, &grant.Cards) })
	decode(keys.AnnotationResourceStatus, func(value []byte) error { return json.Unmarshal(value, &grant.Status) })
	return grant
}

// String gives the ids of the cards and their virtual functions, the CPUs and each zone's cpu, as in "gpu0 rdma1 cpus:0-3 zone0:4".
func (g Grant) String() string {
	var words []string
	for kind := range model.DeviceKinds {
		for _, card := range g.Cards[kind.Type()] {
			words = append(words, card.ID)
			if card.Extension != nil {
				for _, function := range card.Extension.VFs {
					words = append(words, function.BusID)
				}
			}
		}
	}
	if g.Status.CPUSet != "" {
		words = append(words, "cpus:"+g.Status.CPUSet)
	}
	for _, zone := range g.Status.NUMANodeResources {
		words = append(words, fmt.Sprintf("zone%d:%s", zone.Node, zone.Resources.Cpu()))
	}
	return strings.Join(words, " ")
}
