package engine

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/reservation"
)

// window bounds the bindings that wait for the API server. Without it a backlog
// would be decided long before it is bound, on a cluster that has since changed,
// and an urgent pod would wait behind all of it.
type window struct {
	inFlight int
	// full holds until half has drained, so that the engine works in bursts.
	full bool
}

const windowSize = 512

func (w *window) open() bool { return !w.full }

func (w *window) add(bindings int) {
	w.inFlight += bindings
	w.full = w.inFlight >= windowSize || w.full && w.inFlight > windowSize/2
}

func (m *member) withdrawBinding() {
	if m.bindRequest != nil {
		m.withdrawal.withdraw()
	}
}

type placed struct {
	*member
	placement.Choice
}

// bind hands the placed members to the writer, as one request.
func (e *Engine) bind(j *job, choices []placement.Choice) {
	if len(choices) == 0 {
		return
	}
	members := make([]placed, len(choices))
	for i, choice := range choices {
		members[i] = placed{e.pending[choice.Pod.UID], choice}
	}
	request := &BindRequest{Bindings: make([]Binding, len(members)), Spare: spareOf(j, members), whole: j.whole()}
	if j.group != "" {
		request.PodGroups = e.gangs.PodGroups(members[0].pod.Gang.ID)
	}
	prepared := slices.IndexFunc(members, func(m placed) bool { return m.Setup != nil })
	together := make(withdrawal)
	for i, m := range members {
		if m.withdrawal = together; prepared >= 0 {
			m.withdrawal = make(withdrawal)
		}
		m.freeing.withdraw()
		request.Bindings[i] = e.bindingFor(m, j.group, len(members))
		m.bindRequest, m.reason = request, nil
		if m.lastWrite.Sent() {
			e.writer.Forget(m.pod.UID)
		}
		e.ledger.Quotas.RemoveDemand(m.pod.UID)
		e.waking.changes.Arrived(m.pod)
	}

	byExtender := slices.ContainsFunc(request.Bindings, func(b Binding) bool { return b.Binder != nil })
	request.slow = prepared >= 0 || byExtender
	// An extender can hang, which may not keep other jobs waiting.
	if !byExtender {
		request.inWindow = len(members)
		e.window.add(len(members))
	}
	if prepared >= 0 {
		awaited := request.Bindings[prepared]
		for _, m := range members {
			if m.Setup != nil {
				e.explain(m.member, preparing{node: m.Node.Name, setup: m.Setup})
			} else {
				e.explain(m.member, preparing{node: m.Node.Name, setup: awaited.Setup, sibling: awaited.Pod})
			}
		}
	}
	e.writer.Bind(request)
}

func spareOf(j *job, members []placed) map[model.GangID]int {
	if !j.whole() {
		return nil
	}
	placedIn, partOf := make([]int, len(j.parts)), gang.PartOf(j.parts)
	for _, m := range members {
		placedIn[partOf(m.pod)]++
	}
	spare := make(map[model.GangID]int, len(j.parts))
	for i, part := range j.parts {
		// The writer does not know roles, so a gang can lose only what each of its parts can.
		if least, split := spare[part.ID]; !split || placedIn[i]-part.Need < least {
			spare[part.ID] = placedIn[i] - part.Need
		}
	}
	return spare
}

// freeDevices takes from a waiting member of a gang the devices that a failed attempt,
// or a leader that crashed, has left it. A gang that does not start holds nothing.
func (e *Engine) freeDevices(m *member) {
	if m == nil || m.bindRequest != nil {
		return
	}
	freeing := make(withdrawal)
	if free := e.placer.FreeDevices(m.pod, freeing); free != nil {
		m.freeing.withdraw()
		m.freeing = freeing
		e.writer.CleanUp(m.pod, free)
	}
}

