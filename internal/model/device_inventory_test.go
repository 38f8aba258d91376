package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

const deviceTestCard = `{"type":"gpu","minor":7,"id":"good","health":true,"topology":{"nodeID":1,"pcieID":"a"},
	"resources":{"kubernetes.io/gpu-core":100,"koordinator.sh/gpu-memory-ratio":100,"koordinator.sh/gpu-memory":"16Gi"}}`

// deviceTestFlaws gives, for an entry, its warning and whether it is still listed.
var deviceTestFlaws = map[string]struct {
	want   string
	listed bool
}{
	`{"type":" GPU","minor":0}`:              {"", true},
	`{"minor":0}`:                            {"spec.devices[1].type: must be gpu, rdma or fpga", false},
	`{"type":"gpu","health":true}`:           {"spec.devices[1].minor: is missing", false},
	`{"type":"gpu","minor":-1}`:              {"must not be negative", false},
	`{"type":"gpu","minor":7}`:               {"gpu 7 is listed twice", false},
	`{"type":"gpu","minor":0,"health":true}`: {"koordinator.sh/gpu-memory-ratio is missing", false},
	`{"type":"gpu","minor":0,"resources":{"koordinator.sh/gpu-memory":"1e30"}}`:                    {"too large", false},
	`{"type":"gpu","minor":0,"health":true,"resources":{"koordinator.sh/gpu-memory-ratio":"100"}}`: {"koordinator.sh/gpu-core is missing", true},
}

func parseDeviceTestEntries(entries string) (*DeviceInventory, error) {
	var object schedulingv1alpha1.Device
	err := DecodeJSON([]byte(`{"spec":{"devices":[`+entries+`]}}`), &object, json.Unmarshal)
	return ParseDevice(&object), err
}

func TestAFlawedEntryOfADeviceAffectsOnlyThatCard(t *testing.T) {
	good := Card{Minor: 7, ID: "good", Healthy: true, Capacity: CardAmounts{Share: 100, Core: 100, Memory: 16 << 30}, Located: true, Zone: 1, Switch: "a"}
	for entry, flaw := range deviceTestFlaws {
		inventory, err := parseDeviceTestEntries(deviceTestCard + "," + entry)
		if err != nil {
			t.Fatal(err)
		}
		loadWantFault(t, inventory.Faults, flaw.want)
		cards := inventory.Cards[GPU]
		if diff := cmp.Diff(good, cards[len(cards)-1]); diff != "" || (len(cards) == 2) != flaw.listed {
			t.Errorf("%s: %d cards, and the good one (-want +got):\n%s", entry, len(cards), diff)
		}
	}
}

func TestCardsPastTheLimitAreLeftOut(t *testing.T) {
	entries := deviceTestCard
	for minor := range 1000 {
		entries += fmt.Sprintf(`,{"type":"rdma","minor":%d}`, minor)
	}
	inventory, err := parseDeviceTestEntries(entries)
	if err != nil || len(inventory.Cards[RDMA]) != MaxCards || len(inventory.Faults) != maxDeviceFaults {
		t.Errorf("%d cards and %d faults, error %v", len(inventory.Cards[RDMA]), len(inventory.Faults), err)
	}
}

var deviceTestTables = map[string]struct {
	groups  int
	warning string
}{
	`{"2":[{"minors":[1,0],"gpuLinkType":"NVLink","ringBusBandwidth":"200Gi","allocationScore":"1"}]}`: {1, ""},
	`{"2":[{"minors":[0,1]},{"minors":[2]},{"minors":[3,3]}]}`:                                         {1, "those that do not (2)"},
	`{"two":[]}`: {0, "the table is not used"},
	`{"1":[{"minors":[0],"allocationScore":0.5}]}`:                                   {0, "not a 32-bit integer"},
	`{"1":[{"minors":[0],"ringBusBandwidth":"1e-999999999"}]}`:                       {0, "the table is not used"},
	`{"1":[` + strings.Repeat(`{"minors":[0]},`, maxPartitions) + `{"minors":[0]}]}`: {0, "more than 512 groups"},
}

func parseDeviceTestTable(table string) *DeviceInventory {
	var object schedulingv1alpha1.Device
	object.Annotations = map[string]string{keys.AnnotationGPUPartitions: table}
	return ParseDevice(&object)
}

func TestAFlawedPartitionTableIsWarnedOf(t *testing.T) {
	for table, want := range deviceTestTables {
		inventory := parseDeviceTestTable(table)
		if loadWantFault(t, inventory.Faults, want.warning); len(inventory.Partitions) != want.groups {
			t.Errorf("%.80s: got %+v", table, inventory.Partitions)
		}
	}
}

func TestATemplateWithoutMemoryIsWarnedOf(t *testing.T) {
	for _, flawed := range []string{"null", "{}", "{huawei.com/npu-core: 1}"} {
		text := "a-b: {good: {huawei.com/npu-core: 1, koordinator.sh/gpu-memory: 3Gi}, bad: " + flawed + "}"
		templates := ParseShareTemplates(&corev1.ConfigMap{Data: map[string]string{TemplatesKey: text}})
		if loadWantFault(t, templates.Faults, `template "bad" of "a-b" is no part of a card`); len(templates.ByModel["a-b"]) != 1 {
			t.Errorf("%s: got %+v", flawed, templates.ByModel)
		}
	}
}

func FuzzPartitionsAndTemplates(f *testing.F) {
	for table := range deviceTestTables {
		f.Add(table)
	}
	f.Add(`a-b: {small: {huawei.com/npu-core: "1", koordinator.sh/gpu-memory: 3Gi}, bad: {huawei.com/npu-cpu: "-1"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, partition := range parseDeviceTestTable(text).Partitions {
			if len(partition.Minors) == 0 || partition.Bandwidth < 0 {
				t.Errorf("accepted %+v", partition)
			}
		}
		for _, templates := range ParseShareTemplates(&corev1.ConfigMap{Data: map[string]string{TemplatesKey: text}}).ByModel {
			if slices.ContainsFunc(templates, func(template ShareTemplate) bool { return !template.Amounts.Covers(CardAmounts{}) }) {
				t.Errorf("accepted %+v", templates)
			}
		}
	})
}

func FuzzParseDevice(f *testing.F) {
	for entry := range deviceTestFlaws {
		f.Add(deviceTestCard + "," + entry)
	}
	f.Fuzz(func(t *testing.T, entries string) {
		inventory, err := parseDeviceTestEntries(entries)
		if err != nil {
			t.Skip()
		}
		for _, cards := range inventory.Cards {
			for i, card := range cards {
				if i > 0 && cards[i-1].Minor >= card.Minor || !card.Capacity.Covers(CardAmounts{}) || card.Healthy && card.Capacity.Share == 0 {
					t.Errorf("accepted %+v", cards[:i+1])
				}
			}
		}
		if slices.ContainsFunc(inventory.Faults, func(fault Fault) bool { return fault.Blocking }) {
			t.Errorf("a Device blocks nothing, but has %+v", inventory.Faults)
		}
	})
}
