package engine_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestHoldThatLapsesComesBackEverLater(t *testing.T) {
	const holdAfter = 5 * time.Minute
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("busy", "cpu=2").On("n"), Pod("large", "cpu=4"))
	holds := func() bool {
		c.Settle()
		return strings.Contains(c.Waits()["large"].Message, model.RoomHeld)
	}
	c.Advance(holdAfter)
	// Each hold stands for an hour, or for half as long as the job had waited.
	for _, pause := range []time.Duration{holdAfter, 2 * holdAfter, 4 * holdAfter, 8 * holdAfter} {
		stands := max(time.Hour, c.Clock.Since(Start())/2)
		if c.Advance(stands - time.Minute); !holds() {
			t.Fatalf("the hold has lapsed before %v", stands)
		}
		if c.Advance(pause); holds() {
			t.Fatalf("room is held a minute before the pause of %v has ended", pause)
		}
		if c.Advance(time.Minute + time.Second); !holds() {
			t.Fatalf("no room is held after the pause of %v", pause)
		}
	}
}
