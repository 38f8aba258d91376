package model

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

func TestCardsCountForWhatThePodRequests(t *testing.T) {
	listing := func(percent int, memory string, minors ...int) string {
		var cards []string
		for _, minor := range minors {
			cards = append(cards, fmt.Sprintf(`{"minor":%d,"resources":{%q:%d,%q:%[3]d,%[5]q:%[6]q}}`,
				minor, keys.ResourceGPUCore, percent, keys.ResourceGPUMemoryRatio, keys.ResourceGPUMemory, memory))
		}
		return `{"gpu":[` + strings.Join(cards, ",") + `]}`
	}
	half := DeviceGrant{{Kind: GPU, Minor: 1, Amounts: CardAmounts{Share: 50, Core: 50}}}
	for name, c := range map[string]struct {
		requests, annotation string
		want                 DeviceGrant
		faults               int
	}{
		"as granted":         {"gpu=50", listing(50, "8Gi", 1), half, 0},
		"more memory":        {"gpu=50", listing(50, "16Gi", 1), half, 0},
		"more of the card":   {"gpu=50", listing(100, "16Gi", 1), half, 1},
		"less of the card":   {"gpu=50", listing(1, "1Mi", 1), half, 1},
		"more cards":         {"gpu=50", listing(50, "8Gi", 3, 1, 2), half, 1},
		"one card, twice":    {"gpu=200", listing(100, "16Gi", 1, 1), nil, 1},
		"another kind":       {"rdma=1", listing(100, "16Gi", 1), nil, 1},
		"no request for any": {"", listing(100, "16Gi", 0, 1), nil, 1},
	} {
		object := deviceTestPod(c.requests)
		object.Spec.NodeName, object.Annotations = "node", map[string]string{keys.AnnotationDeviceAllocated: c.annotation}
		got := ParsePod(object).Devices
		if diff := cmp.Diff(c.want, got.Granted); diff != "" || len(got.Faults) != c.faults {
			t.Errorf("%s: faults %q, cards (-want +got):\n%s", name, got.Faults, diff)
		}
	}
}

func TestCPUsCountForNoMoreThanThePodRequests(t *testing.T) {
	for status, want := range map[string]CPUGrant{
		`{"cpuset":"4-63"}`: {CPUs: CPUSet{4, 5}},
		`{"numaNodeResources":[{"node":0,"resources":{"cpu":"1","memory":"1Ti"}},{"node":1,"resources":{"cpu":"32"}}]}`: {
			Zones: 0b11, Amounts: []ZoneAmounts{
				{0, Resources{corev1.ResourceCPU: 1000, corev1.ResourceMemory: 0}}, {1, Resources{corev1.ResourceCPU: 1000}},
			},
		},
	} {
		got := ParsePod(numaPod("LSR", "2", "node", map[string]string{keys.AnnotationResourceStatus: status})).CPUs
		if diff := cmp.Diff(want, got.Granted, cmpopts.EquateEmpty()); diff != "" || len(got.Faults) != 1 {
			t.Errorf("%s: faults %q, grant (-want +got):\n%s", status, got.Faults, diff)
		}
	}
}
