package writer

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/engine"
)

const lockKey = "example.com/lock"

// lockedNode is a server with one node, whose plugin never removes the lock by itself.
type lockedNode struct {
	mu      sync.Mutex
	lock    string
	version int
	// gone names a pod that does not exist, and refusing fails every binding.
	gone     string
	refusing bool
	// boundUnder has the lock's holder at each binding.
	boundUnder []string
}

func (n *lockedNode) answer(c call) reply {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch node := strings.Contains(c.path, "/nodes/"); {
	case node && c.method == http.MethodGet:
		return reply{http.StatusOK, fmt.Sprintf(`{"metadata": {"resourceVersion": "%d", "annotations": {%q: %q}}}`, n.version, lockKey, n.lock)}
	case node:
		var edit patch[struct{}]
		if json.Unmarshal([]byte(c.body), &edit) != nil || edit.Metadata.ResourceVersion != strconv.Itoa(n.version) {
			return reply{status: http.StatusConflict}
		}
		if n.lock, n.version = "", n.version+1; edit.Metadata.Annotations[lockKey] != nil {
			n.lock = *edit.Metadata.Annotations[lockKey]
		}
	case c.method == http.MethodGet && path.Base(c.path) == n.gone:
		return reply{status: http.StatusNotFound}
	case c.method == http.MethodGet:
		return podOn(path.Base(c.path), "")
	case n.refusing:
		return reply{status: http.StatusForbidden}
	default:
		n.boundUnder = append(n.boundUnder, parseNodeLock(n.lock).pod.Name)
	}
	return reply{status: http.StatusOK}
}

func lockedBinding(name string) engine.Binding {
	return engine.Binding{Pod: newPod(name), Node: "n1", NodeLock: lockKey}
}

func TestNodeLock(t *testing.T) {
	// A test's clock begins at midnight.
	const fresh, own = "1999-12-31T23:59:00Z,ns,first", "2000-01-01T00:00:00Z,ns,second"
	for name, tc := range map[string]struct {
		node           *lockedNode
		failure, leave string
	}{
		"a free node":               {node: &lockedNode{}, leave: own},
		"a fresh lock blocks":       {node: &lockedNode{lock: fresh}, failure: `failed to lock node: node "n1" has been locked`, leave: fresh},
		"until its pod is deleted":  {node: &lockedNode{lock: fresh, gone: "first"}, leave: own},
		"an old lock":               {node: &lockedNode{lock: "1999-12-31T23:54:00Z,ns,first"}, leave: own},
		"a malformed lock":          {node: &lockedNode{lock: "1999-12-31T23:59:00Z,ns,../first"}, leave: own},
		"a failed bind releases it": {node: &lockedNode{refusing: true}, failure: "binding rejected"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tc.node.version = 1
				f := start(t, tc.node.answer)
				f.Bind(&engine.BindRequest{Bindings: []engine.Binding{lockedBinding("second")}})
				if wantEnd(t, <-f.ended, tc.failure); tc.node.lock != tc.leave {
					t.Errorf("the lock is %q, want %q", tc.node.lock, tc.leave)
				}
			})
		})
	}
}

func TestMembersOfAGangLockAndBindInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := &lockedNode{version: 1}
		f := start(t, node.answer)
		f.Bind(&engine.BindRequest{Bindings: []engine.Binding{lockedBinding("a"), lockedBinding("b"), lockedBinding("c")}})
		for range 3 {
			ended := <-f.ended
			wantEnd(t, ended, "")
			<-time.After(10 * lockPatience)

			node.mu.Lock()
			if last := node.boundUnder[len(node.boundUnder)-1]; last != string(ended.UID) {
				t.Errorf("%s was bound, and the holders at each binding were %v", ended.UID, node.boundUnder)
			}
			node.lock, node.version = "", node.version+1
			node.mu.Unlock()
		}
		if !slices.Equal(slices.Sorted(slices.Values(node.boundUnder)), []string{"a", "b", "c"}) {
			t.Errorf("the holders at each binding were %v", node.boundUnder)
		}
	})
}
