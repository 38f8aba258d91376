package quota

import (
	corev1 "k8s.io/api/core/v1"
)

// Max returns a real quota's max for a resource, if it has one.
func (h Home) Max(resource corev1.ResourceName) (most int64, limited bool) {
	if !h.Real() {
		return 0, false
	}
	a := h.node.account(resource)
	if a == nil {
		return 0, false
	}
	return a.max / a.unit, true
}
