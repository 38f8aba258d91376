package model

import (
	"strings"
	"time"
)

// Start is when a waiting job will start. The zero Start says that this is not known.
type Start struct {
	At time.Time
	// Promised says that room is held from then on, and that no job of equal or lesser
	// standing can delay it. Otherwise At is an estimate.
	Promised bool
}

const (
	startPromised  = "Its start is promised by "
	startEstimated = "Its start is estimated at "
)

// Known reports whether there is a time.
func (s Start) Known() bool { return !s.At.IsZero() }

// String is the sentence for a waiting pod's message, or empty.
func (s Start) String() string {
	switch {
	case !s.Known():
		return ""
	case s.Promised:
		return startPromised + FormatTime(s.At) + "."
	}
	return startEstimated + FormatTime(s.At) + "."
}

// StartIn reads back what [Start.String] has put in a message, which is how a promise
// passes from one leader to the next.
func StartIn(message string) Start {
	// What comes before it may quote a user.
	promised, estimated := strings.LastIndex(message, startPromised), strings.LastIndex(message, startEstimated)
	at := estimated + len(startEstimated)
	if promised > estimated {
		at = promised + len(startPromised)
	} else if estimated < 0 {
		return Start{}
	}
	text, _, _ := strings.Cut(message[at:], ".")
	start, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return Start{}
	}
	return Start{At: start, Promised: promised > estimated}
}
