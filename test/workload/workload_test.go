package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
)

func generate(t *testing.T, name Name, opts Options) *Workload {
	t.Helper()
	w, err := Generate(name, opts)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func countBy(pods []*corev1.Pod, key func(*corev1.Pod) string) map[string]int {
	counts := map[string]int{}
	for _, pod := range pods {
		counts[key(pod)]++
	}
	return counts
}

func label(key string) func(*corev1.Pod) string {
	return func(pod *corev1.Pod) string { return pod.Labels[key] }
}

func requests(pod *corev1.Pod) string {
	list := resourcesOf(&pod.Spec).Requests
	return fmt.Sprint(list.Cpu(), list.Memory())
}

func TestSeedDecidesTheObjects(t *testing.T) {
	for _, name := range slices.DeleteFunc(Names(), func(n Name) bool { return n == Trace }) {
		opts := Options{Nodes: 7, Pods: 23, Seed: 1}
		first := generate(t, name, opts)
		if pods := cmp.Or(map[Name]int{Preemption: 3, Stream: 5}[name], 23); len(first.Nodes) != 7 || len(first.Pods) != pods {
			t.Errorf("%s: got %d nodes and %d pods, want 7 and %d", name, len(first.Nodes), len(first.Pods), pods)
		}
		if !reflect.DeepEqual(first, generate(t, name, opts)) {
			t.Errorf("%s: the same seed gave different objects", name)
		}
		opts.Seed++
		if reflect.DeepEqual(first, generate(t, name, opts)) {
			t.Errorf("%s: another seed gave the same objects", name)
		}
	}
}

func TestDistinctRequests(t *testing.T) {
	for name, want := range map[Name]int{Shapes: 50, Unique: 2000} {
		if got := len(countBy(generate(t, name, Options{Pods: 2000}).Pods, requests)); got != want {
			t.Errorf("%s: %d different requests, want %d", name, got, want)
		}
	}
}

func TestReplicaSetsOwnTheirReplicas(t *testing.T) {
	w := generate(t, ReplicaSets, Options{Pods: 250})
	owned := countBy(w.Pods, func(pod *corev1.Pod) string { return string(metav1.GetControllerOf(pod).UID) })
	if len(w.ReplicaSets) != 100 {
		t.Errorf("%d ReplicaSets, want 100", len(w.ReplicaSets))
	}
	for _, set := range w.ReplicaSets {
		if got, want := owned[string(set.UID)], int(*set.Spec.Replicas); got != want {
			t.Errorf("%s owns %d pods, want %d", set.Name, got, want)
		}
	}
}

func TestAntiAffinityGroupsLeaveSpareNodes(t *testing.T) {
	for group, size := range countBy(generate(t, AntiAffinity, Options{Nodes: 30, Pods: 100}).Pods, label(labelApp)) {
		if size < 2 || size > 15 {
			t.Errorf("%s has %d pods, want 2 to 15", group, size)
		}
	}
}

func TestGangsNeedAllTheirMembers(t *testing.T) {
	w := generate(t, Gangs, Options{Pods: 250})
	mins := map[string]int{}
	for _, group := range w.PodGroups {
		mins[group.Name] = int(group.Spec.MinMember)
	}
	want := map[string]int{"gang-0000": 100, "gang-0001": 100, "gang-0002": 50}
	if members := countBy(w.Pods, label(keys.LabelPodGroup)); !reflect.DeepEqual(members, want) || !reflect.DeepEqual(mins, want) {
		t.Errorf("members %v and mins %v, want both %v", members, mins, want)
	}
}

func TestReservationsHoldEveryPod(t *testing.T) {
	w := generate(t, Reservations, Options{Pods: 1010})
	freeCPU := map[string]int64{}
	for _, reservation := range w.Reservations {
		booked := resourcesOf(&reservation.Spec.Template.Spec).Requests
		freeCPU[reservation.Labels[labelApp]] += booked.Cpu().MilliValue()
	}
	for _, pod := range w.Pods {
		var affinity keys.ReservationAffinity
		if err := json.Unmarshal([]byte(pod.Annotations[keys.AnnotationReservationAffinity]), &affinity); err != nil {
			t.Fatal(err)
		}
		app, wanted := affinity.ReservationSelector[labelApp], resourcesOf(&pod.Spec).Requests
		if freeCPU[app] -= wanted.Cpu().MilliValue(); freeCPU[app] < 0 {
			t.Fatalf("no Reservation has room for %s", pod.Name)
		}
	}
}

func TestQuotasFormATree(t *testing.T) {
	w := generate(t, Quotas, Options{Nodes: 40, Pods: 200})
	if len(w.ElasticQuotas) != 110 || len(w.NodeMetrics) != 40 {
		t.Fatalf("%d quotas and %d NodeMetrics, want 110 and 40", len(w.ElasticQuotas), len(w.NodeMetrics))
	}
	spareMin, podsInLeaves := map[string]int64{}, 0
	pods := countBy(w.Pods, label(keys.LabelQuotaName))
	for _, quota := range w.ElasticQuotas {
		if quota.Labels[keys.LabelQuotaIsParent] == "true" {
			spareMin[quota.Name] += quota.Spec.Min.Cpu().MilliValue()
		} else {
			spareMin[quota.Labels[keys.LabelQuotaParent]] -= quota.Spec.Min.Cpu().MilliValue()
			podsInLeaves += pods[quota.Name]
		}
	}
	for parent, spare := range spareMin {
		if spare < 0 {
			t.Errorf("the mins under %s exceed its own by %dm", parent, -spare)
		}
	}
	if podsInLeaves != 200 {
		t.Errorf("%d pods are in leaf quotas, want 200", podsInLeaves)
	}
}

func TestTraceFiles(t *testing.T) {
	const header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n"
	for name, test := range map[string]struct{ pods, wantErr string }{
		"clean":            {pods: header + "p,500,1024,1,460\n"},
		"saved on Windows": {pods: "\ufeff" + strings.ReplaceAll(header+"p,500,1024,1,460\n\n", "\n", "\r\n")},
		"empty":            {wantErr: "the first columns must be name,"},
		"negative":         {pods: header + "p,500,-1,1,460\n", wantErr: "row 1: memory_mib"},
		"short row":        {pods: header + "p,500\n", wantErr: "line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, content := range map[string]string{traceNodesFile: "sn,cpu_milli,memory_mib,gpu\nn,8000,4096,2\n", tracePodsFile: test.pods} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			w, err := Generate(Trace, Options{TraceDir: dir})
			if test.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), test.wantErr) {
					t.Fatalf("error = %v, want one with %q", err, test.wantErr)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			wanted, offered := resourcesOf(&w.Pods[0].Spec).Requests[ResourceGPU], w.Nodes[0].Status.Allocatable[ResourceGPU]
			if got := fmt.Sprintf("%s, %s of %s GPUs", requests(w.Pods[0]), &wanted, &offered); got != "500m 1Gi, 1 of 2 GPUs" {
				t.Errorf("the pod asks for %s", got)
			}
		})
	}
}
