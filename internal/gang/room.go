package gang

import (
	"fmt"
	"iter"
	"time"

	"github.com/berth/berth/internal/model"
)

// Launchers yields the oldest member of each gang that starts with one, such as Spark's driver,
// and the room that the gang says it needs. It leaves out those whose work has begun to end,
// and those that have run since a time, which must not go back from one call to the next.
func (r *Registry) Launchers(since time.Time) iter.Seq2[*model.Pod, model.Resources] {
	return func(yield func(*model.Pod, model.Resources) bool) {
		for g := range r.launchers {
			if launcher := g.members[0].pod; launcher.NodeName != "" && !launcher.Started().After(since) {
				r.launchers.Delete(g)
			} else if !yield(launcher, g.spec.MinResources) {
				return
			}
		}
	}
}

func (r *Registry) noteLauncher(g *gang) {
	if pg := g.podGroup; pg != nil && pg.Spec.Min == 1 && pg.Spec.MinResources != nil && len(g.members) > 0 && g.count[succeeded] == 0 {
		r.launchers.Insert(g)
	} else {
		r.launchers.Delete(g)
	}
}

// TooLittleRoom is the reason of a gang for whose minResources there is no room.
type TooLittleRoom struct {
	Gang  model.GangID
	Needs model.Resources
	// Short is what all nodes together lack. It is empty if OverQuota is set.
	Short     model.Resources
	OverQuota model.Reason
	// Behind, if set, is one of the gangs whose pods were counted although they do not exist yet.
	Behind model.GangID
}

// Code implements [model.Reason].
func (t *TooLittleRoom) Code() model.ReasonCode {
	if t.OverQuota != nil {
		return t.OverQuota.Code()
	}
	return model.Unschedulable
}

// Demand says what was counted.
func (t *TooLittleRoom) Demand() string {
	text := fmt.Sprintf("gang %q needs its minResources, %s", t.Gang, t.Needs)
	if t.Behind != "" {
		text += fmt.Sprintf(", beside those of the jobs that have just started, such as %q", t.Behind)
	}
	return text
}

func (t *TooLittleRoom) String() string {
	if t.OverQuota != nil {
		return fmt.Sprintf("%s, which its quota has no room for: %s", t.Demand(), t.OverQuota)
	}
	return fmt.Sprintf("%s, and all nodes together are short of %s", t.Demand(), t.Short)
}
