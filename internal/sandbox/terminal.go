package sandbox

import (
	"fmt"
	"io"
	"strings"

	"github.com/berth/berth/internal/document"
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

// Escape makes text safe for a terminal, and keeps its line ends and tabs.
func Escape(text string) string { return document.Escape(text, '\n', '\t') }

func shellQuote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
