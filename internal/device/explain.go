package device

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Explain says, with figures, what the node in a slot lacks. It is empty if the node
// passes, or if the verdict says it all.
func (b *Books) Explain(slot int, d *Demand, scope Scope) string {
	verdict := b.Judge(slot, d, scope)
	if verdict == Passes {
		return ""
	}
	n, request := b.nodes[slot], d.request(verdict.kind())
	v := b.look(n, request.Kind, d, scope)
	switch verdict.cause() {
	case tooFew, tooFewLocated, tooFewHealthy:
		return "node " + n.name + " has " + v.describeShortage(request)
	case tooFewInScope:
		return fmt.Sprintf("node %s has room on %s, and the pod needs %d on one %s", n.name, v.describeRoom(request), request.Cards,
			map[model.TopologyScope]string{model.SwitchScope: "PCIe switch", model.ZoneScope: "NUMA zone"}[v.hint.Scope])
	case noFreePartition:
		return fmt.Sprintf("node %s has room on %s, and no partition of %d that suits the pod lies within that", n.name, v.describeRoom(request), request.Cards)
	case noPartitionOfSize:
		return fmt.Sprintf("node %s has no partition of %d GPUs", n.name, request.Cards)
	case switchesDiffer:
		var free []string
		for _, kind := range d.rules.Joint {
			v = b.look(n, kind, d, scope)
			free = append(free, v.describeRoom(d.request(kind)))
		}
		return fmt.Sprintf("node %s has room on %s, but too few of those share PCIe switches", n.name, strings.Join(free, " and on "))
	case noIsolation:
		return fmt.Sprintf("node %s lacks the label %s=%s", n.name, keys.LabelGPUIsolationProvider, d.rules.Isolation)
	case unshareable:
		return fmt.Sprintf("on node %s, model %q of vendor %q does not support GPU Share", n.name, n.gpuModel.Name, n.gpuModel.Vendor)
	case noTemplate:
		return fmt.Sprintf("on node %s, none of the %d templates for %q equals the request", n.name, len(b.templates[n.templateKey()]), n.templateKey())
	case pluginNeedsMemory:
		return fmt.Sprintf("on node %s, gpu memory must not be less than %d bytes", n.name, n.vendor.memoryUnit)
	}
	return ""
}

func (v *view) describeRoom(request model.DeviceRequest) string {
	return v.name(v.fitting(request)) + v.describeHints()
}

// describeHints is empty unless the pod's own rules leave out some of the cards.
func (v *view) describeHints() string {
	switch allowed := (v.selected & v.offered & allCards.lowest(len(v.cards))).len(); {
	case allowed == len(v.cards):
		return ""
	case v.hint.Cards != nil && allowed == v.matching().len():
		return fmt.Sprintf(" (the pod's selector matches %d)", allowed)
	default:
		return fmt.Sprintf(" (the pod's hints allow %d)", allowed)
	}
}

func (v *view) describeShortage(request model.DeviceRequest) string {
	fitting, needed := v.fitting(request), request.Cards
	if v.hint.All {
		needed = int64(v.needed(request))
	}
	among := fmt.Sprintf("its %d %s devices%s", len(v.cards), v.kind.Type(), v.describeHints())
	text := fmt.Sprintf("%s free on %d of %s and the pod needs %d", describe(request, request.Each), fitting.len(), among, needed)
	others := v.healthy & v.reachable & v.offered &^ fitting
	if next := others.best(1, func(i int) int64 { return v.room[i].Share }); next != 0 && v.room[next.first()].Share > 0 {
		text += "; the next has " + describe(request, v.room[next.first()].Beyond(model.CardAmounts{}))
	}
	return text
}

// name lists cards by minor, as in "gpu 0, 1".
func (r *cardList) name(cards cardSet) string {
	if cards == 0 {
		return "no " + string(r.kind.Type())
	}
	var minors []string
	for i := range cards.all() {
		minors = append(minors, strconv.Itoa(int(r.cards[i].Minor)))
	}
	return string(r.kind.Type()) + " " + strings.Join(minors, ", ")
}

// describe gives amounts of a card in the terms that the request uses.
func describe(request model.DeviceRequest, amounts model.CardAmounts) string {
	text := fmt.Sprintf("%d%%", amounts.Share)
	if request.Each.Memory > 0 {
		bytes := model.Quantity(keys.ResourceGPUMemory, amounts.Memory)
		text = bytes.String()
	} else if request.Kind != model.GPU || request.Each.Core > 0 && amounts.Core == amounts.Share {
		return text
	}
	if text += " of memory"; request.Each.Core > 0 {
		text += fmt.Sprintf(" and %d%% of compute", amounts.Core)
	}
	if request.Each.NPU.Core > 0 {
		text += fmt.Sprintf(" and %d NPU cores", amounts.NPU.Core)
	}
	return text
}
