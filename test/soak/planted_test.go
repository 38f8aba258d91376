package soak

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/audit"
	"github.com/berth/berth/test/harness"
)

// The proxy makes the scheduler seem to have a bug, which a round must then find.
func TestAPlantedBugIsFound(t *testing.T) {
	t.Parallel()
	s := newSoak(t)
	check(t, s.awaitRest())
	expect := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	// A pod is told that it does not fit, and is then forgotten.
	s.create(Pod("forgotten", "cpu=1").Selecting("open=yes"))
	check(t, s.awaitRest())
	s.pair.Intercept(harness.BindsOf("forgotten"), func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) })
	s.create(Node("open", "cpu=1").Label("open", "yes"))
	expect(s.nothingFits(s.read()), "forgotten waits, and fits")

	// All pods are sent to one node.
	anyNode := regexp.MustCompile(`node-\d`)
	s.pair.Intercept(harness.WritesTo("/binding"), func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(anyNode.ReplaceAll(body, []byte("node-1"))))
		s.pair.Forward.ServeHTTP(w, r)
	})
	s.create(Pod("first", "cpu=5"), Pod("second", "cpu=5"))
	expect(s.awaitRest(), "node node-1 is overfull")
}

func TestAnEvictionForNothingIsFound(t *testing.T) {
	victim := Pod("victim", "").On("node").Priority(1).With(func(pod *corev1.Pod) {
		pod.DeletionTimestamp = new(metav1.Now())
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Message: "berth: Preempted by gang default/job7 on node node"}}
	})
	job := Pod("job7-0", "").Label(jobLabel, "job7").Priority(2)
	job.UID = "job"
	state, e := &audit.Cluster{Pods: []*corev1.Pod{victim.Pod, job.Pod}}, newEvictions()
	if e.observe(state); e.inVain(state) == nil {
		t.Error("the job waits, and nothing was found")
	}
	job.On("node")
	if e.observe(state); e.inVain(state) != nil {
		t.Errorf("the job runs, and yet: %v", e.inVain(state))
	}
}
