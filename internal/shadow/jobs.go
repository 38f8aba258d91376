package shadow

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// NeedsEviction is the reason of a pod that Berth would have started only in the place of others.
const NeedsEviction model.ReasonCode = "NeedsEviction"

type needsEviction struct{ victims []*model.Pod }

func (needsEviction) Code() model.ReasonCode { return NeedsEviction }

func (n needsEviction) String() string {
	return fmt.Sprintf("it may run only in the place of %s, such as %s", model.Count(len(n.victims), "other pod"), n.victims[0].Ref)
}

// judgeJobs takes the disputed pods off their nodes, and lets Berth decide about them and all
// that wait. A dispute ends when Berth would start the pod after all.
func (s *Shadow) judgeJobs(ctx context.Context) (waited, refused []finding, err error) {
	maps.DeleteFunc(s.disputed, func(_ types.UID, d dispute) bool { return !runs(s.cluster.pod(d.pod)) })
	if len(s.disputed) == 0 && !s.anyMayWait() {
		return nil, nil, nil
	}
	objects := maps.Clone(s.cluster)
	for _, d := range s.disputed {
		d.pod = s.cluster.pod(d.pod)
		objects[replica.KeyOf(d.pod)] = kinds.Decoded{Object: d.unbound()}
	}
	t, err := newTrial(ctx, s.config.Berth, objects, s.now)
	if err != nil {
		return nil, nil, err
	}
	jobs := t.Engine.WaitingJobs()
	outcome, err := t.run(ctx)
	if err != nil {
		return nil, nil, err
	}

	refusals := t.refusals()
	for _, job := range jobs {
		victims := outcome.victimsFor(job.Members)
		late := s.lateMembers(job, outcome, len(victims))
		waited = append(waited, late...)
		for _, pod := range job.Members {
			switch _, disputed := s.disputed[pod.UID]; {
			case !disputed:
			case refusals[pod.UID] != nil:
				refused = append(refused, finding{pod: pod, reason: refusals[pod.UID]})
			// A gang that runs in part stays in dispute, so that Berth goes on deciding it whole.
			case !outcome.started.Has(pod.UID) || len(late) > 0:
			case len(victims) > 0:
				refused = append(refused, finding{pod: pod, reason: needsEviction{victims}})
			default:
				delete(s.disputed, pod.UID)
			}
		}
	}
	return waited, refused, nil
}

// lateMembers returns those of a job's members that really wait, and that Berth has started.
func (s *Shadow) lateMembers(job engine.WaitingJob, outcome *outcome, evictions int) (late []finding) {
	for _, pod := range job.Members {
		if _, bound := s.disputed[pod.UID]; !bound && outcome.started.Has(pod.UID) && slices.Contains(s.config.Schedulers, pod.Profile) {
			late = append(late, finding{pod: pod, evictions: evictions})
		}
	}
	return late
}

// anyMayWait spares a cluster in which nothing waits the cost of an engine.
func (s *Shadow) anyMayWait() bool {
	for key, d := range s.cluster {
		if pod, _ := d.Object.(*corev1.Pod); waits(pod) && s.judges(pod) || key.Kind == model.KindReservation {
			return true
		}
	}
	return false
}
