package sandbox

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// terminal writes escaped text, and remembers the first failure.
type terminal struct {
	w   io.Writer
	err error
}

func (t *terminal) printf(format string, args ...any) {
	if t.err == nil {
		_, t.err = io.WriteString(t.w, Escape(fmt.Sprintf(format, args...)))
	}
}

// Escape spells out, as Go does, every character that a terminal would act on
// rather than show, except for line ends and tabs.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || strconv.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

// escapeLine also escapes line ends, so that a message cannot pose as a row of the report.
func escapeLine(text string) string {
	return strings.ReplaceAll(Escape(text), "\n", `\n`)
}

func shellQuote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
