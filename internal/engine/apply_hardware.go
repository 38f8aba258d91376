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

	// TemplatesSeen is the new or updated ConfigMap of the sizes into which cards can be cut.
	TemplatesSeen struct{ Templates *model.ShareTemplates }
	// TemplatesGone is its deletion.
	TemplatesGone struct{ Templates *model.ShareTemplates }

	// TopologySeen is a new or updated NodeResourceTopology.
	TopologySeen struct{ Topology *model.Topology }
	// TopologyGone is a deleted NodeResourceTopology.
	TopologyGone struct{ Topology *model.Topology }
)

func (c InventorySeen) applyTo(e *Engine) {
	e.ledger.Devices.SetInventory(c.Inventory)
	e.status.Warn(c.Inventory.Ref, c.Inventory.Faults)
	e.noteHardwareChanged()
}

func (c InventoryGone) applyTo(e *Engine) {
	e.ledger.Devices.RemoveInventory(c.Inventory.Name)
	e.status.ForgetWarnings(c.Inventory.UID)
	e.noteHardwareChanged()
}

func (c TemplatesSeen) applyTo(e *Engine) {
	if c.Templates.ByModel != nil {
		e.ledger.Devices.SetTemplates(c.Templates.ByModel)
	}
	e.status.Warn(c.Templates.Ref, c.Templates.Faults)
	e.noteHardwareChanged()
}

func (c TemplatesGone) applyTo(e *Engine) {
	e.ledger.Devices.SetTemplates(nil)
	e.status.ForgetWarnings(c.Templates.UID)
	e.noteHardwareChanged()
}

func (c TopologySeen) applyTo(e *Engine) {
	e.ledger.CPUs.SetTopology(c.Topology)
	e.status.Warn(c.Topology.Ref, c.Topology.Faults)
	e.noteHardwareChanged()
}

func (c TopologyGone) applyTo(e *Engine) {
	e.ledger.CPUs.RemoveTopology(c.Topology.Name)
	e.status.ForgetWarnings(c.Topology.UID)
	e.noteHardwareChanged()
}

func (e *Engine) noteHardwareChanged() {
	for _, slot := range e.ledger.RefreshHardware() {
		e.waking.changes.Eased(slot, placement.Room)
		e.searchAgainSoon()
	}
}
