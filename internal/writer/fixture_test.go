package writer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/model"
)

// reply is the server's answer. A status of 0 is a connection that breaks.
type reply struct {
	status int
	body   string
}

type call struct{ method, path, query, body string }

// fixture is a started writer and its server, which is in memory so that tests
// can run on a fake clock. The server accepts and forgets events.
type fixture struct {
	*Writer
	answer  func(call) reply
	ended   chan engine.BindEnded
	evicted chan engine.EvictionEnded

	mu    sync.Mutex
	calls []call
}

func start(t *testing.T, answer func(call) reply) *fixture {
	t.Helper()
	return startUnder(t.Context(), t, -1, answer)
}

func startUnder(ctx context.Context, t *testing.T, qps float32, answer func(call) reply) *fixture {
	t.Helper()
	f := &fixture{answer: answer, ended: make(chan engine.BindEnded, 8), evicted: make(chan engine.EvictionEnded, 8)}
	clients, err := kube.NewClients(&rest.Config{
		Host: "in-memory", Transport: f, QPS: qps, Burst: 1, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
	})
	if err != nil {
		t.Fatal(err)
	}
	f.Writer = New(clients, f, clock.RealClock{})
	t.Cleanup(f.Start(klog.NewContext(ctx, klog.Logger{})))
	return f
}

func (f *fixture) Add(change engine.Change) {
	switch change := change.(type) {
	case engine.BindEnded:
		f.ended <- change
	case engine.EvictionEnded:
		f.evicted <- change
	}
}

func (f *fixture) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if strings.HasSuffix(r.URL.Path, "/events") {
		return w.Result(), nil
	}
	c := call{method: r.Method, path: r.URL.Path, query: r.URL.RawQuery}
	if r.Body != nil {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		c.body = string(body)
	}
	f.mu.Lock()
	f.calls = append(f.calls, c)
	f.mu.Unlock()

	answer := f.answer(c)
	if answer.status == 0 {
		return nil, errors.New("the connection broke")
	}
	w.WriteHeader(answer.status)
	_, _ = w.WriteString(answer.body)
	return w.Result(), nil
}

func (f *fixture) received() []call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

func always(status int) func(call) reply { return func(call) reply { return reply{status: status} } }

func newPod(name string) *model.Pod {
	return model.ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), ResourceVersion: "7"}})
}
