package numa

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// node is one slot. Its name is empty while no node is there.
type node struct {
	name string
	own  model.NodeCPUs
	machine

	// holders has the pods and Reservations with a grant.
	holders map[types.UID]*holder
	// open is what is left for a pod that may use no Reservation.
	open view
}

type holder struct {
	pod     *model.Pod
	drawsOn types.UID
	// charge is what its grant takes from the zones, and spread where its CPUs are.
	charge amounts
	spread model.ZoneSet
}

func (h *holder) cpus() model.CPUSet { return h.pod.CPUs.Granted.CPUs }

func (h *holder) isReservation() bool { return h.pod.Reservation != nil }

func (n *node) ruled() bool {
	return n.policy != "" || n.bindPolicy != "" || n.ratio != 0 || n.own.BadPolicy || n.own.BadRatios
}

// weigh charges pinned CPUs to the zones that they are in, whatever amounts are
// on record: a pod that was pinned under no NUMA policy has none.
func (n *node) weigh(h *holder) {
	h.charge, h.spread = n.newAmounts(), 0
	cpuIndex := slices.Index(n.names, corev1.ResourceCPU)
	for _, id := range h.cpus() {
		if !n.has(id) {
			continue
		}
		zone := int(n.cpus[id].zone)
		h.spread |= only(zone)
		if cpuIndex >= 0 {
			h.charge[n.cell(zone, cpuIndex)] += n.price
		}
	}
	for _, granted := range h.pod.CPUs.Granted.Amounts {
		if n.zones&only(granted.Zone) == 0 {
			continue
		}
		for i, name := range n.names {
			if i != cpuIndex || h.spread == 0 {
				h.charge[n.cell(granted.Zone, i)] = granted.Resources[name]
			}
		}
	}
}

// recount starts afresh, so that neither order nor overlap leaves a trace.
func (n *node) recount() { n.open = n.viewWithout(func(*holder) bool { return false }) }

// remainder is the part of a Reservation's charge that its owners have left.
func (n *node) remainder(reservation *holder) amounts {
	left := slices.Clone(reservation.charge)
	for _, h := range n.holders {
		if h.drawsOn == reservation.pod.UID {
			for i, amount := range h.charge {
				left[i] = max(left[i]-amount, 0)
			}
		}
	}
	return left
}
