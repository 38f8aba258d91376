package engine

import (
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

type (
	// InventorySeen is a new or updated Device.
	InventorySeen struct{ Inventory *model.DeviceInventory }
	// InventoryGone is a deleted Device.
	InventoryGone struct{ Inventory *model.DeviceInventory }

	// TopologySeen is a new or updated NodeResourceTopology.
	TopologySeen struct{ Topology *model.Topology }
	// TopologyGone is a deleted NodeResourceTopology.
	TopologyGone struct{ Topology *model.Topology }
)

func (c InventorySeen) applyTo(e *Engine) {
	e.ledger.Devices.SetInventory(c.Inventory)
	e.warnings.note(c.Inventory.Ref, ownFaults, c.Inventory.Faults)
	e.noteRefitted()
}

func (c InventoryGone) applyTo(e *Engine) {
	e.ledger.Devices.RemoveInventory(c.Inventory.Name)
	e.warnings.forget(c.Inventory.UID)
	e.noteRefitted()
}

func (c TopologySeen) applyTo(e *Engine) {
	e.ledger.CPUs.SetTopology(c.Topology)
	e.warnings.note(c.Topology.Ref, ownFaults, c.Topology.Faults)
	e.noteRefitted()
}

func (c TopologyGone) applyTo(e *Engine) {
	e.ledger.CPUs.RemoveTopology(c.Topology.Name)
	e.warnings.forget(c.Topology.UID)
	e.noteRefitted()
}

func (e *Engine) noteRefitted() {
	for _, slot := range e.ledger.RefreshHardware() {
		e.waking.changes.Eased(slot, placement.Room)
		e.planSecondLook()
	}
}
