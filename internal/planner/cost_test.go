package planner

import (
	"math"
	"testing"
	"time"
)

type harm struct {
	priority int32
	size     int64
	age      time.Duration
}

func costOf(victims ...harm) (c cost) {
	for _, victim := range victims {
		c.addVictim(victim.priority, victim.size, time.Unix(1e9, 0).Add(-victim.age))
	}
	return c
}

func TestCostsAreInTheOrderOfHarm(t *testing.T) {
	with := func(c cost, edit func(*cost)) cost {
		edit(&c)
		return c
	}
	least := costOf(harm{priority: math.MinInt32, size: 1})
	ascending := []cost{
		{},
		least,
		costOf(harm{priority: 0, size: 1}),
		costOf(harm{priority: 0, size: 1, age: time.Hour}),
		costOf(harm{priority: 0, size: 1}, harm{priority: 0, size: 1}),
		costOf(harm{priority: 0, size: 100}),
		costOf(harm{priority: 5, size: 1}),
		costOf(harm{priority: 0, size: 100}, harm{priority: 5, size: 1}),
		costOf(harm{priority: 5, size: 2}),
		with(least, func(c *cost) { c.gangs = 1 }),
		with(least, func(c *cost) { c.shares = 1 }),
		with(least, func(c *cost) { c.budgets = 1 }),
		with(least, func(c *cost) { c.protected = 1 }),
	}
	for i := range ascending {
		for j := range ascending {
			if got := ascending[i].compare(&ascending[j]); (got < 0) != (i < j) || (got == 0) != (i == j) {
				t.Errorf("comparing %d with %d gives %d", i, j, got)
			}
		}
	}
}

func TestCostsAddUpInAnyOrder(t *testing.T) {
	victims := []harm{{1, 2, 0}, {7, 3, time.Minute}, {3, 4, 0}, {7, 1, time.Hour}, {5, 1, 0}, {2, 8, 0}, {9, 1, 0}}
	want := costOf(victims...)
	for cut := range victims {
		got, front := costOf(victims[cut:]...), costOf(victims[:cut]...)
		if got.add(&front); got != want {
			t.Errorf("cut at %d: got %+v, want %+v", cut, got, want)
		}
	}
}
