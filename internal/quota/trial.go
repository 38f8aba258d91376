package quota

// trial is the charges of the job that is being placed. A member is refused
// because of those before it, so whether the refusal still holds after they
// are undone can only be judged with them put back.
type trial struct {
	entries []*entry
	outcome *outcome
}

// outcome is how a trial ended. Refusals made during it hold on to it.
type outcome struct{ ended, kept bool }

func (o *outcome) undone() bool { return o != nil && o.ended && !o.kept }

func (t *trial) join(e *entry) {
	t.entries = append(t.entries, e)
	e.trialSlot = len(t.entries)
}

// leave reports whether e was on trial.
func (t *trial) leave(e *entry, kept bool) bool {
	if e.trialSlot == 0 {
		return false
	}
	last := len(t.entries) - 1
	moved := t.entries[last]
	t.entries[e.trialSlot-1], moved.trialSlot = moved, e.trialSlot
	t.entries[last], e.trialSlot = nil, 0
	t.entries = t.entries[:last]

	if o := t.outcome; o != nil {
		if o.kept, o.ended = o.kept || kept, last == 0; o.ended {
			t.outcome = nil
		}
	}
	return true
}

// record returns what the trial has changed so far, and where to learn its end.
func (t *trial) record(tree *tree) (supposition, *outcome) {
	if len(t.entries) == 0 {
		return nil, nil
	}
	var changes supposition
	for _, e := range t.entries {
		changes = changes.with(tree, e.placed, 1, 1).with(tree, e.waiting, -1, 0).with(tree, e.drawn, -1, -1)
	}
	if t.outcome == nil {
		t.outcome = &outcome{}
	}
	return changes, t.outcome
}

// supposition is a change that the accounts carry only while a question is answered.
type supposition []posting

type posting struct {
	account            *account
	protected, standIn bool
	demand, used       wide
}

// with adds a claim, which may be nil, to demand and to use so many times.
func (s supposition) with(t *tree, c *claim, demands, uses int64) supposition {
	if c == nil {
		return s
	}
	seat := t.seatOf(c.member)
	for _, amount := range c.amounts {
		a := seat.account(amount.resource)
		if a == nil {
			continue
		}
		i := 0
		for i < len(s) && (s[i].account != a || s[i].protected != seat.protected || s[i].standIn != seat.standIn) {
			i++
		}
		if i == len(s) {
			s = append(s, posting{account: a, protected: seat.protected, standIn: seat.standIn})
		}
		s[i].demand = s[i].demand.plus(widen(demands * amount.value))
		s[i].used = s[i].used.plus(widen(uses * amount.value))
	}
	return s
}

func (p *posting) post(demand, used wide) {
	if p.account.post(demand, used, p.protected); p.standIn {
		p.account.addTo(reserved, used)
	}
}

func (s supposition) apply() {
	for _, p := range s {
		p.post(p.demand, p.used)
	}
}

func (s supposition) undo() {
	for _, p := range s {
		p.post(p.demand.negated(), p.used.negated())
	}
}
