package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const module = "github.com/berth/berth"

// platform is os/arch, in Go's words.
type platform string

func (p platform) os() string    { return path.Dir(string(p)) }
func (p platform) arch() string  { return path.Base(string(p)) }
func (p platform) isLinux() bool { return p.os() == "linux" }

func (p platform) packages() []string {
	if p.isLinux() {
		return []string{"./cmd/berth", "./cmd/berth-scheduler"}
	}
	return []string{"./cmd/berth"}
}

// env overrides the builder's own settings, which would change the programs.
func (p platform) env() []string {
	return []string{
		"CGO_ENABLED=0", "GOOS=" + p.os(), "GOARCH=" + p.arch(), "GOAMD64=v1", "GOARM64=v8.0",
		"GOFLAGS=-buildvcs=false", "GOWORK=off",
	}
}

// compile returns a platform's programs, and the licences that must go with them.
func (r release) compile(ctx context.Context, p platform) ([]file, error) {
	dir, err := os.MkdirTemp("", "berth-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	fmt.Fprintln(os.Stderr, "Building for", p)
	build := []string{"build", "-trimpath", "-ldflags", "-s -w -X " + module + "/internal/version.stamp=" + r.version, "-o", dir}
	if _, err := r.output(ctx, p.env(), "go", append(build, p.packages()...)...); err != nil {
		return nil, err
	}
	programs, err := readTree(dir, "", executable)
	if err != nil {
		return nil, err
	}
	licences, err := r.licences(ctx, p)
	return append(programs, licences...), err
}

var licencePattern = regexp.MustCompile(`(?i)^(licen[cs]e|notice|copying|patents)([.-].*)?$`)

// licences returns those of every module that the programs link, Berth included.
func (r release) licences(ctx context.Context, p platform) ([]file, error) {
	list := []string{"list", "-deps", "-f", "{{with .Module}}{{.Path}} {{.Dir}}{{end}}"}
	output, err := r.output(ctx, p.env(), "go", append(list, p.packages()...)...)
	if err != nil {
		return nil, err
	}
	var files []file
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(output, "\n"))) {
		linked, dir, _ := strings.Cut(line, " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !licencePattern.MatchString(entry.Name()) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, file{name: path.Join("licenses", linked, entry.Name()), mode: readable, data: text})
		}
	}
	return files, nil
}
