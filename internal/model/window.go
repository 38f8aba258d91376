package model

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/api/keys"
)

// Window is the time from From up to, but not including, Until. A zero Until is never,
// and the zero Window is none.
type Window struct{ From, Until time.Time }

// Exists is false for the zero Window.
func (w Window) Exists() bool { return !w.From.IsZero() }

// Covers reports whether the time is in the window.
func (w Window) Covers(at time.Time) bool {
	return w.Exists() && !at.Before(w.From) && (w.Until.IsZero() || at.Before(w.Until))
}

// Equal reports whether the windows begin and end together.
func (w Window) Equal(other Window) bool {
	return w.From.Equal(other.From) && w.Until.Equal(other.Until)
}

func (w Window) String() string {
	if w.Until.IsZero() {
		return "from " + FormatTime(w.From) + " on"
	}
	return "from " + FormatTime(w.From) + " until " + FormatTime(w.Until)
}

// FormatTime prints a time as annotations and messages have it.
func FormatTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// parseTime keeps whole seconds, as the API server does.
func parseTime(text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(text)))
	if err != nil || at.Unix() <= 0 || at.UTC().Year() > 9999 {
		return time.Time{}, fmt.Errorf("%.64q is not a time such as 2030-01-07T08:00:00Z", text)
	}
	return at.UTC().Truncate(time.Second), nil
}

func parseWindow(text string) (Window, error) {
	first, second, joined := strings.Cut(text, "/")
	if !joined {
		return Window{}, fmt.Errorf("%.64q is not two times joined by a slash, such as 2030-01-07T08:00:00Z/2030-01-07T12:00:00Z", text)
	}
	from, err := parseTime(first)
	if err != nil {
		return Window{}, err
	}
	until, err := parseTime(second)
	if err != nil {
		return Window{}, err
	}
	if !until.After(from) {
		return Window{}, errors.New("the second time must be after the first")
	}
	return Window{From: from, Until: until}, nil
}

func (n *Node) parseMaintenance() {
	value, given := n.Object.Annotations[keys.AnnotationMaintenance]
	if !given {
		return
	}
	var err error
	if n.Maintenance, err = parseWindow(value); err != nil {
		n.Faults = append(n.Faults, Fault{Field: AnnotationField(keys.AnnotationMaintenance), Problem: err.Error() + "; the node is not drained"})
	}
}
