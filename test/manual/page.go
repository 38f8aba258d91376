// Package manual reads the project's Markdown pages, so that tests can hold them to what they say.
package manual

import (
	"io/fs"
	"regexp"
	"strings"
)

// Page is one Markdown file.
type Page struct {
	Path   string
	Blocks []Block
	// Prose is the text outside the blocks.
	Prose string
}

// Block is a fenced block of code.
type Block struct{ Language, Text string }

// Step is a command of a console block, and the lines that the page shows below it.
type Step struct {
	Command string
	Output  []string
}

var (
	fence    = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	fileName = regexp.MustCompile(`^# ([\w-]+\.yaml)\n`)
)

// Pages reads every Markdown file outside hidden folders.
func Pages(root fs.FS) ([]Page, error) {
	var pages []Page
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".md"):
			return nil
		}
		text, err := fs.ReadFile(root, path)
		page := Page{Path: path, Prose: fence.ReplaceAllString(string(text), "")}
		for _, match := range fence.FindAllStringSubmatch(string(text), -1) {
			page.Blocks = append(page.Blocks, Block{Language: match[1], Text: match[2]})
		}
		pages = append(pages, page)
		return err
	})
	return pages, err
}

// IsGuide reports whether a reader is meant to follow the page step by step.
func (p Page) IsGuide() bool {
	return strings.HasPrefix(p.Path, "docs/tasks/") || strings.HasPrefix(p.Path, "docs/getting-started/")
}

// Steps returns the commands of the page's console blocks, in order.
func (p Page) Steps() []Step {
	var steps []Step
	for _, block := range p.Blocks {
		if block.Language != "console" {
			continue
		}
		for line := range strings.Lines(block.Text) {
			if command, found := strings.CutPrefix(line, "$ "); found {
				steps = append(steps, Step{Command: strings.TrimSpace(command)})
			} else if len(steps) > 0 && strings.TrimSpace(line) != "" {
				last := &steps[len(steps)-1]
				last.Output = append(last.Output, line)
			}
		}
	}
	return steps
}

// FileName returns the name that a manifest's first line gives it, if any.
func (b Block) FileName() string {
	if match := fileName.FindStringSubmatch(b.Text); match != nil {
		return match[1]
	}
	return ""
}

// Matches reports whether output has the step's lines, in order and perhaps among others.
// An ellipsis stands for any text within a line, and the width of a gap does not matter.
func (s Step) Matches(output string) bool {
	want := s.Output
	for line := range strings.Lines(output) {
		if len(want) > 0 && linePattern(want[0]).MatchString(squeeze(line)) {
			want = want[1:]
		}
	}
	return len(want) == 0
}

func linePattern(line string) *regexp.Regexp {
	wildcards := strings.NewReplacer(" … ", " (.* )?", "… ", "(.* )?", " …", "( .*)?", "…", ".*")
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(squeeze(line))) + "$")
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }
