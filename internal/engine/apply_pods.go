package engine

import (
	"maps"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/status"
)

func (c PodSeen) applyTo(e *Engine) {
	m := e.members[c.Pod.UID]
	if m == nil {
		m = &member{}
		e.members[c.Pod.UID] = m
	}
	pod := e.withLifetime(m, e.Ranked(c.Pod))
	before := m.pod
	m.pod, m.stored = pod, c.Pod
	if before != nil && (before.Pending() || pod.Reservation != nil) && status.VersionOf(before) != status.VersionOf(pod) {
		e.writer.Forget(pod.UID)
	}
	if pod.Reservation != nil {
		e.status.SetReservation(pod)
	}
	if e.owns(pod) && (pod.Pending() || pod.Reservation != nil) {
		e.status.Warn(pod.Ref, pod.Faults)
	}
	if pod.Pending() && before != nil && sameRequest(before, pod) {
		e.adoptKeptRoom(m)
		if e.owns(pod) && e.storedBookingDiffers(m) {
			e.markStale(m)
		}
		e.writeReasonWhenDue(m)
		return
	}

	if pod.Finished {
		e.ledger.Devices.Forget(pod)
	} else {
		e.ledger.Devices.See(pod)
	}
	e.gangs.SetMember(pod)
	e.status.MemberChanged(before, pod)
	switch {
	case pod.Pending():
		e.seePending(m, before)
	case pod.NodeName != "" && !pod.Finished:
		e.seeOnNode(m)
	default:
		e.leave(m)
	}
}

func (c PodGone) applyTo(e *Engine) {
	m := e.members[c.UID]
	if m == nil {
		return
	}
	if m.pod.Reservation != nil {
		e.status.RemoveReservation(m.pod)
	}
	e.leave(m)
	e.ledger.Devices.Forget(m.pod)
	e.gangs.RemoveMember(c.UID)
	e.status.MemberChanged(m.pod, nil)
	e.jobTerms.remove(m.pod)
	delete(e.members, c.UID)
	e.status.ForgetWarnings(c.UID)
	e.writer.Forget(c.UID)
}

func (e *Engine) seePending(m *member, before *model.Pod) {
	if m.waiting == nil {
		// Only a Reservation can go back to waiting, when its status is edited.
		e.release(m)
		e.arrivals++
		m.waiting = &waiting{arrival: e.arrivals, refusedSince: refusedSince(m.pod), backoff: e.backoff}
		e.pending[m.pod.UID] = m
	}
	if before == nil || before.Gated {
		m.readySince = e.clock.Now()
	}
	if m.subject = nil; m.pod.Adopts() {
		e.adopters.Insert(m.pod.UID)
	}
	e.dropEditedBooking(m, before)
	// A label can hand it to another scheduler while its bind is queued. And once it
	// is bound, cards that it was given under other rules would not all be counted.
	if before != nil && (before.Profile != m.pod.Profile || m.pod.Reservation == nil && !before.SameDeviceRules(m.pod)) {
		m.withdrawBinding()
	}
	// A Reservation that is being bound gets the room that it first asked for.
	if m.bindRequest != nil && m.pod.Reservation == nil {
		claim := e.ledger.Claim(m.pod.UID)
		e.putClaim(m.pod.ChargedTo(claim.Pod.Reservations.Charged).WithGrants(claim.Pod.Devices.Granted, claim.Pod.CPUs.Granted), claim.Node.Name, claim.Reservation)
	}
	e.adoptKeptRoom(m)
	if before == nil {
		e.takePlace(m)
	}
	e.markStale(m)
}

