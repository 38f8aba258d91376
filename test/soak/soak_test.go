// Package soak runs two replicas of the real scheduler through random work and random
// faults, and checks after each round what they have made of the cluster.
package soak

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/app"
	"github.com/berth/berth/test/crowd"
	"github.com/berth/berth/test/harness"
)

var (
	seed     = flag.Uint64("soak.seed", 1, "decides the work and the faults of the first cluster, but not their timing; the others count up from it")
	faults   = flag.Int("soak.faults", 20, "how many faults to go through")
	clusters = flag.Int("soak.clusters", 1, "how many clusters share the faults, side by side; each spends most of its time waiting")
)

const berth harness.Program = "berth-scheduler"

func TestMain(m *testing.M) {
	harness.Main(m, map[harness.Program]func() *cobra.Command{berth: app.NewCommand})
}

// soak is one cluster. Its methods fail the test on any error that they do not return.
type soak struct {
	*cluster
	crowd *crowd.Crowd
	deck  *crowd.Deck
	pair  *pair
}

func habitsFor(seed uint64) crowd.Habits {
	return crowd.Habits{Seed: seed, Tick: time.Second, Claims: true}
}

func newSoak(t *testing.T, seed uint64) *soak {
	t.Helper()
	s := &soak{cluster: newCluster(t)}
	s.crowd = crowd.Gather(s.cluster, habitsFor(seed))
	s.pair = newPair(t, s.cluster, s.crowd.Configuration())
	s.deck = s.crowd.NewDeck(s.faults()...)
	return s
}

// totals is the counts of all clusters.
type totals struct {
	sync.Mutex
	struck crowd.Strikes
	tally  crowd.Tally
}

// takeFrom moves a cluster's counts over, and returns the number of faults so far.
func (all *totals) takeFrom(s *soak) int {
	all.Lock()
	defer all.Unlock()
	all.struck.Add(s.deck.Struck)
	all.tally.Add(s.crowd.Tally)
	clear(s.deck.Struck)
	clear(s.crowd.Tally)
	return all.struck.Total()
}

func TestSoak(t *testing.T) {
	t.Parallel()
	all := &totals{struck: crowd.Strikes{}, tally: crowd.Tally{}}
	var running sync.WaitGroup
	for i := range uint64(*clusters) {
		running.Go(func() { t.Run(fmt.Sprint("seed ", *seed+i), func(t *testing.T) { newSoak(t, *seed+i).run(all) }) })
	}
	running.Wait()
	t.Logf("%d faults\n%s\n%s\nnever seen: %q", all.struck.Total(), all.struck, all.tally, all.tally.Unseen(habitsFor(*seed)))
}

func (s *soak) run(all *totals) {
	const faultsPerRound = 4
	for all.takeFrom(s) < *faults {
		began := time.Now()
		err := s.deck.Play(faultsPerRound, s.passTime)
		lifted := time.Now()
		if err == nil {
			err = s.awaitRest()
		}
		s.t.Logf("%.1fs of faults, %.1fs to rest: %s", lifted.Sub(began).Seconds(), time.Since(lifted).Seconds(), strings.Join(s.deck.Dealt, ", "))
		if err != nil {
			s.t.Fatalf("%v\n%s\n%s", err, s.crowd.Describe(), s.pair.logs())
		}
	}
}

func pick[Value any](s *soak, values ...Value) Value { return values[s.crowd.IntN(len(values))] }
