package model

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

func gangPod(labels, annotations map[string]string) *Pod {
	return ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "p", Labels: labels, Annotations: annotations}})
}

func gangOfTwo() *GangSpec {
	return &GangSpec{Min: 2, Total: 2, Mode: keys.GangModeStrict, Group: []GangID{"ns/a"}}
}

func TestGangMembership(t *testing.T) {
	for name, test := range map[string]struct {
		labels, annotations map[string]string
		want                GangMembership
	}{
		"no name": {annotations: map[string]string{keys.AnnotationGangName: " ", keys.AnnotationGangMinAvailable: "x"}},
		"no min": {
			annotations: map[string]string{keys.AnnotationGangName: "a"},
			want:        GangMembership{ID: "ns/a"},
		},
		"the PodGroup label wins and ignores settings": {
			labels:      map[string]string{keys.LabelPodGroup: "a", keys.LabelPodGroupName: "b"},
			annotations: map[string]string{keys.AnnotationGangName: "c", keys.AnnotationGangMinAvailable: "x"},
			want:        GangMembership{ID: "ns/a", NeedsPodGroup: true},
		},
		"older labels beat annotations": {
			labels:      map[string]string{keys.LabelPodGroupName: "a", keys.LabelPodGroupMinAvailable: "2"},
			annotations: map[string]string{keys.AnnotationGangName: "c", keys.AnnotationGangMinAvailable: "5"},
			want:        GangMembership{ID: "ns/a", Spec: gangOfTwo()},
		},
		"every setting, untidily": {
			annotations: map[string]string{
				keys.AnnotationGangName:                  " a\n",
				keys.AnnotationGangMinAvailable:          " 2 ",
				keys.AnnotationGangTotalNumber:           "4\r\n",
				keys.AnnotationGangMode:                  "nonstrict",
				keys.AnnotationGangWaitingTime:           " 90S",
				keys.AnnotationPodGroupMatchPolicy:       "Only-Waiting ",
				keys.AnnotationGangGroups:                ` ["z/b", " x/c", "z/b"]`,
				keys.AnnotationLegacyBindGangGroupID:     "ns/a,x/c,z/b",
				keys.AnnotationLegacyBindGangMemberCount: "6",
			},
			want: GangMembership{
				ID: "ns/a",
				Spec: &GangSpec{
					Min: 2, Total: 4, Mode: keys.GangModeNonStrict, WaitTime: 90 * time.Second,
					Policy: MatchOnlyWaiting, Group: []GangID{"ns/a", "x/c", "z/b"},
				},
				Release: GangRelease{Group: "ns/a,x/c,z/b", Size: 6},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := gangPod(test.labels, test.annotations)
			if diff := cmp.Diff(test.want, pod.Gang); diff != "" || len(pod.Faults) > 0 {
				t.Errorf("faults %v, membership (-want +got):\n%s", pod.Faults, diff)
			}
		})
	}
}

func TestGangBadValues(t *testing.T) {
	var crowd []string
	for i := range MaxGangsPerGroup {
		crowd = append(crowd, fmt.Sprint("ns/g", i))
	}
	tooMany, err := json.Marshal(crowd)
	if err != nil {
		t.Fatal(err)
	}
	const (
		defaulted = iota
		undefined
		blocked
	)
	for _, test := range []struct {
		key, value string
		outcome    int
	}{
		{keys.AnnotationGangName, "a,b", blocked},
		{keys.AnnotationGangName, strings.Repeat("a", maxGangName+1), blocked},
		{keys.AnnotationGangMinAvailable, "", undefined},
		{keys.AnnotationGangMinAvailable, "-1", undefined},
		{keys.AnnotationGangMinAvailable, "2.5", undefined},
		{keys.AnnotationGangMinAvailable, "2147483648", undefined},
		{keys.AnnotationGangTotalNumber, "1", defaulted},
		{keys.AnnotationGangTotalNumber, "many", defaulted},
		{keys.AnnotationGangWaitingTime, "30", defaulted},
		{keys.AnnotationGangWaitingTime, "-1s", defaulted},
		{keys.AnnotationGangMode, strings.Repeat("x", 10000), defaulted},
		{keys.AnnotationGangMatchPolicy, "always", defaulted},
		{keys.AnnotationGangGroups, "ns/a,ns/b", defaulted},
		{keys.AnnotationGangGroups, `["ns/b","c"]`, defaulted},
		{keys.AnnotationGangGroups, `["ns/b,ns/c"]`, defaulted},
		{keys.AnnotationGangGroups, string(tooMany), blocked},
		{keys.AnnotationGangNetworkTopologySpec, `{"gatherStrategy":[{"strategy":"PreferGather"},{"strategy":"mustgather"}]}`, blocked},
		{keys.AnnotationGangNetworkTopologySpec, `{"gatherStrategy":`, blocked},
	} {
		t.Run(fmt.Sprintf("%s=%.30s", test.key, test.value), func(t *testing.T) {
			annotations := map[string]string{keys.AnnotationGangName: "a", keys.AnnotationGangMinAvailable: "2"}
			annotations[test.key] = test.value
			pod := gangPod(nil, annotations)
			if len(pod.Faults) != 1 {
				t.Fatalf("faults = %v, want one", pod.Faults)
			}
			fault := pod.Faults[0]
			if fault.Field != AnnotationField(test.key) || fault.Blocking != (test.outcome == blocked) || len(fault.Problem) > 200 {
				t.Errorf("fault = %#v", fault)
			}
			if test.outcome == defaulted && !cmp.Equal(gangOfTwo(), pod.Gang.Spec) {
				t.Errorf("spec = %+v, want the defaults", pod.Gang.Spec)
			}
			if want := (GangMembership{ID: "ns/a", BadMin: &fault}); test.outcome == undefined && !cmp.Equal(want, pod.Gang) {
				t.Errorf("membership = %+v, want no spec", pod.Gang)
			}
		})
	}
}

func TestGangPodGroup(t *testing.T) {
	object := &sigsv1alpha1.PodGroup{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a"},
		Spec:       sigsv1alpha1.PodGroupSpec{MinMember: 2, ScheduleTimeoutSeconds: new(int32(30))},
	}
	want := gangOfTwo()
	want.WaitTime = 30 * time.Second
	if pg := ParsePodGroup(object); pg.ID != "ns/a" || !cmp.Equal(want, pg.Spec) || pg.Faults != nil {
		t.Errorf("got %s %+v %v, want %+v", pg.ID, pg.Spec, pg.Faults, want)
	}

	object.Spec.ScheduleTimeoutSeconds = new(int32(-1))
	object.Annotations = map[string]string{keys.AnnotationGangNetworkTopologySpec: `{"gatherStrategy":[{"strategy":"MustGather"}]}`}
	pg := ParsePodGroup(object)
	if len(pg.Faults) != 2 || pg.Faults[0].Field != "spec.scheduleTimeoutSeconds" || !cmp.Equal(pg.Faults[1:], pg.Spec.Blocking) {
		t.Errorf("faults = %v, of which %v block; want a warning for the timeout and a block for the topology", pg.Faults, pg.Spec.Blocking)
	}
}

func TestGangCostsOtherPodsNoAllocation(t *testing.T) {
	pod := gangPod(map[string]string{"app": "web"}, map[string]string{"note": "none"})
	if allocations := testing.AllocsPerRun(10, pod.parseGang); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