func (e *Engine) seeOnNode(m *member) {
	e.putClaim(m.pod, m.pod.NodeName, m.pod.Reservations.Allocated)
	if m.pod.Terminating {
		e.evictions.Departed(m.pod.UID)
	}
	if m.waiting != nil {
		if m.bindRequest != nil {
			e.monitor.Bound(e.clock.Since(m.readySince), m.attempts)
		}
		m.freeing.withdraw()
		e.stopWaiting(m)
	}
	if at, due := quota.ReleaseAt(m.pod, e.settings.Quotas); due && at.After(e.clock.Now()) {
		e.timers.Set(timer{releaseQuota, m.pod.UID}, at)
	}
}

// leave frees all that a finished or deleted member had.
func (e *Engine) leave(m *member) {
	if m.waiting != nil {
		m.withdrawBinding()
		e.stopWaiting(m)
	}
	e.release(m)
	e.evictions.Departed(m.pod.UID)
	e.timers.Stop(timer{releaseQuota, m.pod.UID})
}

func (e *Engine) stopWaiting(m *member) {
	m.callOffEviction()
	e.giveUp(e.keepOf(m.pod.UID))
	e.dropJob(m.job)
	e.timers.Stop(timer{retryJob, m.pod.UID})
	e.timers.Stop(timer{startBooking, m.pod.UID})
	e.waking.members.Delete(m.pod.UID)
	e.ledger.Quotas.RemoveDemand(m.pod.UID)
	e.timers.Stop(timer{writeReason, m.pod.UID})
	delete(e.pending, m.pod.UID)
	e.adopters.Delete(m.pod.UID)
	m.waiting = nil
}

// putClaim puts a pod in the ledger, and notes what that means for those that wait.
func (e *Engine) putClaim(pod *model.Pod, nodeName string, reservation types.UID) {
	before := e.ledger.Claim(pod.UID)
	e.ledger.Put(pod, nodeName, reservation)
	after := e.ledger.Claim(pod.UID)

	gaveUp := before != nil && gaveSomethingUp(before, after)
	if gaveUp {
		e.noteLeft(before)
		e.noteProgress(before.Node)
	}
	if pod.NodeName != "" && (before == nil || before.Pod.NodeName == "") {
		e.searchAgainSoon()
	}
	if before == nil || gaveUp {
		e.waking.changes.Arrived(pod)
	}
	if pod.Reservation != nil && (before == nil || before.Pod.NodeName == "" || !sameMetadata(before.Pod, pod)) {
		e.waking.changes.Eased(after.Node.Slot, placement.Reservations|placement.Room|placement.Selectors|placement.Ports)
	}
	e.notePlaceholder(before, after)
	e.noteBookings(pod)
	e.offerToAdopters(before, after)
	e.status.ClaimChanged(after)
}

func (e *Engine) release(m *member) {
	if claim := e.ledger.Claim(m.pod.UID); claim != nil {
		e.ledger.Remove(m.pod.UID)
		e.noteLeft(claim)
		e.noteProgress(claim.Node)
	}
}

func (e *Engine) noteLeft(claim *ledger.Claim) {
	e.departures++
	if e.waking.changes.Left(claim); claim.State() == ledger.Booked {
		e.waking.changes.Topics |= backfillTopic
	}
	if payer := e.ledger.Claim(claim.Pod.Reservations.Charged); payer != nil {
		// The Reservation that paid for its quota can now pay for another owner.
		e.waking.changes.Left(payer)
	}
	e.status.ClaimChanged(claim)
	e.searchAgainSoon()
	e.forecastSoon()
}

// gaveSomethingUp reports whether another pod could fit now that did not before.
func gaveSomethingUp(before, after *ledger.Claim) bool {
	for name, amount := range before.Held {
		if after.Held[name] < amount {
			return true
		}
	}
	return before.Node.Name != after.Node.Name || before.Reservation != after.Reservation ||
		before.Pod.Terminating != after.Pod.Terminating || before.Pod.Lifetime != after.Pod.Lifetime ||
		!before.Pod.SameGrants(after.Pod) || before.Pod.Gang.ID != after.Pod.Gang.ID ||
		!maps.Equal(before.Pod.Object.Labels, after.Pod.Object.Labels)
}
