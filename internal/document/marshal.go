package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"

	"sigs.k8s.io/yaml"
)

// Marshal returns JSON that is safe to show in a terminal: every character that
// would not simply be printed is written as an escape. An empty indent gives one line.
func Marshal[T any](value T, indent string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	// YAML parsers take no surrogates, and no terminal acts on what needs them.
	hidden := func(r rune) bool { return r > '~' && !strconv.IsPrint(r) && utf16.RuneLen(r) == 1 }
	plain := bytes.TrimSpace(text.Bytes())
	if !bytes.ContainsFunc(plain, hidden) {
		return plain, nil
	}
	var safe []byte
	for _, r := range string(plain) {
		if hidden(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = append(safe, string(r)...)
		}
	}
	return safe, nil
}

// MarshalYAML is Marshal for YAML.
func MarshalYAML[T any](value T) ([]byte, error) {
	text, err := Marshal(value, "")
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(text)
}
