package scenarios

import (
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

const (
	wholeNPUs = "koordinator.sh/gpu-memory-ratio=200,huawei.com/npu-core=40"
	npuSlice  = "huawei.com/npu-core=1,huawei.com/npu-cpu=1,huawei.com/npu-dvpp=12,koordinator.sh/gpu-memory=3Gi,koordinator.sh/gpu.shared=1"
	sliceSize = `{huawei.com/npu-core: "1", huawei.com/npu-cpu: "1", huawei.com/npu-dvpp: "12", koordinator.sh/gpu-memory: 3Gi}`
)

func madeBy(vendor, name string, cards DeviceBuilder) DeviceBuilder {
	return cards.Label(keys.LabelGPUVendor, vendor).Label(keys.LabelGPUModel, name)
}

func TestIsolationProviderRefusesOnlyOtherNodes(t *testing.T) {
	isolated := func(name, percent string) PodBuilder {
		return share(name, percent).Label(keys.LabelGPUIsolationProvider, "HAMi-core")
	}
	c := New(t, Options{}, append(gpuNode(GPUs("plain", 2, "16Gi")), isolated("half", "50"), isolated("whole", "100"))...)
	c.ExpectWaiting("half", model.Unschedulable, "GPUIsolationProviderHAMICore not found on the node")
	cards := GPUs("with-hami", 1, "16Gi")
	c.Apply(Node(cards.Name, "cpu=8").Offering(cards).Label(keys.LabelGPUIsolationProvider, "HAMi-core"), cards)
	c.ExpectPlacements(Placements{"half": "with-hami", "whole": "plain"})
}

func TestListedModelsAreGivenOnlyWhole(t *testing.T) {
	options := Options{Config: `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: berth
  pluginConfig: [{name: DeviceShare, args: {gpuShareUnsupportedModels: [{vendor: huawei, model: Ascend-310P3-300I-DUO}]}}]`}
	c := New(t, options, append(gpuNode(madeBy("huawei", "Ascend-310P3-300I-DUO", GPUs("n", 2, "16Gi"))), share("half", "50"), share("whole", "100"))...)
	c.ExpectWaiting("half", model.Unschedulable, `model "Ascend-310P3-300I-DUO" of vendor "huawei" does not support GPU Share`)
	c.ExpectPlaced("whole")
}

func TestWholeNPUs(t *testing.T) {
	const each = `","resources":{"huawei.com/npu-core":"20","koordinator.sh/gpu-memory":"24Gi","koordinator.sh/gpu-memory-ratio":"100"}}`
	const want = `{"gpu":[{"minor":0,"id":"gpu0` + each + `,{"minor":1,"id":"gpu1` + each + `]}`
	runCardCases(t, map[string]cardCase{
		"by ratio":          {cards: NPUs("n", 2), pod: Pod("pod", wholeNPUs), annotation: want},
		"after the webhook": {cards: NPUs("n", 2), pod: Pod("pod", wholeNPUs+",koordinator.sh/gpu.shared=2"), annotation: want},
		"too many cores":    {cards: NPUs("n", 2), pod: Pod("pod", "koordinator.sh/gpu-memory-ratio=100,huawei.com/npu-core=21"), waits: "21 NPU cores"},
	})
}

func TestPartsOfNPUsFollowTheTemplates(t *testing.T) {
	c := New(t, Options{}, append(gpuNode(NPUs("n", 1)), Pod("a", npuSlice))...)
	c.ExpectWaiting("a", model.Unschedulable, "no matched GPU shared resource template")

	templates := ShareTemplates("huawei-Ascend-310P: {vir01_again: " + sliceSize + ", vir01: " + sliceSize + "}")
	c.Apply(templates, Pod("other-size", strings.Replace(npuSlice, "3Gi", "4Gi", 1)))
	c.ExpectPlaced("a")
	const want = `{"gpu":[{"minor":0,"id":"gpu0","resources":{"huawei.com/npu-core":"1","huawei.com/npu-cpu":"1","huawei.com/npu-dvpp":"12",` +
		`"koordinator.sh/gpu-memory":"3Gi","koordinator.sh/gpu-memory-ratio":"12"},"extension":{"gpuSharedResourceTemplate":"vir01"}}]}`
	if got := Get[*corev1.Pod](c, "a").Annotations[keys.AnnotationDeviceAllocated]; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}

	c.Apply(ShareTemplates("{"), Pod("b", npuSlice))
	c.ExpectPlaced("a", "b")
	c.Delete(templates)
	c.Apply(Pod("c", npuSlice))
	c.ExpectWaiting("c", model.Unschedulable, "no matched GPU shared resource template")
}

func servingPlugins() Options {
	return Options{Tune: func(settings *model.Settings) { settings.ServeDevicePlugins = true }}
}

