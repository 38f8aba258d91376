package soak

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/harness"
)

// The proxy makes the scheduler seem to have a bug, which a round must then find.
func TestAPlantedBugIsFound(t *testing.T) {
	t.Parallel()
	s := newSoak(t, 1)
	check(t, s.awaitRest())
	expect := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	// A pod is told that it does not fit, and is then forgotten.
	s.Create(Pod("forgotten", "cpu=1").Selecting("open=yes"))
	check(t, s.awaitRest())
	s.pair.Intercept(harness.BindsOf("forgotten"), func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) })
	s.Create(Node("open", "cpu=1").Label("open", "yes"))
	expect(s.nothingFits(), "forgotten waits, and fits")

	// All pods are sent to one node.
	anyNode := regexp.MustCompile(`node-\d`)
	s.pair.Intercept(harness.WritesTo("/binding"), func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(anyNode.ReplaceAll(body, []byte("node-1"))))
		s.pair.Forward.ServeHTTP(w, r)
	})
	s.Create(Pod("first", "cpu=5"))
	s.Create(Pod("second", "cpu=5"))
	expect(s.awaitRest(), "node node-1 is overfull")
}
