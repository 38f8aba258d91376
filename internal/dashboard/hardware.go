package dashboard

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/engine"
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

// vendorNames are those under which device plugins offer whole cards.
var vendorNames = [...]corev1.ResourceName{keys.ResourceNvidiaGPU, keys.ResourceAMDGPU, keys.ResourceHygonDCU}

func (d *nodeDetail) addGPUs(books *device.Books, view engine.NodeView) {
	gpu := model.GPU.Type()
	summary, _ := books.Summary(d.Name)
	if len(summary.TotalDetail[gpu]) == 0 {
		d.addGPUsWithoutCards(view.Node, books.Claimable(d.Name))
		return
	}
	requested, kept := map[int32]int64{}, map[int32]int64{}
	for _, claim := range view.Claims {
		for minor, amounts := range summary.Holders[gpu][claim.Pod.String()] {
			if claim.Kept {
				kept[minor] += percentOf(amounts)
			} else if claim.Pod.Reservation == nil {
				requested[minor] += percentOf(amounts)
			}
		}
	}
	for i, o := range d.Occupants {
		d.Occupants[i].GPUs = map[int32]int64{}
		for minor, amounts := range summary.Holders[gpu][o.pod.String()] {
			d.Occupants[i].GPUs[minor] = percentOf(amounts)
		}
	}
	for _, minor := range slices.Sorted(maps.Keys(summary.TotalDetail[gpu])) {
		c := card{Minor: minor, use: use{Capacity: percentOf(summary.TotalDetail[gpu][minor]), Requested: requested[minor]}}
		// Owners draw on their Reservation, so what is reserved is the rest of what is used.
		c.Reserved = max(percentOf(summary.UsedDetail[gpu][minor])-c.Requested-kept[minor], 0)
		if c.Unhealthy = c.Capacity == 0; c.Unhealthy {
			d.UnhealthyGPUs++
		}
		d.GPUs = append(d.GPUs, c)
	}
}

// addGPUsWithoutCards goes by a device plugin, which leaves an unhealthy card out of what is
// allocatable, or else by what the node offers to resource claims.
func (d *nodeDetail) addGPUsWithoutCards(node *model.Node, claimable device.Claimable) {
	var all use
	for _, name := range vendorNames {
		all.add(d.Use[name], model.WholeCard)
		d.UnhealthyGPUs += max(model.AmountOf(name, node.Object.Status.Capacity[name])-node.Allocatable[name], 0)
	}
	if all.Capacity == 0 && claimable.Cards > 0 {
		all = use{Capacity: claimable.Cards * model.WholeCard, Requested: (claimable.Cards - claimable.Idle) * model.WholeCard}
		d.claimsOnly = true
	}
	if all != (use{}) || d.UnhealthyGPUs > 0 {
		d.Use[allGPUs] = all
	}
}

// keepGPUs marks the emptiest cards, since neither a hold nor a booking names any.
func (d *nodeDetail) keepGPUs(pod *model.Pod, state roomState) {
	// A hold does not keep such devices: the next claim may take them.
	if d.claimsOnly && state == held {
		return
	}
	request, _ := pod.Devices.Request(model.GPU)
	each := cmp.Or(request.Each.Share, model.WholeCard)
	if len(d.GPUs) == 0 {
		d.Use.take(allGPUs, request.Cards*each, state)
		return
	}
	left := func(c *card) int64 { return c.Capacity - c.Requested - c.Reserved - c.Held }
	cards := make([]*card, len(d.GPUs))
	for i := range d.GPUs {
		cards[i] = &d.GPUs[i]
	}
	slices.SortStableFunc(cards, func(x, y *card) int { return cmp.Compare(left(y), left(x)) })
	for _, c := range cards[:min(request.Cards, int64(len(cards)))] {
		c.take(each, state)
	}
}

// countFreeGPUs balances each card by itself, so that none makes up for another.
func (d *nodeDetail) countFreeGPUs() {
	if len(d.GPUs) == 0 {
		d.FreeGPUs = d.Use[allGPUs].Free / model.WholeCard
		return
	}
	var all use
	for i := range d.GPUs {
		c := &d.GPUs[i]
		if c.balance(d.Closed); !c.Unhealthy && c.Free == c.Capacity {
			d.FreeGPUs++
		}
		all.add(c.use, 1)
	}
	d.Use[allGPUs] = all
}

func (u *use) add(other use, times int64) {
	u.Capacity += times * other.Capacity
	u.Requested += times * other.Requested
	u.Reserved += times * other.Reserved
	u.Held += times * other.Held
	u.Free += times * other.Free
	u.Excess += times * other.Excess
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
	for i, o := range d.Occupants {
		if d.Occupants[i].CPUs = granted[o.pod.String()]; o.State == reserved {
			mark(d.Occupants[i].CPUs, cpuReserved)
		} else {
			mark(d.Occupants[i].CPUs, cpuPinned)
		}
	}

	var pinned use
	for _, id := range slices.Sorted(maps.Keys(summary.CPUTopology.CPUDetails)) {
		place, state := summary.CPUTopology.CPUDetails[id], states[id]
		d.CPUs = append(d.CPUs, cpu{ID: id, Core: place.CoreID, Socket: place.SocketID, Zone: place.NodeID, State: state})
		if state != cpuSystem {
			pinned.Capacity++
		}
		switch state {
		case cpuPinned:
			pinned.Requested++
		case cpuReserved:
			pinned.Reserved++
		}
	}
	d.Use[pinnedCPUs] = pinned
}
