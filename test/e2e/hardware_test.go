package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/audit"
	"github.com/berth/berth/test/harness"
)

func TestHardware(t *testing.T) {
	s := newServer(t)
	s.run(t, "a gang gets GPUs with the virtual functions beside them, and a restart keeps them", testJointAllocation)
	s.run(t, "parts of NPUs follow their ConfigMap, and vendors get their annotations and locks", testVendors)
	s.run(t, "cards and CPUs are not handed out twice across a kill -9", func(t *testing.T, c *cluster) {
		// The node's totals would take all twelve pods. Its cards and CPUs take eight.
		cards, topology := enginetest.GPUs("n", 4, "16Gi"), enginetest.Topology("n", "cpu=8", "cpu=8")
		topology.SetGroupVersionKind(topologyv1alpha1.GroupVersion.WithKind("NodeResourceTopology"))
		cards.SetGroupVersionKind(schedulingv1alpha1.GroupVersion.WithKind("Device"))
		c.applyObjects(cards.Device, topology.NodeResourceTopology)
		c.addNode("n", "64", func(node *corev1.Node) { node.Status.Capacity[keys.ResourceGPU] = enginetest.Amounts("n=1000")["n"] })
		submit := func(prefix string) {
			for i := range 6 {
				pod := newPod(fmt.Sprint(prefix, i), "2").label(keys.LabelQoSClass, "LSR")
				needs := enginetest.Amounts("cpu=2,koordinator.sh/gpu=40")
				pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: needs, Limits: needs}
				c.create(pod)
			}
		}
		submit("early-")

		// Three binds are carried out and three are not, and no answer arrives.
		doomed := c.newScheduler(berth)
		var binds, held atomic.Int32
		doomed.proxy.Intercept(harness.WritesTo("/binding"), func(w http.ResponseWriter, r *http.Request) {
			if binds.Add(1)%2 == 0 {
				doomed.proxy.Forward.ServeHTTP(httptest.NewRecorder(), r)
			}
			held.Add(1)
			harness.NeverAnswer(w, r)
		})
		doomed.start()
		c.eventually("all six binds are under way", func() bool { return held.Load() == 6 })
		doomed.Kill()

		submit("late-")
		c.startBerth()
		c.awaitBound("early-0", "early-1", "early-2", "early-3", "early-4", "early-5", "late-0", "late-1")
		c.awaitWaiting("late-5", unschedulable, "Insufficient gpu devices")
		c.requireUnbound("late-2", "late-3", "late-4", "late-5")

		pods, err := c.pods().List(t.Context(), metav1.ListOptions{})
		check(t, err)
		state := audit.Cluster{Devices: []*schedulingv1alpha1.Device{cards.Device}}
		for _, pod := range pods.Items {
			state.Pods = append(state.Pods, &pod)
			if grant := enginetest.GrantOf(t, pod.Annotations); isBound(&pod) && (len(grant.Cards) == 0 || grant.Status.CPUSet == "") {
				t.Errorf("pod %s is bound with only %q", pod.Name, grant)
			}
		}
		check(t, state.HandedOutTwice())
	})
}
