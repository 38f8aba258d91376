package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/berth/berth/internal/document"
)

// style is the parameter of a terminal's graphic rendition.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// span is text in one style. It is the only way onto a page, and is always escaped.
type span struct {
	style style
	text  string
}

func styled(s style, text string) span { return span{s, document.Escape(text)} }
func plain(text string) span           { return styled("", text) }

// page gathers text for one stream.
type page struct {
	w      io.Writer
	colour bool
	text   strings.Builder
}

func newPage(w io.Writer) *page {
	return &page{w: w, colour: isTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func (p *page) line(indent int, spans ...span) {
	line := strings.Repeat(" ", indent)
	for _, s := range spans {
		if p.colour && s.style != "" {
			line += "\x1b[" + string(s.style) + "m" + s.text + "\x1b[0m"
		} else {
			line += s.text
		}
	}
	p.text.WriteString(strings.TrimRight(line, " ") + "\n")
}

func (p *page) linef(indent int, format string, args ...any) {
	p.line(indent, plain(fmt.Sprintf(format, args...)))
}

func (p *page) heading(text string) {
	p.line(0)
	p.line(0, styled(bold, text))
}

// table aligns rows under a header, which may be empty.
func (p *page) table(indent int, header []string, rows [][]span) {
	const gap = 3
	if len(header) > 0 {
		var titles []span
		for _, title := range header {
			titles = append(titles, styled(faint, title))
		}
		rows = append([][]span{titles}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell.text))
		}
	}
	for _, row := range rows {
		var spans []span
		for i, cell := range row {
			spans = append(spans, cell, span{text: strings.Repeat(" ", widths[i]+gap-utf8.RuneCountInString(cell.text))})
		}
		p.line(indent, spans...)
	}
}

func (p *page) flush() error {
	_, err := io.WriteString(p.w, p.text.String())
	return err
}

const (
	itemIndent   = 2
	detailIndent = 5
)
