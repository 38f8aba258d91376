package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/api/keys"
)

// DeviceGrant is the cards that a pod has been given, by kind and then minor.
type DeviceGrant []CardGrant

// CardGrant is a pod's part of one card.
type CardGrant struct {
	Kind  DeviceKind
	Minor int32
	ID    string
	// Amounts may lack one form of a GPU's memory. [CardAmounts.On] gives it.
	Amounts CardAmounts
	// Extension is nil for most cards. It is shared: never modify it.
	Extension *keys.DeviceExtension
}

// Functions returns the virtual functions that the pod has of the card.
func (c *CardGrant) Functions() []keys.VirtualFunction {
	if c.Extension == nil {
		return nil
	}
	return c.Extension.VFs
}

// distinct returns a copy of the first entry for each card of one kind.
func (g DeviceGrant) distinct(kind DeviceKind) DeviceGrant {
	cards := slices.DeleteFunc(slices.Clone(g), func(card CardGrant) bool { return card.Kind != kind })
	return slices.CompactFunc(cards, func(a, b CardGrant) bool { return a.Minor == b.Minor })
}

// Has reports whether the grant includes a card of that kind.
func (g DeviceGrant) Has(kind DeviceKind) bool {
	return slices.ContainsFunc(g, func(card CardGrant) bool { return card.Kind == kind })
}

// parseDeviceGrant passes over types of card that only other programs know.
func parseDeviceGrant(value string) (DeviceGrant, error) {
	var allocations keys.DeviceAllocations
	if err := decodeAnnotation(value, &allocations); err != nil {
		return nil, err
	}
	var grant DeviceGrant
	for _, name := range slices.Sorted(maps.Keys(allocations)) {
		kind, known := deviceKindOf(name)
		if !known {
			continue
		}
		for _, entry := range allocations[name] {
			amounts, sane := cardAmountsOf(kind, entry.Resources)
			switch {
			case !sane || amounts == CardAmounts{}:
				return nil, fmt.Errorf("the resources of %s %d are missing, negative or too large", kind.Type(), entry.Minor)
			case len(grant) == MaxCards*int(DeviceKinds):
				return nil, fmt.Errorf("it lists more than %d cards", len(grant))
			}
			card := CardGrant{Kind: kind, Minor: entry.Minor, ID: entry.ID, Amounts: amounts}
			if more := entry.Extension; more != nil && (len(more.VFs) > 0 || more.GPUSharedResourceTemplate != "") {
				card.Extension = more
			}
			grant = append(grant, card)
		}
	}
	slices.SortStableFunc(grant, func(a, b CardGrant) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Minor, b.Minor))
	})
	return grant, nil
}
