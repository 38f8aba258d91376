package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// gangOf returns the members name-0, name-1 and so on of a gang without a PodGroup.
func gangOf(name string, minimum, size int, requests string) []Object {
	members := make([]Object, size)
	for i := range members {
		members[i] = Pod(fmt.Sprintf("%s-%d", name, i), requests).InGang(name, minimum)
	}
	return members
}

func gangRefuseBind(names ...string) func(engine.Binding) error {
	return func(b engine.Binding) error {
		if slices.Contains(names, b.Pod.Name) {
			return errors.New("the webhook said no")
		}
		return nil
	}
}

func gangSetPhase(c *Cluster, phase corev1.PodPhase, names ...string) {
	for _, name := range names {
		Edit(c, name, func(pod *corev1.Pod) { pod.Status.Phase = phase })
	}
}

// gangExpectRelease takes empty values to mean that the annotations are absent.
func gangExpectRelease(t *testing.T, member metav1.Object, group, count string) {
	t.Helper()
	for key, want := range map[string]string{
		keys.AnnotationBindGangGroupID:           group,
		keys.AnnotationLegacyBindGangGroupID:     group,
		keys.AnnotationBindGangMemberCount:       count,
		keys.AnnotationLegacyBindGangMemberCount: count,
	} {
		if got := member.GetAnnotations()[key]; got != want {
			t.Errorf("%s: %s is %q, want %q", member.GetName(), key, got, want)
		}
	}
}

func gangExpectStatus(t *testing.T, c *Cluster, name string, want sigsv1alpha1.PodGroupStatus) {
	t.Helper()
	c.Settle()
	got := Get[*sigsv1alpha1.PodGroup](c, name).Status
	got.ScheduleStartTime = nil
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("status of %s (-want +got):\n%s", name, diff)
	}
}

// gangExpectEvent fails unless there is exactly one Warning of that reason.
func gangExpectEvent(t *testing.T, c *Cluster, name, reason, phrase string) {
	t.Helper()
	events := slices.DeleteFunc(c.EventsOf(name), func(event model.Event) bool { return event.Reason != reason })
	if len(events) != 1 || !events[0].Warning || !strings.Contains(events[0].Message, phrase) {
		t.Fatalf("%s: got events %+v, want one Warning %s with %q", name, c.EventsOf(name), reason, phrase)
	}
}

// gangExpectRest fails if anything is written for a long time without changes. It stops short
// of the hour after which a quota's record of use is renewed.
func gangExpectRest(t *testing.T, c *Cluster) {
	t.Helper()
	c.Settle()
	writes, events := c.Writes, len(c.Events)
	c.Advance(55 * time.Minute)
	if c.Writes != writes {
		t.Fatalf("%d writes at rest, with the events %+v", c.Writes-writes, c.Events[events:])
	}
}
