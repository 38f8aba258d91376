package timeline

import (
	"testing"
	"time"
)

func TestNoStartIsFoundWhereItIsBarred(t *testing.T) {
	hour := func(h int) time.Time { return time.Date(2030, time.January, 1, h, 0, 0, 0, time.UTC) }
	// The line has room from 2 to 6, and from 10 on. The pod needs it for an hour.
	line := NewLine(hour(0), Room{0})
	line.Give(Span{From: hour(2), Until: hour(6)}, Room{1})
	line.Give(Span{From: hour(10)}, Room{1})
	need := Need{Each: Room{1}, Count: 1, Length: time.Hour}
	for _, test := range []struct{ from, until, want int }{{0, 2, 2}, {3, 20, 2}, {2, 4, 4}, {1, 5, 5}, {1, 6, 10}, {1, 12, 12}} {
		lines := []*Line{line.Barring(Span{From: hour(test.from), Until: hour(test.until)})}
		if got, _ := Earliest(need, lines, nil); !got.Equal(hour(test.want)) || len(Places(need, got, lines)) != 1 {
			t.Errorf("barred from %d to %d: it starts at %v, want %d", test.from, test.until, got, test.want)
		}
	}
}
