package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/config"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
	"github.com/berth/berth/test/audit"
	"github.com/berth/berth/test/harness"
)

const (
	pollInterval = 100 * time.Millisecond
	// restLimit is over a watch's longest backoff and a refused victim's rest together.
	restLimit = 2 * time.Minute
)

// watchOver tends the cluster until pending has nothing to say, and returns what it
// last said if the time runs out. What must never happen is checked at every look.
func (s *soak) watchOver(pending func(state *audit.Cluster, busy bool) error) error {
	var last error
	err := wait.PollUntilContextTimeout(s.t.Context(), pollInterval, restLimit, true, func(context.Context) (bool, error) {
		state := s.read()
		if err := errors.Join(state.Overfull(), state.HandedOutTwice(), state.WrongCards(), state.OverMax(), state.OutsideDomain(), state.OutOfTime(), s.pair.revive()); err != nil {
			return false, err
		}
		s.evictions.observe(state)
		last = pending(state, s.tend(state))
		return last == nil, nil
	})
	if wait.Interrupted(err) {
		return cmp.Or(last, err)
	}
	return err
}

// passTime lets the replicas work for as long as they take to ask for their lease a few times.
func (s *soak) passTime() error {
	const requests = 4
	lease := func(r harness.Request) bool { return strings.Contains(r.Path, "/leases") }
	enough := s.pair.Count(lease) + requests
	return s.watchOver(func(*audit.Cluster, bool) error {
		if s.pair.Count(lease) < enough {
			return errors.New("no replica asks for the lease")
		}
		return nil
	})
}

// awaitRest waits until all is as it should be, and stays so with no further write.
func (s *soak) awaitRest() error {
	var canary PodBuilder
	var writes, canaries int
	var judged error
	isNews := func(r harness.Request) bool { return isWork(r) && !strings.Contains(r.Path, "/canary") }
	err := s.watchOver(func(state *audit.Cluster, busy bool) error {
		if busy {
			return errors.New("pods keep coming and going")
		}
		if err := cmp.Or(state.FalseStatus(), state.OutsidePool(), s.evictions.inVain(state)); err != nil {
			return err
		}
		// The canary now has its reason, which is put off for as long as any other write.
		if canary.Pod != nil {
			s.remove(canary)
			if canary.Pod = nil; s.pair.Count(isNews) == writes {
				judged = s.nothingFits(state)
				return judged
			}
		}
		canary, writes = Pod("canary", "").InGang("canary", 2), s.pair.Count(isNews)
		s.create(canary)
		canaries++
		return errors.New("writes do not stop")
	})
	s.evictions.reset()
	if all := s.pair.Seen(isNews); err != nil {
		return fmt.Errorf("%w; the judge last said: %v; after %d canaries, the last writes were %v", err, fmt.Sprint(judged), canaries, all[max(len(all)-8, 0):])
	}
	return nil
}

// nothingFits asks an engine that has seen none of the faults. It also finds a gang
// that stays below its min although it could be whole, and a reason that is out of date.
func (s *soak) nothingFits(state *audit.Cluster) error {
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	cfg, err := config.Parse([]byte(configuration))
	check(s.t, err)
	client, err := snapshot.NewClient(s.Config())
	check(s.t, err)
	copied, err := client.Fetch(ctx, nil)
	check(s.t, err)
	advisor, err := advice.New(ctx, copied, cfg)
	check(s.t, err)
	queue, err := advisor.Queue(ctx)
	check(s.t, err)

	for _, job := range queue.Jobs {
		i := slices.IndexFunc(state.Pods, func(pod *corev1.Pod) bool { return pod.Name == job.Object.Name })
		// Only the leader knows of the place of a moved pod whose job has since been ended.
		if job.State == advice.Fits && (i < 0 || !strings.Contains(model.WhyWaiting(state.Pods[i]).Message, "which was moved")) {
			return fmt.Errorf("%s waits, and fits", job.Object)
		}
		if i < 0 || job.Obstacle.Kind != advice.ByNodes {
			continue
		}
		// Which jobs of one priority ask for nodes under a max depends on which came first.
		said := state.Pods[i].Status.Conditions[0]
		if said.Reason != corev1.PodReasonUnschedulable && !strings.Contains(said.Message, "the pods that wait for nodes before it") {
			return fmt.Errorf("%s lacks only a node, and says: %s", job.Object, said.Message)
		}
	}
	return nil
}
