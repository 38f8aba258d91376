package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func repository() fs.FS { return os.DirFS("../..") }

func allPages(t *testing.T) []Page {
	t.Helper()
	pages, err := Pages(repository())
	if err != nil || !slices.ContainsFunc(pages, Page.IsGuide) {
		t.Fatalf("found no guide: %v", err)
	}
	return pages
}

func TestMatches(t *testing.T) {
	step := Step{Output: []string{"train-… Running …\n", "train-… Running …\n"}}
	for output, want := range map[string]bool{
		"NAME\ntrain-a  1/1  Running  0\nweb\ntrain-b  1/1  Running\n": true,
		"train-a  1/1  Running  0\n":                                   false,
		"train-a  1/1  Running  0\ntrain-b  0/1  Pending  0\n":         false,
		"old-train-a  1/1  Running  0\ntrain-b  1/1  Running  0\n":     false,
	} {
		if got := step.Matches(output); got != want {
			t.Errorf("got %t for:\n%s", got, output)
		}
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^)\s:]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors names the headings as GitHub does.
func anchors(page Page) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page.Prose, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksResolve(t *testing.T) {
	pages := allPages(t)
	headings, linked := map[string][]string{}, map[string]bool{}
	for _, page := range pages {
		headings[page.Path] = anchors(page)
	}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page.Prose, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page.Path
			if file != "" {
				target = path.Join(path.Dir(page.Path), file)
			}
			if _, err := fs.Stat(repository(), target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page.Path, match[1])
			} else if anchor != "" && !slices.Contains(headings[target], anchor) {
				t.Errorf("%s links to %s, which has no such heading", page.Path, match[1])
			}
			linked[target] = linked[target] || page.Path == "README.md"
		}
	}
	for _, page := range pages {
		if strings.HasPrefix(page.Path, "docs/") && !linked[page.Path] {
			t.Errorf("the README does not list %s", page.Path)
		}
	}
}

func TestNamedExamplesExist(t *testing.T) {
	example := regexp.MustCompile(`\bexamples(/[\w-]+)+(\.\w+)?`)
	for _, page := range allPages(t) {
		text := page.Prose
		for _, block := range page.Blocks {
			text += block.Text
		}
		for _, name := range example.FindAllString(text, -1) {
			if _, err := fs.Stat(repository(), name); err != nil {
				t.Errorf("%s names %s, which does not exist", page.Path, name)
			}
		}
	}
}

// TestGuides in cmd/berth-sandbox runs the steps. This makes sure that they leave no manifest out.
func TestEveryManifestOfAGuideIsRun(t *testing.T) {
	for _, page := range allPages(t) {
		for _, block := range page.Blocks {
			if !page.IsGuide() || block.Language != "yaml" && !strings.Contains(block.Text, "apiVersion:") {
				continue
			}
			name, steps := block.FileName(), page.Steps()
			used := slices.IndexFunc(steps, func(s Step) bool { return name != "" && strings.Contains(s.Command, name) })
			if used < 0 || !slices.ContainsFunc(steps[used:], func(s Step) bool { return len(s.Output) > 0 }) {
				t.Errorf("%s: begin this manifest with `# NAME.yaml`, and use it in a console block that shows the outcome:\n%s", page.Path, block.Text)
			}
		}
	}
}
