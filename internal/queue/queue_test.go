package queue

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func at(seconds int64) time.Time { return time.Unix(seconds, 0) }

func drain(q *Queue[string]) (order []string) {
	for job, _, found := q.Pop(); found; job, _, found = q.Pop() {
		order = append(order, job)
	}
	return order
}

func TestOrder(t *testing.T) {
	q := New[string]()
	q.Push("same second, later", Rank{Created: at(1), Arrival: 9})
	q.PushRetry("loan", Rank{Last: true, Priority: 9})
	q.Push("young", Rank{Created: at(2)})
	q.Push("old", Rank{Created: at(1), Arrival: 1})
	q.PushRetry("guaranteed", Rank{WithinMin: true, Created: at(3)})
	q.Push("broken", Rank{Broken: true, Created: at(4)})
	q.Push("urgent", Rank{Created: at(5)})
	q.Push("urgent", Rank{Priority: 1, Created: at(5)})

	want := []string{"urgent", "broken", "guaranteed", "old", "same second, later", "young", "loan"}
	if diff := cmp.Diff(want, drain(q)); diff != "" {
		t.Errorf("order (-want +got):\n%s", diff)
	}
}

func TestAJobIsInOneStateAtATime(t *testing.T) {
	q := New[string]()
	q.Push("job", Rank{})
	q.BackOff("job", at(10))
	if _, due := q.PopBackedOff(at(9)); due || q.HasReady() {
		t.Fatal("a job that backs off came out early")
	}

	q.Park("job", 0b011, at(20))
	q.Park("other", 0b100, at(30))
	if _, due := q.PopBackedOff(at(10)); due {
		t.Fatal("a parked job is still backing off")
	}
	if got := slices.Collect(q.Parked(0b010)); !slices.Equal(got, []string{"job"}) {
		t.Fatalf("the change concerns %v, want only job", got)
	}

	q.Push("job", Rank{})
	if job, _ := q.PopStale(at(99)); job != "other" {
		t.Errorf("%q went stale, want other", job)
	}
	if got := slices.Collect(q.Parked(0b111)); len(got) > 0 {
		t.Errorf("%v are still parked", got)
	}
}

func TestFreshJobsCanGoAheadOfRetries(t *testing.T) {
	q := New[string]()
	q.PushRetry("retry", Rank{Priority: 1})
	q.Push("fresh", Rank{})
	for _, want := range []string{"fresh", "retry"} {
		if got, _, _ := q.PopFreshFirst(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
