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

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/config"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
	"github.com/berth/berth/test/audit"
	"github.com/berth/berth/test/harness"
)

const (
	pollInterval = 250 * time.Millisecond
	// restLimit is over a watch's longest backoff and the time for which a victim may count against its budget.
	restLimit = 200 * time.Second
)

// watchOver tends the cluster until pending has nothing to say, and returns what it
// last said if the time runs out. What must never happen is checked at every look.
func (s *soak) watchOver(pending func(busy bool) error) error {
	var last error
	err := wait.PollUntilContextTimeout(s.t.Context(), pollInterval, restLimit, true, func(context.Context) (bool, error) {
		busy, err := s.crowd.Look()
		if err := errors.Join(err, s.pair.revive()); err != nil {
			return false, err
		}
		last = pending(busy)
		return last == nil, nil
	})
	if wait.Interrupted(err) {
		return cmp.Or(last, err)
	}
	return err
}

// passTime lets the replicas work for as long as they take to ask for their lease a few times.
// If both have just started, the fault may keep them from getting so far.
func (s *soak) passTime() error {
	const requests = 4
	limit := time.Now().Add(5 * time.Second)
	lease := func(r harness.Request) bool { return strings.Contains(r.Path, "/leases") }
	enough := s.pair.Count(lease) + requests
	return s.watchOver(func(bool) error {
		if s.pair.Count(lease) < enough && time.Now().Before(limit) {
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
	err := s.watchOver(func(busy bool) error {
		if busy {
			return errors.New("pods keep coming and going")
		}
		if err := s.crowd.Unsettled(); err != nil {
			return err
		}
		// The canary now has its reason, which is put off for as long as any other write.
		if canary.Pod != nil {
			s.Remove(canary)
			if canary.Pod = nil; s.pair.Count(isNews) == writes {
				judged = s.nothingFits()
				return judged
			}
		}
		canary, writes = Pod("canary", "").InGang("canary", 2), s.pair.Count(isNews)
		s.Create(canary)
		canaries++
		return errors.New("writes do not stop")
	})
	s.crowd.EndRound()
	if all := s.pair.Seen(isNews); err != nil {
		return fmt.Errorf("%w; the judge last said: %v; after %d canaries, the last writes were %v", err, fmt.Sprint(judged), canaries, all[max(len(all)-8, 0):])
	}
	return nil
}

// nothingFits asks an engine that has seen none of the faults. It also finds a gang
// that stays below its min although it could be whole, and a reason that is out of date.
func (s *soak) nothingFits() error {
	state := audit.Of(slices.Concat(s.List(&corev1.Pod{}), s.List(&schedulingv1alpha1.Reservation{})))
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	cfg, err := config.Parse([]byte(s.crowd.Configuration()))
	check(s.t, err)
	client, err := snapshot.NewClient(s.Config())
	check(s.t, err)
	copied, err := client.Fetch(ctx, nil)
	check(s.t, err)
	advisor, err := advice.New(ctx, copied, cfg)
	check(s.t, err)
	queue, err := advisor.Queue(ctx)
	check(s.t, err)

	holding := slices.ContainsFunc(state.Pods, func(pod *corev1.Pod) bool { return model.HeldNode(pod) != "" })
	for _, job := range queue.Jobs {
		said := whyWaiting(state, job.Object.Name)
		// No object records the cards of held room or the place of a moved pod, so the judge may lay them out anew.
		if strings.Contains(said.Message, "which was moved") || holding && mayBeBehindAHold(said) {
			continue
		}
		if job.State == advice.Fits {
			return fmt.Errorf("%s waits, and fits", job.Object)
		}
		if said.Reason == "" || job.Obstacle.Kind != advice.ByNodes {
			continue
		}
		// Which jobs of one priority ask for nodes under a max depends on which came first.
		if said.Reason != corev1.PodReasonUnschedulable && !strings.Contains(said.Message, "the pods that wait for nodes before it") {
			return fmt.Errorf("%s lacks only a node, and says: %s", job.Object, said.Message)
		}
	}
	return nil
}

// whyWaiting is for the name of a job, or of its only member.
func whyWaiting(state *audit.Cluster, name string) corev1.PodCondition {
	named := func(member string) bool { return member == name || strings.HasPrefix(member, name+"-") }
	for _, pod := range state.Pods {
		if named(pod.Name) && pod.Spec.NodeName == "" {
			return model.WhyWaiting(pod)
		}
	}
	for _, r := range state.Reservations {
		if named(r.Name) && len(r.Status.Conditions) > 0 {
			return corev1.PodCondition{Message: r.Status.Conditions[0].Message}
		}
	}
	return corev1.PodCondition{}
}

// mayBeBehindAHold includes those that a quota refuses, since holds are charged to it.
func mayBeBehindAHold(said corev1.PodCondition) bool {
	return slices.ContainsFunc([]string{model.RoomHeld, "is kept for", "over its max"}, func(phrase string) bool { return strings.Contains(said.Message, phrase) })
}
