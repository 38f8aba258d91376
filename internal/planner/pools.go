package planner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// Pools is the pools that a job may choose among. It lasts as long as the job.
type Pools struct{ options []*poolOption }

// NewPools takes the pools in order of preference, and returns nil for none. The job's
// pods must be assigned to the first.
func NewPools(names []model.PoolName) *Pools {
	if len(names) == 0 {
		return nil
	}
	pools := &Pools{}
	for _, name := range names {
		pools.options = append(pools.options, &poolOption{name: name})
	}
	return pools
}

// poolOption is a job as it would be in one pool.
type poolOption struct {
	name model.PoolName
	// members is nil until the first try.
	members []*placement.Subject
	// progress is kept apart for each round, since one that ends would reset the others'.
	progress [rounds]Progress
}

// round is a way to get room, which is tried in every pool before the next is in any.
type round uint8

const (
	freeRoomRound round = iota
	evictionRound
	holdRound
	rounds
)

// PoolRefusal is why a job does not start in one of its pools.
type PoolRefusal struct {
	Pool   model.PoolName
	Reason model.Reason
}

// poolTry is the latest decision about a job in one pool.
type poolTry struct {
	*poolOption
	Decision
}

// decideAmongPools is for a job that must run whole in one of several pools.
// Free room in any pool beats an eviction, and an eviction beats a hold.
func (p *Planner) decideAmongPools(ctx context.Context, tx *ledger.Tx, job *Job) Decision {
	tries, effort := p.poolsInOrder(job), 0
	last := evictionRound
	if !job.HoldFrom.IsZero() && !job.HoldFrom.After(p.clock.Now()) {
		last = holdRound
	}
	for r := freeRoomRound; r <= last; r++ {
		for _, try := range tries {
			if r > freeRoomRound && try.Requeue != ToSearch && (r != holdRound || try.Requeue != WhenWoken) {
				continue
			}
			try.Decision = p.decideIn(ctx, tx, *job, try.poolOption, r, last)
			effort += try.Effort
			if len(try.Placed) > 0 || try.Requeue == WhenAnswered || try.Keep != nil && try.Keep.State == ledger.Booked {
				try.Effort, try.Obstacles.Pool = effort, try.name
				return try.Decision
			}
			if r > freeRoomRound && try.Keep != nil {
				return merge(try, tries, effort)
			}
			tx.Abort()
		}
		if unfinished := slices.IndexFunc(tries, func(try *poolTry) bool {
			return try.Requeue == ToBorrow || try.Obstacles.CutShort || try.Requeue == ToSearch && job.SearchLater
		}); unfinished >= 0 {
			return settle(tx, merge(tries[unfinished], tries, effort))
		}
	}
	return settle(tx, merge(mostTelling(tries), tries, effort))
}

// poolsInOrder puts first the pool where room is kept for the job, then those where it owns
// a Reservation, and then those where it is within its min.
func (p *Planner) poolsInOrder(job *Job) []*poolTry {
	kept, reserved, withinMin := map[model.PoolName]bool{}, map[model.PoolName]bool{}, map[model.PoolName]bool{}
	for pod := range job.pods {
		if claim := p.ledger.Claim(pod.UID); claim != nil {
			kept[claim.Node.Pool] = true
		}
		for _, info := range p.ledger.Usable(pod) {
			reserved[p.ledger.Claim(info.StandIn.UID).Node.Pool] = true
		}
	}
	tries := make([]*poolTry, len(job.Pools.options))
	for i, option := range job.Pools.options {
		undo := p.ledger.Quotas.Try(option.name, slices.Values(job.Least))
		tries[i], withinMin[option.name] = &poolTry{poolOption: option}, p.ledger.Quotas.WithinMin(job.Least)
		undo()
	}
	slices.SortStableFunc(tries, func(x, y *poolTry) int {
		a, b := x.name, y.name
		return cmp.Or(trueFirst(kept[a], kept[b]), trueFirst(reserved[a], reserved[b]), trueFirst(withinMin[a], withinMin[b]))
	})
	return tries
}

// decideIn goes no further than the round allows. last is the last round that is due.
func (p *Planner) decideIn(ctx context.Context, tx *ledger.Tx, job Job, option *poolOption, r, last round) Decision {
	quotas := p.ledger.Quotas
	moves := option != job.Pools.options[0]
	defer quotas.Try(option.name, job.pods)()
	if option.members == nil {
		for pod := range job.pods {
			option.members = append(option.members, p.placer.Prepare(pod))
		}
	}
	job.Pools, job.Members, job.Progress = nil, option.members, option.progress[r]
	job.SearchLater = job.SearchLater || r == freeRoomRound
	if r == evictionRound && last == holdRound {
		job.HoldFrom = time.Time{}
	}
	decision := p.Decide(ctx, tx, &job)
	option.progress[r] = job.Progress
	if moves {
		for _, refusal := range decision.Obstacles.Quotas {
			quotas.SupposeTried(refusal, job.pods)
		}
	}
	return decision
}

// Reason is why the job does not start, or nil.
func (d *Decision) Reason() model.Reason {
	switch {
	case d.Shortfall != nil:
		return d.Shortfall
	case len(d.Refused) > 0:
		return d.Refused[0].Reason
	}
	return nil
}

// mostTelling prefers a failure, which must be retried, and then a pool where more nodes
// would help, which autoscalers must hear of.
func mostTelling(tries []*poolTry) *poolTry {
	return slices.MinFunc(tries, func(x, y *poolTry) int {
		return cmp.Or(trueFirst(x.Requeue == AfterBackoff, y.Requeue == AfterBackoff),
			trueFirst(x.Reason().Code() == model.Unschedulable, y.Reason().Code() == model.Unschedulable))
	})
}

// merge returns one pool's decision, with what could help in any of the others.
func merge(chosen *poolTry, tries []*poolTry, effort int) Decision {
	d := chosen.Decision
	d.Effort, d.Obstacles.Pool = effort, chosen.name
	for _, other := range tries {
		if other == chosen {
			continue
		}
		theirs := &other.Obstacles
		d.Obstacles.include(theirs)
		d.Obstacles.Topics |= theirs.Topics
		d.Obstacles.Quotas = append(d.Obstacles.Quotas, theirs.Quotas...)
		d.Obstacles.BehindKeptRoom = d.Obstacles.BehindKeptRoom || theirs.BehindKeptRoom
		d.Obstacles.OtherPools = append(d.Obstacles.OtherPools, PoolRefusal{Pool: other.name, Reason: other.Reason()})
		d.Search = cmp.Or(d.Search, other.Search)
	}
	return d
}

// settle carries out again a decision that was rolled back, and that keeps no new room.
func settle(tx *ledger.Tx, d Decision) Decision {
	for _, claim := range d.Released {
		tx.Remove(claim.Pod.UID)
	}
	return d
}