func (e *Engine) bindingFor(m placed, group gang.GroupID, released int) Binding {
	binding := Binding{Pod: m.pod, Node: m.Node.Name, Setup: m.Setup, withdrawal: m.withdrawal}
	annotations := m.pod.Object.Annotations
	if m.pod.Reservation != nil {
		binding.Pod, annotations = m.pod.PlacedAs(m.Pod), m.pod.Reservation.Object.Annotations
		if m.pod.Adopts() {
			binding.Disown = e.notAdoptedAfterAll(binding.Pod)
		}
	} else {
		binding.Binder = m.subject.Binder()
	}

	// An empty value is for what an earlier attempt, or a copied manifest, may have left.
	annotate := func(key, value string) {
		if _, found := annotations[key]; value == "" && found {
			binding.Unannotate = append(binding.Unannotate, key)
		} else if value != "" {
			binding.Annotate = labels.Merge(binding.Annotate, labels.Set{key: value})
		}
	}
	if group != "" {
		var stale []string
		binding.Annotate, stale = gang.BindAnnotations(group, released)
		for _, key := range stale {
			annotate(key, "")
		}
	}
	if m.Reservation != nil {
		annotate(reservation.AllocatedAnnotation(m.Reservation.StandIn))
	} else {
		annotate(keys.AnnotationReservationAllocated, "")
	}
	if given := m.Pod.Lifetime.Declared; given != m.pod.Lifetime.Declared {
		// It has kept room for that long: until its Job's deadline, or until the next booking needs it.
		annotate(keys.AnnotationRunTime, given.String())
	}
	annotate(keys.AnnotationReservationCharged, string(m.Pod.Reservations.Charged))
	profile := e.settings.Profiles[m.pod.Profile]
	if profile.Devices.Enabled {
		annotate(device.Annotation(m.Pod.Devices.Granted))
		if e.settings.ServeDevicePlugins && m.pod.Reservation == nil && len(m.Pod.Devices.Granted) > 0 {
			handover := e.ledger.Devices.Handover(m.Node.Slot, m.Pod, e.clock.Now())
			binding.Annotate, binding.Label, binding.NodeLock = labels.Merge(binding.Annotate, handover.Annotations), handover.Labels, handover.NodeLock
		}
	}
	if profile.CPUs.Enabled {
		for key, value := range numa.Annotations(m.Pod, m.Pod.CPUs.Granted) {
			annotate(key, value)
		}
	}
	return binding
}

// preparing is the reason of a member that has its node, but is not bound yet.
type preparing struct {
	node  string
	setup *placement.Setup
	// sibling is set if the setup is another member's.
	sibling *model.Pod
}

func (preparing) Code() model.ReasonCode { return model.Preparing }

func (p preparing) String() string {
	if p.sibling != nil {
		return fmt.Sprintf("placed on node %s; waiting for %s of gang member %s", p.node, p.setup, p.sibling.Ref)
	}
	return fmt.Sprintf("placed on node %s; waiting for %s", p.node, p.setup)
}

// A setup can take minutes, which may not keep other jobs waiting.
func (c SetupsBegun) applyTo(e *Engine) {
	e.window.add(-c.Request.inWindow)
	c.Request.inWindow = 0
}

// A binding that succeeded keeps its claim, which the watch then confirms.
func (c BindEnded) applyTo(e *Engine) {
	if c.Request.inWindow > 0 {
		c.Request.inWindow--
		e.window.add(-1)
	}
	if c.Err == nil && c.Request.slow && c.Request.whole {
		// The minimum is being bound, so the members that are still preparing keep no other waiting.
		c.Request.whole = false
		e.stale.gangs = append(e.stale.gangs, c.Request.Bindings[0].Pod.Gang.ID)
	}
	m := e.pending[c.UID]
	if c.Err == nil || m == nil || m.bindRequest != c.Request {
		return
	}
	m.bindRequest, m.reason = nil, nil
	e.release(m)
	e.markStale(m)
	if m.pod.Reservation != nil {
		e.status.SetReservation(m.pod)
	}
	if !errors.Is(c.Err, ErrWithdrawn) {
		e.monitor.BindFailed()
		e.backOff(m)
		e.explain(m, model.Failure{Err: c.Err})
	}
}
