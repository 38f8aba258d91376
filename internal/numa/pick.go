package numa

import (
	"cmp"
	"slices"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// picker chooses the CPUs that an attempt has counted.
type picker struct {
	attempt *attempt
	// free is the view's CPUs, less those that picking has ruled out.
	free   []bool
	picked model.CPUSet
}

func (a *attempt) newPicker() *picker {
	return &picker{attempt: a, free: slices.Clone(a.view.freeCPUs)}
}

// pick takes n CPUs from zones that can give them. A pod that outgrows its
// Reservation takes all of that first, or the rest would be held for nobody.
func (p *picker) pick(zones model.ZoneSet, n int) {
	if len(p.attempt.Kept) > 0 {
		kept := p.pool(func(c core, id int) bool { return zones.Allows(c.zone) && slices.Contains(p.attempt.Kept, id) })
		some := min(n, p.offeredBy(kept))
		p.takeFrom(kept, some)
		n -= some
	}
	if p.attempt.inside != nil && p.attempt.view != p.attempt.inside {
		reserved := p.pool(func(c core, id int) bool { return zones.Allows(c.zone) && p.attempt.inside.freeCPUs[id] })
		some := min(n, p.offeredBy(reserved))
		p.takeFrom(reserved, some)
		n -= some
	}
	rivals := p.rivalCPUs()
	apart := p.pool(func(c core, id int) bool { return zones.Allows(c.zone) && !rivals[id] })
	if p.offeredBy(apart) >= n {
		p.takeFrom(apart, n)
		return
	}
	p.takeFrom(p.pool(func(c core, _ int) bool { return zones.Allows(c.zone) }), n)
}

// pool marks the free CPUs that pass a test.
func (p *picker) pool(admits func(c core, id int) bool) []bool {
	pool := make([]bool, len(p.free))
	for _, c := range p.attempt.cores {
		for _, id := range c.cpus {
			pool[id] = p.free[id] && admits(c, id)
		}
	}
	return pool
}

func (p *picker) offeredBy(pool []bool) int { return p.attempt.offered(sumOf(p.attempt.count(pool))) }

// rivalCPUs marks the cores or zones that pods with the same exclusive policy are on.
func (p *picker) rivalCPUs() []bool {
	marked := make([]bool, len(p.attempt.cpus))
	if p.attempt.cpuExclusive != keys.CPUExclusivePCPULevel && p.attempt.cpuExclusive != keys.CPUExclusiveNUMANodeLevel {
		return marked
	}
	var zones model.ZoneSet
	for uid, h := range p.attempt.holders {
		if uid == p.attempt.DrawsOn || h.pod.CPUs.Spec.PreferredCPUExclusivePolicy != p.attempt.cpuExclusive {
			continue
		}
		zones |= h.spread
		for _, id := range h.cpus() {
			if p.attempt.has(id) {
				marked[id] = true
			}
		}
	}
	for _, c := range p.attempt.cores {
		taken := slices.ContainsFunc(c.cpus, func(id int) bool { return marked[id] })
		if p.attempt.cpuExclusive == keys.CPUExclusiveNUMANodeLevel {
			taken = zones&only(c.zone) != 0
		}
		for _, id := range c.cpus {
			marked[id] = taken
		}
	}
	return marked
}

func (p *picker) takeFrom(pool []bool, n int) {
	if n == 0 {
		return
	}
	goal := len(p.picked) + n
	cores := p.tightest(pool, n)
	take := func(c core, limit int) {
		for _, id := range c.cpus {
			if pool[id] && limit > 0 && len(p.picked) < goal {
				p.picked = append(p.picked, id)
				pool[id], p.free[id] = false, false
				limit--
			}
		}
	}
	if p.attempt.layout == model.SpreadByPCPUs {
		for range p.attempt.threads {
			for _, c := range cores {
				take(c, 1)
			}
		}
		p.ruleOutSiblings()
		return
	}
	// Whole cores, then the rest of those already in use, and only then part of a free one.
	for _, suits := range [...]func(supply) bool{
		func(s supply) bool { return s.whole > 0 && s.whole <= goal-len(p.picked) },
		func(s supply) bool { return s.whole == 0 },
		func(supply) bool { return true },
	} {
		for _, c := range cores {
			if suits(p.attempt.supplyOf(c, pool)) {
				take(c, len(c.cpus))
			}
		}
	}
}

// ruleOutSiblings keeps later picks off the cores of a pod that must be spread.
func (p *picker) ruleOutSiblings() {
	if !p.attempt.strict {
		return
	}
	for _, c := range p.attempt.cores {
		if slices.ContainsFunc(c.cpus, func(id int) bool { return p.attempt.view.freeCPUs[id] && !p.free[id] }) {
			for _, id := range c.cpus {
				p.free[id] = false
			}
		}
	}
}

// tightest returns the cores of one zone that has n CPUs, or else of one
// socket, or else all. They are in the order in which to use them.
func (p *picker) tightest(pool []bool, n int) []core {
	zones, sockets := p.attempt.count(pool), make([]supply, model.MaxZoneID+1)
	for _, c := range p.attempt.cores {
		sockets[c.socket].add(p.attempt.supplyOf(c, pool))
	}
	first := func(x, y supply) int { return cmp.Compare(y.cpus, x.cpus) }
	if p.attempt.zoneOrder().Type == model.MostAllocated {
		first = func(x, y supply) int { return cmp.Compare(x.cpus, y.cpus) }
	}
	cores := slices.Clone(p.attempt.cores)
	slices.SortStableFunc(cores, func(x, y core) int {
		return cmp.Or(first(zones[x.zone], zones[y.zone]), first(sockets[x.socket], sockets[y.socket]), cmp.Compare(x.zone, y.zone))
	})
	if i := p.firstWith(n, cores, func(c core) supply { return zones[c.zone] }); i >= 0 {
		zone := cores[i].zone
		return slices.DeleteFunc(cores, func(c core) bool { return c.zone != zone })
	}

	slices.SortStableFunc(cores, func(x, y core) int {
		return cmp.Or(first(sockets[x.socket], sockets[y.socket]), cmp.Compare(x.socket, y.socket))
	})
	if i := p.firstWith(n, cores, func(c core) supply { return sockets[c.socket] }); i >= 0 {
		socket := cores[i].socket
		return slices.DeleteFunc(cores, func(c core) bool { return c.socket != socket })
	}
	return cores
}

// firstWith finds the first core whose zone or socket has n CPUs. For a pod that
// prefers whole cores, one that has them beats one that has only loose CPUs.
func (p *picker) firstWith(n int, cores []core, around func(core) supply) int {
	enough := func(c core) bool { return p.attempt.offered(around(c)) >= n }
	if p.attempt.layout == model.FullPCPUs {
		if i := slices.IndexFunc(cores, func(c core) bool { return enough(c) && around(c).whole >= n-n%p.attempt.threads }); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(cores, enough)
}
