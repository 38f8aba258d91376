package cli

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/advice"
)

// clockTime rounds up to the minute, so that a promise stays true.
func clockTime(t time.Time) string {
	return t.Add(time.Minute - 1).Truncate(time.Minute).UTC().Format("Jan 2 15:04 MST")
}

// startCell is for a table.
func startCell(start *advice.Start) span {
	switch {
	case start == nil:
		return plain("-")
	case start.Promised:
		return styled(green, clockTime(start.Time)+" (promised)")
	}
	return plain(clockTime(start.Time) + " (estimate)")
}

// printStart says nothing of a start that is not known. subject is such as "Its start".
func printStart(p *page, indent int, subject string, start *advice.Start, now time.Time) {
	if start == nil {
		return
	}
	when := fmt.Sprintf("%s, in %s", clockTime(start.Time), between(now, start.Time))
	if start.Promised {
		p.line(indent, plain(subject+" is "), styled(green, "promised by "+when), plain("."))
	} else {
		p.linef(indent, "%s is estimated at %s.", subject, when)
	}
}
