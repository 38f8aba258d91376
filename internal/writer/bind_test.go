package writer

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/model"
)

// script gives its replies in turn, and then the last for ever.
type script []reply

func (s *script) next() reply {
	first := (*s)[0]
	if len(*s) > 1 {
		*s = (*s)[1:]
	}
	return first
}

func scripted(writes, reads script) func(call) reply {
	return func(c call) reply {
		if c.method == http.MethodGet {
			return reads.next()
		}
		return writes.next()
	}
}

func (f *fixture) bindTo(node string, pod *model.Pod) {
	f.Bind(&engine.BindRequest{Bindings: []engine.Binding{{Pod: pod, Node: node}}})
}

func podOn(uid, node string) reply {
	return reply{http.StatusOK, fmt.Sprintf(`{"metadata": {"uid": %q}, "spec": {"nodeName": %q}}`, uid, node)}
}

func wantEnd(t *testing.T, got engine.BindEnded, failure string) {
	t.Helper()
	if (got.Err == nil) != (failure == "") || got.Err != nil && !strings.Contains(got.Err.Error(), failure) {
		t.Errorf("the bind ended with error %v, want %q", got.Err, failure)
	}
}

func TestBindFailsOnlyWhenItCanNoLongerTakeEffect(t *testing.T) {
	var (
		broken, accepted = reply{}, reply{status: http.StatusCreated}
		failed, conflict = reply{status: http.StatusInternalServerError}, reply{status: http.StatusConflict}
		unbound          = podOn("web", "")
	)
	for name, test := range map[string]struct {
		binds, reads script
		failure      string
		// outlastsRequest is set if the end must wait until the server has abandoned a request.
		outlastsRequest bool
	}{
		"accepted":                {binds: script{accepted}},
		"refused":                 {binds: script{failed}, reads: script{unbound}, failure: "binding rejected"},
		"forbidden, as are reads": {binds: script{{status: http.StatusForbidden}}, reads: script{failed}, failure: "binding rejected"},
		"failed but carried out":  {binds: script{failed}, reads: script{failed, podOn("web", "a")}},
		"reply lost":              {binds: script{broken}, reads: script{podOn("web", "a")}},
		"request lost":            {binds: script{broken, accepted}, reads: script{unbound}},
		"carried out late":        {binds: script{broken, failed}, reads: script{unbound, unbound, podOn("web", "a")}},
		"lost, then refused":      {binds: script{broken, failed}, reads: script{unbound}, failure: "binding rejected", outlastsRequest: true},
		"timed out, then refused": {binds: script{{status: http.StatusGatewayTimeout}, failed}, reads: script{unbound}, failure: "binding rejected", outlastsRequest: true},
		"bound by another":        {binds: script{conflict}, reads: script{podOn("web", "b")}, failure: "already bound to node b"},
		"deleted":                 {binds: script{{status: http.StatusNotFound}}, reads: script{{status: http.StatusNotFound}}},
		"replaced by a namesake":  {binds: script{conflict}, reads: script{podOn("other", "b")}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, began := start(t, scripted(test.binds, test.reads)), time.Now()
				f.bindTo("a", newPod("web"))
				wantEnd(t, <-f.ended, test.failure)
				if took := time.Since(began); (took >= requestTimeout) != test.outlastsRequest {
					t.Errorf("the bind ended after %s of fake time, and a request can last %s", took, requestTimeout)
				}
			})
		})
	}
}

func TestBindStaysOpenWhileTheServerIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, always(0))
		f.bindTo("a", newPod("web"))
		select {
		case end := <-f.ended:
			t.Errorf("the bind ended with error %v", end.Err)
		case <-time.After(time.Hour):
		}
	})
}

// An earlier write has taken the booking off its node, and the engine has not seen that yet.
func TestReservationThatIsBoundOverANewVersionGetsItsWholeStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, func(c call) reply {
			switch {
			case c.method == http.MethodGet:
				return reply{http.StatusOK, `{"metadata": {"uid": "r", "resourceVersion": "8"}, "status": {"phase": "Pending"}}`}
			case strings.Contains(c.body, `"resourceVersion":"8"`):
				return reply{status: http.StatusOK}
			}
			return reply{status: http.StatusConflict}
		})
		f.bindTo("a", model.ParseReservation(&schedulingv1alpha1.Reservation{
			ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "r", ResourceVersion: "7"},
			Status:     schedulingv1alpha1.ReservationStatus{Phase: schedulingv1alpha1.ReservationWaiting, NodeName: "a"},
		}, func(string) (int32, bool) { return 0, false }))
		wantEnd(t, <-f.ended, "")
		if calls := f.received(); !strings.Contains(calls[len(calls)-1].body, `"nodeName":"a"`) {
			t.Errorf("the last patch names no node: %s", calls[len(calls)-1].body)
		}
	})
}

