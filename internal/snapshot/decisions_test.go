package snapshot

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/replica"
)

const (
	features = "testdata/features.yaml"
	// wantKey holds a part of a pod's outcome.
	wantKey = "berth.dev/want"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// untrimmed returns the objects of a file as a server would have them.
func untrimmed(t *testing.T, path string) (objects []replica.Object) {
	t.Helper()
	documents, err := document.Reader{MaxBytes: MaxFileBytes}.Load(path)
	check(t, err)
	for _, kind := range kinds.All() {
		for _, d := range documents {
			if kinds.For(d.GroupVersionKind()) == kind {
				result := decodeAny(d)
				check(t, cmp.Or(append(result.unknown, result.err)...))
				objects = append(objects, result.Object)
			}
		}
	}
	admission := NewAdmission(objects)
	for _, object := range objects {
		check(t, admission.Admit(object))
		object.SetUID(cmp.Or(object.GetUID(), types.UID(replica.KeyOf(object).String())))
		object.SetResourceVersion("1")
		if object.GetCreationTimestamp().Time.IsZero() {
			object.SetCreationTimestamp(metav1.NewTime(noon))
		}
	}
	return objects
}

// outcomes runs the engine, and says of each pod that is left where it is or why it waits.
func outcomes(t *testing.T, objects []replica.Object) map[string]string {
	t.Helper()
	cfg, err := config.Default([]string{corev1.DefaultSchedulerName, config.DefaultSchedulerName})
	check(t, err)
	r, err := replica.New(t.Context(), replica.Config{Scheduler: cfg, Clock: clocktesting.NewFakeClock(noon)})
	check(t, err)
	r.Load(objects, nil)
	check(t, r.Drain(t.Context(), func() bool { return false }))
	found := map[string]string{}
	for _, pod := range replica.All[*corev1.Pod](r) {
		outcome := fmt.Sprintf("on %s, nominated to %s.", pod.Spec.NodeName, pod.Status.NominatedNodeName)
		for _, key := range []string{keys.AnnotationDeviceAllocated, keys.AnnotationResourceStatus, keys.AnnotationReservationAllocated} {
			outcome += pod.Annotations[key]
		}
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled {
				outcome += condition.Reason + condition.Message
			}
		}
		found[replica.KeyOf(pod).String()] = outcome
	}
	return found
}

func TestTrimmingChangesNoDecision(t *testing.T) {
	original := untrimmed(t, features)
	want := outcomes(t, original)
	for _, object := range original {
		if key, part := replica.KeyOf(object).String(), object.GetAnnotations()[wantKey]; !strings.Contains(want[key], part) {
			t.Errorf("%s does not test what it should: want %q in %q", key, part, want[key])
		}
	}

	s, err := Of(noon, untrimmed(t, features)...)
	check(t, err)
	var file bytes.Buffer
	check(t, s.WriteJSON(&file))
	if strings.Contains(file.String(), "SECRET") {
		t.Errorf("a secret is kept:\n%s", &file)
	}
	s, err = Read("-", &file)
	check(t, err)
	if diff := gocmp.Diff(want, outcomes(t, s.Objects)); diff != "" {
		t.Errorf("(-original +trimmed):\n%s", diff)
	}
}
