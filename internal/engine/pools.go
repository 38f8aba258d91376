package engine

import (
	"slices"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
)

type (
	// PoolSeen is a new or updated ElasticQuotaProfile.
	PoolSeen struct{ Pool *model.Pool }
	// PoolGone is a deleted ElasticQuotaProfile.
	PoolGone struct{ Pool *model.Pool }
)

func (c PoolSeen) applyTo(e *Engine) {
	if e.ledger.SetPool(c.Pool) {
		e.notePoolsChanged()
	}
}

func (c PoolGone) applyTo(e *Engine) {
	if e.ledger.RemovePool(c.Pool) {
		e.notePoolsChanged()
	}
	e.status.ForgetWarnings(c.Pool.UID)
}

// notePoolsChanged makes every job anew, since no pod is assigned to a pool any more.
func (e *Engine) notePoolsChanged() {
	e.emptyNodes = nil
	e.waking.changes.Topics |= placement.Nodes
	for _, m := range e.pending {
		m.subject = nil
		e.markStale(m)
	}
}

// assignPools says where each of a job's pods is demand, and lists the pools that the job
// may choose among. It reads no quota's use, so a restart comes to the same.
func (e *Engine) assignPools(j *job) {
	quotas := e.ledger.Quotas
	if !quotas.HasPools() {
		return
	}
	var pods []*model.Pod
	var allowed [][]model.PoolName
	for _, pod := range j.pods {
		if m := e.pending[pod.UID]; m != nil && m.bindRequest == nil {
			pods, allowed = append(pods, pod), append(allowed, e.poolsFor(pod))
		}
	}
	pools, changed := e.commonPools(j, pods, allowed), false
	if len(pools) > 1 {
		// Only a pod that is assigned to one of its pools can be tried in the others.
		for i, pod := range pods {
			if !slices.Contains(allowed[i], quotas.Assigned(pod.UID)) {
				quotas.Assign(pod.UID, choosePool(allowed[i], pools))
			}
		}
		e.sortByChance(j, pools)
	}
	for i, pod := range pods {
		pool := choosePool(allowed[i], pools)
		quotas.Assign(pod.UID, pool)
		if m := e.pending[pod.UID]; m.subject != nil && m.subject.Pool() != pool {
			m.subject, changed = nil, true
		}
	}
	if len(pools) < 2 {
		pools = nil
	}
	if j.asked != nil && (changed || !slices.Equal(pools, j.pools)) {
		for _, pod := range pods {
			e.markStale(e.pending[pod.UID])
		}
	}
	j.pools = pools
}

// poolsFor returns nil for a pod that may run on any node.
func (e *Engine) poolsFor(pod *model.Pod) []model.PoolName {
	if profile, ours := e.settings.Profiles[pod.Profile]; ours && !profile.Quotas {
		return nil
	}
	return e.ledger.Quotas.PoolsFor(pod)
}

// choosePool returns the first of the job's pools that is allowed, or else any that is.
func choosePool(allowed, ofJob []model.PoolName) model.PoolName {
	if len(allowed) == 0 {
		return ""
	}
	if i := slices.IndexFunc(ofJob, func(pool model.PoolName) bool { return slices.Contains(allowed, pool) }); i >= 0 {
		return ofJob[i]
	}
	return allowed[0]
}

// commonPools returns the pools for those of the pods that have a choice. They stay with
// their gang's running members, with the members that have no choice, and with each
// other. A condition that would leave no pool is passed over.
func (e *Engine) commonPools(j *job, pods []*model.Pod, allowed [][]model.PoolName) []model.PoolName {
	first := slices.IndexFunc(allowed, func(pools []model.PoolName) bool { return len(pools) > 1 })
	if first < 0 {
		return nil
	}
	common := slices.Clone(allowed[first])
	narrow := func(keep func(model.PoolName) bool) bool {
		if !slices.ContainsFunc(common, keep) {
			return false
		}
		common = slices.DeleteFunc(common, func(pool model.PoolName) bool { return !keep(pool) })
		return true
	}
	if j.group != "" {
		for member := range e.gangs.Bound(pods[first].Gang.ID) {
			node := e.ledger.Node(member.NodeName)
			if node != nil && !member.Terminating && e.ledger.Quotas.HomeOf(member).Real() && narrow(func(pool model.PoolName) bool { return pool == node.Pool }) {
				return common
			}
		}
	}
	for i, pod := range pods {
		if len(allowed[i]) > 1 {
			narrow(func(pool model.PoolName) bool {
				return slices.Contains(allowed[i], pool) && e.nodesWhenEmpty().Selected(pool, pod)
			})
		}
	}
	for _, pools := range allowed {
		narrow(func(pool model.PoolName) bool { return slices.Contains(pools, pool) })
	}
	return common
}

// sortByChance puts first the pools whose min could cover the job, and last those that
// could never run it.
func (e *Engine) sortByChance(j *job, pools []model.PoolName) {
	quotas, chance := e.ledger.Quotas, make(map[model.PoolName]int, len(pools))
	// Kept room would tie a pod to the pool of its node.
	tx := e.ledger.Begin()
	defer tx.Abort()
	for _, pod := range j.pods {
		if e.keepOf(pod.UID) != nil {
			tx.Release(pod.UID)
		}
	}
	for _, pool := range pools {
		undo := quotas.Try(pool, slices.Values(j.pods))
		if quotas.Attainable(j.least) && !slices.ContainsFunc(j.least, func(pod *model.Pod) bool { return !e.hasNodeFor(pod) }) {
			if chance[pool]++; quotas.MinCouldCover(j.least) {
				chance[pool]++
			}
		}
		undo()
	}
	slices.SortStableFunc(pools, func(x, y model.PoolName) int { return chance[y] - chance[x] })
}

// inAnyPool reports whether something is true of the job in one of its pools.
func (e *Engine) inAnyPool(j *job, holds func() bool) bool {
	if len(j.pools) == 0 {
		return holds()
	}
	return slices.ContainsFunc(j.pools, func(pool model.PoolName) bool {
		defer e.ledger.Quotas.Try(pool, slices.Values(j.pods))()
		return holds()
	})
}

// enterAwaitedPool has the job's pods count in the pool where it asks for nodes, until leave is called.
func (e *Engine) enterAwaitedPool(j *job) (leave func()) {
	if j.awaitsIn == "" {
		return func() {}
	}
	return e.ledger.Quotas.Try(j.awaitsIn, slices.Values(j.pods))
}

func (e *Engine) awaitedHome(j *job) quota.Home {
	defer e.enterAwaitedPool(j)()
	return e.ledger.Quotas.HomeOf(j.least[0])
}

func (e *Engine) withinMin(j *job) bool {
	// A holder is charged already.
	if hold := e.heldFor(j); hold != nil {
		return !hold.Borrows
	}
	return e.inAnyPool(j, func() bool { return e.ledger.Quotas.WithinMin(j.pods) })
}
