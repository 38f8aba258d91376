package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The quantity parser spells every number out, so that "1e-999999999" or a
// million digits would stall it. No real amount comes near these limits.
const (
	maxExponentDigits = 2
	maxNumberDigits   = 64
)

var errQuantity = errors.New("a quantity has an unknown suffix, or too many digits in its number or exponent")

// DecodeJSON is unmarshal, except that a quantity which would stall the decoder
// is an error.
func DecodeJSON[T any](document []byte, into *T, unmarshal func([]byte, any) error) error {
	// Only the decoder knows which values are quantities. It gets a copy in
	// which long numbers are still good as text, but bad as quantities.
	if spoiled := spoilLongNumbers(document); spoiled != nil {
		if err := unmarshal(spoiled, new(T)); errors.Is(err, resource.ErrSuffix) || errors.Is(err, resource.ErrFormatWrong) {
			return errQuantity
		} else if err != nil {
			return err
		}
	}
	return unmarshal(document, into)
}

// spoilLongNumbers returns nil if document has none.
func spoilLongNumbers(document []byte) (spoiled []byte) {
	const overflow = "99999999999999999999"
	copied := 0
	// No run of digits that matters fits between two steps.
	for end := 0; end < len(document); end += maxExponentDigits + 1 {
		if !isDigit(document[end]) {
			continue
		}
		start := end
		for start > 0 && isDigit(document[start-1]) {
			start--
		}
		for end < len(document) && isDigit(document[end]) {
			end++
		}
		var replacement string
		switch digits := end - start; {
		case digits > maxExponentDigits && isExponent(document[:start], document[end:]):
			replacement = overflow
		case digits > maxNumberDigits:
			replacement = "1111e" + overflow
		default:
			continue
		}
		spoiled = append(append(spoiled, document[copied:start]...), replacement...)
		copied = end
	}
	if spoiled == nil {
		return nil
	}
	return append(spoiled, document[copied:]...)
}

// isExponent reports whether the digits between before and after end a number such
// as 1e-999. Most objects have a UID or a hash with the same letters in mid-word.
func isExponent(before, after []byte) bool {
	const signs = "+-"
	before = bytes.TrimRight(before, signs)
	if len(before) == 0 || before[len(before)-1] != 'e' && before[len(before)-1] != 'E' || len(after) > 0 && isInWord(after[0]) {
		return false
	}
	before = bytes.TrimRight(before[:len(before)-1], "0123456789."+signs)
	return len(before) == 0 || !isInWord(before[len(before)-1])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isInWord(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '-' }

// decodeAnnotation decodes a JSON annotation. A blank one leaves into as it is.
func decodeAnnotation[T any](value string, into *T) error {
	if strings.TrimSpace(value) == "" {
		return nil
	}
	return DecodeJSON([]byte(value), into, json.Unmarshal)
}

// unknownField names the first field that T lacks, in an annotation that has been decoded. It
// is empty if there is none.
func unknownField[T any](value string) string {
	err := DecodeJSON([]byte(value), new(T), func(document []byte, into any) error {
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.DisallowUnknownFields()
		return decoder.Decode(into)
	})
	if err == nil {
		return ""
	}
	return fmt.Sprintf("%.100s", strings.TrimPrefix(err.Error(), "json: "))
}
