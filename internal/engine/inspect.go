package engine

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/queue"
)

// What follows is for those who run the engine on a copy of a cluster, between steps.

// WaitingJob is a job that needs nodes, or the members of a gang that is no job yet.
type WaitingJob struct {
	Members []*model.Pod
	// Group is set if the members cannot start without each other.
	Group gang.GroupID
	Rank  queue.Rank
	// Pools lists those that it may choose among, or the one that its first member is kept to.
	Pools []model.PoolName
	// Foreign says that all members are another scheduler's.
	Foreign bool

	// Reason is nil if the job is foreign or gated, or has not been tried.
	Reason model.Reason
	// Notes say what is being done about the wait, or why nothing can be.
	Notes []string
	// HeldOn has, in order, the nodes on which room is held for it.
	HeldOn []string
	// Start is as of the last [Engine.Forecast].
	Start model.Start
	// Nominated has the node of each member for which pods are being evicted.
	Nominated map[types.UID]string
	// Booked has the node of each member that is a booking, and has one.
	Booked map[types.UID]string
}

// Pending lists, in no order, the pods and Reservations of any scheduler that need a node.
func (e *Engine) Pending() []model.Ref {
	refs := make([]model.Ref, 0, len(e.pending))
	for _, m := range e.pending {
		refs = append(refs, m.pod.Ref)
	}
	return refs
}

// WaitingJobs returns the jobs of all schedulers, in the order in which they would be taken.
func (e *Engine) WaitingJobs() []WaitingJob {
	peers := map[peerKey][]*member{}
	for _, m := range e.pending {
		if m.bindRequest == nil && !e.expired(m.pod) {
			peers[e.peerKeyOf(m)] = append(peers[e.peerKeyOf(m)], m)
		}
	}
	order := queue.New[*WaitingJob]()
	for key, members := range peers {
		j := e.describe(key, members)
		order.Push(&j, j.Rank)
	}
	var jobs []WaitingJob
	for j, _, found := order.Pop(); found; j, _, found = order.Pop() {
		jobs = append(jobs, *j)
	}
	return jobs
}

// WaitingJobOf returns false if the pod or Reservation needs no node.
func (e *Engine) WaitingJobOf(uid types.UID) (WaitingJob, bool) {
	m := e.pending[uid]
	if m == nil || e.expired(m.pod) {
		return WaitingJob{}, false
	}
	key, members := e.peerKeyOf(m), []*member{m}
	if key.alone == nil {
		for _, other := range e.pending {
			if other != m && other.bindRequest == nil && e.peerKeyOf(other) == key {
				members = append(members, other)
			}
		}
	}
	return e.describe(key, members), true
}

// peerKey is equal for members that wait together. One of its fields is set.
type peerKey struct {
	alone *member
	job   *job
	// gang is for members that are in no job.
	gang model.GangID
}

func (e *Engine) peerKeyOf(m *member) peerKey {
	switch j := e.gangJobs[m.pod.Gang.ID]; {
	case m.job != nil || !e.inGang(m.pod) || len(m.pod.Faults.Blocking()) > 0:
		return peerKey{alone: m}
	case j != nil && !m.pod.Gated:
		return peerKey{job: j}
	}
	return peerKey{gang: m.pod.Gang.ID}
}

func (e *Engine) describe(key peerKey, members []*member) WaitingJob {
	slices.SortFunc(members, byArrival)
	w := WaitingJob{Group: gang.GroupID(key.gang), Foreign: true}
	ranked := job{members: members}
	if j := cmp.Or(key.job, members[0].job); j != nil {
		ranked.broken, ranked.pools = j.broken, j.pools
		if j.whole() {
			w.Group = j.group
		}
	}
	for _, m := range members {
		w.Members, w.Foreign = append(w.Members, m.pod), w.Foreign && !e.owns(m.pod)
		if node := e.nominatedNode(m); node != "" {
			if w.Nominated == nil {
				w.Nominated = map[types.UID]string{}
			}
			w.Nominated[m.pod.UID] = node
		}
		if node := e.bookedNode(m); node != "" {
			if w.Booked == nil {
				w.Booked = map[types.UID]string{}
			}
			w.Booked[m.pod.UID] = node
		}
		if w.Reason == nil {
			w.Reason, w.Notes = splitNotes(m.reason)
			w.Start = e.startOf(m)
		}
		if claim := e.ledger.Claim(m.pod.UID); claim != nil && claim.State() == ledger.Held {
			w.HeldOn = append(w.HeldOn, claim.Node.Name)
		}
	}
	slices.Sort(w.HeldOn)
	w.HeldOn = slices.Compact(w.HeldOn)
	if pool := e.ledger.Quotas.Assigned(members[0].pod.UID); len(ranked.pools) > 0 {
		w.Pools = ranked.pools
	} else if pool != "" {
		w.Pools = []model.PoolName{pool}
	}
	ranked.pods = w.Members
	w.Rank = e.rank(&ranked)
	return w
}

func splitNotes(reason model.Reason) (bare model.Reason, notes []string) {
	noted, has := reason.(withNote)
	if !has {
		return reason, nil
	}
	bare, notes = splitNotes(noted.Reason)
	return bare, append(notes, noted.note.String())
}

// Awaited returns the pods whose ending would soonest make room for a member's job,
// or nil if no finite work is in its way. It changes nothing.
func (e *Engine) Awaited(ctx context.Context, uid types.UID) []*model.Pod {
	m := e.pending[uid]
	if m == nil || e.jobOf(m) == nil || len(e.jobOf(m).members) == 0 {
		return nil
	}
	return e.planner.Awaited(ctx, *e.forPlanner(e.jobOf(m)))
}

// GangFaults returns what is wrong with gangs that no single object shows.
func (e *Engine) GangFaults() map[model.Ref]model.Faults {
	all := map[model.Ref]model.Faults{}
	for _, id := range e.gangs.IDs() {
		if ref, faults := e.gangs.Faults(id); len(faults) > 0 {
			all[ref] = faults
		}
	}
	return all
}

// SearchAgain wakes now the jobs that would search again once the cluster has settled.
func (e *Engine) SearchAgain() { e.waking.changes.Topics |= victimTopic }

// GangForgotten makes a gang forget that it started in a what-if. It would otherwise
// remember that for as long as any member is bound.
type GangForgotten struct{ ID model.GangID }

func (c GangForgotten) applyTo(e *Engine) { e.gangs.ForgetHistory(c.ID) }

// ForgetEffort drops the counts by which the engine paces its searches and
// evictions, so that one what-if does not slow the next.
func (e *Engine) ForgetEffort() {
	e.evictions.ForgetRate()
	e.gangs.ForgetSearches()
	e.waking.debt, e.waking.searchEffort = 0, 0
}
