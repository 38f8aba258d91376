package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// chart packages the chart. `helm package` can neither set a value nor repeat its bytes.
func (r release) chart() ([]byte, error) {
	files, err := readTree(filepath.Join(r.root, "deploy", "chart"), "berth", readable)
	if err != nil {
		return nil, err
	}
	for _, edit := range []struct{ file, key, value string }{
		{"berth/Chart.yaml", "version", r.chartVersion()},
		{"berth/Chart.yaml", "appVersion", r.version},
		{"berth/values.yaml", "  repository", r.name.Context().Name()},
		{"berth/values.yaml", "  tag", r.name.TagStr()},
	} {
		// Editing the line keeps the comments, which `helm show values` prints.
		line := regexp.MustCompile("(?m)^" + edit.key + ": .*$")
		i := slices.IndexFunc(files, func(f file) bool { return f.name == edit.file })
		if i < 0 || len(line.FindAll(files[i].data, -1)) != 1 {
			return nil, fmt.Errorf("the chart's %s must have exactly one line that begins with %q", edit.file, edit.key+":")
		}
		files[i].data = line.ReplaceAllLiteral(files[i].data, []byte(edit.key+": "+strconv.Quote(edit.value)))
	}
	return gzippedTar(files, r.committed)
}

func (r release) chartVersion() string { return strings.TrimPrefix(r.version, "v") }
