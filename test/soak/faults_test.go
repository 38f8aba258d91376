package soak

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/test/crowd"
	"github.com/berth/berth/test/harness"
)

func (s *soak) faults() []crowd.Fault {
	answer := func(status int) func() func() bool {
		return func() func() bool {
			return s.spoilWrites(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "injected fault", status) })
		}
	}
	cheap := []crowd.Fault{
		{Name: "leader killed", Begin: crowd.Once(s.pair.killLeader)},
		{Name: "watch cut", Begin: crowd.Once(func() bool { return s.pair.Cut(harness.WatchesOf("/"+s.someResource())) > 0 })},
		{Name: "watch delayed", Begin: func() func() bool { return s.spoilWatches(s.pair.DelayWatches) }},
		{Name: "new list forced", Begin: func() func() bool { return s.spoilWatches(s.pair.CutWatches) }},
		{Name: "writes answered 409", Begin: answer(http.StatusConflict)},
		{Name: "writes answered 429", Begin: answer(http.StatusTooManyRequests)},
		{Name: "writes answered 500", Begin: answer(http.StatusInternalServerError)},
		{Name: "replies lost", Begin: func() func() bool { return s.spoilWrites(s.pair.LoseReply) }},
	}
	// A new API server costs as much as all the others together, so it comes half as often.
	return slices.Concat(cheap, cheap, []crowd.Fault{{Name: "API server restarted", Begin: crowd.Once(s.restartServer)}})
}

func (s *soak) restartServer() bool {
	check(s.t, s.RestartAPIServer(s.t.Context()))
	return true
}

func (s *soak) someResource() string {
	return pick(s, "pods", "pods", "pods", "nodes", "reservations", "podgroups", "elasticquotas", "elasticquotaprofiles", "jobs", "poddisruptionbudgets")
}

func (s *soak) spoilWatches(spoil func(resource string) (restore func())) func() bool {
	restore := spoil(s.someResource())
	return func() bool {
		restore()
		return true
	}
}

// isWork leaves out the lease, and events, which change nothing.
func isWork(r harness.Request) bool {
	return harness.IsWrite(r) && !strings.Contains(r.Path, "/leases") && !strings.Contains(r.Path, "/events")
}

// spoilWrites takes every second or third, so that a gang or a set of victims is cut in two.
func (s *soak) spoilWrites(handler http.HandlerFunc) func() bool {
	var mu sync.Mutex
	var spoilt []string
	seen, every := 0, pick(s, 2, 3)
	lift := s.pair.Intercept(func(r harness.Request) bool {
		if !isWork(r) {
			return false
		}
		mu.Lock()
		defer mu.Unlock()
		if seen++; seen%every == 0 {
			spoilt = append(spoilt, r.Path)
		}
		return seen%every == 0
	}, handler)
	return func() bool {
		lift()
		mu.Lock()
		defer mu.Unlock()
		for _, path := range spoilt {
			if strings.HasSuffix(path, "/binding") || strings.Contains(path, "/reservations/") {
				s.crowd.Excuse(path)
			}
		}
		return len(spoilt) > 0
	}
}
