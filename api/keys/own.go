package keys

// OwnPrefix begins the keys that are Berth's, and not Koordinator's.
const OwnPrefix = "berth.dev/"

// OwnLabels lists the labels under [OwnPrefix]. Any other is a mistake.
func OwnLabels() []string { return []string{LabelInterruptible} }

// OwnAnnotations lists the annotations under [OwnPrefix]. Any other is a mistake.
func OwnAnnotations() []string {
	return []string{
		AnnotationGang, AnnotationPreferredDomain, AnnotationRequiredDomain, AnnotationReservationCharged, AnnotationRunTime,
		AnnotationStartTime, AnnotationMaintenance, AnnotationQuotaUsage,
	}
}
