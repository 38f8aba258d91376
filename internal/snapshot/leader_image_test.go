package snapshot

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheBerthCommandIsNoScheduler(t *testing.T) {
	for command, want := range map[string]bool{"/berth": false, "/berth-scheduler": true, "/koord-scheduler": true} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: "example.com/berth:v1", Command: []string{command}}}}}
		if got := looksLikeScheduler(pod); got != want {
			t.Errorf("%s looks like a scheduler: %t, want %t", command, got, want)
		}
	}
}
