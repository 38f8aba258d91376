// Package simulation puts the engine through seeded work and faults, on a fake clock
// and with no server. The same seed gives the same run.
package simulation

import (
	"flag"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/test/crowd"
)

var (
	seed   = flag.Uint64("simulation.seed", 1, "the seed of the first cluster; the others count up from it")
	faults = flag.Int("simulation.faults", 500, "how many faults to go through")
)

const (
	// faultsPerCluster keeps short the run that repeats a failure.
	faultsPerCluster = 100
	mostFailures     = 8
	tick             = 10 * time.Second
)

func TestSimulation(t *testing.T) {
	// The heap is so small that most of the time would go into collecting it.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	struck, tally, differed, failures := crowd.Strikes{}, crowd.Tally{}, 0, 0
	for seed := *seed; struck.Total() < *faults && failures < mostFailures; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSimulation(t, seed)
			if err := s.run(faultsPerCluster); err != nil {
				failures++
				last := s.history[max(len(s.history)-150, 0):]
				t.Errorf("%v\nafter: %s\n%s%s", err, strings.Join(s.deck.Dealt, ", "), s.crowd.Describe(), strings.Join(last, "\n"))
			}
			struck.Add(s.deck.Struck)
			tally.Add(s.crowd.Tally)
			differed += s.differed
		})
	}
	t.Logf("%d faults\n%s\n%s%7d rounds after which a fresh engine placed more, by keeping room otherwise", struck.Total(), struck, tally, differed)
	if unseen := tally.Unseen(crowd.Habits{}); len(unseen) > 0 && *faults >= 5*faultsPerCluster {
		t.Errorf("never seen: %q", unseen)
	}
}

// simulation is one cluster.
type simulation struct {
	*server
	crowd *crowd.Crowd
	deck  *crowd.Deck
	// differed counts the rounds after which a fresh engine placed more, by keeping room otherwise.
	differed int
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	habits := crowd.Habits{Seed: seed, Tick: tick}
	s := &simulation{server: newServer(t, habits.Configuration())}
	s.crowd = crowd.Gather(s.server, habits)
	s.deck = s.crowd.NewDeck(s.faults()...)
	return s
}

func (s *simulation) run(faults int) error {
	for s.deck.Struck.Total() < faults {
		err := s.deck.Play(1+s.crowd.IntN(4), func() error {
			_, err := s.passTime(pick(s, time.Second, tick, tick))
			return err
		})
		if err != nil {
			return err
		}
		if err := s.awaitRest(); err != nil {
			return err
		}
	}
	return nil
}

// passTime ends with a look at the cluster, and reports whether anything has happened.
func (s *simulation) passTime(duration time.Duration) (busy bool, err error) {
	writes := s.writes
	if err := s.advance(duration); err != nil {
		return false, err
	}
	busy, err = s.crowd.Look()
	return busy || s.writes > writes, err
}

func pick[Value any](s *simulation, values ...Value) Value { return values[s.crowd.IntN(len(values))] }
