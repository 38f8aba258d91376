package replay

import "slices"

// room is a cluster as the baselines see it: a count of free units on each node.
type room struct {
	free           []int
	total, podSize int
}

// slot is the units that one pod has on a node.
type slot struct{ node, units int }

func newRoom(c *Cluster) *room {
	return &room{free: slices.Clone(c.Free), total: c.Capacity(), podSize: c.PodSize}
}

func (r *room) clone() *room { return &room{slices.Clone(r.free), r.total, r.podSize} }

// podSizes divides a job into pods of a whole node, and one for the rest.
func podSizes(size, podSize int) []int {
	sizes := slices.Repeat([]int{podSize}, size/podSize)
	if rest := size % podSize; rest > 0 {
		sizes = append(sizes, rest)
	}
	return sizes
}

func (r *room) fits(size int) bool {
	if size > r.total {
		return false
	}
	spare, rest := -(size / r.podSize), size%r.podSize
	restFits := false
	for _, free := range r.free {
		spare += free / r.podSize
		restFits = restFits || free%r.podSize >= rest
	}
	return spare > 0 || spare == 0 && restFits
}

// place puts each pod of a job that fits on the fullest node that holds it.
func (r *room) place(size int) (slots []slot) {
	for _, units := range podSizes(size, r.podSize) {
		best := -1
		for node, free := range r.free {
			if free >= units && (best < 0 || free < r.free[best]) {
				best = node
			}
		}
		slots = append(slots, slot{best, units})
		r.take(slots[len(slots)-1:])
	}
	return slots
}

func (r *room) take(slots []slot)    { r.add(slots, -1) }
func (r *room) release(slots []slot) { r.add(slots, 1) }

func (r *room) add(slots []slot, sign int) {
	for _, s := range slots {
		r.free[s.node] += sign * s.units
		r.total += sign * s.units
	}
}
