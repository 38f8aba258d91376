package queue

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func at(seconds int64) time.Time { return time.Unix(seconds, 0) }

func drain(q *Queue[string]) (order []string) {
	for job, _, found := q.Pop(false); found; job, _, found = q.Pop(false) {
		order = append(order, job)
	}
	return order
}

func TestOrder(t *testing.T) {
	q := New[string]()
	q.Push("same second, later", Rank{Created: at(1), Arrival: 9}, false)
	q.Push("loan", Rank{OnLoan: true, Priority: 9}, true)
	q.Push("young", Rank{Created: at(2)}, false)
	q.Push("old", Rank{Created: at(1), Arrival: 1}, false)
	q.Push("guaranteed", Rank{WithinMin: true, Created: at(3)}, true)
	q.Push("broken", Rank{Broken: true, Created: at(4)}, false)
	q.Push("urgent", Rank{Created: at(5)}, false)
	q.Push("urgent", Rank{Priority: 1, Created: at(5)}, false)

	want := []string{"urgent", "broken", "guaranteed", "old", "same second, later", "young", "loan"}
	if diff := cmp.Diff(want, drain(q)); diff != "" {
		t.Errorf("order (-want +got):\n%s", diff)
	}
}

func TestAJobIsInOneStateAtATime(t *testing.T) {
	q := New[string]()
	q.Push("job", Rank{}, false)
	q.BackOff("job", at(10))
	if _, rested := q.PopRested(at(9)); rested || q.HasReady() {
		t.Fatal("a job that backs off came out early")
	}

	q.Park("job", 0b011, at(20))
	q.Park("other", 0b100, at(30))
	if _, rested := q.PopRested(at(10)); rested {
		t.Fatal("a parked job is still backing off")
	}
	if got := slices.Collect(q.Parked(0b010)); !slices.Equal(got, []string{"job"}) {
		t.Fatalf("the change concerns %v, want only job", got)
	}

	q.Push("job", Rank{}, false)
	if job, _ := q.PopStale(at(99)); job != "other" {
		t.Errorf("%q went stale, want other", job)
	}
	if got := slices.Collect(q.Parked(0b111)); len(got) > 0 {
		t.Errorf("%v are still parked", got)
	}
}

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

func TestFreshJobsCanGoAheadOfRetries(t *testing.T) {
	q := New[string]()
	q.Push("retry", Rank{Priority: 1}, true)
	q.Push("fresh", Rank{}, false)
	for _, want := range []string{"fresh", "retry"} {
		if got, _, _ := q.Pop(true); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
