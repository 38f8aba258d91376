package snapshot

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// The List's first item is a ConfigMap with what no object says.
const (
	headerName = "berth-snapshot"
	headerKey  = "snapshot.json"
	// format is raised when what a snapshot holds changes its meaning. The first has no number.
	format = 2
)

type header struct {
	Format      int          `json:"format"`
	Taken       time.Time    `json:"taken"`
	Berth       *Scheduler   `json:"berth,omitempty"`
	Koordinator *Scheduler   `json:"koordinator,omitempty"`
	Unread      []unreadPart `json:"unread,omitempty"`
	Evictions   []Eviction   `json:"evictions,omitempty"`
	Warnings    []string     `json:"warnings,omitempty"`
}

type unreadPart struct {
	Object   replica.Key `json:"object"`
	Field    string      `json:"field"`
	Problem  string      `json:"problem"`
	Blocking bool        `json:"blocking,omitempty"`
}

func (s *Snapshot) readHeader(configMap *corev1.ConfigMap) error {
	text, found := configMap.Data[headerKey]
	// One that has a namespace comes from a cluster, where anybody may have written it.
	if !found || configMap.Name != headerName || configMap.Namespace != "" {
		return nil
	}
	var h header
	if err := json.Unmarshal([]byte(text), &h); err != nil {
		return fmt.Errorf("data[%s]: %w", headerKey, err)
	}
	if h.Format > format {
		return fmt.Errorf("data[%s]: the snapshot has format %d, which only a later release of berth reads", headerKey, h.Format)
	}
	for _, scheduler := range []*Scheduler{h.Berth, h.Koordinator} {
		if scheduler != nil && h.Format < format {
			scheduler.upgrade()
		}
	}
	s.Taken, s.Berth, s.Koordinator, s.Warnings = h.Taken, h.Berth, h.Koordinator, h.Warnings
	s.Evictions = append(s.Evictions, h.Evictions...)
	for _, part := range h.Unread {
		s.noteUnread(part.Object, append(s.Unread[part.Object], model.Fault{Field: part.Field, Problem: part.Problem, Blocking: part.Blocking}))
	}
	return nil
}

func (s *Snapshot) header() (*corev1.ConfigMap, error) {
	h := header{Format: format, Taken: s.Taken.UTC(), Berth: s.Berth, Koordinator: s.Koordinator, Evictions: s.Evictions, Warnings: s.Warnings}
	for _, key := range slices.SortedFunc(maps.Keys(s.Unread), replica.Key.Compare) {
		for _, fault := range s.Unread[key] {
			h.Unread = append(h.Unread, unreadPart{key, fault.Field, fault.Problem, fault.Blocking})
		}
	}
	text, err := json.Marshal(h)
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: headerName},
		Data:       map[string]string{headerKey: string(text)},
	}, err
}

// WriteJSON writes a List with one object on each line. It is the quickest to read.
func (s *Snapshot) WriteJSON(w io.Writer) error {
	return s.write(w, `{"apiVersion":"v1","kind":"List","items":[`+"\n", ",\n", "\n]}\n", func(object replica.Object) ([]byte, error) {
		return document.Marshal(object, "")
	})
}

// WriteYAML writes a List as kubectl does.
func (s *Snapshot) WriteYAML(w io.Writer) error {
	return s.write(w, "apiVersion: v1\nitems:\n", "", "kind: List\n", func(object replica.Object) ([]byte, error) {
		return document.MarshalYAML([]replica.Object{object})
	})
}

func (s *Snapshot) write(w io.Writer, before, between, after string, encode func(replica.Object) ([]byte, error)) error {
	first, err := s.header()
	if err != nil {
		return err
	}
	objects := append([]replica.Object{first}, s.Objects...)
	items, errs := make([][]byte, len(objects)), make([]error, len(objects))
	document.ForEach(len(objects), func(i int) { items[i], errs[i] = encode(objects[i]) })
	if err := errors.Join(errs...); err != nil {
		return err
	}
	// The writer keeps its first error for Flush.
	buffered := bufio.NewWriter(w)
	for _, item := range items {
		_, _ = buffered.WriteString(before)
		_, _ = buffered.Write(item)
		before = between
	}
	_, _ = buffered.WriteString(after)
	return buffered.Flush()
}

// IsFile reports whether a path is a regular file that [Snapshot.WriteJSON] or [Snapshot.WriteYAML] has written.
func IsFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	// The header comes first. Whoever reads the file whole will meet any error again.
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	return bytes.Contains(start, []byte(`"data":{"`+headerKey)) || bytes.Contains(start, []byte("- apiVersion: v1\n  data:\n    "+headerKey))
}
