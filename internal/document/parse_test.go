package document

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func parse(text string) ([]Document, error) {
	return Reader{MaxBytes: 4 * wholeBytes}.Parse("f", strings.NewReader(text))
}

const list = `apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      script: |
        items:
        - not an item

        # nor a comment
    name: a
# a comment
- {apiVersion: v1, kind: Node, metadata: {name: b}}
kind: List
`

func TestLongListIsReadInPiecesWithTheSameResult(t *testing.T) {
	whole, err := parse(list)
	inPieces, piecesErr := parse(list + "#" + strings.Repeat(" ", wholeBytes))
	if err != nil || piecesErr != nil || len(whole) != 2 || !reflect.DeepEqual(whole, inPieces) {
		t.Errorf("whole: %s, %v\nin pieces: %s, %v", whole, err, inPieces, piecesErr)
	}
}

func TestNothingAfterAJSONListIsLost(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod"}`
	const list = `{"apiVersion":"v1","items":[` + pod + `],"kind":"List"}`
	for after, want := range map[string]int{"": 1, "\r\n": 1, pod: 2, "\n" + list: 2, "\n---\n" + pod: 2} {
		if documents, err := parse(list + after); err != nil || len(documents) != want {
			t.Errorf("before %q: got %d documents and %v, want %d", after, len(documents), err, want)
		}
	}
	for _, spoiled := range []string{list + "]", list[:len(list)-1], strings.Replace(list, "]", "", 1)} {
		if _, err := parse(spoiled); err == nil {
			t.Errorf("%s was taken", spoiled)
		}
	}
}

func TestListsNestOnlySoDeep(t *testing.T) {
	for name, list := range map[string][2]string{
		"JSON":                    {`{"apiVersion":"v1","kind":"List","items":[`, "]}"},
		"JSON with the kind last": {`{"apiVersion":"v1","items":[`, `],"kind":"List"}`},
		"typed lists":             {`{"apiVersion":"v1","kind":"PodList","items":[`, "]}"},
		"YAML":                    {"{apiVersion: v1, kind: List, items: [", "]}"},
	} {
		nested := func(depth int) string {
			return strings.Repeat(list[0], depth) + `{"apiVersion": "v1", "kind": "Pod"}` + strings.Repeat(list[1], depth)
		}
		if documents, err := parse(nested(MaxListDepth)); err != nil || len(documents) != 1 {
			t.Errorf("%s at the limit: got %d documents and %v", name, len(documents), err)
		}
		for _, depth := range []int{MaxListDepth + 1, 4000} {
			if _, err := parse(nested(depth)); err == nil || !strings.Contains(err.Error(), "nested deeper than the limit of 4") {
				t.Errorf("%s, %d deep: got %v", name, depth, err)
			}
		}
		if _, err := parse(nested(20_000)); err == nil {
			t.Errorf("%s was taken at a depth that no parser reads", name)
		}
	}
}

func TestMistakesAreLocated(t *testing.T) {
	for text, want := range map[string]string{
		"---\n---\nkind: Pod":      "f: document 2 (line 3): apiVersion or kind is missing",
		"- a":                      "not a Kubernetes object",
		"kind: List\nitems:\n- {}": "f: document 1 (line 3), item 1",
		"kind: List\nitem: []":     `unknown field "item"`,
		"\x1f\x8b\x08\x00":         "unpack it",
		"{\n\n" + strings.Repeat(" ", wholeBytes) + "]": "f: line 3",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{list, `{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{"name":"\ud83d\ude00"}}]}`, "{}{}", "\ufeffa: yes\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lists, rest := cutLists([]byte(text))
		if strings.Count(string(rest), "\n") < strings.Count(text, "\n") {
			t.Errorf("cutting out %v has moved the other lines", lists)
		}
		documents, _ := parse(text)
		for _, d := range documents {
			if d.Kind == "" || !json.Valid(d.JSON) {
				t.Errorf("%s is a %q made of %s", d.Source, d.Kind, d.JSON)
			}
		}
	})
}
