package crowd

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Fault is one kind of trouble. Its end reports whether it took effect.
type Fault struct {
	Name  string
	Begin func() (end func() bool)
}

// Once is the beginning of a fault that is over at once.
func Once(strike func() bool) func() func() bool {
	return func() func() bool {
		struck := strike()
		return func() bool { return struck }
	}
}

// Strikes counts the faults that took effect, by name.
type Strikes map[string]int

// Total counts them all.
func (s Strikes) Total() (total int) {
	for count := range maps.Values(s) {
		total += count
	}
	return total
}

// Add takes in another run's counts.
func (s Strikes) Add(other Strikes) {
	for name, count := range other {
		s[name] += count
	}
}

func (s Strikes) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(&text, "%7d %s\n", s[name], name)
	}
	return text.String()
}

// Deck deals faults in a shuffled order, so that even a short run has every kind.
type Deck struct {
	Struck Strikes
	// Dealt names the faults of the last round.
	Dealt []string

	crowd     *Crowd
	all, left []Fault
}

// NewDeck adds the faults that the crowd can inflict by itself.
func (c *Crowd) NewDeck(faults ...Fault) *Deck {
	return &Deck{Struck: Strikes{}, crowd: c, all: append(faults, Fault{"object made again under its name", Once(c.Recreate)}, Fault{"node lost", func() func() bool {
		restore := c.LoseNode()
		return func() bool {
			restore()
			return true
		}
	}})}
}

// Play has so many faults overlap with each other and with changes of work, and then ends
// them all. It calls passTime after each has begun.
func (d *Deck) Play(count int, passTime func() error) error {
	d.Dealt = nil
	for range count {
		if len(d.left) == 0 {
			d.left = slices.Clone(d.all)
			d.crowd.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
		}
		fault := d.left[0]
		d.left, d.Dealt = d.left[1:], append(d.Dealt, fault.Name)
		end := fault.Begin()
		defer func() {
			if end() {
				d.Struck[fault.Name]++
			}
		}()
		d.crowd.ChangeWork()
		if err := passTime(); err != nil {
			return err
		}
	}
	return nil
}
