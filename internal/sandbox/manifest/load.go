// Package manifest reads Kubernetes objects from files and creates them in a
// cluster. Every error names the file and document that it is about.
package manifest

import (
	"errors"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/document"
)

// MaxFileBytes is the size of the largest file that is read.
const MaxFileBytes = 32 << 20

// Object is a Kubernetes object and where it was read.
type Object struct {
	*unstructured.Unstructured
	Source Source
}

// Source is a place in a file.
type Source = document.Source

func reader() document.Reader { return document.Reader{MaxBytes: MaxFileBytes} }

// Load reads files, and folders as LoadFS does. It reports every bad file.
func Load(paths ...string) ([]Object, error) { return parseAll(reader().Load(paths...)) }

// LoadFS reads the .yaml, .yml and .json files in and below fsys in lexical
// order, skipping hidden files and folders. Messages call the folder name.
func LoadFS(fsys fs.FS, name string) ([]Object, error) { return parseAll(reader().LoadFS(fsys, name)) }

// Parse reads one file of YAML documents or JSON, in UTF-8 or UTF-16, and
// flattens its Lists. Built-in kinds are checked for unknown fields here;
// custom resources are checked by the server, in Apply.
func Parse(name string, r io.Reader) ([]Object, error) { return parseAll(reader().Parse(name, r)) }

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
