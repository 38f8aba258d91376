package advice

import (
	"time"

	"github.com/berth/berth/internal/engine"
)

// Outlook is what a waiting job can count on.
type Outlook struct {
	// Start is absent where it cannot be known, as behind pods that declare no end.
	Start *Start `json:"start,omitempty"`
	// HeldOn has the nodes on which room is held for it.
	HeldOn []string `json:"heldOn,omitempty"`
}

// Start is when a waiting job will start.
type Start struct {
	Time time.Time `json:"time"`
	// Promised says that no job of equal or lesser standing can delay it. Otherwise it is an estimate.
	Promised bool `json:"promised"`
}

func outlookOf(job engine.WaitingJob) Outlook {
	outlook := Outlook{HeldOn: job.HeldOn}
	if job.Start.Known() {
		outlook.Start = &Start{Time: job.Start.At.UTC(), Promised: job.Start.Promised}
	}
	return outlook
}

// lastStartOf is nil unless all of the jobs have a start. It is a promise only if all of those are.
func lastStartOf(jobs []engine.WaitingJob) *Start {
	if len(jobs) == 0 {
		return nil
	}
	last := &Start{Promised: true}
	for _, job := range jobs {
		if !job.Start.Known() {
			return nil
		}
		if last.Promised = last.Promised && job.Start.Promised; job.Start.At.After(last.Time) {
			last.Time = job.Start.At.UTC()
		}
	}
	return last
}
