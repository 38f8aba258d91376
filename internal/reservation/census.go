package reservation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/model"
)

// Census counts the Available Reservations that a pod owns. Each counts towards
// Owned, and towards the first other field that describes it.
type Census struct {
	Owned int

	WrongName   int
	WrongLabels int
	// Unsound ones are invalid or being deleted.
	Unsound int
	// Claimed ones are for a single use, and have their owner.
	Claimed  int
	Cordoned int
	Tainted  int
	Inexact  int
	// Unrelated ones hold nothing that the pod requests.
	Unrelated int
	Matching  int

	// Short is, for each resource, the least by which a matching Restricted
	// Reservation falls short of the request.
	Short model.Resources
	// Required is set if the pod runs only in a Reservation.
	Required bool
}

// Census explains what [Books.Matching] finds for pod. It is slower, and is
// meant for a pod that waits.
func (b *Books) Census(pod *model.Pod) Census {
	census := Census{Required: pod.Reservations.Required}
	if pod.Reserves() || pod.Reservations.Ignored {
		return census
	}
	for _, info := range b.index.owned(pod).collect(nil, func(info *Info) bool { return b.index.owns(pod, info) }) {
		census.Owned++
		census.count(info, pod)
	}
	return census
}

func (c *Census) count(info *Info, pod *model.Pod) {
	switch info.judge(pod, fact{}) {
	case wrongName:
		c.WrongName++
	case wrongLabels:
		c.WrongLabels++
	case unsound:
		c.Unsound++
	case claimed:
		c.Claimed++
	case cordoned:
		c.Cordoned++
	case tainted:
		c.Tainted++
	case inexact:
		c.Inexact++
	case unrelated:
		c.Unrelated++
	case matched:
		c.Matching++
		c.measure(info, pod)
	}
}

func (c *Census) measure(info *Info, pod *model.Pod) {
	for _, a := range info.amounts {
		if name, lacks := a.name, a.lacks(pod); lacks > 0 && (c.Short[name] == 0 || lacks < c.Short[name]) {
			if c.Short == nil {
				c.Short = model.Resources{}
			}
			c.Short[name] = lacks
		}
	}
}

// Summary lists the counts, for the end of a waiting pod's message. refused
// counts the matching Reservations that the pod did not fit, by reason: those
// of [Info.Admits], or the node's. It is empty for a pod that neither owns
// nor needs a Reservation, and has no full stop.
func (c Census) Summary(refused map[string]int) string {
	if c.Owned == 0 && !c.Required {
		return ""
	}
	var parts []string
	add := func(count int, text string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s%s", count, reasonPrefix, text))
		}
	}
	add(c.WrongName, "didn't match the requested name")
	add(c.WrongLabels, "didn't match affinity rules")
	add(c.Unsound, "are invalid or being deleted")
	add(c.Claimed, "are already allocated")
	add(c.Cordoned, "are unschedulable")
	add(c.Tainted, "had untolerated taints")
	add(c.Inexact, "didn't match the requests exactly")
	add(c.Unrelated, "hold none of the requested resources")
	for _, reason := range slices.Sorted(maps.Keys(refused)) {
		add(refused[reason], strings.TrimPrefix(reason, reasonPrefix)+c.shortfall(reason))
	}
	parts = append(parts, fmt.Sprintf("%d %smatched owner total", c.Owned, reasonPrefix))
	return strings.Join(parts, ", ")
}

func (c Census) shortfall(reason string) string {
	for name, short := range c.Short {
		if reason == reasonInsufficient+string(name) {
			quantity := model.Quantity(name, short)
			return " (short by " + quantity.String() + ")"
		}
	}
	return ""
}

// Unavailable is the message of the event for a pod that needs a Reservation
// and finds none.
func (c Census) Unavailable(refused map[string]int) string {
	return fmt.Sprintf("0/%d reservations are available: %s.", c.Owned, c.Summary(refused))
}
