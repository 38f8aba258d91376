package model

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
)

func TestLifetimeIsReadFromSpecAnnotationAndLabel(t *testing.T) {
	type values = map[string]string
	for name, tc := range map[string]struct {
		deadline            *int64
		annotations, labels values
		runTime             time.Duration
		interruptible       bool
		faults              int
	}{
		"nothing":             {},
		"a deadline":          {deadline: new(int64(60)), runTime: time.Minute},
		"an annotation":       {annotations: values{keys.AnnotationRunTime: " 4h "}, runTime: 4 * time.Hour},
		"the shorter of both": {deadline: new(int64(7200)), annotations: values{keys.AnnotationRunTime: "1h"}, runTime: time.Hour},
		"days":                {annotations: values{keys.AnnotationRunTime: "2d"}, faults: 1},
		"no time at all":      {annotations: values{keys.AnnotationRunTime: "0s"}, faults: 1},
		"interruptible":       {labels: values{keys.LabelInterruptible: "True"}, interruptible: true},
		"a wrong word":        {labels: values{keys.LabelInterruptible: "yes"}, faults: 1},
		"protected as well":   {labels: values{keys.LabelInterruptible: "true", keys.LabelDisablePreemptible: "true"}, faults: 1},
	} {
		pod := ParsePod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: tc.annotations, Labels: tc.labels}, Spec: corev1.PodSpec{ActiveDeadlineSeconds: tc.deadline},
		})
		if l := pod.Lifetime; l.RunTime() != tc.runTime || l.Interruptible != tc.interruptible || len(pod.Faults) != tc.faults || len(pod.Faults.Blocking()) > 0 {
			t.Errorf("%s: got %+v, with the faults %v", name, l, pod.Faults)
		}
	}
}

func TestStartIsReadBackFromAMessage(t *testing.T) {
	at := time.Date(2030, time.January, 1, 0, 40, 0, 0, time.UTC)
	for _, start := range []Start{{}, {At: at}, {At: at, Promised: true}} {
		if got := StartIn("It lacks cpu. " + start.String() + " More."); got != start {
			t.Errorf("%q was read as %+v", start, got)
		}
	}
}
