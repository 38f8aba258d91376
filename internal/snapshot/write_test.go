package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/replica"
)

// The first release wrote this file from features.yaml and a scheduler whose file set one arg.
const firstFormat = "testdata/format-1.json"

func TestFirstFormatOpensWhole(t *testing.T) {
	s, err := Read(firstFormat, nil)
	check(t, err)
	documents, err := document.Reader{MaxBytes: MaxFileBytes}.Load(firstFormat)
	check(t, err)
	if len(s.Objects) != len(documents)-1 || len(s.Warnings) > 0 || !s.Taken.Equal(noon) {
		t.Errorf("got %d objects of %d, taken at %v, and the warnings %q", len(s.Objects), len(documents)-1, s.Taken, s.Warnings)
	}
	var stored []replica.Object
	for _, d := range documents[1:] {
		stored = append(stored, decodeAny(d).Object)
	}
	if diff := cmp.Diff(outcomes(t, stored), outcomes(t, s.Objects)); diff != "" {
		t.Errorf("(-stored +opened):\n%s", diff)
	}

	// Under that release such a file had gangs and quotas off. Writing it anew must not change that.
	var rewritten bytes.Buffer
	check(t, s.WriteJSON(&rewritten))
	again, err := Read("-", &rewritten)
	check(t, err)
	for _, scheduler := range []*Scheduler{s.Berth, again.Berth} {
		cfg, err := config.Parse([]byte(scheduler.File))
		check(t, err)
		if p := cfg.Settings.Profiles["berth"]; p.Gangs || p.Quotas || !p.Preempts || cfg.Settings.Preemption.MinRunTime == 0 {
			t.Errorf("the configuration means something else now:\n%s", scheduler.File)
		}
	}
}

func withHeader(text string) *strings.Reader {
	return strings.NewReader(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s: %q}}`, headerName, headerKey, text))
}

func TestFirstFormatKnewNoIsolation(t *testing.T) {
	s, err := Read("-", withHeader(`{"taken": "2030-01-01T12:00:00Z", "berth": {"pod": "a/b", "schedulerNames": ["one", "two"]}}`))
	check(t, err)
	got, err := config.Parse([]byte(s.Berth.File))
	check(t, err)
	want, err := config.Default([]string{"one", "two"})
	check(t, err)
	want.Settings.Quotas.IsolateTenants = false
	if diff := cmp.Diff(want.Settings, got.Settings); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLaterFormatIsRefused(t *testing.T) {
	if _, err := Read("-", withHeader(fmt.Sprintf(`{"format": %d}`, format+1))); err == nil || !strings.Contains(err.Error(), "a later release") {
		t.Errorf("got %v", err)
	}
}

func TestSnapshotFileIsToldFromManifests(t *testing.T) {
	s, err := Read(firstFormat, nil)
	check(t, err)
	var asJSON, asYAML bytes.Buffer
	check(t, errors.Join(s.WriteJSON(&asJSON), s.WriteYAML(&asYAML)))
	for text, want := range map[string]bool{asJSON.String(): true, asYAML.String(): true, "{apiVersion: v1, kind: ConfigMap, metadata: {name: berth-snapshot}}": false} {
		path := filepath.Join(t.TempDir(), "file")
		if check(t, os.WriteFile(path, []byte(text), 0o600)); IsFile(path) != want {
			t.Errorf("want %t for %.200s", want, text)
		}
	}
}
