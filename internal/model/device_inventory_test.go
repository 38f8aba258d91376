package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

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
	good := Card{Minor: 7, ID: "good", Healthy: true, Capacity: CardAmounts{100, 100, 16 << 30}, Located: true, Zone: 1, Switch: "a"}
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

func TestADeviceThatInsistsOnPartitionsIsWarned(t *testing.T) {
	var object schedulingv1alpha1.Device
	object.Labels = map[string]string{keys.LabelGPUPartitionPolicy: "Honor"}
	loadWantFault(t, ParseDevice(&object).Faults, "GPU partitions are not supported")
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
