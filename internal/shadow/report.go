package shadow

import (
	"time"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// maxPast is how many differences of each kind stay listed once they are over. Counts have no limit.
const maxPast = 1000

// Report says where Berth would have done otherwise. Its JSON is what the berth command
// prints, and is a stable API: add fields, but do not rename or remove any.
type Report struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Schedulers has those of the judged names that some pod has used.
	Schedulers []string `json:"schedulers"`
	// Bound counts the pods that they have bound.
	Bound int `json:"bound"`
	// Waited is the pods that waited, and that Berth would have started.
	Waited Differences `json:"waited"`
	// Refused is the pods that ran, and that Berth would have kept waiting.
	Refused   Differences `json:"refused"`
	Evictions Evictions   `json:"evictions"`
}

// Differences is the pods about which the two schedulers differ in one way.
type Differences struct {
	// Pods counts them all, and PodsNow those about which they still differ.
	Pods    int `json:"pods"`
	PodsNow int `json:"podsNow"`
	// PodsByReason divides the refused pods by the reason that Berth first gave.
	PodsByReason map[model.ReasonCode]int `json:"podsByReason,omitempty"`
	// PodSeconds is how long the differences have lasted, summed over the pods.
	PodSeconds float64 `json:"podSeconds"`
	// Jobs come oldest first.
	Jobs []Job `json:"jobs"`
}

// Job is the pods of one gang or owner about which the two schedulers differ.
type Job struct {
	Object    replica.Key `json:"object"`
	Scheduler string      `json:"scheduler"`
	Pods      int         `json:"pods"`
	From      time.Time   `json:"from"`
	Until     time.Time   `json:"until"`
	Ongoing   bool        `json:"ongoing"`
	// Reason and Message are why Berth would have refused it.
	Reason  model.ReasonCode `json:"reason,omitempty"`
	Message string           `json:"message,omitempty"`
	// Evictions counts the pods that Berth would have evicted to start it.
	Evictions int `json:"evictions,omitempty"`
}

// Verdict is what Berth would have done about a pod that was evicted.
type Verdict string

const (
	// Agreed means that Berth would have evicted it too, or a pod that is no cheaper.
	Agreed Verdict = "Agreed"
	// JobWouldWait means that Berth would not have started the job that it was evicted for.
	JobWouldWait Verdict = "JobWouldWait"
	// NotNeeded means that Berth would have started that job with no eviction.
	NotNeeded Verdict = "NotNeeded"
	// OtherVictims means that Berth would have evicted cheaper pods for it.
	OtherVictims Verdict = "OtherVictims"
	// NotJudged means that the job was not found, or that the round had too many evictions.
	NotJudged Verdict = "NotJudged"
)

// Evictions is what became of the other scheduler's evictions.
type Evictions struct {
	ByVerdict map[Verdict]int `json:"byVerdict"`
	// Pods has those that Berth would not have evicted, oldest first.
	Pods []Eviction `json:"pods"`
}

// Eviction is one pod that the other scheduler has evicted.
type Eviction struct {
	Object replica.Key `json:"object"`
	Node   string      `json:"node"`
	At     time.Time   `json:"at"`
	// For is the job that was to get the room.
	For     replica.Key `json:"for"`
	Verdict Verdict     `json:"verdict"`
	// Message is why that job would have waited, and Instead whom Berth would have evicted.
	Message string        `json:"message,omitempty"`
	Instead []replica.Key `json:"instead,omitempty"`
}

// Total counts the evictions of every verdict.
func (e *Evictions) Total() (total int) {
	for _, count := range e.ByVerdict {
		total += count
	}
	return total
}

// add reports whether the eviction is a difference.
func (e *Evictions) add(eviction Eviction) bool {
	if e.ByVerdict[eviction.Verdict]++; eviction.Verdict == Agreed || eviction.Verdict == NotJudged {
		return false
	}
	e.Pods = latest(append(e.Pods, eviction))
	return true
}

func latest[T any](items []T) []T { return items[max(len(items)-maxPast, 0):] }

// News is the differences that one round has found.
type News struct {
	Waited, Refused []Job
	Evictions       []Eviction
}
