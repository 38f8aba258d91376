package device

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// vendor is what a vendor's own device plugin needs. The zero value needs nothing.
type vendor struct {
	// lock is the annotation of the Node that says which pod the plugin is to serve next.
	lock string
	// memoryUnit is the least that it gives of a card. Zero means that it takes any request.
	memoryUnit int64
	oneCard    bool
	annotate   func(binding) map[string]string
}

// binding is a pod's GPUs, as it is bound.
type binding struct {
	gpus       model.DeviceGrant
	model      string
	time       string
	memoryUnit int64
}

// vendors is keyed by the Device's label. It is never modified.
var vendors = map[string]vendor{
	"huawei": {annotate: func(b binding) map[string]string {
		key, value := string(keys.ResourceNPUCore), b.minors("")
		if more := b.gpus[0].Extension; b.model == "Ascend-310P3-300I-DUO" {
			key, value = "huawei.com/Ascend310P", b.minors("Ascend310P-")
		} else if more != nil && more.GPUSharedResourceTemplate != "" {
			value += "-" + more.GPUSharedResourceTemplate
		}
		return map[string]string{"predicate-time": b.time, key: value}
	}},
	"cambricon": {lock: "cambricon.com/dsmlu.lock", memoryUnit: 256 << 20, oneCard: true, annotate: func(b binding) map[string]string {
		card := b.gpus[0]
		return map[string]string{
			"CAMBRICON_DSMLU_ASSIGHED": "false",
			"CAMBRICON_DSMLU_PROFILE":  fmt.Sprintf("%d_%d_%d", card.Minor, card.Amounts.Core, card.Amounts.Memory/b.memoryUnit),
		}
	}},
	"metax": {lock: "hami.io/mutex.lock", memoryUnit: 1 << 20, annotate: func(b binding) map[string]string {
		return map[string]string{"metax-tech.com/gpu-devices-allocated": "[[" + b.join(func(card model.CardGrant) string {
			id, _ := json.Marshal(card.ID) // A string always encodes.
			return fmt.Sprintf(`{"uuid":%s,"compute":%d,"vRam":%d}`, id, card.Amounts.Core, card.Amounts.Memory/b.memoryUnit)
		}) + "]]"}
	}},
}

// A pod that asks for this isolation provider has its node's name in that label.
const hamiProvider, hamiNodeLabel = "HAMi-core", "hami.io/vgpu-node"

func (b binding) join(word func(model.CardGrant) string) string {
	words := make([]string, len(b.gpus))
	for i, card := range b.gpus {
		words[i] = word(card)
	}
	return strings.Join(words, ",")
}

func (b binding) minors(prefix string) string {
	return b.join(func(card model.CardGrant) string { return prefix + strconv.Itoa(int(card.Minor)) })
}

// judge refuses the requests that the plugin could not serve.
func (v *vendor) judge(r *cardList, request model.DeviceRequest) Verdict {
	switch {
	case v.memoryUnit == 0:
	case v.oneCard && request.Cards > 1:
		return verdictOf(model.GPU, pluginNeedsOneCard)
	case request.Each.Core == 0:
		return verdictOf(model.GPU, pluginNeedsCore)
	case r.healthy&r.where(func(card *model.Card) bool { return request.Each.On(card.Capacity).Memory < v.memoryUnit }) != 0:
		return verdictOf(model.GPU, pluginNeedsMemory)
	}
	return Passes
}

// Handover is how a pod's cards are made known to vendors' own device plugins.
type Handover struct {
	// Annotations and Labels are for the pod.
	Annotations, Labels map[string]string
	// NodeLock, if set, is an annotation of the Node that the pod must hold before it is bound.
	NodeLock string
}

// Handover is for a pod that is being bound to the node in a slot, and has been granted cards there.
func (b *Books) Handover(slot int, pod *model.Pod, now time.Time) (h Handover) {
	n := b.nodes[slot]
	given := binding{model: n.inventory.Labels.Model.Name, time: strconv.FormatInt(now.UnixNano(), 10), memoryUnit: n.vendor.memoryUnit}
	for _, card := range pod.Devices.Granted {
		if card.Kind == model.GPU {
			given.gpus = append(given.gpus, card)
		}
	}
	h.Annotations = map[string]string{}
	if len(given.gpus) > 0 {
		if n.vendor.annotate != nil {
			h.Annotations, h.NodeLock = n.vendor.annotate(given), n.vendor.lock
		}
		h.Annotations[keys.AnnotationGPUMinors] = given.minors("")
		if strings.TrimSpace(pod.Object.Labels[keys.LabelGPUIsolationProvider]) == hamiProvider {
			h.Labels = map[string]string{hamiNodeLabel: n.name}
		}
	}
	h.Annotations[keys.AnnotationBindTimestamp] = given.time
	return h
}
