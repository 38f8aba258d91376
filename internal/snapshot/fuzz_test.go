package snapshot

import (
	"bytes"
	"os"
	"testing"
)

// Whatever can be read can be written in both encodings, and is then read as the same objects.
func FuzzRead(f *testing.F) {
	for _, path := range []string{firstFormat, "testdata/features.yaml"} {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Add([]byte(`{apiVersion: v1, kind: Node, metadata: {name: a, labels: {b: "no"}}, status: {allocatable: {cpu: 1}}}`))
	f.Add([]byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: berth-snapshot}, data: {snapshot.json: '{"format":2,"taken":"2030-01-01T00:00:00Z","berth":{},"unread":[{}]}'}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		first, err := Read("-", bytes.NewReader(text))
		if err != nil || len(first.Objects) == 0 {
			return
		}
		var asJSON, asYAML bytes.Buffer
		check(t, first.WriteJSON(&asJSON))
		check(t, first.WriteYAML(&asYAML))
		var rewritten [2]bytes.Buffer
		for i, written := range []*bytes.Buffer{&asJSON, &asYAML} {
			second, err := Read("-", bytes.NewReader(written.Bytes()))
			if err != nil || len(second.Objects) != len(first.Objects) {
				t.Fatalf("%v, from\n%s", err, written)
			}
			second.Taken, second.Warnings = first.Taken, nil
			check(t, second.WriteJSON(&rewritten[i]))
		}
		if a, b := rewritten[0].String(), rewritten[1].String(); a != b {
			t.Errorf("by way of JSON it is\n%s\nand by way of YAML\n%s", a, b)
		}
	})
}
