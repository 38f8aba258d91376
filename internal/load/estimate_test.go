package load

import (
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func TestEstimates(t *testing.T) {
	settings := defaults()
	settings.AllowPodEstimates = true
	settings.ScalingFactors[gpu] = 50
	settings.Resources = []corev1.ResourceName{cpu, gpu, memory}
	factors := func(value string) podOption { return annotated(keys.AnnotationLoadScalingFactors, value) }
	mid, batch, free := inClass(slov1alpha1.PriorityMid), inClass(slov1alpha1.PriorityBatch), inClass(slov1alpha1.PriorityFree)

	for _, tc := range []struct {
		pod              *model.Pod
		cpu, gpu, memory int64
	}{
		{typicalPod("requests"), 1700, 0, 7 << 30},
		{newPod("limit above request", only(cpu, "1"), limited(only(cpu, "2"))), 1700, 0, 200 << 20},
		{newPod("half rounds up", only(cpu, "10m")), 9, 0, 200 << 20},
		{newPod("batch resource", only(keys.ResourceBatchCPU, "4000")), 3400, 0, 200 << 20},
		{newPod("deprecated batch resource", only(keys.ResourceLegacyBatchCPU, "4000")), 3400, 0, 200 << 20},
		{newPod("mid resource", only(keys.ResourceMidMemory, "10Gi"), mid), 0, 0, 7 << 30},
		{newPod("no requests", nil), 250, 0, 200 << 20},
		{newPod("mid with plain cpu", only(cpu, "4"), mid), 3400, 0, 0},
		{newPod("batch with plain cpu", only(cpu, "4"), batch), 3400, 0, 200 << 20},
		{newPod("free with plain cpu", only(cpu, "4"), free), 3400, 0, 0},
		{newPod("prod with a device", only(gpu, "4"), inClass(slov1alpha1.PriorityProd)), 250, 2, 200 << 20},
		{newPod("batch with a device", only(gpu, "4"), batch), 250, 0, 200 << 20},
		{typicalPod("own factor", factors(`{"cpu":50}`)), 1000, 0, 7 << 30},
		{typicalPod("own factor meets the limit", factors(`{"cpu":300}`), limited(only(cpu, "3"))), 3000, 0, 7 << 30},
		{typicalPod("own factor is huge", factors(`{"memory":9223372036854775807}`)), 1700, 0, model.MaxAmount},
	} {
		got := NewBooks(settings).Demand(tc.pod).estimates
		if want := []int64{tc.cpu, tc.gpu, tc.memory}; !slices.Equal(got, want) {
			t.Errorf("%s: estimated at %v, want %v", tc.pod.Name, got, want)
		}
	}

	if got := NewBooks(defaults()).Demand(typicalPod("p", factors(`{"cpu":1}`))).estimates[0]; got != 1700 {
		t.Errorf("a pod's own factor gave %dm without being allowed, want 1700m", got)
	}
}

func TestWhenAPodSettles(t *testing.T) {
	ago := func(seconds time.Duration) time.Time { return noon().Add(-seconds * time.Second) }
	createdOnNode := func(pod *corev1.Pod) { pod.Spec.NodeName, pod.CreationTimestamp.Time = "n1", ago(60) }
	for _, tc := range []struct {
		pod                              *model.Pod
		afterScheduled, afterInitialized time.Duration
		settled                          bool
	}{
		{pod: typicalPod("one interval ago", placedAt(ago(60))), settled: true},
		{pod: typicalPod("within the interval", placedAt(ago(59)))},
		{pod: typicalPod("being bound")},
		{pod: typicalPod("created on its node", createdOnNode), settled: true},
		{pod: typicalPod("before its deadline", placedAt(ago(119))), afterScheduled: 2 * time.Minute},
		{pod: typicalPod("at its deadline", placedAt(ago(120))), afterScheduled: 2 * time.Minute, settled: true},
		{pod: typicalPod("just initialized", placedAt(ago(600)), since(corev1.PodInitialized, ago(10))), afterInitialized: time.Minute},
		{
			pod:            typicalPod("initialization decides", placedAt(ago(90)), since(corev1.PodInitialized, ago(80))),
			afterScheduled: time.Hour, afterInitialized: time.Minute, settled: true,
		},
		{
			pod:            typicalPod("switched off by the pod", placedAt(ago(90)), annotated(keys.AnnotationLoadSecondsAfterScheduled, "0")),
			afterScheduled: time.Hour, settled: true,
		},
		{
			pod:            typicalPod("left unset by the pod", placedAt(ago(90)), annotated(keys.AnnotationLoadSecondsAfterScheduled, "-1")),
			afterScheduled: time.Hour,
		},
	} {
		settings := defaults()
		settings.AllowPodEstimates = true
		settings.EstimateAfterScheduled, settings.EstimateAfterInitialized = tc.afterScheduled, tc.afterInitialized
		b := booksOf(settings, newReport("n1", list("1", "2Gi"), measuring(tc.pod.Name, slov1alpha1.PriorityProd, only(cpu, "200m"))))
		b.AddPod(0, tc.pod)
		want := int64(1500)
		if tc.settled {
			want = 0
		}
		if got := b.Snapshot()["n1"].Resources[cpu].Unreported; got != want {
			t.Errorf("%s: adds %dm to the report, want %dm", tc.pod.Name, got, want)
		}
	}
}

func TestHugeLimitsDoNotWrapRound(t *testing.T) {
	const pods = 2000
	b := booksOf(defaults(), newReport("n1", list("3", "1Gi")))
	for i := range pods {
		b.AddPod(0, newPod(strconv.Itoa(i), only(cpu, "1m"), limited(only(memory, "7Ei"))))
	}
	small := newPod("small", only(cpu, "1m"))
	wantReason(t, b, 0, small, "node(s) memory usage exceed threshold")
	for i := range pods {
		b.RemovePod(0, newPod(strconv.Itoa(i), nil).UID)
	}
	wantReason(t, b, 0, small, passes)
	wantScores(t, b, small, 79)
}
