package model

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

func FuzzWindow(f *testing.F) {
	f.Add("2030-01-07T08:00:00Z/2030-01-07T12:00:00Z")
	f.Add(" 2030-01-07t08:00:00.5+02:00 / 9999-12-31T23:59:59Z")
	f.Add("2030-01-07T08:00:00Z/9999-12-31T23:59:59-23:00")
	f.Fuzz(func(t *testing.T, text string) {
		window, err := parseWindow(text)
		if err != nil {
			return
		}
		again, err := parseWindow(FormatTime(window.From) + "/" + FormatTime(window.Until))
		if err != nil || !again.Equal(window) || !window.Covers(window.From) || window.Covers(window.Until) {
			t.Errorf("read %v, and from its own print %v, %v", window, again, err)
		}
	})
}

func FuzzLifetime(f *testing.F) {
	fuzzParser(f, []string{"90m", " 48h ", "0s", "2562047h47m", "1ns", "True"}, func(t *testing.T, in fuzzInput) {
		object := in.pod(keys.AnnotationRunTime, keys.LabelInterruptible)
		// The API server takes no other.
		object.Spec.ActiveDeadlineSeconds = new(max(int64(int32(in.number)), 1))
		pod, started := ParsePod(object), time.Unix(2e9, 0)
		if end := pod.Lifetime.End(started); !end.After(started) || end.After(pod.Lifetime.ForcedEnd(started)) {
			t.Errorf("%+v ends at %v", pod.Lifetime, end)
		}
		if pod.Lifetime.Declared <= 0 && !strings.Contains(pod.Faults.String(), keys.AnnotationRunTime) {
			t.Error("the run time is dropped without a fault")
		}
	})
}

// A message quotes names that users choose, and a promise is read back from it.
func FuzzStartInMessage(f *testing.F) {
	f.Add("Its start is promised by 2030-01-01T00:00:00Z.", uint32(2e9), true)
	f.Add("Its start is estimated at 2030-01-01T00:00:00Z.", uint32(2e9), true)
	f.Add("Its start is promised by 2030-01-01T00:00:00Z.", uint32(2e9), false)
	f.Fuzz(func(t *testing.T, before string, seconds uint32, promised bool) {
		want := Start{At: time.Unix(int64(seconds), 0).UTC(), Promised: promised}
		if got := StartIn(before + " " + want.String()); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func FuzzUsageRecord(f *testing.F) {
	f.Add(`{"quota":"q","since":"2030-01-01T00:00:00Z","at":"2030-01-02T00:00:00+01:00","weightDivisors":{"cpu":1.5},` +
		`"resources":{"cpu":{"using":2,"hours":1e59,"buckets":[[0.123456789,1],[],null,[1e60]]}}}`)
	read := func(text string) *UsageRecord {
		return ParseElasticQuota(&sigsv1alpha1.ElasticQuota{
			ObjectMeta: metav1.ObjectMeta{Name: "q", Annotations: map[string]string{keys.AnnotationQuotaUsage: text}},
		}).Usage
	}
	f.Fuzz(func(t *testing.T, text string) {
		record := read(text)
		if record == nil {
			return
		}
		written := record.Annotation()
		if again := read(written); again == nil || again.Annotation() != written {
			t.Errorf("%s is read back as %+v", written, again)
		}
	})
}

func FuzzReplacements(f *testing.F) {
	f.Add("cpu:example.com/cores, memory:")
	f.Add("memory:storage,storage:memory")
	f.Fuzz(func(t *testing.T, text string) {
		object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{keys.AnnotationReplaceResources: text}}}
		object.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: Resources{"memory": 3, "storage": 4}.List()}}}
		edited, faults := Rewrites{Resources: true}.apply(object)
		var total int64
		for _, quantity := range edited.Spec.Containers[0].Resources.Requests {
			total += quantity.Value()
		}
		if total > 7 || len(faults) > 0 && total != 7 || len(object.Spec.Containers[0].Resources.Requests) != 2 {
			t.Errorf("got %v with the faults %v, from %v", edited.Spec.Containers[0].Resources, faults, object.Spec.Containers[0].Resources)
		}
	})
}
