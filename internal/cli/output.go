package cli

import (
	"errors"
	"io"

	"github.com/berth/berth/internal/document"
)

// Report is what -o json and -o yaml print.
type Report[Result any] struct {
	// Kind names the type of Result.
	Kind   string  `json:"kind"`
	Basis  Basis   `json:"basis"`
	Result *Result `json:"result"`
}

// format is the value of --output.
type format string

const (
	asText format = ""
	asJSON format = "json"
	asYAML format = "yaml"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != asJSON && *f != asYAML {
		return errors.New("must be json or yaml")
	}
	return nil
}

func encode[Result any](w io.Writer, f format, report Report[Result]) (err error) {
	var text []byte
	if f == asYAML {
		text, err = document.MarshalYAML(report)
	} else if text, err = document.Marshal(report, "  "); err == nil {
		text = append(text, '\n')
	}
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
