package document

import (
	"slices"
	"strconv"
	"strings"
)

// Escape spells out, as Go does, every character that a terminal would act on rather
// than show, but for those in keep.
func Escape(text string, keep ...rune) string {
	var escaped strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) || slices.Contains(keep, r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}