func TestVendorsDevicePluginsGetTheirAnnotations(t *testing.T) {
	const small = "koordinator.sh/gpu-core=5,koordinator.sh/gpu-memory=1Gi"
	now := strconv.FormatInt(Start().UnixNano(), 10)
	for name, tc := range map[string]struct {
		cards          DeviceBuilder
		requests, lock string
		want           map[string]string
	}{
		"no GPU":         {cards: GPUs("n", 0, "1Gi").NICs(1), requests: "koordinator.sh/rdma=1"},
		"another vendor": {cards: GPUs("n", 2, "16Gi"), requests: "nvidia.com/gpu=2", want: map[string]string{keys.AnnotationGPUMinors: "0,1"}},
		"whole NPUs": {cards: NPUs("n", 2), requests: wholeNPUs,
			want: map[string]string{keys.AnnotationGPUMinors: "0,1", "predicate-time": now, "huawei.com/npu-core": "0,1"}},
		"part of an NPU": {cards: NPUs("n", 2), requests: npuSlice,
			want: map[string]string{keys.AnnotationGPUMinors: "0", "predicate-time": now, "huawei.com/npu-core": "0-vir02"}},
		"the DUO": {cards: madeBy("huawei", "Ascend-310P3-300I-DUO", NPUs("n", 2)), requests: wholeNPUs,
			want: map[string]string{keys.AnnotationGPUMinors: "0,1", "predicate-time": now, "huawei.com/Ascend310P": "Ascend310P-0,Ascend310P-1"}},
		"Cambricon": {cards: madeBy("cambricon", "MLU370", GPUs("n", 1, "16Gi")), requests: small, lock: "cambricon.com/dsmlu.lock",
			want: map[string]string{keys.AnnotationGPUMinors: "0", "CAMBRICON_DSMLU_ASSIGHED": "false", "CAMBRICON_DSMLU_PROFILE": "0_5_4"}},
		"MetaX": {cards: madeBy("metax", "C500", GPUs("n", 1, "16Gi")), requests: small, lock: "hami.io/mutex.lock",
			want: map[string]string{keys.AnnotationGPUMinors: "0", "metax-tech.com/gpu-devices-allocated": `[[{"uuid":"gpu0","compute":5,"vRam":1024}]]`}},
	} {
		t.Run(name, func(t *testing.T) {
			want := map[string]string{keys.AnnotationBindTimestamp: now}
			maps.Copy(want, tc.want)
			// Without the gate there is nothing but the cards.
			for _, options := range []Options{servingPlugins(), {}} {
				c := New(t, options, append(gpuNode(tc.cards), ShareTemplates("huawei-Ascend-310P: {vir02: "+sliceSize+"}"), Pod("pod", tc.requests))...)
				c.ExpectPlaced("pod")
				got := maps.Clone(Get[*corev1.Pod](c, "pod").Annotations)
				delete(got, keys.AnnotationDeviceAllocated)
				if diff, lock := cmp.Diff(want, got, cmpopts.EquateEmpty()), c.Plans[0].Bindings[0].NodeLock; diff != "" || lock != tc.lock {
					t.Errorf("the lock is %q, and the annotations (-want +got):\n%s", lock, diff)
				}
				want, tc.lock = nil, ""
			}
		})
	}
}

func TestHAMiIsToldTheNodeAndReservationsNothing(t *testing.T) {
	c := New(t, servingPlugins(), append(gpuNode(madeBy("metax", "C500", GPUs("n", 2, "16Gi"))), Reservation(share("booked", "100"), "app=a"))...)
	c.ExpectPlaced("booked")
	if binding := c.Plans[0].Bindings[0]; len(binding.Annotate) != 1 || binding.NodeLock != "" {
		t.Errorf("a Reservation gets %v and the lock %q", binding.Annotate, binding.NodeLock)
	}
	c.Apply(share("pod", "100").Label(keys.LabelGPUIsolationProvider, "HAMi-core"))
	if c.Settle(); Get[*corev1.Pod](c, "pod").Labels["hami.io/vgpu-node"] != "n" {
		t.Errorf("the labels are %v", Get[*corev1.Pod](c, "pod").Labels)
	}
}

func TestRequestsThatAPluginCannotServeRefuseTheNode(t *testing.T) {
	for _, tc := range []struct{ vendor, requests, waits string }{
		{"cambricon", "koordinator.sh/gpu=200", "multiple gpu share is not supported on device side"},
		{"cambricon", "koordinator.sh/gpu-core=5,koordinator.sh/gpu-memory=255Mi", "gpu memory must not be less than 268435456 bytes"},
		{"metax", "koordinator.sh/gpu-core=5,koordinator.sh/gpu-memory=1Ki", "gpu memory must not be less than 1048576 bytes"},
		{"metax", "koordinator.sh/gpu-memory=1Gi", "gpu core resource is required"},
	} {
		cardCase{cards: madeBy(tc.vendor, "any", GPUs("n", 2, "16Gi")), pod: Pod("pod", tc.requests), waits: tc.waits}.check(t, New(t, servingPlugins()))
	}
}
