package device_test

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/model"
)

// list reads "cpu=2 gpu=50". Names that Kubernetes does not know are Koordinator's.
func list(text string) corev1.ResourceList {
	amounts := corev1.ResourceList{}
	for field := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(field, "=")
		if name != "cpu" && name != "memory" && !strings.Contains(name, "/") {
			name = "koordinator.sh/" + name
		}
		amounts[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return amounts
}

func podOf(name, requests string) *model.Pod {
	return model.ParsePod(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: list(requests)}}}},
	})
}

func standInOf(name, requests string) *model.Pod {
	return model.ParseReservation(&schedulingv1alpha1.Reservation{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
		Spec:       schedulingv1alpha1.ReservationSpec{Template: &corev1.PodTemplateSpec{Spec: podOf(name, requests).Object.Spec}},
	}, nil)
}

func granted(pod *model.Pod, grant model.DeviceGrant) *model.Pod {
	copied := *pod
	copied.Devices.Granted = grant
	return &copied
}

func nodeOf(name, allocatable string) *model.Node {
	return model.ParseNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{Allocatable: list(allocatable)}})
}

type cards []schedulingv1alpha1.DeviceInfo

func cardsOf(kind schedulingv1alpha1.DeviceType, count int, capacity string) cards {
	all := make(cards, count)
	for i := range all {
		all[i] = schedulingv1alpha1.DeviceInfo{Type: kind, ID: fmt.Sprint(kind, i), Minor: ptr.To(int32(i)), Health: true, Resources: list(capacity)}
	}
	return all
}

func gpus(count int, memory string) cards {
	return cardsOf(schedulingv1alpha1.GPU, count, "gpu-core=100 gpu-memory-ratio=100 gpu-memory="+memory)
}

func nics(count int) cards { return cardsOf(schedulingv1alpha1.RDMA, count, "rdma=100") }

// at gives each card a zone and a switch, as in "0a 0a 1b".
func (c cards) at(places string) cards {
	for i, place := range strings.Fields(places) {
		c[i].Topology = &schedulingv1alpha1.DeviceTopology{NodeID: int32(place[0] - '0'), PCIEID: place[1:]}
	}
	return c
}

func (c cards) failing(index int) cards {
	c[index].Health = false
	return c
}

func inventoryOf(name string, all ...cards) *model.DeviceInventory {
	return model.ParseDevice(&schedulingv1alpha1.Device{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       schedulingv1alpha1.DeviceSpec{Devices: slices.Concat(all...)},
	})
}

func settingsOf(strategy model.StrategyType) model.DeviceSettings {
	settings := model.DeviceSettings{Enabled: true, Weight: 1, AlignWithNUMA: true, Strategy: model.Strategy{Type: strategy}}
	for _, name := range []corev1.ResourceName{keys.ResourceGPUMemoryRatio, keys.ResourceGPUMemory, keys.ResourceRDMA, keys.ResourceFPGA} {
		settings.Strategy.Resources = append(settings.Strategy.Resources, model.WeightedResource{Name: name, Weight: 1})
	}
	return settings
}

// cluster is books under one profile. Its nodes are named after their slots.
type cluster struct {
	*device.Books
	settings    model.DeviceSettings
	nodes, pods int
}

func newCluster(strategy model.StrategyType) *cluster {
	return &cluster{Books: device.NewBooks(false), settings: settingsOf(strategy)}
}

func oneNode(strategy model.StrategyType, all ...cards) *cluster {
	c := newCluster(strategy)
	c.addNode("cpu=64 memory=512Gi", all...)
	return c
}

func (c *cluster) addNode(allocatable string, all ...cards) (slot int) {
	slot, c.nodes = c.nodes, c.nodes+1
	c.SetNode(slot, nodeOf(fmt.Sprint(slot), allocatable))
	if len(all) > 0 {
		c.SetInventory(inventoryOf(fmt.Sprint(slot), all...))
	}
	return slot
}

func (c *cluster) pod(requests string) *model.Pod {
	c.pods++
	return podOf(fmt.Sprint("pod-", c.pods), requests)
}

func (c *cluster) demand(pod *model.Pod) *device.Demand { return ptr.To(c.Demand(pod, c.settings)) }

// seat puts a pod on a node, and returns its cards as "gpu0 gpu1", or the reason why not.
func (c *cluster) seat(slot int, pod *model.Pod, scope device.Scope) string {
	demand := c.demand(pod)
	if verdict := c.Judge(slot, demand, scope); verdict != device.Passes {
		return c.Reason(verdict)
	}
	grant := c.Assign(slot, demand, scope)
	c.Add(slot, granted(pod, grant), scope.DrawsOn)
	var ids []string
	for _, card := range grant {
		ids = append(ids, card.ID)
	}
	return strings.Join(ids, " ")
}

// occupy puts a pod on a given GPU.
func (c *cluster) occupy(slot int, minor int32, percent int64) *model.Pod {
	grant := model.DeviceGrant{{Kind: model.GPU, Minor: minor, Amounts: model.CardAmounts{Share: percent, Core: percent}}}
	pod := granted(c.pod(fmt.Sprint("gpu=", percent)), grant)
	c.Add(slot, pod, "")
	return pod
}

func (c *cluster) see(count int, requests string) {
	for range count {
		c.See(c.pod(requests))
	}
}

func (c *cluster) score(slot int, requests string) int64 {
	return c.Score(slot, c.demand(c.pod(requests)), device.Scope{})
}

func packingScore(b *device.Books, slot int, d *device.Demand, scope device.Scope) float64 {
	packing := b.Packing(d, 0)
	return b.PackingScore(slot, d, &packing, scope)
}

func (c *cluster) packingScore(slot int, requests string) float64 {
	return packingScore(c.Books, slot, c.demand(c.pod(requests)), device.Scope{})
}

// free lists the percentage that is free on each card of the first node.
func (c *cluster) free() (shares []int64) {
	for _, card := range c.Snapshot().Nodes["0"].Cards {
		shares = append(shares, card.Free.Share)
	}
	return shares
}
