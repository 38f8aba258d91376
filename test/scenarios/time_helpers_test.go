package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// runningFor is a pod that has just started on a node, and is stopped after so long.
func runningFor(name, requests, node string, limit time.Duration) PodBuilder {
	return Pod(name, requests).On(node).With(startedAgo(0)).With(endingWithin(limit))
}

func withRunTime(runTime string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, keys.AnnotationRunTime, runTime) }
}

func labelledInterruptible(pod *corev1.Pod) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, keys.LabelInterruptible, "true")
}

func madeByJob(name string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: name, UID: types.UID(name), Controller: new(true)}}
	}
}

func promisedBy(after time.Duration) model.Start {
	return model.Start{At: Start().Add(after), Promised: true}
}

func estimatedAt(after time.Duration) model.Start { return model.Start{At: Start().Add(after)} }

// expectStarts checks what the messages of some waiting pods say.
func expectStarts(t *testing.T, c *Cluster, want map[string]model.Start) {
	t.Helper()
	c.Settle()
	waits := c.Waits()
	for name, start := range want {
		wait, waiting := waits[name]
		if got := model.StartIn(wait.Message); !waiting || got != start {
			t.Fatalf("%s says %q, want %q\nplaced: %v", name, wait.Message, start, c.Placements())
		}
	}
}

// expectCause checks why all victims so far were evicted.
func expectCause(t *testing.T, c *Cluster, want policy.Cause) {
	t.Helper()
	for _, eviction := range c.Evictions {
		for _, victim := range eviction.Victims {
			if victim.Cause != want {
				t.Fatalf("%s was evicted by %s, want %s", victim.Pod.Name, victim.Cause, want)
			}
		}
	}
}
