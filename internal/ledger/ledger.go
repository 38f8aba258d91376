// Package ledger keeps the one account of who holds what: room on nodes,
// Reservations, quota, load, cards and CPUs.
//
// A ledger is a pure function of the API objects and of the placements in
// flight, whatever the order in which it learned of them. One goroutine owns
// it, so it has no locks.
package ledger

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// Observer follows the nodes that exist and the claims on them, through transactions
// and their rollbacks alike. It is called after each change.
type Observer interface {
	// NodeChanged reports a new or edited node, or one whose Facts are now nil.
	// Claims are added after a node appears, and removed before it disappears.
	NodeChanged(node *Node)
	ClaimAdded(claim *Claim)
	ClaimRemoved(claim *Claim)
	// ReportChanged reports that the node's measured load, cards or topology have changed.
	ReportChanged(slot int)
}

// Ledger is the account. Claims reach the books only through it.
type Ledger struct {
	Reservations *reservation.Books
	Quotas       *quota.Books
	Load         *load.Books
	Devices      *device.Books
	CPUs         *numa.Books

	quotaSettings model.QuotaSettings
	clock         clock.PassiveClock
	observer      Observer
	nodes         map[string]*Node
	bySlot        []*Node
	freeSlots     []int
	room          room
	claims        map[types.UID]*Claim
	index         index
	podSets       podSets
	// elsewhere has, for each Reservation, the pods outside it that take over its charge.
	elsewhere map[types.UID]map[types.UID]*model.Pod
}

// New returns an empty ledger.
func New(settings model.Settings, clock clock.PassiveClock) *Ledger {
	return &Ledger{
		Reservations:  reservation.NewBooks(settings.Reservations),
		Quotas:        quota.NewBooks(settings.Quotas),
		Load:          load.NewBooks(settings.Load),
		Devices:       device.NewBooks(settings.ServeDevicePlugins),
		CPUs:          numa.NewBooks(),
		quotaSettings: settings.Quotas,
		clock:         clock,
		observer:      unobserved{},
		nodes:         map[string]*Node{},
		index:         newIndex(),
		podSets:       podSets{},
		room:          newRoom(),
		claims:        map[types.UID]*Claim{},
		elsewhere:     map[types.UID]map[types.UID]*model.Pod{},
	}
}

// Now is the time on the ledger's clock.
func (l *Ledger) Now() time.Time { return l.clock.Now() }

// Observe sets the observer. The ledger must still be empty.
func (l *Ledger) Observe(observer Observer) { l.observer = observer }

// RefreshLoad expires old load reports, and tells the observer of every node
// whose report has changed. It returns those nodes.
func (l *Ledger) RefreshLoad() []*Node {
	l.Load.Advance(l.clock.Now())
	var changed []*Node
	for _, slot := range l.Load.TakeChanged() {
		if node := l.bySlot[slot]; node != nil && node.Facts != nil {
			l.observer.ReportChanged(slot)
			changed = append(changed, node)
		}
	}
	return changed
}

// RefreshHardware tells the observer of every node whose cards or topology have
// changed, and returns their slots.
func (l *Ledger) RefreshHardware() []int {
	slots := slices.Concat(l.Devices.TakeChanged(), l.CPUs.TakeChanged())
	for _, slot := range slots {
		l.observer.ReportChanged(slot)
	}
	return slots
}

type unobserved struct{}

func (unobserved) NodeChanged(*Node)   {}
func (unobserved) ClaimAdded(*Claim)   {}
func (unobserved) ClaimRemoved(*Claim) {}
func (unobserved) ReportChanged(int)   {}
