package ledger

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Column is one resource on every node, indexed by [Node.Slot], so that a scan
// of the cluster reads consecutive memory. It is valid until the next change.
type Column struct {
	Allocatable []int64
	Requested   []int64
}

// Free is negative on a node that has been overfilled.
func (c Column) Free(slot int) int64 { return c.Allocatable[slot] - c.Requested[slot] }

type room struct {
	columns map[corev1.ResourceName]*Column
	// zeros stands for every resource that nothing offers or holds.
	zeros        []int64
	cpuWeight    []int64
	memoryWeight []int64
}

func newRoom() room { return room{columns: map[corev1.ResourceName]*Column{}} }

// Column returns the amounts of one resource. Each pod requests one of "pods".
func (l *Ledger) Column(name corev1.ResourceName) Column {
	if column, found := l.room.columns[name]; found {
		return *column
	}
	return Column{Allocatable: l.room.zeros, Requested: l.room.zeros}
}

// WeightColumn is Column with the claims' [model.Weight] as what is requested.
func (l *Ledger) WeightColumn(name corev1.ResourceName) Column {
	column := l.Column(name)
	switch name {
	case corev1.ResourceCPU:
		column.Requested = l.room.cpuWeight
	case corev1.ResourceMemory:
		column.Requested = l.room.memoryWeight
	}
	return column
}

func (r *room) addSlot() {
	for _, column := range r.columns {
		column.Allocatable = append(column.Allocatable, 0)
		column.Requested = append(column.Requested, 0)
	}
	r.zeros = append(r.zeros, 0)
	r.cpuWeight = append(r.cpuWeight, 0)
	r.memoryWeight = append(r.memoryWeight, 0)
}

func (r *room) column(name corev1.ResourceName) *Column {
	column, found := r.columns[name]
	if !found {
		column = &Column{Allocatable: make([]int64, len(r.zeros)), Requested: make([]int64, len(r.zeros))}
		r.columns[name] = column
	}
	return column
}

func (r *room) offer(slot int, allocatable model.Resources, sign int64) {
	for name, amount := range allocatable {
		r.column(name).Allocatable[slot] += sign * amount
	}
}

func (r *room) take(claim *Claim, sign int64) {
	slot := claim.Node.Slot
	for name, amount := range claim.Held {
		r.column(name).Requested[slot] += sign * amount
	}
	for name, amount := range claim.Lent {
		r.column(name).Requested[slot] -= sign * amount
	}
	r.column(corev1.ResourcePods).Requested[slot] += sign * claim.PodSlots
	weight := claim.Weight()
	r.cpuWeight[slot] += sign * weight.CPU
	r.memoryWeight[slot] += sign * weight.Memory
}
