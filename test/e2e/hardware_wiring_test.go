package e2e

import (
	"maps"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

func (c *cluster) applyObjects(objects ...metav1.Object) {
	c.t.Helper()
	for _, object := range objects {
		text, err := yaml.Marshal(object)
		check(c.t, err)
		c.applyf("%s", text)
	}
}

func (c *cluster) addNodeWith(cards enginetest.DeviceBuilder) {
	c.t.Helper()
	cards.SetGroupVersionKind(schedulingv1alpha1.GroupVersion.WithKind("Device"))
	c.applyObjects(cards.Device)
	c.addNode(cards.Name, "64", func(node *corev1.Node) {
		maps.Copy(node.Status.Capacity, enginetest.Node(cards.Name, "").Offering(cards).Status.Allocatable)
	})
}

func podNeeding(name, amounts string) podBuilder {
	pod, needs := newPod(name, "1"), enginetest.Amounts(amounts)
	pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: needs, Limits: needs}
	return pod
}

func testJointAllocation(t *testing.T, c *cluster) {
	c.addNodeWith(enginetest.WiredGPUs("n").Functions(1).Label(keys.LabelGPUModel, "H800"))
	wired := func(name, gpus string) podBuilder {
		return podNeeding(name, "koordinator.sh/rdma=1,nvidia.com/gpu="+gpus).annotate(keys.AnnotationGPUPartitionSpec, "{}").
			annotate(keys.AnnotationDeviceJointAllocate, `{"deviceTypes":["gpu","rdma"],"requiredScope":"SamePCIe"}`).
			annotate(keys.AnnotationDeviceAllocateHint, `{"rdma":{"vfSelector":{}}}`)
	}
	expect := func(name, want string) {
		t.Helper()
		c.awaitBound(name)
		if got := enginetest.GrantOf(t, c.pod(name).Annotations).String(); got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}

	first := c.startBerth()
	c.create(wired("large", "4").inGang("train", 2), wired("small", "1").inGang("train", 2))
	expect("large", "gpu0 gpu1 gpu2 gpu3 rdma1 0000:1f:00.2 rdma2 0000:2f:00.2")
	expect("small", "gpu4 rdma3 0000:3f:00.2")

	first.Kill()
	c.startBerth()
	// GPU 5 is free, but the only virtual function on its switch is not.
	c.create(wired("next", "1"))
	expect("next", "gpu6 rdma4 0000:4f:00.2")
	c.create(wired("last", "1"))
	c.awaitWaiting("last", unschedulable, "Insufficient rdma devices")
	c.remove("small")
	expect("last", "gpu4 rdma3 0000:3f:00.2")
}

func testVendors(t *testing.T, c *cluster) {
	const adapter account = "adapter"
	sandboxtest.Apply(t, c.Config(), clusterRole("node-locker", `- {apiGroups: [""], resources: [nodes], verbs: [patch]}`)+adapter.holding("berth", "node-locker"))
	c.awaitRight(t, adapter, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "nodes"})
	c.addNodeWith(enginetest.NPUs("ascend", 1))
	c.addNodeWith(enginetest.GPUs("mlu", 1, "16Gi").Label(keys.LabelGPUVendor, "cambricon"))
	c.labelNode("mlu", keys.LabelGPUIsolationProvider, "HAMi-core")
	c.newScheduler(berth).as(adapter).flags("--feature-gates=DevicePluginAdaption=true", "--leader-elect=false").start().awaitSync()

	c.create(podNeeding("slice", "huawei.com/npu-core=1,huawei.com/npu-cpu=1,koordinator.sh/gpu-memory=3Gi"))
	c.awaitWaiting("slice", unschedulable, "no matched GPU shared resource template")
	c.applyf(`{apiVersion: v1, kind: Namespace, metadata: {name: koordinator-system}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: gpu-shared-resource-templates, namespace: koordinator-system}
data:
  data.yaml: 'huawei-Ascend-310P: {vir01: {huawei.com/npu-core: 1, huawei.com/npu-cpu: 1, koordinator.sh/gpu-memory: 3Gi}}'`)
	c.awaitBound("slice")
	if got := c.pod("slice").Annotations["huawei.com/npu-core"]; got != "0-vir01" {
		t.Errorf("the plugin is told %q", got)
	}

	const lock = "cambricon.com/dsmlu.lock"
	shared := func(name string) podBuilder {
		return podNeeding(name, "koordinator.sh/gpu=25").label(keys.LabelGPUIsolationProvider, "HAMi-core")
	}
	c.create(shared("first"))
	c.awaitBound("first")
	node, err := c.client.CoreV1().Nodes().Get(t.Context(), "mlu", metav1.GetOptions{})
	check(t, err)
	if pod := c.pod("first"); !strings.HasSuffix(node.Annotations[lock], ","+c.namespace+",first") || pod.Labels["hami.io/vgpu-node"] != "mlu" {
		t.Errorf("the node has %v, and the pod %v", node.Annotations, pod.Labels)
	}
	c.create(shared("second"))
	c.awaitWaiting("second", corev1.PodReasonSchedulerError, `failed to lock node: node "mlu" has been locked`)
	_, err = c.client.CoreV1().Nodes().Patch(t.Context(), "mlu", types.MergePatchType, []byte(`{"metadata":{"annotations":{"`+lock+`":null}}}`), metav1.PatchOptions{})
	check(t, err)
	c.awaitBound("second")
}
