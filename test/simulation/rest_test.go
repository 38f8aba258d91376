package simulation

import (
	"fmt"
	"maps"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/replica"
)

const (
	// quiet is longer than a job's backoff, and than a status is put off.
	quiet     = 3 * time.Second
	restLimit = 5 * time.Minute
)

// awaitRest waits until all is as it should be, and nothing has been written for a while.
func (s *simulation) awaitRest() error {
	var pending error
	for range restLimit / quiet {
		before := replica.All[Object](s.Replica)
		busy, err := s.passTime(quiet)
		if err != nil {
			return err
		}
		if busy {
			pending = fmt.Errorf("writes do not stop: %v", s.changedSince(before))
			continue
		}
		if pending = s.crowd.Unsettled(); pending == nil {
			s.crowd.EndRound()
			return s.compareWithFreshEngine()
		}
	}
	return pending
}

func (s *simulation) changedSince(before []Object) (changed []replica.Key) {
	for _, object := range before {
		if key := replica.KeyOf(object); s.Object(key) != object {
			changed = append(changed, key)
		}
	}
	return changed
}

// compareWithFreshEngine shows that the ledger owes nothing to the faults, and that no job
// was left waiting for a wake-up.
func (s *simulation) compareWithFreshEngine() error {
	var placed *engine.BindRequest
	fresh, err := s.Fork(replica.Config{Scheduler: s.config, Clock: s.clock, NoPodStatus: true, Hooks: replica.Hooks{
		Bind:  func(request *engine.BindRequest) { placed = request },
		Evict: func(*engine.Eviction) {},
	}})
	check(s.t, err)
	fresh.CatchUp()
	kept, rebuilt := s.Engine.Ledger(), fresh.Engine.Ledger()
	omitted := unrecorded(kept, rebuilt)
	if diff := cmp.Diff(claimsOf(rebuilt, omitted), claimsOf(kept, omitted), cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("the ledger has drifted (-rebuilt +kept):\n%s", diff)
	}
	if err := fresh.Drain(s.t.Context(), func() bool { return placed != nil }); err != nil || placed == nil {
		return err
	}
	found := fmt.Errorf("%s waits, and a fresh engine puts it on %s", placed.Bindings[0].Pod.Name, placed.Bindings[0].Node)
	// Time alone may just have changed something, and searches are repeated after a pause.
	binds := s.bound
	if err := s.advance(quiet); err != nil || s.bound > binds {
		return err
	}
	if len(omitted) == 0 {
		return found
	}
	// No object records the cards of kept room, or that it is kept for a Reservation or a moved
	// pod. So the fresh engine may have laid it out anew, and the leader itself must be asked.
	s.Engine.WakeAll()
	check(s.t, s.Drain(s.t.Context(), func() bool { return len(s.binds) > 0 }))
	if len(s.binds) > 0 {
		return fmt.Errorf("%w; once woken, the leader places %s", found, s.binds[0].Bindings[0].Pod.Name)
	}
	s.differed++
	return nil
}

// unrecorded is the claims of kept room, and of the Reservations that it lies in.
func unrecorded(ledgers ...*ledger.Ledger) sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for _, l := range ledgers {
		for claim := range l.Kept() {
			uids.Insert(claim.Pod.UID, claim.Reservation)
		}
	}
	return uids
}

// claimsOf is by node.
func claimsOf(l *ledger.Ledger, omitted sets.Set[types.UID]) map[string]map[types.UID]ledger.ClaimSnapshot {
	claims := map[string]map[types.UID]ledger.ClaimSnapshot{}
	for name, node := range l.Snapshot().Nodes {
		maps.DeleteFunc(node.Claims, func(uid types.UID, _ ledger.ClaimSnapshot) bool { return omitted.Has(uid) })
		if len(node.Claims) > 0 {
			claims[name] = node.Claims
		}
	}
	return claims
}
