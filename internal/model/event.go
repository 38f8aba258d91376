package model

// Event is a Kubernetes event.
type Event struct {
	Warning bool
	Reason  string
	Message string
}

// Wait is what a waiting pod's status should say.
type Wait struct {
	Code    ReasonCode
	Message string
	// NominatedNode is where room is made, held or taken for it, if anywhere.
	NominatedNode string
}
