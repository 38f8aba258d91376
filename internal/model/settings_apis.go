package model

// APISettings overrides what discovery finds on the API server.
type APISettings struct {
	// Budgets is for PodDisruptionBudgets, and Capacities for CSIStorageCapacities.
	Budgets, Capacities APIChoice
	// NoDRA treats all of resource.k8s.io as absent.
	NoDRA bool
}

// APIChoice says at which version an API is read.
type APIChoice string

const (
	// APIDiscovered reads the best version that is served.
	APIDiscovered APIChoice = ""
	// APIBeta reads v1beta1.
	APIBeta APIChoice = "v1beta1"
	// APIAbsent reads nothing, as if there were no such objects.
	APIAbsent APIChoice = "absent"
)
