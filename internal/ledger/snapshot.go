package ledger

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
	"github.com/berth/berth/internal/quota"
)

// Snapshot is a ledger as plain data. Two ledgers that know the same objects
// give equal snapshots.
type Snapshot struct {
	Nodes  map[string]NodeSnapshot
	Quotas map[string]quota.Summary
	Load   map[string]load.Figures
	Cards  device.Snapshot
	CPUs   map[string]numa.Figures
}

// NodeSnapshot is one node's figures, without zero amounts.
type NodeSnapshot struct {
	Allocatable model.Resources
	Requested   model.Resources
	Weight      model.Weight
	Claims      map[types.UID]ClaimSnapshot
}

// ClaimSnapshot is what one claim holds, and the Reservation it draws on.
type ClaimSnapshot struct {
	Held        model.Resources
	Reservation types.UID
}

// Snapshot copies the ledger.
func (l *Ledger) Snapshot() Snapshot {
	snapshot := Snapshot{
		Nodes: map[string]NodeSnapshot{}, Quotas: l.Quotas.Snapshot(), Load: l.Load.Snapshot(),
		Cards: l.Devices.Snapshot(), CPUs: l.CPUs.Snapshot(),
	}
	for name, node := range l.nodes {
		figures := NodeSnapshot{
			Allocatable: model.Resources{},
			Requested:   model.Resources{},
			Weight:      model.Weight{CPU: l.room.cpuWeight[node.Slot], Memory: l.room.memoryWeight[node.Slot]},
			Claims:      map[types.UID]ClaimSnapshot{},
		}
		for resource, column := range l.room.columns {
			figures.Allocatable.Add(model.Resources{resource: column.Allocatable[node.Slot]})
			figures.Requested.Add(model.Resources{resource: column.Requested[node.Slot]})
		}
		for uid, claim := range node.claims {
			figures.Claims[uid] = ClaimSnapshot{Held: claim.Held, Reservation: claim.Reservation}
		}
		snapshot.Nodes[name] = figures
	}
	return snapshot
}
