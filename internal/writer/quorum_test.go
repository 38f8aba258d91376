package writer

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// memberOf needs a patch before it is ready. Its gang is the first letter of its name.
func memberOf(name string) engine.Binding {
	pod := newPod(name)
	pod.Gang.ID = model.GangID(name[:1])
	return engine.Binding{Pod: pod, Node: "node", Unannotate: []string{"key"}}
}

func (f *fixture) bound() (names []string) {
	synctest.Wait()
	for _, c := range f.received() {
		if pod, binds := strings.CutSuffix(c.path, "/binding"); binds {
			names = append(names, strings.TrimPrefix(pod, "/api/v1/namespaces/ns/pods/"))
		}
	}
	slices.Sort(names)
	return names
}

func TestMembersAreBoundOnceEveryMinimumIsReady(t *testing.T) {
	type step struct {
		member string
		fails  bool
		bound  string
	}
	for name, steps := range map[string][]step{
		"one beyond the minimum is slow":      {{member: "a1"}, {member: "a2"}, {member: "b0", bound: "a1 a2 b0"}, {member: "a0", bound: "a0 a1 a2 b0"}},
		"one fails first":                     {{member: "a0", fails: true}, {member: "b0"}, {member: "a1"}, {member: "a2", bound: "a1 a2 b0"}},
		"one fails last":                      {{member: "a0"}, {member: "b0"}, {member: "a1", bound: "a0 a1 b0"}, {member: "a2", fails: true, bound: "a0 a1 b0"}},
		"two fail":                            {{member: "a0", fails: true}, {member: "b0"}, {member: "a1", fails: true}, {member: "a2"}},
		"one gang cannot make up for another": {{member: "a0"}, {member: "a1"}, {member: "a2"}, {member: "b0", fails: true}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				request, patched := &engine.BindRequest{Spare: map[model.GangID]int{"a": 1}}, map[string]chan int{}
				for _, member := range []string{"a0", "a1", "a2", "b0"} {
					request.Bindings, patched[member] = append(request.Bindings, memberOf(member)), make(chan int, 1)
				}
				f := start(t, func(c call) reply {
					if c.method == http.MethodPatch {
						return reply{status: <-patched[c.path[len(c.path)-2:]]}
					}
					return reply{status: http.StatusCreated}
				})
				f.Bind(request)
				for _, step := range steps {
					patched[step.member] <- map[bool]int{false: http.StatusOK, true: http.StatusForbidden}[step.fails]
					if got := strings.Join(f.bound(), " "); got != step.bound {
						t.Errorf("after %s, %q are bound, want %q", step.member, got, step.bound)
					}
				}
				for range request.Bindings {
					if end := <-f.ended; (end.Err == nil) != slices.Contains(f.bound(), string(end.UID)) {
						t.Errorf("the bind of %s ended with error %v, and %q are bound", end.UID, end.Err, f.bound())
					}
				}
			})
		})
	}
}

func TestMemberThatIsWithdrawnWhileReadyNoLongerCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		request := &engine.BindRequest{Bindings: []engine.Binding{memberOf("a0"), memberOf("a1"), memberOf("a2")}, Spare: map[model.GangID]int{"a": 1}}
		q := newQuorum(request, func(why error) { t.Errorf("abandoned: %v", why) }, func(*engine.Binding) bool { return false })
		ended := make(chan error, 3)
		ready := func(ctx context.Context, member int) {
			go func() { ended <- q.await(ctx, &request.Bindings[member]) }()
			synctest.Wait()
		}

		ctx, withdraw := context.WithCancelCause(t.Context())
		ready(ctx, 0)
		withdraw(engine.ErrWithdrawn)
		if err := <-ended; !errors.Is(err, engine.ErrWithdrawn) {
			t.Errorf("the withdrawn member ended with %v", err)
		}
		if ready(t.Context(), 1); len(ended) > 0 {
			t.Fatal("one member made a minimum of two")
		}
		ready(t.Context(), 2)
		if err := errors.Join(<-ended, <-ended); err != nil {
			t.Error(err)
		}
	})
}
