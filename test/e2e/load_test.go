package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/test/harness"
)

func TestLoad(t *testing.T) {
	s := newServer(t)

	for byProdUsage, want := range map[bool]string{false: "all-prod", true: "mostly-batch"} {
		s.run(t, fmt.Sprint("scoreAccordingProdUsage is ", byProdUsage), func(_ *testing.T, c *cluster) {
			c.addReportedNode("mostly-batch", "{cpu: 5, memory: 16Gi}", "{cpu: 1, memory: 4Gi}")
			c.addReportedNode("all-prod", "{cpu: 3, memory: 8Gi}", "{cpu: 3, memory: 8Gi}")
			c.create(newPod("web", "2").memory("10Gi"))
			c.newScheduler(berth).plugin("LoadAwareScheduling",
				fmt.Sprintf("usageThresholds: {cpu: 0, memory: 0}, scoreAccordingProdUsage: %t", byProdUsage)).start()
			c.awaitBoundTo(want, "web")
		})
	}

	s.run(t, "a pod waits for a busy node to calm down", func(_ *testing.T, c *cluster) {
		c.addReportedNode("a", "{cpu: 7, memory: 1Gi}", "{cpu: 7, memory: 1Gi}")
		c.startBerth()
		c.create(newPod("web", "1"))
		c.awaitWaiting("web", unschedulable, "cpu usage exceed threshold")
		c.report("a", "{cpu: 1, memory: 1Gi}", "{cpu: 1, memory: 1Gi}")
		c.awaitBound("web")
	})

	s.run(t, "metrics.k8s.io scores nodes, and refuses none", func(_ *testing.T, c *cluster) {
		c.addNode("busy", "64")
		c.addNode("quiet", "4")
		c.serveMetricsAPI()
		c.create(newPod("web", "1"), newPod("pinned", "1").selecting(corev1.LabelHostname, "busy"))
		c.startBerth()
		c.awaitBoundTo("quiet", "web")
		c.awaitBoundTo("busy", "pinned")
	})
}

// addReportedNode adds a node of 8 cpu that runs one small prod pod of the same name.
func (c *cluster) addReportedNode(name, usage, prodUsage string) {
	c.t.Helper()
	c.addNode(name, "8")
	c.create(newPod(name, "100m").on(name))
	c.report(name, usage, prodUsage)
}

func (c *cluster) report(node, usage, prodUsage string) {
	c.t.Helper()
	c.applyf(`
apiVersion: slo.koordinator.sh/v1alpha1
kind: NodeMetric
metadata: {name: %[1]s}
status:
  updateTime: %[2]q
  nodeMetric: {nodeUsage: {resources: %[3]s}}
  podsMetric: [{namespace: %[4]s, name: %[1]s, priority: koord-prod, podUsage: {resources: %[5]s}}]`,
		node, time.Now().Format(time.RFC3339), usage, c.namespace, prodUsage)
}

// serveMetricsAPI puts a metrics server for the nodes "busy" and "quiet" behind the aggregation layer.
func (c *cluster) serveMetricsAPI() {
	c.t.Helper()
	const root = "/apis/metrics.k8s.io/v1beta1"
	mux := http.NewServeMux()
	for path, document := range map[string]string{
		root: `{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": "metrics.k8s.io/v1beta1", "resources": [
			{"name": "nodes", "kind": "NodeMetrics", "namespaced": false, "verbs": ["get", "list"]},
			{"name": "pods", "kind": "PodMetrics", "namespaced": true, "verbs": ["get", "list"]}]}`,
		root + "/nodes": fmt.Sprintf(`{"kind": "NodeMetricsList", "apiVersion": "metrics.k8s.io/v1beta1", "items": [
			{"metadata": {"name": "busy"}, "timestamp": %[1]q, "window": "15s", "usage": {"cpu": "60123456789n", "memory": "1048576Ki"}},
			{"metadata": {"name": "quiet"}, "timestamp": %[1]q, "window": "15s", "usage": {"cpu": "123456789n", "memory": "1048576Ki"}}]}`,
			time.Now().Format(time.RFC3339)),
		root + "/pods": `{"kind": "PodMetricsList", "apiVersion": "metrics.k8s.io/v1beta1", "items": []}`,
	} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprint(w, document)
		})
	}
	address := harness.ServeTLS(c.t, mux).Listener.Addr().(*net.TCPAddr)

	c.applyf(`{apiVersion: v1, kind: Service, metadata: {name: metrics}, spec: {type: ExternalName, externalName: %q}}`, address.IP)
	c.applyf(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: %s, name: metrics, port: %d}`, c.namespace, address.Port)
	raw := c.client.Discovery().RESTClient()
	c.t.Cleanup(func() {
		check(c.t, raw.Delete().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io").
			Do(context.WithoutCancel(c.t.Context())).Error())
	})
	c.eventually("metrics.k8s.io is served", func() bool {
		return raw.Get().AbsPath(root, "nodes").Do(c.t.Context()).Error() == nil
	})
}
