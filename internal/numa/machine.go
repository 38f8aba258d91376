package numa

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// oneCPU is a logical CPU, in millicores.
const oneCPU = 1000

// machine is a node and its topology taken together, whatever runs there.
type machine struct {
	policy     keys.NUMAPolicy
	bindPolicy model.CPUBindPolicy
	ratio      model.Ratio
	// price is what one pinned CPU takes from its zone's cpu.
	price int64

	// cores is in order of their first CPUs, and empty if nothing can be pinned.
	cores []core
	// threads is the size of the largest core.
	threads int
	// cpus is indexed by CPU id.
	cpus []cpu
	// zoneIDs is one more than the highest id of a zone with CPUs or resources.
	zoneIDs int

	// zones has those that offer resources, and names what they list, in order.
	zones model.ZoneSet
	names []corev1.ResourceName
	total amounts
}

type core struct {
	socket, zone int
	cpus         []int
}

type cpu struct {
	exists, reserved bool
	zone             uint8
}

// amounts has a row for each zone id, with a cell for each of the machine's names.
type amounts []int64

func (m *machine) cell(zone, resource int) int { return zone*len(m.names) + resource }

func (m *machine) newAmounts() amounts { return make(amounts, m.zoneIDs*len(m.names)) }

func (m *machine) has(id int) bool { return id < len(m.cpus) && m.cpus[id].exists }

func newMachine(own model.NodeCPUs, topology *model.Topology) machine {
	m := machine{policy: own.Policy, bindPolicy: own.BindPolicy, ratio: own.Ratios[corev1.ResourceCPU]}
	m.price = m.ratio.Amplify(oneCPU)
	if topology == nil {
		return m
	}
	m.policy = cmp.Or(m.policy, topology.Policy)
	if topology.FullCoresOnly {
		m.bindPolicy = model.FullPCPUs
	}
	m.layOut(topology.CPUs)
	for _, id := range slices.Concat(topology.Reserved, own.Reserved) {
		if m.has(id) {
			m.cpus[id].reserved = true
		}
	}
	if topology.Amplified {
		m.stock(topology.Zones, nil)
	} else {
		m.stock(topology.Zones, own.Ratios)
	}
	return m
}

func (m *machine) layOut(infos []keys.CPUInfo) {
	if len(infos) == 0 {
		return
	}
	m.cpus = make([]cpu, infos[len(infos)-1].ID+1)
	indexes := map[keys.CPUInfo]int{}
	for _, info := range infos {
		m.cpus[info.ID] = cpu{exists: true, zone: uint8(info.Node)}
		m.zoneIDs = max(m.zoneIDs, info.Node+1)

		place := keys.CPUInfo{Core: info.Core, Socket: info.Socket, Node: info.Node}
		i, found := indexes[place]
		if !found {
			i = len(m.cores)
			indexes[place] = i
			m.cores = append(m.cores, core{socket: info.Socket, zone: info.Node})
		}
		m.cores[i].cpus = append(m.cores[i].cpus, info.ID)
		m.threads = max(m.threads, len(m.cores[i].cpus))
	}
}

func (m *machine) stock(zones []model.ZoneAmounts, ratios map[corev1.ResourceName]model.Ratio) {
	for _, zone := range zones {
		m.zones |= only(zone.Zone)
		m.zoneIDs = max(m.zoneIDs, zone.Zone+1)
		m.names = append(m.names, zone.Resources.Names()...)
	}
	slices.Sort(m.names)
	m.names = slices.Compact(m.names)

	m.total = m.newAmounts()
	for _, zone := range zones {
		for i, name := range m.names {
			m.total[m.cell(zone.Zone, i)] = ratios[name].Amplify(zone.Resources[name])
		}
	}
	if i := slices.Index(m.names, corev1.ResourceCPU); i >= 0 {
		for _, c := range m.cpus {
			if total := &m.total[m.cell(int(c.zone), i)]; c.reserved {
				*total = max(*total-m.price, 0)
			}
		}
	}
}
