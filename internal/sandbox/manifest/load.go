// Package manifest reads Kubernetes objects from files and creates them in a
// cluster. Every error names the file and document that it is about.
package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object is a Kubernetes object and where it was read.
type Object struct {
	*unstructured.Unstructured
	Source Source
}

// Source is a place in a file. Its numbers count from one.
type Source struct {
	File     string
	Document int
	// Line is where the document starts, or zero if it did not parse.
	Line int
	// Item is the position in a List, or zero.
	Item int
}

func (s Source) String() string {
	text := fmt.Sprintf("%s: document %d", s.File, s.Document)
	if s.Line > 0 {
		text += fmt.Sprintf(" (line %d)", s.Line)
	}
	if s.Item > 0 {
		text += fmt.Sprintf(", item %d", s.Item)
	}
	return text
}

// Load reads files, and folders as LoadFS does. It reports every bad file.
func Load(paths ...string) ([]Object, error) {
	var all batch
	for _, name := range paths {
		all.add(loadPath(name))
	}
	return all.result()
}

// LoadFS reads the .yaml, .yml and .json files in and below fsys in lexical
// order, skipping hidden files and folders. Messages call the folder name.
func LoadFS(fsys fs.FS, name string) ([]Object, error) {
	var all batch
	found := false
	err := fs.WalkDir(fsys, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := file != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && isManifest(file):
			found = true
			all.add(loadFile(fsys, file, filepath.Join(name, file)))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if !found {
		return nil, fmt.Errorf("%s: the folder has no .yaml, .yml or .json files", name)
	}
	return all.result()
}

func isManifest(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file)))
}

func loadPath(name string) ([]Object, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return LoadFS(os.DirFS(name), name)
	}
	return Parse(name, file)
}

func loadFile(fsys fs.FS, file, name string) ([]Object, error) {
	reader, err := fsys.Open(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer func() { _ = reader.Close() }()
	return Parse(name, reader)
}

// batch gathers objects and errors, so that one run shows every mistake.
type batch struct {
	objects []Object
	errs    []error
}

func (b *batch) add(objects []Object, err error) {
	b.objects = append(b.objects, objects...)
	if err != nil {
		b.errs = append(b.errs, err)
	}
}

func (b *batch) result() ([]Object, error) {
	if len(b.errs) > 0 {
		return nil, errors.Join(b.errs...)
	}
	return b.objects, nil
}
