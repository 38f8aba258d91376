// Package document reads Kubernetes objects from files as people save them. Every
// error names the file and document that it is about.
package document

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reader reads files. Its methods go on after a mistake, and return all that they
// could read together with every error.
type Reader struct {
	// MaxBytes is the size of the largest file.
	MaxBytes int64
	// Stdin, if set, is the file named "-".
	Stdin io.Reader
}

// Document is one object, as JSON.
type Document struct {
	// TypeMeta is complete, even where JSON leaves it to the List.
	metav1.TypeMeta
	JSON   []byte
	Source Source
}

// Source is a place in a file. Its numbers count from one.
type Source struct {
	File     string
	Document int
	// Line is where the document or item starts, or zero if that is unknown.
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

// Load reads files, and folders as LoadFS does.
func (r Reader) Load(paths ...string) ([]Document, error) {
	var all batch
	for _, name := range paths {
		all.add(r.loadPath(name))
	}
	return all.result()
}

// LoadFS reads the .yaml, .yml and .json files in and below fsys in lexical
// order, skipping hidden files and folders. Messages call the folder name.
func (r Reader) LoadFS(fsys fs.FS, name string) ([]Document, error) {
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
			all.add(r.loadFile(fsys, file, filepath.Join(name, file)))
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

func (r Reader) loadPath(name string) ([]Document, error) {
	if name == "-" && r.Stdin != nil {
		return r.Parse("standard input", r.Stdin)
	}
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
		return r.LoadFS(os.DirFS(name), name)
	}
	if info.Size() > r.MaxBytes {
		return nil, r.tooLarge(name)
	}
	return r.Parse(name, file)
}

func (r Reader) loadFile(fsys fs.FS, file, name string) ([]Document, error) {
	reader, err := fsys.Open(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer func() { _ = reader.Close() }()
	return r.Parse(name, reader)
}

// batch gathers documents and errors, so that one run shows every mistake.
type batch struct {
	documents []Document
	errs      []error
}

func (b *batch) add(documents []Document, err error) {
	b.documents = append(b.documents, documents...)
	if err != nil {
		b.errs = append(b.errs, err)
	}
}

func (b *batch) result() ([]Document, error) { return b.documents, errors.Join(b.errs...) }
