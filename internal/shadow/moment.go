package shadow

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

// moment is the cluster just before the change that a round has come to. Binds and evictions
// are judged there, since by the end of the round room may have been freed or taken.
//
// Its engine is shown only the waiting pods that a question is about. So a question costs one
// decision, and its answer does not depend on the order in which the two schedulers take jobs.
type moment struct {
	shadow *Shadow
	// trial is nil until the first question, and behind is the changes that it has not seen.
	trial  *trial
	behind cluster
}

func (m *moment) note(change snapshot.Change) {
	if m.trial != nil {
		m.behind[change.Key] = change.Decoded
	}
}

// ask calls question on an engine, and undoes what that does.
func (m *moment) ask(ctx context.Context, at time.Time, question func(*trial) error) (err error) {
	if m.trial == nil {
		if m.trial, err = newTrial(ctx, m.shadow.config.Berth, withoutWaitingPods(maps.Clone(m.shadow.cluster)), at); err != nil {
			return err
		}
	} else {
		m.trial.clock.SetTime(at)
		for key := range m.behind {
			m.trial.Delete(key)
		}
		m.trial.load(withoutWaitingPods(m.behind))
	}
	m.behind = cluster{}
	m.trial.DryRun(func() { err = question(m.trial) })
	return err
}

// withoutWaitingPods edits objects in place. It also drops those that have gone.
func withoutWaitingPods(objects cluster) cluster {
	maps.DeleteFunc(objects, func(_ replica.Key, d kinds.Decoded) bool {
		pod, _ := d.Object.(*corev1.Pod)
		return d.Object == nil || waits(pod)
	})
	return objects
}
