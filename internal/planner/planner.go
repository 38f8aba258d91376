// Package planner decides what becomes of one job: where it starts, whom it evicts,
// what room is held for it, or why it waits and what would change that.
//
// It works in a transaction on the ledger and returns a [Decision]. It sees no queue,
// timer or writer: only the engine acts on what is decided.
package planner

import (
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// Planner belongs to the goroutine that owns its ledger.
type Planner struct {
	ledger    *ledger.Ledger
	placer    *placement.Placer
	gangs     *gang.Registry
	evictions *Evictions
	settings  model.Settings
	clock     clock.PassiveClock
	workLimit int
	// calendar is that of the decision at hand. It is nil unless bookings bear on the job's quota, or it is one.
	calendar *calendar

	// occupants is indexed by slot.
	occupants []nodeOccupants
	// estimates is memory that each search takes over from the one before.
	estimates  estimates
	priceLists priceLists
	splits     *placement.Splits
}

// Config is what a planner reads.
type Config struct {
	Ledger    *ledger.Ledger
	Placer    *placement.Placer
	Gangs     *gang.Registry
	Evictions *Evictions
	Settings  model.Settings
	Clock     clock.PassiveClock
}

// New returns a planner.
func New(config Config) *Planner {
	return &Planner{
		ledger: config.Ledger, placer: config.Placer, gangs: config.Gangs,
		evictions: config.Evictions, settings: config.Settings, clock: config.Clock, workLimit: baseWork,
		splits: config.Placer.NewSplits(),
	}
}
