package device

import "github.com/berth/berth/internal/model"

// ZonesOf returns the NUMA zones in which the cards of a grant lie.
func (b *Books) ZonesOf(slot int, grant model.DeviceGrant) (zones model.ZoneSet) {
	inventory := b.inventories[b.nodes[slot].name]
	for _, granted := range grant {
		for _, card := range inventory.Cards[granted.Kind] {
			if card.Minor == granted.Minor && card.Zone >= 0 {
				zones |= 1 << card.Zone
			}
		}
	}
	return zones
}
