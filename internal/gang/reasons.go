package gang

import (
	"fmt"

	"github.com/berth/berth/internal/model"
)

// Shortfall is the reason of a group that was tried and did not fit: Member of
// Gang was refused for Cause, and only Placed of the Need members fit.
type Shortfall struct {
	Group        GroupID
	Gang         model.GangID
	Member       *model.Pod
	Cause        model.Reason
	Placed, Need int
}

// Code implements [model.Reason]. What would help the member helps the group.
func (s Shortfall) Code() model.ReasonCode { return s.Cause.Code() }

func (s Shortfall) String() string { return s.Summary() + " (" + s.Detail() + ")" }

// Summary implements [model.Detailed].
func (s Shortfall) Summary() string { return s.Because(model.Summary(s.Cause)) }

// Because says how far the gang got, followed by some wording of the cause.
func (s Shortfall) Because(cause string) string {
	if s.Placed == 0 {
		return fmt.Sprintf("gang %q needs %s, and none fits: %s", s.Gang, model.Count(s.Need, "member"), cause)
	}
	link := "; for the next,"
	if joint, is := s.Cause.(interface{ CoversAllMembers() bool }); is && joint.CoversAllMembers() {
		link = ":"
	}
	verb := "fit"
	if s.Placed == 1 {
		verb = "fits"
	}
	return fmt.Sprintf("only %d of %d required members of gang %q %s%s %s", s.Placed, s.Need, s.Gang, verb, link, cause)
}

// Detail implements [model.Detailed].
func (s Shortfall) Detail() string {
	return fmt.Sprintf(`GangGroup %q gets rejected due to member %s %q is unschedulable with reason "%s", alreadyWaitForBound: %d`,
		s.Group, s.Member.Kind, s.Member.Ref, model.Detail(s.Cause), s.Placed)
}

type missingObject struct{ gang model.GangID }

func (missingObject) Code() model.ReasonCode { return model.WaitingForGang }

func (m missingObject) String() string {
	object := m.gang.Object()
	text := fmt.Sprintf("%s %q does not exist", object.Kind, object)
	if m.gang.API() != model.KoordinatorAPI {
		text += ", or its API is not installed, or Berth may not read it"
	}
	return text
}

type missingGang struct{ gang model.GangID }

func (missingGang) Code() model.ReasonCode { return model.WaitingForGang }

func (m missingGang) String() string {
	return fmt.Sprintf("gang %q has no PodGroup and no members", m.gang)
}

type missingMin struct{ gang model.GangID }

func (missingMin) Code() model.ReasonCode { return model.WaitingForGang }

func (m missingMin) String() string {
	return fmt.Sprintf("gang %q has no PodGroup, and no member sets min-available", m.gang)
}

type oneSidedList struct{ lister, listed model.GangID }

func (oneSidedList) Code() model.ReasonCode { return model.WaitingForGang }

func (o oneSidedList) String() string {
	return fmt.Sprintf("gang %q lists %q in its group, and waits for that gang to list it in return", o.lister, o.listed)
}

type missingMembers struct {
	gang           model.GangID
	min, missing   int
	gated, invalid int
	// role is set if the figures are those of one role.
	role string
	// late says why the missing members may never come.
	late string
}

func (missingMembers) Code() model.ReasonCode { return model.WaitingForGang }

func (m missingMembers) String() string {
	text := fmt.Sprintf("gang %q has %d of %d required members and waits for %d more", m.gang, m.min-m.missing, m.min, m.missing)
	if m.role != "" {
		text = fmt.Sprintf("gang %q needs %s in its role %.64q, and has %d", m.gang, model.Count(m.min, "member"), m.role, m.min-m.missing)
	}
	if m.gated > 0 {
		text += fmt.Sprintf("; not counted: %d with scheduling gates", m.gated)
	}
	if m.invalid > 0 {
		text += fmt.Sprintf("; not counted: %d invalid", m.invalid)
	}
	if m.late != "" {
		text += "; " + m.late
	}
	return text
}

type badDefinition struct {
	gang   model.GangID
	source model.Ref
	faults model.Faults
}

func (badDefinition) Code() model.ReasonCode { return model.Invalid }

func (b badDefinition) String() string {
	return fmt.Sprintf("gang %q is invalid: %s %q: %s", b.gang, b.source.Kind, b.source, b.faults)
}

type unequalLists struct {
	gangs [2]model.GangID
	lists [2]GroupID
}

// unequal gives the same reason from the side of either gang.
func unequal(a, b *gang) unequalLists {
	if b.id < a.id {
		a, b = b, a
	}
	return unequalLists{
		gangs: [2]model.GangID{a.id, b.id},
		lists: [2]GroupID{groupID(a.spec.Group), groupID(b.spec.Group)},
	}
}

func (unequalLists) Code() model.ReasonCode { return model.Invalid }

func (u unequalLists) String() string {
	return fmt.Sprintf("the gangs of a group must list the same gangs, but %q lists %q and %q lists %q",
		u.gangs[0], u.lists[0], u.gangs[1], u.lists[1])
}
