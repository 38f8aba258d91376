package kubelet_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	clocktesting "k8s.io/utils/clock/testing"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/deploy"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/sandbox/kubelet"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

const measuredCluster = `
{apiVersion: v1, kind: Node, metadata: {name: silent}}
---
{apiVersion: v1, kind: Node, metadata: {name: measured, annotations: {sandbox.berth.dev/system-usage: '{"cpu":"500m"}'}}}
---
apiVersion: v1
kind: Pod
metadata: {name: plain}
spec: {nodeName: measured, containers: [{name: c, image: i, resources: {requests: {cpu: 1, memory: 1Gi}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: hot, annotations: {sandbox.berth.dev/usage: '{"cpu":"3"}'}}
spec: {nodeName: measured, containers: [{name: c, image: i}]}
`

func TestUsageReports(t *testing.T) {
	config := sandboxtest.ControlPlane(t).Config()
	crd, err := deploy.CRDs.ReadFile("chart/crds/slo.koordinator.sh_nodemetrics.yaml")
	if err != nil {
		t.Fatal(err)
	}
	sandboxtest.Apply(t, config, string(crd)+"\n---"+measuredCluster)
	clock := clocktesting.NewFakeClock(time.Now())
	stop, err := kubelet.Start(t.Context(), config, kubelet.Options{Clock: clock})
	if err != nil {
		t.Fatal(err)
	}
	defer stop()

	metrics := dynamic.NewForConfigOrDie(config).Resource(slov1alpha1.NodeMetricResource)
	var updated time.Time
	await := func(want string) {
		t.Helper()
		since := clock.Now()
		sandboxtest.Eventually(t, "new reports say "+want, func(ctx context.Context) (bool, error) {
			clock.Step(time.Second)
			stored, err := metrics.List(ctx, metav1.ListOptions{})
			if err != nil {
				return false, err
			}
			var list slov1alpha1.NodeMetricList
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.UnstructuredContent(), &list)
			got := ""
			for i := range list.Items {
				metric := model.ParseNodeMetric(&list.Items[i])
				got += fmt.Sprintf("%s: %dm, of which system %dm; %dMi; %d pods", metric.Name,
					metric.Usage.Of("cpu"), metric.System.Of("cpu"), metric.Usage.Of("memory")>>20, len(metric.Pods))
				updated = metric.Updated
			}
			return got == want && (want == "" || updated.After(since)), err
		})
	}
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	annotate := func(value string) {
		t.Helper()
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, kubelet.AnnotationSystemUsage, value)
		if _, err := core.Nodes().Patch(t.Context(), "measured", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
	}

	await("measured: 4500m, of which system 500m; 1024Mi; 2 pods")
	if err := core.Pods("default").Delete(t.Context(), "hot", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	await("measured: 1500m, of which system 500m; 1024Mi; 1 pods")
	annotate(`"{}"`)
	await("measured: 1000m, of which system 0m; 1024Mi; 1 pods")
	await("measured: 1000m, of which system 0m; 1024Mi; 1 pods") // with no change
	annotate("null")
	await("")
}
