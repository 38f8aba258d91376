package model

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// deviceTestPod reads "gpu=50 nvidia.com/gpu=1". Names without a domain are Koordinator's.
func deviceTestPod(requests string) *corev1.Pod {
	pod := loadTestPod()
	for field := range strings.FieldsSeq(requests) {
		name, amount, _ := strings.Cut(field, "=")
		if !strings.Contains(name, "/") {
			name = "koordinator.sh/" + name
		}
		pod.Spec.Containers[0].Resources.Requests[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return pod
}

func TestValidDeviceRequests(t *testing.T) {
	gpus := func(cards int64, each CardAmounts) []DeviceRequest { return []DeviceRequest{{GPU, cards, each}} }
	whole := CardAmounts{Share: 100, Core: 100}
	for requests, want := range map[string][]DeviceRequest{
		"":                                 nil,
		"gpu=0 example.com/dongle=1":       nil,
		"nvidia.com/gpu=2":                 gpus(2, whole),
		"amd.com/gpu=1 gpu-core=0":         gpus(1, whole),
		"dcu.com/gpu=1":                    gpus(1, whole),
		"gpu=300":                          gpus(3, whole),
		"kubernetes.io/gpu=50":             gpus(1, CardAmounts{Share: 50, Core: 50}),
		"kubernetes.io/gpu=50 gpu=100":     gpus(1, whole),
		"gpu-memory-ratio=200 gpu-core=50": gpus(2, CardAmounts{Share: 100, Core: 25}),
		"gpu-memory=5Gi":                   gpus(1, CardAmounts{Memory: 5 << 30}),
		"gpu.shared=2 gpu-memory=8Gi":      gpus(2, CardAmounts{Memory: 4 << 30}),
		"gpu.shared=2 gpu-core=60 gpu-memory-ratio=150": gpus(2, CardAmounts{Share: 75, Core: 30}),
		"fpga=200 kubernetes.io/rdma=1":                 {{RDMA, 1, CardAmounts{Share: 1}}, {FPGA, 2, CardAmounts{Share: 100}}},
	} {
		if diff := cmp.Diff(PodDevices{Requests: want}, ParsePod(deviceTestPod(requests)).Devices); diff != "" {
			t.Errorf("%s (-want +got):\n%s", requests, diff)
		}
	}
}

func TestImpossibleDeviceRequestsBlockOnlyWhereDevicesAreShared(t *testing.T) {
	for requests, want := range map[string]string{
		"gpu=150":                                        "[koordinator.sh/gpu]: invalid resource unit: 150 is above 100",
		"rdma=101":                                       "[koordinator.sh/rdma]: invalid resource unit",
		"gpu-core=50":                                    "invalid resource device requests: it needs koordinator.sh/gpu-memory-ratio or",
		"gpu.shared=1":                                   "invalid resource device requests: it needs",
		"nvidia.com/gpu=1 gpu=100":                       "invalid resource device requests: ask for only one of nvidia.com/gpu, koordinator.sh/gpu",
		"gpu-memory=1Gi gpu-memory-ratio=10":             "ask for only one of",
		"gpu=50 gpu.shared=1":                            "cannot be combined",
		"gpu-memory-ratio=150":                           "invalid resource device requests: 150 is above 100",
		"gpu-memory-ratio=50 gpu-core=200":               "200% of each card",
		"gpu-memory-ratio=300 gpu.shared=2":              "150% of each card",
		"gpu-memory-ratio=50 gpu.shared=3":               "50 cannot be split evenly over the 3 cards",
		"gpu-memory=1 gpu.shared=2":                      "less than a byte",
		"huawei.com/npu-core=4":                          "it needs",
		"gpu=100 huawei.com/npu-core=4":                  "ask for huawei.com/npu-core with",
		"gpu-memory=1Gi huawei.com/npu-core=4":           "ask for huawei.com/npu-core with",
		"gpu-memory-ratio=200 huawei.com/npu-core=5":     "cannot be split evenly over 2 cards",
		"gpu-memory-ratio=100 huawei.com/npu-core=70000": "more than an NPU has",
	} {
		pod := ParsePod(deviceTestPod(requests))
		if got := pod.Devices.Faults.Blocking().String(); !strings.Contains(got, want) || len(pod.Faults) > 0 {
			t.Errorf("%s: device faults %q and other faults %q, want only %q", requests, got, pod.Faults, want)
		}
	}
}

func TestOnlyMalformedDemandsBlockThePod(t *testing.T) {
	const hint, joint, partition = keys.AnnotationDeviceAllocateHint, keys.AnnotationDeviceJointAllocate, keys.AnnotationGPUPartitionSpec
	for _, test := range []struct {
		requests, key, value string
		faults, blocking     int
	}{
		{"rdma=1", hint, `{"rdma":{"vfSelector":{}}}`, 0, 0},
		{"rdma=1", hint, `{"rdma":null}`, 0, 0},
		{"rdma=1", hint, `{"rdma":{"vfSelector":{"matchLabels":{"a b":"c"}}}}`, 1, 1},
		{"rdma=1", hint, `{"rdma":{"allocateStrategy":"Some"}}`, 1, 1},
		{"gpu=200", hint, `{"gpu":{"requiredTopologyScope":"Rack"}}`, 1, 1},
		{"gpu=200", hint, `{"gpu":{"requiredTopologyScope":"PCIe"}}`, 0, 0},
		{"gpu=200", hint, `{"gpu":{},"rdma":{"allocateStrategy":"ApplyForAll"}}`, 0, 0},
		{"gpu=200", hint, `{"gpu":`, 1, 1},
		{"gpu=200", hint, " \r\n", 0, 0},
		{"", hint, `{"gpu":`, 0, 0},
		{"gpu=100 rdma=1", joint, `{"deviceTypes":["gpu","rdma"],"requiredScope":"SamePCIe"}`, 0, 0},
		{"gpu=100 rdma=1", joint, `{"deviceTypes":["gpu","rdma"],"requiredScope":"SameNUMA"}`, 1, 1},
		{"gpu=100", joint, `[]`, 1, 1},
		{"gpu=200", partition, `{"allocatePolicy":"Fastest"}`, 1, 1},
		{"gpu=50", partition, `{}`, 0, 0},
		{"gpu=200", partition, `{"ringBandwidth":"200Gi"}`, 1, 1},
		{"rdma=1", hint, `{"nic":{"vfSelector":{}}}`, 1, 1},
		{"rdma=1", hint, `{"RDMA":{"vfSelector":{}}}`, 0, 0},
		{"rdma=1", hint, `{"rdma":{"selector":{"type":"fast"}}}`, 1, 1},
		{"rdma=1", hint, `{"rdma":{"vfSelectors":{}}}`, 1, 1},
		{"rdma=1", hint, `{"rdma":{"requiredTopologyScope":"Bogus"}}`, 1, 0},
		{"rdma=1", hint, `{"rdma":{"exclusivePolicy":"DeviceLevel"}}`, 1, 0},
		{"rdma=4", hint, `{"rdma":{"exclusivePolicy":"DeviceLevel","allocateStrategy":"RequestsAsCount"}}`, 0, 0},
		{"rdma=200", hint, `{"rdma":{"allocateStrategy":"ApplyForAll"}}`, 1, 0},
		{"gpu=100", hint, `{"gpu":{"allocateStrategy":"ApplyForAll"}}`, 1, 0},
		{"gpu=100 rdma=1", joint, `{"deviceTypes":["gpu","rmda"],"requiredScope":"SamePCIe"}`, 1, 1},
		{"gpu=100 rdma=1", joint, `{"types":["gpu","rdma"]}`, 1, 1},
		{"gpu=100 rdma=1", joint, `{"requiredScope":"SamePCIe"}`, 1, 0},
		{"gpu=100", joint, `{"deviceTypes":["gpu","rdma"],"requiredScope":"SamePCIe"}`, 0, 0},
	} {
		object := deviceTestPod(test.requests)
		object.Annotations = map[string]string{test.key: test.value}
		faults := ParsePod(object).Devices.Faults
		if len(faults) != test.faults || len(faults.Blocking()) != test.blocking || test.faults > 0 && !strings.Contains(faults[0].Field, test.key) {
			t.Errorf("%+v: got %+v", test, faults)
		}
	}
}

const deviceTestGrant = `{"rdma":[{"minor":1,"resources":{"koordinator.sh/rdma":"100"},"extension":{"vfs":[]}}],"npu":[{}],
	"gpu":[{"minor":3,"id":"a","resources":{"kubernetes.io/gpu-core":50,"kubernetes.io/gpu-memory":"8Gi","koordinator.sh/gpu-memory-ratio":"50"}}]}`

func devicesOfPodOn(node, grant string) PodDevices {
	object := deviceTestPod("gpu=50 rdma=100")
	object.Spec.NodeName, object.Annotations = node, map[string]string{keys.AnnotationDeviceAllocated: grant}
	return ParsePod(object).Devices
}

func TestAGrantCountsOnceThePodIsBound(t *testing.T) {
	want := DeviceGrant{{GPU, 3, "a", CardAmounts{Share: 50, Core: 50}, nil}, {RDMA, 1, "", CardAmounts{Share: 100}, nil}}
	if diff := cmp.Diff(want, devicesOfPodOn("node", deviceTestGrant).Granted); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if got := devicesOfPodOn("", deviceTestGrant).Granted; got != nil {
		t.Errorf("a waiting pod has %v", got)
	}
}

func TestAGrantCountsForWhatThePodsRulesCouldHaveGiven(t *testing.T) {
	const gpu = `"resources":{"koordinator.sh/gpu-core":"100","koordinator.sh/gpu-memory-ratio":"100"}}`
	const nic = `"resources":{"koordinator.sh/rdma":"1"},"extension":{"vfs":[{"busID":"a"},{"busID":"b"}]}}`
	const grant = `{"gpu":[{"minor":0,` + gpu + `,{"minor":1,` + gpu + `],"rdma":[{"minor":0,` + nic + `,{"minor":1,` + nic + `,{"minor":2,` + nic + `]}`
	for _, test := range []struct {
		key, value string
		nics       int
	}{
		{keys.AnnotationDeviceAllocateHint, "", 1},
		{keys.AnnotationDeviceJointAllocate, `{"deviceTypes":["gpu","rdma"]}`, 2},
		{keys.AnnotationDeviceAllocateHint, `{"rdma":{"allocateStrategy":"ApplyForAll"}}`, 3},
	} {
		object := deviceTestPod("gpu=200 rdma=1")
		object.Spec.NodeName, object.Annotations = "node", map[string]string{keys.AnnotationDeviceAllocated: grant, test.key: test.value}
		nics := ParsePod(object).Devices.Granted.distinct(RDMA)
		if len(nics) != test.nics || len(nics[0].Functions()) != 1 {
			t.Errorf("%+v: got %+v", test, nics)
		}
	}
}

func TestAReservationsGrantIsItsOwnAndNotItsTemplates(t *testing.T) {
	annotations := map[string]string{keys.AnnotationDeviceAllocated: deviceTestGrant}
	var object schedulingv1alpha1.Reservation
	object.Spec.Template = &corev1.PodTemplateSpec{Spec: deviceTestPod("gpu=50").Spec}
	object.Status.Phase, object.Status.NodeName = schedulingv1alpha1.ReservationAvailable, "node"

	object.Spec.Template.Annotations = annotations
	if got := ParseReservation(&object, nil).Devices.Granted; got != nil {
		t.Errorf("it has its template's grant %v", got)
	}
	object.Annotations = annotations
	if got := ParseReservation(&object, nil).Devices.Granted; len(got) != 2 {
		t.Errorf("it has %v, want its own two cards", got)
	}
}

var deviceTestBadGrants = []string{
	`{"gpu":`, `{"gpu":{}}`, `{"gpu":[{"minor":0}]}`, `{"gpu":[{"resources":{"koordinator.sh/gpu-core":"-1"}}]}`,
	`{"gpu":[{"resources":{"koordinator.sh/gpu-memory":"1e30"}}]}`, `{"gpu":[{"resources":{"koordinator.sh/gpu-core":"1e-999999999"}}]}`,
	`{"rdma":[` + strings.Repeat(`{"resources":{"koordinator.sh/rdma":1}},`, 200) + `{}]}`,
}

func TestAnUnreadableGrantLeavesTheRequestsToCount(t *testing.T) {
	for _, grant := range deviceTestBadGrants {
		devices := devicesOfPodOn("node", grant)
		if loadWantFault(t, devices.Faults, "the requests are counted instead"); devices.Granted != nil || len(devices.Requests) != 2 {
			t.Errorf("%.80s: got %+v", grant, devices)
		}
	}
}

func FuzzDeviceAnnotations(f *testing.F) {
	for _, seed := range append(slices.Clone(deviceTestBadGrants), deviceTestGrant, "null", `{"gpu":{"selector":{}}}`) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, card := range devicesOfPodOn("node", value).Granted {
			if card.Kind >= DeviceKinds || !card.Amounts.Covers(CardAmounts{}) || card.Amounts.Memory > maxCardAmount {
				t.Errorf("accepted %+v", card)
			}
		}
		for _, key := range []string{keys.AnnotationDeviceAllocateHint, keys.AnnotationDeviceJointAllocate, keys.AnnotationGPUPartitionSpec} {
			object := deviceTestPod("gpu=100")
			object.Annotations = map[string]string{key: value}
			if malformed := strings.TrimSpace(value) != "" && !json.Valid([]byte(value)); len(ParsePod(object).Devices.Faults.Blocking()) == 0 && malformed {
				t.Errorf("%s was accepted", key)
			}
		}
	})
}

func FuzzGPURequests(f *testing.F) {
	f.Add(uint8(3), int64(50), int64(0), int64(0))
	f.Add(uint8(4), int64(150), int64(60), int64(2))
	f.Add(uint8(5), int64(1<<62), int64(-1), int64(1<<62))
	f.Fuzz(func(t *testing.T, name uint8, size, core, shared int64) {
		object := loadTestPod()
		object.Spec.Containers[0].Resources.Requests = Resources{
			gpuSizeNames[int(name)%len(gpuSizeNames)]: size, keys.ResourceGPUCore: core, keys.ResourceGPUShared: shared,
		}.List()
		devices := ParsePod(object).Devices
		request, found := devices.Request(GPU)
		if asked := size != 0 || core != 0 || shared != 0; asked && found == (len(devices.Faults) > 0) {
			t.Fatalf("want either a request or a fault, got %+v", devices)
		}
		if each := request.Each; found && (request.Cards < 1 || max(each.Share, each.Core) > WholeCard || (each.Share > 0) == (each.Memory > 0)) {
			t.Errorf("accepted %+v", request)
		}
	})
}
