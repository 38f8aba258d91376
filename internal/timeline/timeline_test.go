package timeline

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func hour(h int) time.Time { return time.Date(2030, time.January, 1, h, 0, 0, 0, time.UTC) }

// horizon is later than the end of any span in these tests.
const horizon = 24

// table is a line kept the plain way: the free room of each hour.
type table [horizon]Room

func randomLine(random *rand.Rand, size int64) (*Line, *table) {
	line, hours := NewLine(hour(0), Room{size, size}), &table{}
	for h := range hours {
		hours[h] = Room{size, size}
	}
	for range random.IntN(5) {
		room, from := Room{random.Int64N(4), random.Int64N(4)}, random.IntN(8)-1
		span, until := Span{From: hour(from)}, horizon
		if random.IntN(4) > 0 {
			until = from + random.IntN(8)
			span.Until = hour(until)
		}
		line.Take(span, room)
		for h := max(from, 0); h < until; h++ {
			hours[h][0], hours[h][1] = hours[h][0]-room[0], hours[h][1]-room[1]
		}
	}
	return line, hours
}

func (t *table) holds(need Need, start int) int {
	pods, until := need.Count, horizon
	if need.Length > 0 {
		until = min(start+int(need.Length.Hours()), horizon)
	}
	for _, room := range t[start:until] {
		pods = min(pods, room.Holds(need.Each, pods))
	}
	return pods
}

func TestEarliestAgreesWithTryingEveryHour(t *testing.T) {
	fitted := 0
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		notBefore := random.IntN(3)
		need := Need{
			Each: Room{1 + random.Int64N(3), random.Int64N(3)}, Count: 1 + random.IntN(4),
			Length: time.Duration(random.IntN(4)) * time.Hour, NotBefore: hour(notBefore),
		}
		var nodes []*Line
		var tables []*table
		for range 1 + random.IntN(3) {
			line, hours := randomLine(random, 5)
			nodes, tables = append(nodes, line), append(tables, hours)
		}
		quota, quotaTable := randomLine(random, 10)

		var want time.Time
		wantPods := 0
		for h := notBefore; h < horizon && want.IsZero(); h++ {
			wantPods = 0
			for _, hours := range tables {
				wantPods += hours.holds(need, h)
			}
			if wantPods >= need.Count && quotaTable.holds(need, h) == need.Count {
				want = hour(h)
			}
		}
		got, found := Earliest(need, nodes, []*Line{quota})
		if !got.Equal(want) || found == want.IsZero() {
			t.Fatalf("seed %d: %+v starts at %v (%t), want %v", seed, need, got, found, want)
		}
		if !found {
			continue
		}
		fitted++
		for _, place := range Places(need, got, nodes) {
			wantPods -= place.Pods
		}
		if wantPods != 0 {
			t.Fatalf("seed %d: the places at %v are off by %d pods", seed, got, wantPods)
		}
	}
	if fitted < 1000 {
		t.Fatalf("only %d needs ever fitted", fitted)
	}
}

func TestPlacesThatFallFreeLastComeFirst(t *testing.T) {
	var nodes []*Line
	for _, busyUntil := range []int{0, 3, 9, 2} {
		line := NewLine(hour(0), Room{0})
		line.Give(Span{From: hour(busyUntil)}, Room{8})
		nodes = append(nodes, line)
	}
	want := []Place{{Node: 1, Pods: 2, Since: hour(3)}, {Node: 3, Pods: 2, Since: hour(2)}, {Node: 0, Pods: 2, Since: hour(0)}}
	if got := Places(Need{Each: Room{4}, Count: 3}, hour(3), nodes); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSpansThatOnlyTouchDoNotOverlap(t *testing.T) {
	morning := Span{From: hour(8), Until: hour(12)}
	for other, want := range map[Span]bool{
		{From: hour(12)}: false, {Until: hour(8)}: false, {From: hour(11)}: true, {Until: hour(9)}: true, {}: true,
	} {
		if morning.Overlaps(other) != want || other.Overlaps(morning) != want {
			t.Errorf("%v overlaps %v: want %t", morning, other, want)
		}
	}
}
