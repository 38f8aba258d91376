package quota

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Where tenants are isolated, a limit on GPUs counts them under whatever name they
// are asked for. Every such limit is then kept in hundredths of a card.

// anyGPU stands in the capacity for all cards, under whatever name nodes offer them.
const anyGPU corev1.ResourceName = "berth.dev/any-gpu"

var (
	// vendorNames count whole cards, and percentNames hundredths.
	vendorNames  = [...]corev1.ResourceName{keys.ResourceNvidiaGPU, keys.ResourceAMDGPU, keys.ResourceHygonDCU}
	percentNames = [...]corev1.ResourceName{keys.ResourceGPU, keys.ResourceGPUCore, keys.ResourceGPUMemoryRatio}
)

func isVendorName(name corev1.ResourceName) bool { return slices.Contains(vendorNames[:], name) }

func isGPU(name corev1.ResourceName) bool {
	return isVendorName(name) || slices.Contains(percentNames[:], name) || name == keys.ResourceGPUMemory
}

// unitOf is what one of a resource comes to in the books.
func unitOf(settings *model.QuotaSettings, name corev1.ResourceName) int64 {
	if settings.IsolateTenants && isVendorName(name) {
		return model.WholeCard
	}
	return 1
}

func inUnits(amount, unit int64) int64 {
	if amount > math.MaxInt64/unit {
		return math.MaxInt64
	}
	return amount * unit
}

// roundedUp undoes inUnits.
func roundedUp(amount, unit int64) int64 { return amount/unit + min(amount%unit, 1) }

// vendorOf returns the name under which a pod asks for whole cards, if it does.
func vendorOf(pod *model.Pod) (vendor corev1.ResourceName) {
	if len(pod.Devices.Requests) == 0 {
		return ""
	}
	for _, name := range vendorNames {
		if pod.Requests[name] > 0 {
			vendor = name
		}
	}
	return vendor
}

// cardSizes counts the nodes by the memory of one of their cards.
type cardSizes map[int64]int

// count reports whether a size has come or gone.
func (sizes cardSizes) count(allocatable model.Resources, nodes int) (changed bool) {
	cards := percentOf(allocatable) / model.WholeCard
	if cards == 0 || allocatable[keys.ResourceGPUMemory] < cards {
		return false
	}
	size, before := allocatable[keys.ResourceGPUMemory]/cards, len(sizes)
	if sizes[size] += nodes; sizes[size] == 0 {
		delete(sizes, size)
	}
	return len(sizes) != before
}

// smallestFor returns 0 if no card has that much memory.
func (sizes cardSizes) smallestFor(memory int64) (smallest int64) {
	for size := range sizes {
		if size >= memory && (smallest == 0 || size < smallest) {
			smallest = size
		}
	}
	return smallest
}

// percentOf is the hundredths of cards in amounts, whose names may describe the same cards twice.
func percentOf(amounts model.Resources) (percent int64) {
	for _, name := range vendorNames {
		percent += amounts[name] * model.WholeCard
	}
	for _, name := range percentNames {
		percent = max(percent, amounts[name])
	}
	return percent
}

// percentByMemory measures bytes against the smallest card that could hold them,
// so that a pod's charge does not depend on where it lands.
func (sizes cardSizes) percentByMemory(requests model.Resources) int64 {
	memory, cards := requests[keys.ResourceGPUMemory], max(requests[keys.ResourceGPUShared], 1)
	if memory == 0 || requests[keys.ResourceGPUMemoryRatio] > 0 {
		return 0
	}
	each := roundedUp(memory, cards)
	if size := sizes.smallestFor(each); size > 0 {
		return cards * roundedUp(each*model.WholeCard, size)
	}
	return cards * model.WholeCard
}

// appendGPUs adds the cards in requests under each name that a quota could list.
// A pod that names its compute or its memory is charged just that under that name.
func (sizes cardSizes) appendGPUs(amounts []amount, requests model.Resources) []amount {
	percent := max(percentOf(requests), sizes.percentByMemory(requests))
	if percent == 0 {
		return amounts
	}
	add := func(name corev1.ResourceName, otherwise int64) {
		if value := requests[name]; value > 0 {
			amounts = append(amounts, amount{name, value})
		} else if otherwise > 0 {
			amounts = append(amounts, amount{name, otherwise})
		}
	}
	for _, name := range vendorNames {
		amounts = append(amounts, amount{name, percent})
	}
	amounts = append(amounts, amount{keys.ResourceGPU, percent})
	add(keys.ResourceGPUCore, percent)
	add(keys.ResourceGPUMemoryRatio, percent)
	add(keys.ResourceGPUMemory, int64(min(float64(percent)*float64(sizes.smallestFor(1))/model.WholeCard, model.MaxAmount)))
	return amounts
}

// recountGPUs follows a change in the sizes of cards.
func (b *Books) recountGPUs() {
	recount := func(c *charge) *charge {
		if c == nil || c.gpus == nil {
			return c
		}
		others := slices.DeleteFunc(slices.Clone(c.amounts), func(a amount) bool { return isGPU(a.resource) })
		amounts := byResource(b.cards.appendGPUs(others, c.gpus))
		return &charge{member: c.member, gpus: c.gpus, amounts: amounts, cards: b.cards.cardsIn(amounts, c.gpus)}
	}
	for _, e := range b.entries {
		waiting, placed := recount(e.waiting), recount(e.placed)
		if e.placed == e.waiting {
			placed = waiting
		}
		b.update(e, waiting, placed)
	}
	for key, c := range b.inColumns {
		b.setColumn(key, recount(c))
	}
}

// stockOf returns what the nodes offer of a resource, in the units of the books.
func (t *tree) stockOf(nodes capacity, name corev1.ResourceName) (total wide, offered bool) {
	s, offered := nodes[name]
	if t.settings.IsolateTenants && (isVendorName(name) && !offered || slices.Contains(percentNames[:], name)) {
		s, offered = nodes[anyGPU]
	} else if unit := unitOf(&t.settings, name); unit > 1 {
		s.total = widen(inUnits(s.total.clamped(), unit))
	}
	return s.total, offered
}
