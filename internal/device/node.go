package device

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// occupant is a pod or a Reservation's stand-in on a node.
type occupant struct {
	pod     *model.Pod
	drawsOn types.UID
	host    host
}

func (t occupant) reserves() bool { return t.pod.Reservation != nil }

// plain reports whether the occupant has nothing to do with cards or Reservations.
func (t occupant) plain() bool {
	return len(t.pod.Devices.Requests) == 0 && len(t.pod.Devices.Granted) == 0 && t.drawsOn == "" && !t.reserves()
}

// compareOccupants puts Reservations before their owners, and large before small.
func compareOccupants(a, b occupant) int {
	if a.reserves() != b.reserves() {
		if a.reserves() {
			return -1
		}
		return +1
	}
	x, _ := a.pod.Devices.Request(model.GPU)
	y, _ := b.pod.Devices.Request(model.GPU)
	return cmp.Or(cmp.Compare(y.Each.Share, x.Each.Share), cmp.Compare(y.Each.Memory, x.Each.Memory), cmp.Compare(a.pod.UID, b.pod.UID))
}

type node struct {
	name        string
	allocatable host
	// offersParts is set for each kind of which allocatable lists a percentage.
	offersParts [model.DeviceKinds]bool
	// equipped is set if the node has an inventory.
	equipped bool
	// particular is set if it refuses some requests for GPUs even while it is empty.
	particular bool
	// settled is set while the use of the node and its cards is up to date. vacant then
	// counts the idle cards of each kind, so that most pods pass without a look at them.
	settled bool
	vacant  [model.DeviceKinds]uint8

	byKind    [model.DeviceKinds]cardList
	claimable Claimable

	inventory *model.DeviceInventory
	// labels are the Node's. gpuModel is from those, or else from the Device's.
	labels   model.GPULabels
	gpuModel model.GPUModel
	vendor   vendor

	pods map[types.UID]occupant
	// plain sums the plain occupants. holders lists the others, in order.
	plain   host
	holders []occupant
	// grants counts the cards that the holders say they were given.
	grants int

	// These stand while the node is settled.
	free         host
	reservations []reservation
	// guesses are the cards that occupants without a grant are taken to use.
	guesses []guess
}

// equip follows a change in the inventory, which may be nil, or in the labels.
func (n *node) equip(inventory *model.DeviceInventory, servesPlugins bool) {
	n.inventory, n.equipped, n.byKind = inventory, inventory != nil, [model.DeviceKinds]cardList{}
	n.particular, n.vacant, n.gpuModel, n.vendor = false, [model.DeviceKinds]uint8{}, n.labels.Model, vendor{}
	if inventory == nil {
		return
	}
	for kind, cards := range inventory.Cards {
		n.byKind[kind] = newCardList(model.DeviceKind(kind), cards)
	}
	n.gpuModel = n.gpuModel.Or(inventory.Labels.Model)
	if servesPlugins {
		n.vendor = vendors[inventory.Labels.Model.Vendor]
	}

	gpus := &n.byKind[model.GPU]
	// A Device whose table cannot be read still insists on partitions.
	gpus.honorsPartitions = inventory.DeclaresPartitions && inventory.Labels.HonorsPartitions
	if gpus.setPartitions(inventory.Partitions); len(inventory.Partitions) == 0 {
		gpus.setPartitions(builtInPartitions(n.gpuModel))
		gpus.honorsPartitions = gpus.honorsPartitions || n.labels.HonorsPartitions
	}
	n.particular = gpus.honorsPartitions || n.vendor.memoryUnit > 0
}

func (n *node) admit(t occupant) {
	n.pods[t.pod.UID] = t
	if t.plain() {
		n.plain = n.plain.plus(t.host)
		return
	}
	at, _ := slices.BinarySearchFunc(n.holders, t, compareOccupants)
	n.holders = slices.Insert(n.holders, at, t)
	n.grants += len(t.pod.Devices.Granted)
}

func (n *node) dismiss(t occupant) {
	delete(n.pods, t.pod.UID)
	if t.plain() {
		n.plain = n.plain.minus(t.host)
		return
	}
	at, _ := slices.BinarySearchFunc(n.holders, t, compareOccupants)
	n.grants -= len(n.holders[at].pod.Devices.Granted)
	n.holders = slices.Delete(n.holders, at, at+1)
}

// lostInventory reports whether the grants on a node without an inventory show that
// it had one. A pod can write its own, so that of a whole card counts only if the node
// offers such cards in parts, as only nodes with an inventory come to do.
func (n *node) lostInventory(kind model.DeviceKind) bool {
	return n.grants > 0 && slices.ContainsFunc(n.holders, func(t occupant) bool {
		request, _ := t.pod.Devices.Request(kind)
		return t.pod.Devices.Granted.Has(kind) && (n.offersParts[kind] || request.Shared() || t.reserves() && t.pod.Placeholder == nil)
	})
}
