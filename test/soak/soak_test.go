// Package soak runs two replicas of the real scheduler through random work and random
// faults, and checks after each round what they have made of the cluster.
package soak

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/app"
	"github.com/berth/berth/test/harness"
)

var (
	seed   = flag.Uint64("soak.seed", 1, "decides the work and the faults, but not their timing")
	faults = flag.Int("soak.faults", 20, "how many faults to go through")
)

const berth harness.Program = "berth-scheduler"

func TestMain(m *testing.M) {
	harness.Main(m, map[harness.Program]func() *cobra.Command{berth: app.NewCommand})
}

// soak is one run. Its methods fail the test on any error that they do not return.
type soak struct {
	*cluster
	*rand.Rand
	pair *pair
	// jobs counts those submitted, to name them.
	jobs int
	// deck is the faults that are still to come before any comes again.
	deck []fault
	// struck counts the faults that took effect, by name.
	struck map[string]int
	// evictions is all that is known of the evictions of this round.
	evictions *evictions
	evicted   int
}

func newSoak(t *testing.T) *soak {
	t.Helper()
	s := &soak{cluster: newCluster(t), Rand: rand.New(rand.NewPCG(*seed, 0)), struck: map[string]int{}, evictions: newEvictions()}
	s.furnish()
	s.pair = newPair(t, s.cluster)
	return s
}

func TestSoak(t *testing.T) {
	t.Parallel()
	s := newSoak(t)
	rounds := 0
	for ; s.totalStruck() < *faults; rounds++ {
		if err := s.round(); err != nil {
			t.Fatalf("round %d of seed %d: %v\n%s\n%s", rounds, *seed, err, s.describe(), s.pair.logs())
		}
	}
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(s.struck)) {
		counts = append(counts, fmt.Sprintf("%s: %d", name, s.struck[name]))
	}
	t.Logf("%d faults in %d rounds, with %d jobs and %d evictions\n%s", s.totalStruck(), rounds, s.jobs, s.evicted, strings.Join(counts, "\n"))
}

func (s *soak) totalStruck() (total int) {
	for count := range maps.Values(s.struck) {
		total += count
	}
	return total
}

// round has faults overlap with each other and with the scheduler's work.
func (s *soak) round() error {
	const faultsPerRound = 4
	var lifts []func()
	for range faultsPerRound {
		lifts = append(lifts, s.inflict(s.drawFault()))
		s.changeWork()
		if err := s.passTime(); err != nil {
			return err
		}
	}
	for _, lift := range lifts {
		lift()
	}
	return s.awaitRest()
}

func pick[Value any](s *soak, values ...Value) Value { return values[s.IntN(len(values))] }
