package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/sandbox/manifest"
)

func staged(name, stage string) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s, annotations: {%s: %s}}}\n---\n",
		name, manifest.AnnotationStage, stage)
}

func inStages(t *testing.T, text string) ([]manifest.Stage, error) {
	t.Helper()
	objects, err := manifest.Parse("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return manifest.InStages(objects)
}

func TestStages(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "1:",
		staged("a", `"2"`): "1:2:a",
		staged("a", `"10"`) + staged("a", `" 9 "`) + staged("c", `"1"`) + yamlB: "1:cb9:a10:a",
	} {
		stages, err := inStages(t, text)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, stage := range stages {
			got += fmt.Sprint(stage.Number, ":")
			for _, object := range stage.Objects {
				got += object.GetName()
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadStages(t *testing.T) {
	_, err := inStages(t, staged("a", "last")+staged("b", `"0"`)+staged("c", "2"))
	wantError(t, err, `f: document 1 (line 1): annotation sandbox.berth.dev/stage: must be a whole number`, `document 2 (line 3)`, `document 3 (line 5)`)
}
