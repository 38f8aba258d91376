// Package disruption keeps count of PodDisruptionBudgets, by the rules of the
// Eviction API.
package disruption

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// statusLag is how long a budget's status may take to show a victim. Some never
// show, such as one whose replacement was ready before the controller looked.
const statusLag = 2 * time.Minute

// Budgets is all the budgets of a cluster. The zero value has none.
type Budgets struct {
	byNamespace map[string]map[types.UID]*Budget
	version     uint64
}

// Budget is a budget, less the victims that its status does not show yet.
type Budget struct {
	*model.Budget
	unseen map[types.UID]unseenVictim
}

type unseenVictim struct {
	pod   *model.Pod
	until time.Time
}

// Left returns how many more pods may go, and when that will grow by itself, or zero.
func (b *Budget) Left(now time.Time) (left int, grows time.Time) {
	for uid, victim := range b.unseen {
		if !victim.until.After(now) {
			delete(b.unseen, uid)
		} else if grows.IsZero() || victim.until.Before(grows) {
			grows = victim.until
		}
	}
	return b.Allowed - len(b.unseen), grows
}

// Version moves when a budget comes, goes or changes.
func (all *Budgets) Version() uint64 { return all.version }

// Covering returns the budgets that select a pod, in order of name.
func (all *Budgets) Covering(pod *model.Pod) []*Budget {
	var covering []*Budget
	for _, b := range all.byNamespace[pod.Object.Namespace] {
		if b.Covers(pod.Object) {
			covering = append(covering, b)
		}
	}
	slices.SortFunc(covering, func(a, b *Budget) int { return cmp.Compare(a.Name, b.Name) })
	return covering
}

// Set adds or updates a budget. Its status is taken to show every victim but those
// that are stillRunning: the ones that have not been seen to terminate.
func (all *Budgets) Set(facts *model.Budget, stillRunning func(victim types.UID) bool) {
	if all.byNamespace == nil {
		all.byNamespace = map[string]map[types.UID]*Budget{}
	}
	if all.byNamespace[facts.Namespace] == nil {
		all.byNamespace[facts.Namespace] = map[types.UID]*Budget{}
	}
	b := all.byNamespace[facts.Namespace][facts.UID]
	if b == nil {
		b = &Budget{unseen: map[types.UID]unseenVictim{}}
		all.byNamespace[facts.Namespace][facts.UID] = b
	}
	b.Budget = facts
	maps.DeleteFunc(b.unseen, func(uid types.UID, victim unseenVictim) bool {
		return !stillRunning(uid) || !facts.Covers(victim.pod.Object)
	})
	all.version++
}

// Remove forgets a budget.
func (all *Budgets) Remove(facts *model.Budget) {
	if delete(all.byNamespace[facts.Namespace], facts.UID); len(all.byNamespace[facts.Namespace]) == 0 {
		delete(all.byNamespace, facts.Namespace)
	}
	all.version++
}

// Spend counts a victim against its budgets until their status shows it.
func (all *Budgets) Spend(victim *model.Pod, now time.Time) {
	for _, b := range Charged(victim, all.Covering(victim)) {
		b.unseen[victim.UID] = unseenVictim{pod: victim, until: now.Add(statusLag)}
	}
}

// Refund undoes Spend, for a victim that stays after all.
func (all *Budgets) Refund(victim *model.Pod) {
	for _, b := range all.Covering(victim) {
		delete(b.unseen, victim.UID)
	}
}
