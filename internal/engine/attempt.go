package engine

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/preempt"
)

// attempt is one decision about one job.
type attempt struct {
	*Engine
	job *job
	tx  *ledger.Tx

	// had is the room that was kept for the job, which the attempt starts without.
	had []keptRoom
	// kept is the node that each member should try first.
	kept map[*member]*ledger.Node
	// planned is each of those members with the cards and CPUs that it was to get there.
	planned map[*member]*model.Pod
	// nominated says that those nodes were cleared for the job.
	nominated bool
	// closed, if set, rules out nodes.
	closed func(*ledger.Node) bool
	// ignored are the claims of the promises that the job outranks, if free room was too little.
	ignored []*ledger.Claim
	// displaced are the holds that the job has taken over.
	displaced []*promise
	// masked are other jobs' promises, whose labels are hidden during the attempt.
	masked []*ledger.Claim

	// forgetTrials is to be called if the attempt changes nothing.
	forgetTrials func()
}

// outcome is what became of a job's members.
type outcome struct {
	placed  []placed
	refused []refused
	// shortfall is set if a gang could not start. Nothing is placed then.
	shortfall *gang.Shortfall
	// postponed says that the job goes straight back to the queue, for a later turn.
	postponed bool

	// promise and seats are set if room is to be kept for the job.
	promise *promise
	seats   []preempt.Seat
	victims []preempt.Victim
	// note adds to the reason, and retryAt is when time alone may change it.
	note    note
	retryAt time.Time
	// effort is what the search for victims cost, in decisions.
	effort int
}

type placed struct {
	*member
	placement.Choice
}

type refused struct {
	*member
	reason model.Reason
}

func (o *outcome) result() Result {
	switch {
	case len(o.placed) > 0:
		return Scheduled
	case o.brokeDown():
		return Failed
	}
	return Refused
}

func (o *outcome) brokeDown() bool {
	return slices.ContainsFunc(o.refused, func(r refused) bool { return r.reason.Code() == model.SchedulerError })
}

func (o *outcome) retryNoLaterThan(at time.Time) {
	if !at.IsZero() && (o.retryAt.IsZero() || at.Before(o.retryAt)) {
		o.retryAt = at
	}
}

func (e *Engine) begin(j *job) *attempt {
	a := &attempt{Engine: e, job: j, forgetTrials: e.ignoreTrials()}
	for _, m := range j.members {
		m.attempts++
	}
	a.takeBackPromises()
	a.tx = e.ledger.Begin()
	return a
}

// decide places the job whole, or else plans the room for it.
func (a *attempt) decide(ctx context.Context) (o outcome) {
	defer a.contain(ctx, &o)
	a.maskPromises()
	if o = a.place(ctx); len(o.placed) > 0 || o.postponed {
		return o
	}
	return a.makeRoom(ctx, o)
}

func (a *attempt) commit(o outcome) {
	a.tx.Commit()
	for _, claim := range a.masked {
		a.ledger.Put(claim.Pod, claim.Node.Name, claim.Reservation)
	}
	for _, p := range a.displaced {
		a.breakPromise(p)
	}
	if unchanged := a.renewPromise(o); unchanged && len(o.placed) == 0 {
		a.forgetTrials()
	}
	for _, r := range o.refused {
		if r.refusedSince.IsZero() {
			r.refusedSince = a.clock.Now()
		}
	}
}

// maskPromises keeps a pod that only has a promise from passing for company.
func (a *attempt) maskPromises() {
	if len(a.promised) == 0 || !slices.ContainsFunc(a.job.members, func(m *member) bool { return a.subjectOf(m).DependsOnNeighbours() }) {
		return
	}
	for uid, other := range a.promised {
		if !slices.ContainsFunc(a.job.members, func(m *member) bool { return a.subjectOf(m).WantsCompany(other.pod) }) {
			continue
		}
		claim := a.ledger.Claim(uid)
		pod, object := *claim.Pod, *claim.Pod.Object
		pod.Object, object.Labels = &object, nil
		a.tx.Replace(claim, &pod)
		a.masked = append(a.masked, claim)
	}
}
