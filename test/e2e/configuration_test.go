package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth/berth/test/harness"
)

func TestConfiguration(t *testing.T) {
	s := newServer(t)

	s.run(t, "two profiles score differently and share the room", func(_ *testing.T, c *cluster) {
		c.addNode("busy", "8")
		c.addNode("idle", "8")
		c.create(newPod("db", "6").on("busy"))
		c.newScheduler(berth).configf(`
profiles:
- schedulerName: spread
- schedulerName: pack
  pluginConfig:
  - name: NodeResourcesFit
    args: {scoringStrategy: {type: MostAllocated, resources: [{name: cpu, weight: 1}]}}`).start()

		c.create(newPod("foreign", "0").scheduler("other"), newPod("spread", "1").scheduler("spread"), newPod("packed", "1").scheduler("pack"))
		c.awaitBoundTo("idle", "spread")
		c.awaitBoundTo("busy", "packed")
		c.create(newPod("whole-node", "8").scheduler("pack"))
		c.awaitWaiting("whole-node", unschedulable, "2 Insufficient cpu")
		if pod := c.pod("foreign"); isBound(pod) || len(pod.Status.Conditions) > 0 {
			c.t.Errorf("another scheduler's pod has node %q and conditions %v", pod.Spec.NodeName, pod.Status.Conditions)
		}
	})

	s.run(t, "an extender filters, scores and binds", func(t *testing.T, c *cluster) {
		c.addNode("vetoed", "64")
		c.addNode("roomy", "32")
		c.addNode("favourite", "2")
		scheduler := c.newScheduler(berth).configf(`
profiles: [{schedulerName: berth}]
extenders:
- {urlPrefix: %q, filterVerb: filter, prioritizeVerb: prioritize, bindVerb: bind, weight: 10, nodeCacheCapable: true}`, c.serveExtender()).start()

		c.create(newPod("web", "1"), newPod("huge", "48"))
		c.awaitBoundTo("favourite", "web")
		c.awaitWaiting("huge", unschedulable, "1 vetoed by the extender")
		if binds := scheduler.proxy.Count(harness.BindsOf("web")); binds > 0 {
			t.Errorf("Berth sent %d bindings itself, want the extender to", binds)
		}
	})

	s.run(t, "a wrong value stops start-up and is named", func(t *testing.T, c *cluster) {
		scheduler := c.newScheduler(berth).plugin("LoadAwareScheduling", "usageThresholds: {cpu: 101}").start()
		c.eventually("the scheduler exits", func() bool { return scheduler.Err() != nil })
		if exit := scheduler.Err().Error(); !strings.Contains(exit, "exit status 1") {
			t.Errorf("want exit status 1, but %s", exit)
		}
		if want := []string{"config.yaml", "profiles[0].pluginConfig[0].args.usageThresholds", "101"}; !containsAll(scheduler.log(), want) {
			t.Errorf("the log lacks one of %q", want)
		}
		if requests := scheduler.proxy.Count(harness.AnyRequest); requests > 0 {
			t.Errorf("the API server got %d requests, want none", requests)
		}
	})
}

// serveExtender starts an extender that knows the nodes "vetoed" and "favourite", and returns its URL.
func (c *cluster) serveExtender() string {
	mux := http.NewServeMux()
	mux.Handle("POST /filter", verb(func(args extenderv1.ExtenderArgs) (result extenderv1.ExtenderFilterResult) {
		if slices.Contains(*args.NodeNames, "vetoed") {
			result.FailedNodes = extenderv1.FailedNodesMap{"vetoed": "vetoed by the extender"}
		}
		result.NodeNames = new(slices.DeleteFunc(*args.NodeNames, func(name string) bool { return name == "vetoed" }))
		return result
	}))
	mux.Handle("POST /prioritize", verb(func(extenderv1.ExtenderArgs) extenderv1.HostPriorityList {
		return extenderv1.HostPriorityList{{Host: "favourite", Score: extenderv1.MaxExtenderPriority}}
	}))
	mux.Handle("POST /bind", verb(func(args extenderv1.ExtenderBindingArgs) (result extenderv1.ExtenderBindingResult) {
		if err := c.pods().Bind(c.t.Context(), &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: args.PodName, UID: args.PodUID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: args.Node},
		}, metav1.CreateOptions{}); err != nil {
			result.Error = err.Error()
		}
		return result
	}))
	extender := httptest.NewServer(mux)
	c.t.Cleanup(extender.Close)
	return extender.URL
}

func verb[Args, Result any](answer func(Args) Result) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var args Args
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(answer(args))
	}
}
