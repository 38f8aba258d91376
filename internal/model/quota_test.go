package model

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

func quotaList(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(value)
	}
	return list
}

func TestQuotaAmounts(t *testing.T) {
	weightField := AnnotationField(keys.AnnotationQuotaSharedWeight)
	tests := map[string]struct {
		min, max, weight string
		// want is the min, max and weight.
		want     string
		field    string
		blocking bool
	}{
		"plain":            {min: "cpu=1", max: "cpu=2", want: "cpu:1 cpu:2 cpu:2"},
		"legacy name":      {max: "koordinator.sh/batch-cpu=2", want: "<empty> kubernetes.io/batch-cpu:2 kubernetes.io/batch-cpu:2"},
		"weight left out":  {max: "a=2 b=3 c=4", weight: ` {"a":"7","b":0,"d":1} `, want: "<empty> a:2,b:3,c:4 a:7,b:0,c:4"},
		"weights all zero": {max: "cpu=2", weight: `{"cpu":"0"}`, want: "<empty> cpu:2 cpu:2"},
		"weight not JSON":  {max: "cpu=2", weight: `{cpu`, want: "<empty> cpu:2 cpu:2", field: weightField},
		"weight negative":  {max: "cpu=2", weight: `{"cpu":-1}`, want: "<empty> cpu:2 cpu:2", field: weightField},
		"weight exponent":  {max: "cpu=2", weight: `{"cpu":"1e-999999999"}`, want: "<empty> cpu:2 cpu:2", field: weightField},
		"min above max":    {min: "cpu=3", max: "cpu=2", want: "cpu:2 cpu:2 cpu:2", field: "spec.min[cpu]"},
		"min huge":         {min: "cpu=1e999999999", max: "cpu=2", want: "cpu:2 cpu:2 cpu:2", field: "spec.min[cpu]"},
		"min negative":     {min: "cpu=-3", max: "cpu=2", want: "cpu:0 cpu:2 cpu:2", field: "spec.min[cpu]"},
		"min without max":  {min: "memory=1", max: "cpu=2", want: "<empty> cpu:2 cpu:2", field: "spec.min[memory]"},
		"max negative":     {max: "cpu=-2", want: "<empty> cpu:0 cpu:0", field: "spec.max[cpu]", blocking: true},
		"max huge":         {max: "a=1e30", want: "<empty> a:9223372036854775807 a:9223372036854775807", field: "spec.max[a]"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			q := ParseElasticQuota(&sigsv1alpha1.ElasticQuota{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{keys.AnnotationQuotaSharedWeight: test.weight}},
				Spec:       sigsv1alpha1.ElasticQuotaSpec{Min: quotaList(test.min), Max: quotaList(test.max)},
			})
			if got := q.Min.String() + " " + q.Max.String() + " " + q.Weight.String(); got != test.want {
				t.Errorf("min, max and weight = %s, want %s", got, test.want)
			}
			var fields []string
			for _, fault := range q.Faults {
				fields = append(fields, fault.Field)
			}
			if strings.Join(fields, ",") != test.field || (len(q.Faults.Blocking()) > 0) != test.blocking {
				t.Errorf("faults = %+v, want field %q, blocking %t", q.Faults, test.field, test.blocking)
			}
		})
	}
}

func TestQuotaMetadata(t *testing.T) {
	object := &sigsv1alpha1.ElasticQuota{ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{
			keys.LabelQuotaParent: keys.RootQuota, keys.LabelQuotaIsParent: " True", keys.LabelQuotaAllowLentResource: "no",
		},
		Annotations: map[string]string{
			keys.AnnotationQuotaNamespaces: `["b", " a", "b"]`, keys.AnnotationQuotaMaxStrictCheckResourceKeys: "cpu",
		},
	}}
	q := ParseElasticQuota(object)
	if q.Parent != "" || !q.IsParent || !q.Lends || q.StrictMax != nil || len(q.Faults) != 2 {
		t.Errorf("got %+v, want a lending parent at the top with two faults", q)
	}
	if diff := cmp.Diff([]string{"a", "b"}, q.Namespaces); diff != "" {
		t.Error(diff)
	}
}

func TestQuotaBuiltInMayBeBoundless(t *testing.T) {
	q := ParseElasticQuota(&sigsv1alpha1.ElasticQuota{
		ObjectMeta: metav1.ObjectMeta{Name: keys.DefaultQuota},
		Spec:       sigsv1alpha1.ElasticQuotaSpec{Max: boundlessQuota()},
	})
	if q.Max[corev1.ResourceCPU] != math.MaxInt64 || len(q.Faults) > 0 {
		t.Errorf("max = %s, faults = %s", q.Max, q.Faults)
	}
}

func TestQuotaMembership(t *testing.T) {
	for value, want := range map[string]struct {
		nonPreemptible bool
		faults         int
	}{"": {}, "true": {}, "False ": {nonPreemptible: true}, "never": {faults: 1}} {
		pod := ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Labels: map[string]string{keys.LabelQuotaName: "team", keys.LabelQuotaPreemptible: value},
		}})
		if pod.Quota != (QuotaMembership{Name: "team", NonPreemptible: want.nonPreemptible}) ||
			len(pod.Faults) != want.faults || len(pod.Faults.Blocking()) > 0 {
			t.Errorf("%q: got %+v with faults %q, want %+v", value, pod.Quota, pod.Faults, want)
		}
	}
}
