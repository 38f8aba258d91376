package engine

import (
	"time"

	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/queue"
)

// extenderPatience is how long jobs of lower priority wait for an answer about a higher
// one, whose room they could take. Behind a slower extender they go ahead.
const extenderPatience = 50 * time.Millisecond

// consultation is that of the job whose first member has it. It lasts for one attempt,
// even if the job is made anew: an extender may annotate the pod that it is asked about.
type consultation struct {
	placement.Consultation
	first *member
	// departures is the engine's count when the consultation began.
	departures uint64
	// outdated is set once one of its extenders is asked about another job.
	outdated bool
}

// extenderQueue has an extender asked about one job at a time, as under kube-scheduler:
// many keep books of what they have answered.
type extenderQueue struct {
	// asked is nil while the extender is free.
	asked *consultation
	// answered is the one that it was last asked about.
	answered *consultation
	since    time.Time
	// priority is the highest of that job and of those that have come since.
	priority int32
	waiting  *queue.Queue[*job]
}

// consultationOf returns nil if there are no extenders to consult.
func (e *Engine) consultationOf(j *job) *placement.Consultation {
	if !e.placer.UsesExtenders() {
		return nil
	}
	first := j.members[0]
	if first.consultation == nil || first.consultation.outdated {
		first.consultation = &consultation{first: first, departures: e.departures}
	}
	return &first.consultation.Consultation
}

// askExtenders sends a job's questions, or has it wait its turn.
func (e *Engine) askExtenders(j *job) {
	c := j.members[0].consultation
	names := c.Extenders()
	for _, name := range names {
		if e.extenders[name] == nil {
			e.extenders[name] = &extenderQueue{waiting: queue.New[*job]()}
		}
		if e.extenders[name].asked != nil {
			// Its questions take memory for each node, and will be out of date by its turn.
			j.members[0].consultation = nil
			e.waitForExtender(j, e.extenders[name])
			return
		}
	}
	for _, name := range names {
		extender := e.extenders[name]
		if extender.answered != nil && extender.answered != c {
			extender.answered.outdated = true
		}
		extender.asked, extender.since, extender.priority = c, e.clock.Now(), e.rank(j).Priority
	}
	e.writer.AskExtenders(&c.Consultation)
}

func (e *Engine) waitForExtender(j *job, extender *extenderQueue) {
	rank := e.rank(j)
	j.extender, extender.priority = extender, max(extender.priority, rank.Priority)
	extender.waiting.Push(j, rank)
}

// awaitsAnswers is true of a job that was woken, or made anew, while its questions are
// out. It waits in line.
func (e *Engine) awaitsAnswers(j *job) bool {
	for _, extender := range e.extenders {
		if extender.asked != nil && extender.asked == j.members[0].consultation {
			e.waitForExtender(j, extender)
			return true
		}
	}
	return false
}

func (c ExtendersAnswered) applyTo(e *Engine) {
	for _, extender := range e.extenders {
		if extender.asked != nil && &extender.asked.Consultation == c.Consultation {
			e.wake(extender.asked.first.pod.UID)
			extender.asked, extender.answered = nil, extender.asked
		}
	}
}

// wakeForExtenders makes ready the first job that waits for each free extender.
func (e *Engine) wakeForExtenders() {
	for _, extender := range e.extenders {
		for extender.asked == nil && extender.waiting.HasReady() {
			if j, _, _ := extender.waiting.Pop(); j.extender == extender {
				e.enqueue(j)
				break
			}
		}
	}
}

// yieldsToExtenders reports whether a job of this priority should wait for an answer.
func (e *Engine) yieldsToExtenders(priority int32) bool {
	for _, extender := range e.extenders {
		until := extender.since.Add(extenderPatience)
		if extender.asked != nil && extender.priority > priority && e.clock.Now().Before(until) && !e.waking.overBudget() {
			e.timers.Set(timer{kind: outOfPatience}, until)
			return true
		}
	}
	return false
}

// endConsultation drops the answers that a decision was made by. If they refused the job,
// and a pod has left since they were asked for, the job has missed that wake-up.
func (e *Engine) endConsultation(j *job, decision *planner.Decision) {
	first := j.members[0]
	if first.consultation == nil || decision.Requeue == planner.ToBorrow {
		return
	}
	if first.consultation.departures != e.departures && decision.Obstacles.Topics&placement.Anything != 0 {
		e.wake(first.pod.UID)
	}
	for _, m := range j.members {
		m.consultation = nil
	}
}
