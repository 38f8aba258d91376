package app

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/server"
)

func answering(t *testing.T, status int) string {
	t.Helper()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
	t.Cleanup(api.Close)
	return api.URL
}

// hookedWorkload calls step with the name of each method as it is entered.
type hookedWorkload struct{ step func(string) }

func (w hookedWorkload) watch(context.Context) error {
	w.step("watch")
	return nil
}

func (w hookedWorkload) lead(context.Context) error {
	w.step("lead")
	return nil
}

func (hookedWorkload) asLeader() *server.Leader { return &server.Leader{} }

func (w hookedWorkload) build(context.Context, *rest.Config, *config.Config) (workload, error) {
	return w, nil
}

func TestStartUpOrder(t *testing.T) {
	for delay, want := range map[bool][]string{
		false: {"watch leader=false ready=false routes=false", "lead leader=true ready=true routes=true"},
		true:  {"watch leader=true ready=false routes=false", "lead leader=true ready=true routes=true"},
	} {
		path := tempFile(t, fmt.Sprintf("%sdelayCacheUntilActive: %v", configHeader, delay))
		p, err := newProcess(parseFlags(t, "--config", path, "--master", answering(t, http.StatusOK)))
		if err != nil {
			t.Fatal(err)
		}
		lock := &memoryLock{}
		p.election = testElection(t, lock)

		var got []string
		work := hookedWorkload{func(step string) {
			got = append(got, fmt.Sprintf("%s leader=%v ready=%v routes=%v",
				step, lock.read().HolderIdentity != "", p.checkReady(nil) == nil, p.leader.Load() != nil))
		}}
		if err := p.schedule(t.Context(), work.build); err != nil || !slices.Equal(got, want) {
			t.Errorf("delayCacheUntilActive %v: got %q and error %v, want %q", delay, got, err, want)
		}
	}
}

func TestSignalWhileTheServerIsDownIsACleanExit(t *testing.T) {
	ctx, signal := context.WithCancel(t.Context())
	defer signal()
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		signal()
		<-req.Context().Done()
	}))
	defer api.Close()
	work := hookedWorkload{func(step string) { t.Errorf("%s was called", step) }}
	if err := run(ctx, parseFlags(t, "--master", api.URL, "--secure-port=0", "--port=0"), work.build); err != nil {
		t.Error(err)
	}
}

func TestTakenPortIsNamed(t *testing.T) {
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	port := taken.URL[strings.LastIndex(taken.URL, ":")+1:]
	work := hookedWorkload{func(step string) { t.Errorf("%s was called", step) }}
	err := run(t.Context(), parseFlags(t, "--master", taken.URL, "--secure-port=0", "--address=127.0.0.1", "--port="+port), work.build)
	if err == nil || !strings.Contains(err.Error(), "choose another --port") {
		t.Errorf("got error %v, want one that names --port", err)
	}
}

// impatientClock skips each wait, and gives up after a few.
type impatientClock struct {
	clock.RealClock
	waits  []time.Duration
	giveUp func()
}

func (c *impatientClock) After(d time.Duration) <-chan time.Time {
	if c.waits = append(c.waits, d); len(c.waits) == 3 {
		c.giveUp()
	}
	return time.After(0)
}

func TestConnectionFailuresAreNamedAndRetried(t *testing.T) {
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()

	for want, host := range map[string]string{
		"is unreachable":          hangsUp.URL,
		"is not trusted":          untrusted.URL,
		"rejects the credentials": answering(t, http.StatusUnauthorized),
		"lack the permissions":    answering(t, http.StatusForbidden),
		"answers with an error":   answering(t, http.StatusServiceUnavailable),
	} {
		t.Run(want, func(t *testing.T) {
			logger := ktesting.NewLogger(ktesting.NopTL{}, ktesting.NewConfig(ktesting.BufferLogs(true)))
			ctx, cancel := context.WithCancel(klog.NewContext(t.Context(), logger))
			defer cancel()
			clk := &impatientClock{giveUp: cancel}
			if err := awaitServer(ctx, &rest.Config{Host: host}, clk); err == nil {
				t.Fatal("connected")
			}
			log := logger.GetSink().(ktesting.Underlier).GetBuffer().String()
			if strings.Count(log, want) != 3 || clk.waits[2] < 2*clk.waits[0] {
				t.Errorf("want %q three times with growing waits, got waits %v and log:\n%s", want, clk.waits, log)
			}
		})
	}
}
