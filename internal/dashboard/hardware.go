package dashboard

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

// Figures that are drawn like resources. No resource can have a space in its name.
const (
	// allGPUs counts hundredths of a card, by whichever name they were asked for.
	allGPUs corev1.ResourceName = "all GPUs"
	// pinnedCPUs counts the logical CPUs that pods can have to themselves.
	pinnedCPUs corev1.ResourceName = "pinned CPUs"
)

// card is one GPU, in percentages.
type card struct {
	Minor int32 `json:"minor"`
	use
	Unhealthy bool `json:"unhealthy,omitempty"`
}

// percentOf takes the fuller of a card's memory and compute.
func percentOf(amounts corev1.ResourceList) int64 {
	return max(model.AmountOf(keys.ResourceGPUMemoryRatio, amounts[keys.ResourceGPUMemoryRatio]),
		model.AmountOf(keys.ResourceGPUCore, amounts[keys.ResourceGPUCore]))
}

func (d *nodeDetail) addGPUs(books *device.Books) {
	gpu := model.GPU.Type()
	summary, _ := books.Summary(d.Name)
	requested := map[int32]int64{}
	for i, t := range d.Tenants {
		for minor, amounts := range summary.Holders[gpu][t.Name] {
			if d.Tenants[i].GPUs == nil {
				d.Tenants[i].GPUs = map[int32]int64{}
			}
			if d.Tenants[i].GPUs[minor] = percentOf(amounts); !t.reserves() {
				requested[minor] += percentOf(amounts)
			}
		}
	}

	var all use
	for _, minor := range slices.Sorted(maps.Keys(summary.TotalDetail[gpu])) {
		// Owners draw on their Reservation, so what is reserved is the rest of what is used.
		used := percentOf(summary.UsedDetail[gpu][minor])
		c := card{Minor: minor, use: use{Capacity: percentOf(summary.TotalDetail[gpu][minor]), Requested: min(requested[minor], used)}}
		c.Reserved, c.Unhealthy = used-c.Requested, c.Capacity == 0
		d.GPUs = append(d.GPUs, c)
		all.add(c.use, 1)
	}
	if len(d.GPUs) == 0 {
		all = d.Use.gpusWithoutCards()
	}
	if all != (use{}) || len(d.GPUs) > 0 {
		d.Use[allGPUs] = all
	}
}

func (u uses) gpusWithoutCards() (all use) {
	for _, name := range []corev1.ResourceName{keys.ResourceNvidiaGPU, keys.ResourceAMDGPU, keys.ResourceHygonDCU} {
		all.add(u[name], model.WholeCard)
	}
	return all
}

func (u *use) add(other use, times int64) {
	u.Capacity += times * other.Capacity
	u.Requested += times * other.Requested
	u.Reserved += times * other.Reserved
}

// cpu is one logical CPU.
type cpu struct {
	ID     int      `json:"id"`
	Core   int      `json:"core"`
	Socket int      `json:"socket"`
	Zone   int      `json:"zone"`
	State  cpuState `json:"state"`
}

// cpuState is what a CPU is given to. Each is also a class in the page's style sheet.
type cpuState string

const (
	cpuShared   cpuState = "shared"
	cpuSystem   cpuState = "system"
	cpuReserved cpuState = "reserved"
	cpuPinned   cpuState = "requested"
)

func (d *nodeDetail) addCPUs(books *numa.Books) {
	summary, _ := books.Summary(d.Name)
	if summary.CPUTopology.NumCPUs == 0 {
		return
	}
	states := map[int]cpuState{}
	mark := func(list string, state cpuState) {
		ids, _ := model.ParseCPUSet(list) // The books wrote it.
		for _, id := range ids {
			if states[id] != cpuPinned {
				states[id] = state
			}
		}
	}
	mark(summary.AvailableCPUs, cpuShared)
	mark(summary.ReservedCPUs, cpuSystem)
	granted := map[string]string{}
	for _, pod := range summary.AllocatedPods {
		granted[model.Ref{Namespace: pod.Namespace, Name: pod.Name}.String()] = pod.CPUSet
	}
	for i, t := range d.Tenants {
		if d.Tenants[i].CPUs = granted[t.Name]; t.reserves() {
			mark(granted[t.Name], cpuReserved)
		} else {
			mark(granted[t.Name], cpuPinned)
		}
	}

	var pinned use
	for _, id := range slices.Sorted(maps.Keys(summary.CPUTopology.CPUDetails)) {
		place, state := summary.CPUTopology.CPUDetails[id], states[id]
		d.CPUs = append(d.CPUs, cpu{ID: id, Core: place.CoreID, Socket: place.SocketID, Zone: place.NodeID, State: state})
		if state != cpuSystem {
			pinned.Capacity++
		}
		if state == cpuPinned || state == cpuReserved {
			pinned.take(1, state == cpuReserved)
		}
	}
	d.Use[pinnedCPUs] = pinned
}
