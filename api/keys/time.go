package keys

// What a pod says of how long it needs its room.
const (
	// AnnotationRunTime is the longest that the pod expects to run, such as "4h". It ends
	// nothing by itself, but a pod that outruns it may be evicted for a job that it delays.
	AnnotationRunTime = "berth.dev/run-time"
	// LabelInterruptible set to "true" lets the pod use room that is held or booked until
	// that is needed, and lets the scheduler move it.
	LabelInterruptible = "berth.dev/interruptible"
)
