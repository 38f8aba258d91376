package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
)

const loadOverThreshold = "1 node(s) cpu usage exceed threshold"

// loadArgs is a configuration file in which load alone scores, with the given args.
func loadArgs(args string) Options {
	return Options{Config: `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    plugins:
      filter: {enabled: [{name: LoadAwareScheduling}]}
      score: {disabled: [{name: "*"}], enabled: [{name: LoadAwareScheduling, weight: 1}]}
    pluginConfig: [{name: LoadAwareScheduling, args: {` + args + `}}]
`}
}

func loadNode(name string) NodeBuilder {
	return Node(name, "cpu=8,memory=32Gi,kubernetes.io/batch-cpu=8000")
}

func loadAnnotated(node NodeBuilder, key, value string) NodeBuilder {
	return node.With(func(n *corev1.Node) { n.Annotations[key] = value })
}

// loadPod is a prod pod that is estimated at 1700m and 7Gi.
func loadPod(name string) PodBuilder { return Pod(name, "cpu=2,memory=10Gi") }

// loadResident has long been on its node, which is therefore not idle.
func loadResident(node string) PodBuilder {
	pod := Pod("on-"+node, "cpu=1m").On(node)
	pod.CreationTimestamp.Time = Start().Add(-time.Hour)
	return pod
}

// loadWithPod adds a prod pod's usage to a report.
func loadWithPod(report *slov1alpha1.NodeMetric, pod, usage string) *slov1alpha1.NodeMetric {
	report.Status.PodsMetric = append(report.Status.PodsMetric, slov1alpha1.PodMetricInfo{
		Namespace: "default", Name: pod, Priority: slov1alpha1.PriorityProd, PodUsage: slov1alpha1.Usage{Resources: Amounts(usage)},
	})
	return report
}

func loadExpectNode(t *testing.T, c *Cluster, pod, node string) {
	t.Helper()
	c.Settle()
	if got := c.Placements()[pod]; got != node {
		t.Fatalf("%s is on %q, want %q; waiting: %v", pod, got, node, c.Waits())
	}
}
