package keys

// What is planned for a time to come. Times are in RFC 3339.
const (
	// AnnotationStartTime makes a Reservation a booking: it is given its node at once, and
	// becomes Available at that time.
	AnnotationStartTime = "berth.dev/start-time"
	// AnnotationMaintenance is when a node is out of service, as two times joined by a slash.
	AnnotationMaintenance = "berth.dev/maintenance"
)