func TestReservationIsBoundOverANewVersionOnlyIfItsSpecIsTheSame(t *testing.T) {
	for generation, failure := range map[int]string{1: "", 2: "edited"} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, func(c call) reply {
				switch {
				case c.method == http.MethodGet:
					return reply{http.StatusOK, fmt.Sprintf(`{"metadata": {"uid": "r", "resourceVersion": "8", "generation": %d}}`, generation)}
				case strings.Contains(c.body, `"resourceVersion":"8"`):
					return reply{status: http.StatusOK}
				}
				return reply{status: http.StatusConflict}
			})
			object := &schedulingv1alpha1.Reservation{ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "r", ResourceVersion: "7", Generation: 1}}
			f.bindTo("a", model.ParseReservation(object, func(string) (int32, bool) { return 0, false }))
			wantEnd(t, <-f.ended, failure)
		})
	}
}

func TestNoMemberIsBoundIfOneCannotBePrepared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, always(http.StatusInternalServerError))
		f.Bind(&engine.BindRequest{Bindings: []engine.Binding{
			{Pod: newPod("ready"), Node: "a"},
			{Pod: newPod("stale"), Node: "a", Unannotate: []string{"key"}},
		}})
		for range 2 {
			wantEnd(t, <-f.ended, "annotating ns/stale")
		}
		if calls := f.received(); len(calls) != 1 || calls[0].method != http.MethodPatch {
			t.Errorf("the server got %v, want one patch", calls)
		}
	})
}

func TestNothingIsWrittenWithoutThePermit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var leading atomic.Bool
		ctx := kube.WithPermit(t.Context(), func() error {
			if !leading.Load() {
				return errors.New("overdue")
			}
			return nil
		})
		f := startUnder(ctx, t, -1, scripted(script{{status: http.StatusCreated}}, script{podOn("web", "")}))
		f.bindTo("a", newPod("web"))
		f.SetWaiting(newPod("other"), model.Wait{}, nil)
		<-time.After(time.Minute)
		for _, c := range f.received() {
			if c.method != http.MethodGet {
				t.Errorf("the server got %v", c)
			}
		}
		leading.Store(true)
		wantEnd(t, <-f.ended, "")
	})
}

type binderFunc func() error

func (b binderFunc) Bind(*corev1.Binding) error { return b() }
func (binderFunc) IsIgnorable() bool            { return false }

func TestBindByAnExtenderAlwaysEnds(t *testing.T) {
	lost, unbound := &url.Error{Err: io.EOF}, podOn("web", "")
	for name, test := range map[string]struct {
		err             error
		reads           script
		failure         string
		outlastsRequest bool
	}{
		"refused":          {err: errors.New("no card"), reads: script{unbound}, failure: "no card"},
		"unreachable":      {err: &url.Error{Err: &net.OpError{Op: "dial", Err: errors.New("refused")}}, reads: script{unbound}, failure: "refused"},
		"never answered":   {err: lost, reads: script{unbound}, failure: "EOF", outlastsRequest: true},
		"carried out late": {err: lost, reads: script{unbound, unbound, podOn("web", "a")}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, began, calls := start(t, scripted(nil, test.reads)), time.Now(), 0
				f.Bind(&engine.BindRequest{Bindings: []engine.Binding{{Pod: newPod("web"), Node: "a", Binder: binderFunc(func() error { calls++; return test.err })}}})
				wantEnd(t, <-f.ended, test.failure)
				if took := time.Since(began); calls != 1 || (took >= requestTimeout) != test.outlastsRequest {
					t.Errorf("the bind ended after %d calls and %s of fake time", calls, took)
				}
			})
		})
	}
}

func TestExtenderThatHangsStopsNoOtherBind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, answer := start(t, always(http.StatusCreated)), make(chan error)
		for range bindWorkers {
			f.Bind(&engine.BindRequest{Bindings: []engine.Binding{{Pod: newPod("stuck"), Node: "a", Binder: binderFunc(func() error { return <-answer })}}})
		}
		f.bindTo("a", newPod("web"))
		wantEnd(t, <-f.ended, "")
		close(answer)
		for range bindWorkers {
			<-f.ended
		}
	})
}

func TestStatusesUseNoneOfTheRateOfBinds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startUnder(t.Context(), t, 1, always(http.StatusOK))
		for i := range 100 {
			f.SetWaiting(newPod(fmt.Sprint("waiting-", i)), model.Wait{}, nil)
		}
		synctest.Wait()
		began := time.Now()
		f.bindTo("a", newPod("web"))
		if wantEnd(t, <-f.ended, ""); time.Since(began) > 0 {
			t.Errorf("the bind waited for %s of fake time", time.Since(began))
		}
	})
}
