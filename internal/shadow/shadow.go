// Package shadow compares what another scheduler does with what Berth would have done.
//
// It follows the cluster's changes in rounds, a few seconds behind, and runs the real
// engine on copies. It has no client, and so cannot write.
package shadow

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

// Config says what is compared.
type Config struct {
	// Berth is the configuration on trial. Its first profile stands in for those that it lacks.
	Berth *config.Config
	// Schedulers names the schedulers whose pods are judged.
	Schedulers []string
	// MinDuration is how long a difference about a pod must last to count. A shorter one is
	// a matter of timing: a backoff, or a gang whose members are still being made.
	MinDuration time.Duration
	// Preempted reports whether an event says that a scheduler has evicted the pod.
	Preempted func(types.UID) bool
}

// Shadow belongs to one goroutine, but any may call [Shadow.Report].
type Shadow struct {
	config Config

	// cluster is the real one as of now, and ahead the changes since.
	cluster cluster
	now     time.Time
	ahead   []snapshot.Change

	// disputed has the pods that run, and that Berth has not yet agreed to start.
	disputed map[types.UID]dispute

	from            time.Time
	schedulers      sets.Set[string]
	bound           int
	waited, refused *tracker
	evictions       Evictions
	report          atomic.Pointer[Report]
}

// New returns a shadow that begins at the snapshot.
func New(ctx context.Context, start *snapshot.Snapshot, cfg Config) (*Shadow, error) {
	cfg.Berth = cfg.Berth.AnsweringTo(cfg.Schedulers).Offline()
	s := &Shadow{
		config: cfg, cluster: cluster{}, now: start.Taken, from: start.Taken,
		disputed: map[types.UID]dispute{}, schedulers: sets.New[string](),
		waited: newTracker(cfg.MinDuration), refused: newTracker(cfg.MinDuration),
		evictions: Evictions{ByVerdict: map[Verdict]int{}},
	}
	for _, object := range start.Objects {
		key := replica.KeyOf(object)
		s.apply(snapshot.Change{Key: key, Decoded: kinds.Decoded{Object: object, Unread: start.Unread[key]}})
	}
	s.publish()
	return s, s.disputeStuckGangs(ctx)
}

func (s *Shadow) judges(pod *corev1.Pod) bool {
	return slices.Contains(s.config.Schedulers, model.SchedulerNameOf(pod))
}

// Add takes changes, in order. They are judged by [Shadow.Advance].
func (s *Shadow) Add(changes ...snapshot.Change) { s.ahead = append(s.ahead, changes...) }

// Advance is one round. It judges all that happened up to a time, and returns what is new
// in the report. Later changes should have been added: they tell for whom a pod was evicted.
// After an error, only [Shadow.Report] may be called.
func (s *Shadow) Advance(ctx context.Context, until time.Time) (News, error) {
	// The round's engines end with it.
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	var news News
	before := &moment{shadow: s}
	judge := evictionJudge{before: before}
	for len(s.ahead) > 0 && !s.ahead[0].At.After(until) {
		change := s.ahead[0]
		if victim := s.victimOf(change); victim != nil {
			eviction, ours, err := judge.judge(ctx, victim, change.At)
			if err != nil {
				return News{}, err
			}
			if ours && s.evictions.add(eviction) {
				news.Evictions = append(news.Evictions, eviction)
			}
		}
		if pod := s.boundBy(change); pod != nil {
			if err := s.judgeBind(ctx, before, pod, change.At); err != nil {
				return News{}, err
			}
		}
		s.apply(change)
		before.note(change)
		s.ahead = s.ahead[1:]
	}
	s.now, s.ahead = until, slices.Clone(s.ahead)

	waited, refused, err := s.judgeJobs(ctx)
	if err != nil {
		return News{}, err
	}
	news.Waited, news.Refused = s.waited.update(until, waited), s.refused.update(until, refused)
	s.publish()
	return news, nil
}

func (s *Shadow) apply(change snapshot.Change) {
	if pod, isPod := change.Object.(*corev1.Pod); isPod && s.judges(pod) {
		s.schedulers.Insert(model.SchedulerNameOf(pod))
	}
	if change.Object == nil {
		delete(s.cluster, change.Key)
	} else {
		s.cluster[change.Key] = change.Decoded
	}
}

// Report returns the report as of the last round. It is shared: never modify it.
func (s *Shadow) Report() *Report { return s.report.Load() }

func (s *Shadow) publish() {
	s.report.Store(&Report{
		From: s.from.UTC(), Until: s.now.UTC(), Schedulers: sets.List(s.schedulers), Bound: s.bound,
		Waited: s.waited.differences(), Refused: s.refused.differences(),
		Evictions: Evictions{ByVerdict: maps.Clone(s.evictions.ByVerdict), Pods: append([]Eviction{}, s.evictions.Pods...)},
	})
}
