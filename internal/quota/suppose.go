package quota

import (
	"iter"

	"github.com/berth/berth/internal/model"
)

// Suppose is for a refusal that came while some waiting pods were charged, whose charges
// are about to be rolled back. Whether it still holds is then judged with them put back.
func (b *Books) Suppose(r *Refusal, charged iter.Seq[*model.Pod]) {
	t := b.current()
	for pod := range charged {
		if e := b.entries[pod.UID]; e != nil {
			r.earlier = r.earlier.with(t, e.placed, 1, 1).with(t, e.waiting, -1, 0).with(t, e.drawn, -1, -1)
		}
	}
}

// supposition is a change that the accounts carry only while a question is answered.
type supposition []posting

type posting struct {
	account            *account
	protected, standIn bool
	demand, used       wide
}

// with adds a charge, which may be nil, to demand and to use so many times.
func (s supposition) with(t *tree, c *charge, demands, uses int64) supposition {
	if c == nil {
		return s
	}
	position := t.positionOf(c.member)
	for _, amount := range c.amounts {
		a := position.account(amount.resource)
		if a == nil {
			continue
		}
		i := 0
		for i < len(s) && (s[i].account != a || s[i].protected != position.protected || s[i].standIn != position.standIn) {
			i++
		}
		if i == len(s) {
			s = append(s, posting{account: a, protected: position.protected, standIn: position.standIn})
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
