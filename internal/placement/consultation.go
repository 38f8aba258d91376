package placement

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// maxRounds ends the asking in a cluster that changes faster than its extenders answer.
const maxRounds = 16

// Consultation is what extenders have said about one job, and what they are still to be
// asked. The placer never calls them. Where it lacks an answer it notes the question and
// guesses, so a decision that leaves questions must be rolled back, and made again after
// [Consultation.Ask]. The zero value knows nothing.
type Consultation struct {
	byPod map[types.UID]*answers
	// open has those of the pods with questions.
	open   []*answers
	rounds int
}

// answers is what one pod's extenders have said.
type answers struct {
	subject *Subject
	nodeAnswers
	victimAnswers
}

// UsesExtenders reports whether a decision may need a consultation.
func (p *Placer) UsesExtenders() bool { return slices.ContainsFunc(p.extenders, extender.decides) }

// Consult has the choices that follow use c, less the questions that were not asked.
// With nil, extenders are left out.
func (p *Placer) Consult(c *Consultation) {
	if p.consultation = c; c == nil {
		return
	}
	for _, o := range c.open {
		o.withdrawNodes()
		o.withdrawProposals()
	}
	c.open = nil
}

func (c *Consultation) answersFor(s *Subject) *answers {
	if c.byPod == nil {
		c.byPod = map[types.UID]*answers{}
	}
	if c.byPod[s.Pod.UID] == nil {
		c.byPod[s.Pod.UID] = &answers{}
	}
	o := c.byPod[s.Pod.UID]
	o.subject = s
	return o
}

// reopen must come before a question is added to a pod's answers.
func (c *Consultation) reopen(o *answers) {
	if len(o.openNodes)+len(o.openProposals) == 0 {
		c.open = append(c.open, o)
	}
}

// HasQuestions is false for a nil consultation.
func (c *Consultation) HasQuestions() bool { return c != nil && len(c.open) > 0 }

// Extenders names those that the questions are for.
func (c *Consultation) Extenders() (names []string) {
	for _, o := range c.open {
		for _, e := range o.subject.extenders {
			if e.decides() && !slices.Contains(names, e.Name()) {
				names = append(names, e.Name())
			}
		}
	}
	return names
}

// Ask puts the questions to the extenders, one after another. It may be called on any
// goroutine, which has the consultation to itself meanwhile.
func (c *Consultation) Ask(ctx context.Context) {
	for _, o := range c.open {
		o.ask(ctx)
	}
	c.open, c.rounds = nil, c.rounds+1
}

func (o *answers) ask(ctx context.Context) {
	defer func() {
		// Upstream's client trusts the shape of an answer.
		if cause := recover(); cause != nil {
			o.err = fmt.Errorf("an extender's answer could not be read: %v", cause)
		}
		o.openNodes, o.openProposals = nil, nil
	}()
	if o.err = ctx.Err(); o.err == nil {
		o.askAboutNodes(ctx)
		o.askAboutProposals(ctx)
	}
}
