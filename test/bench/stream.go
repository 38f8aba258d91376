package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/test/workload"
)

// arrivalsPerSecond is slow enough for kube-scheduler to keep up.
const arrivalsPerSecond = 50

// stream creates pods at a steady rate, and deletes a running pod for each.
type stream struct {
	arrivals, departures []*corev1.Pod
	created              []time.Time
	writes               errgroup.Group
}

func (s *stream) start(ctx context.Context, c *cluster) {
	pods := c.builtIn.CoreV1().Pods(workload.Namespace)
	s.created = make([]time.Time, len(s.arrivals))
	s.writes.Go(func() error {
		tick := time.NewTicker(time.Second / arrivalsPerSecond)
		defer tick.Stop()
		for i, pod := range s.arrivals {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case s.created[i] = <-tick.C:
			}
			s.writes.Go(func() error {
				if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
					return err
				}
				return pods.Delete(ctx, s.departures[i].Name, metav1.DeleteOptions{})
			})
		}
		return nil
	})
}

// timesToBind gives the median and the 99th percentile.
func (s *stream) timesToBind(bound map[string]time.Time) (median, tail time.Duration, err error) {
	if err := s.writes.Wait(); err != nil || len(s.arrivals) == 0 {
		return 0, 0, err
	}
	times := make([]time.Duration, len(s.arrivals))
	for i, pod := range s.arrivals {
		times[i] = bound[pod.Name].Sub(s.created[i])
	}
	slices.Sort(times)
	return times[len(times)/2], times[len(times)*99/100], nil
}
