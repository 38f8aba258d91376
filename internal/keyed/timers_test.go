package keyed

import (
	"testing"
	"time"
)

func at(second int64) time.Time { return time.Unix(second, 0) }

func TestTimersKeepTheEarliestDeadline(t *testing.T) {
	timers := NewTimers[string]()
	timers.Set("a", at(5))
	timers.Set("a", at(9))
	timers.Set("b", at(3))
	timers.Stop("b")
	if next, _ := timers.Next(); !next.Equal(at(5)) {
		t.Errorf("the next deadline is %v, want %v", next, at(5))
	}
}
