package snapshot

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/model"
)

// sampleOf names a file that the first release with that format wrote. Never edit one.
func sampleOf(format int) string { return fmt.Sprintf("testdata/format-%d.json", format) }

func TestEveryFormatHasASampleThatOpensWhole(t *testing.T) {
	for number := 1; number <= format; number++ {
		s, err := Read(sampleOf(number), nil)
		check(t, err)
		documents, err := document.Reader{MaxBytes: MaxFileBytes}.Load(sampleOf(number))
		check(t, err)
		if len(s.Objects) != len(documents)-1 || len(s.Unread) > 0 || len(s.Warnings) > 0 {
			t.Errorf("format %d: got %d objects of %d, the unread fields %v and the warnings %q", number, len(s.Objects), len(documents)-1, s.Unread, s.Warnings)
		}
	}
}

// The sample is of the upgrade test's cluster, so it also has what that release's scheduler stored.
func TestSecondFormatKeepsWhatTheSchedulerRecorded(t *testing.T) {
	s, err := Read(sampleOf(2), nil)
	check(t, err)
	got := map[string]string{"evictions": fmt.Sprint(len(s.Evictions))}
	for _, object := range s.Objects {
		switch o := object.(type) {
		case *corev1.Pod:
			got["held for "+o.Name], got["nominated for "+o.Name] = model.HeldNode(o), model.Nomination(o)
		case *schedulingv1alpha1.Reservation:
			got["booked for "+o.Name] = model.ParseReservation(o, func(string) (int32, bool) { return 0, false }).BookedOn()
		case *sigsv1alpha1.ElasticQuota:
			if record := model.ParseElasticQuota(o).Usage; record != nil {
				got["used by "+o.Name] = fmt.Sprint(record.Resources[corev1.ResourceCPU].Using, " since ", model.FormatTime(record.Since))
			}
		}
	}
	for what, want := range map[string]string{
		"evictions":                    "2",
		"held for hold-3-0":            "hold-0",
		"nominated for hold-3-0":       "",
		"nominated for preemption-3-0": "preemption-0",
		"booked for booked":            "booked",
		"used by team":                 "2 since 2026-12-31T07:25:24Z",
	} {
		if got[what] != want {
			t.Errorf("%s: got %q, want %q", what, got[what], want)
		}
	}
}
