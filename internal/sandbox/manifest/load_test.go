package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/sandbox/manifest"
)

const (
	yamlA = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  80: 2024-01-02\n  text: |\n    é\n    ---\n"
	yamlB = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n"
	bodyA = `"metadata": {"name": "a"}, "data": {"80": "2024-01-02", "text": "\u00e9\n---\n"}`
	bodyB = `"metadata": {"name": "b"}`
	typed = `"apiVersion": "v1", "kind": "ConfigMap", `
)

func TestEveryWayOfSavingGivesTheSameObjects(t *testing.T) {
	const clean = yamlA + "---\n" + yamlB
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	const list = "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"List\",\n\t\"items\": [{" + typed + bodyA + "}, {" + typed + bodyB + "}]\n}"
	want := []string{
		`{"apiVersion":"v1","data":{"80":"2024-01-02","text":"é\n---\n"},"kind":"ConfigMap","metadata":{"name":"a"}}` + "\n",
		`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}` + "\n",
	}
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"empty documents": "---\n---\n# nothing\n---\n" + yamlA + "...\n--- # next\n" + yamlB + "---\n",
		"JSON List":       list,
		"JSON with a BOM": "\ufeff" + list,
		"typed list":      `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{` + bodyA + "}, {" + bodyB + "}]}",
		"empty List":      clean + "---\n{apiVersion: v1, kind: List, items: null}",
		"merge key":       yamlA + "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {<<: {name: other}, name: b}",
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := manifest.Parse("f", strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, object := range objects {
				data, err := object.MarshalJSON()
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, string(data))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMistakesAreLocated(t *testing.T) {
	const at = "f.yaml: document 2 (line 5)"
	for name, tc := range map[string]struct{ text, want string }{
		"misspelt field":    {"{apiVersion: v1, kind: Pod, spec: {containers: [{imgae: x}]}}", at + `: unknown field "spec.containers[0].imgae"`},
		"wrong case":        {"{apiVersion: v1, kind: Pod, spec: {nodename: x}}", at + `: unknown field "spec.nodename"`},
		"wrong type":        {"{apiVersion: v1, kind: Pod, spec: {priority: high}}", "spec.priority"},
		"unknown kind":      {"{apiVersion: v1, kind: Pood}", at + `: unknown kind "Pood" in "v1"`},
		"misspelt group":    {"{apiVersion: app/v1, kind: Deployment}", at + `: unknown kind "Deployment" in "app/v1"`},
		"no kind":           {"{apiVersion: v1}", at + ": apiVersion or kind is missing"},
		"no name":           {"{apiVersion: v1, kind: Pod}", at + ": Pod has no metadata.name"},
		"not an object":     {"- a", at + ": not a Kubernetes object"},
		"null item":         {"{apiVersion: v1, kind: List, items: [null]}", at + ", item 1: "},
		"bad item":          {"{apiVersion: v1, kind: List, items: [{" + typed + bodyB + "}, {kind: Pood}]}", at + ", item 2: unknown kind"},
		"misspelt items":    {"{apiVersion: v1, kind: List, itmes: []}", at + `: unknown field "itmes"`},
		"missing separator": {yamlB + yamlB, `line 8: mapping key "apiVersion" already defined at line 5`},
		"syntax":            {"a: b\n\tc: d", "f.yaml: document 2: yaml: line "},
		"too large":         {strings.Repeat("#", manifest.MaxFileBytes), "f.yaml: larger than the limit of 32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := manifest.Parse("f.yaml", strings.NewReader(yamlB+"---\n"+tc.text))
			wantError(t, err, tc.want)
		})
	}
}

func TestFoldersAreReadInOrder(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"b.YML":       {Data: []byte(yamlB)},
		"a/deep.yaml": {Data: []byte(yamlA)},
		"empty.json":  {},
		"named.txt":   {Data: []byte(yamlB)},
		"._b.yaml":    {Data: []byte("junk")},
		".git/x.yaml": {Data: []byte("junk")},
	})
	if err != nil {
		t.Fatal(err)
	}
	objects, err := manifest.Load(dir, filepath.Join(dir, "named.txt"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, object := range objects {
		got = append(got, strings.TrimPrefix(object.Source.File, dir))
	}
	if diff := cmp.Diff([]string{"/a/deep.yaml", "/b.YML", "/named.txt"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryBadPathIsReported(t *testing.T) {
	dir := t.TempDir()
	_, err := manifest.Load(dir, filepath.Join(dir, "missing.yaml"))
	wantError(t, err, "the folder has no .yaml", "missing.yaml: no such file")
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want it to contain %q", err, part)
		}
	}
}
