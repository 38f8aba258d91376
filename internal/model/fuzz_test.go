package model

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	quotav1alpha1 "github.com/berth/berth/api/quota/v1alpha1"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/internal/otherapis/workloads"
)

// fuzzInput is one text, which goes into every label and annotation that a
// parser reads, and two amounts for its typed fields.
type fuzzInput struct {
	text          string
	first, second corev1.ResourceList
	number        int64
}

func fuzzParser(f *testing.F, seeds []string, parse func(*testing.T, fuzzInput)) {
	numbers := []int64{0, 1, -1, 1500, MaxAmount + 1, math.MaxInt64, math.MinInt64}
	for i, text := range append(seeds, "", " ", "null", "{", "[]", "true", "-1", "99999999999999999999", "\x00\xff", `{"cpu":"1e-999999999"}`) {
		for j, number := range numbers {
			f.Add(text, number, numbers[(i+j)%len(numbers)], int8(i*j%40-9))
		}
	}
	f.Fuzz(func(t *testing.T, text string, first, second int64, scale int8) {
		list := func(value int64) corev1.ResourceList {
			quantity := *resource.NewScaledQuantity(value, resource.Scale(scale))
			return corev1.ResourceList{corev1.ResourceCPU: quantity, corev1.ResourceMemory: quantity, keys.ResourceLegacyBatchCPU: quantity}
		}
		// The fuzzer does not report an input that is merely endless.
		watchdog := time.AfterFunc(time.Minute, func() { panic("a parser hangs on " + text) })
		defer watchdog.Stop()
		parse(t, fuzzInput{text: text, first: list(first), second: list(second), number: first})
	})
}

func (in fuzzInput) meta(names ...string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: "ns", Name: "name", Labels: map[string]string{}, Annotations: map[string]string{}}
	for _, name := range names {
		meta.Labels[name], meta.Annotations[name] = in.text, in.text
	}
	return meta
}

func (in fuzzInput) pod(names ...string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: in.meta(names...), Spec: corev1.PodSpec{Containers: []corev1.Container{
		{Name: "a", Resources: corev1.ResourceRequirements{Requests: in.first, Limits: in.second}},
		{Name: "b", Resources: corev1.ResourceRequirements{Requests: in.second}},
	}}}
}

func fuzzExpectWithin(t *testing.T, limit int64, all ...Resources) {
	t.Helper()
	for i, amounts := range all {
		for name, amount := range amounts {
			if amount < 0 || amount > limit {
				t.Errorf("list %d has %d of %q, want 0 to %d", i, amount, name, limit)
			}
		}
	}
}

func FuzzQuota(f *testing.F) {
	seeds := []string{`{"cpu":"4","memory":"1Gi"}`, `{"cpu":-1}`, `{"cpu":"1e99"}`, `{"memory":1e999999999}`, `["a"," b ","a"]`, " False "}
	fuzzParser(f, seeds, func(t *testing.T, in fuzzInput) {
		object := &sigsv1alpha1.ElasticQuota{
			ObjectMeta: in.meta(keys.LabelQuotaParent, keys.LabelQuotaIsParent, keys.LabelQuotaAllowLentResource, keys.LabelQuotaTreeID,
				keys.AnnotationQuotaSharedWeight, keys.AnnotationQuotaTotalResource, keys.AnnotationQuotaNamespaces,
				keys.AnnotationQuotaMaxStrictCheckResourceKeys, keys.AnnotationQuotaRuntime, keys.AnnotationQuotaUsage),
			Spec:   sigsv1alpha1.ElasticQuotaSpec{Min: in.first, Max: in.second},
			Status: sigsv1alpha1.ElasticQuotaStatus{Used: in.first},
		}
		q := ParseElasticQuota(object)
		fuzzExpectWithin(t, math.MaxInt64, q.Min, q.Max, q.Weight, q.TreeTotal)
		for name, least := range q.Min {
			if least > q.Max[name] {
				t.Errorf("min %s exceeds max %s", q.Min, q.Max)
			}
		}
		if len(q.Max) != len(in.second) || !slices.Equal(q.Weight.Names(), q.Max.Names()) {
			t.Errorf("max %s and weight %s do not both list what the spec does", q.Max, q.Weight)
		}
		// Otherwise each write-back would count as an edit.
		if !q.SameRules(ParseElasticQuota(object)) {
			t.Error("a second reading differs")
		}
	})
}

func FuzzPool(f *testing.F) {
	fuzzParser(f, []string{"0.9", "1e-999", "NaN", "Inf", `["cpu"]`, "h100", keys.RootQuota}, func(t *testing.T, in fuzzInput) {
		meta := in.meta(keys.LabelQuotaTreeID, keys.LabelQuotaIgnoreDefaultTree, keys.AnnotationQuotaResourceKeys)
		object := &quotav1alpha1.ElasticQuotaProfile{ObjectMeta: meta, Spec: quotav1alpha1.ElasticQuotaProfileSpec{
			QuotaName: in.text, ResourceRatio: &in.text, QuotaLabels: meta.Labels,
			NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{in.text: in.text}},
		}}
		p := ParsePool(object)
		if p.Ratio < 0 || p.Ratio > WholePool || p.Root == nil && len(p.Faults.Blocking()) == 0 {
			t.Errorf("got the ratio %d, the root %v and the faults %v", p.Ratio, p.Root, p.Faults)
		}
		if !p.SameRules(ParsePool(object)) {
			t.Error("a second reading differs")
		}
	})
}

func FuzzLoad(f *testing.F) {
	seeds := []string{
		`{"usageThresholds":{"cpu":70},"prodUsageThresholds":{"cpu":101}}`, `{"cpu":50,"memory":-1}`, `{"cpu":"1e30"}`, "koord-mid", "be", "9223372036854775807",
		`{"aggregatedUsage":{"usageThresholds":{"cpu":75},"usageAggregationType":"P95","usageAggregatedDuration":"-5m"}}`,
		`{"resources":{"cpu":"-1"},"reservedCPUs":"0-9999"}`, `{"resources":{"cpu":"1e-999999999"}}`, `{"reservedCPUs":"0-999999999"}`,
	}
	fuzzParser(f, seeds, func(t *testing.T, in fuzzInput) {
		node := ParseNode(&corev1.Node{
			ObjectMeta: in.meta(keys.AnnotationUsageThresholds, keys.AnnotationNodeRawAllocatable, keys.AnnotationNodeReservation, keys.AnnotationMaintenance),
			Status:     corev1.NodeStatus{Allocatable: in.first},
		})
		fuzzExpectWithin(t, MaxAmount, node.Allocatable, node.Load.RawAllocatable)
		fuzzExpectWithin(t, 100, Resources(node.Load.UsageThresholds), Resources(node.Load.ProdUsageThresholds), Resources(node.Load.AggregatedThresholds))

		pod := ParsePod(in.pod(keys.LabelPriorityClass, keys.LabelQoSClass, keys.AnnotationLoadScalingFactors, keys.AnnotationLoadSecondsAfterScheduled))
		fuzzExpectWithin(t, MaxAmount, pod.Requests)
		fuzzExpectWithin(t, math.MaxInt64, pod.Load.ScalingFactors)

		first, second := slov1alpha1.Usage{Resources: in.first}, slov1alpha1.Usage{Resources: in.second}
		metric := ParseNodeMetric(&slov1alpha1.NodeMetric{
			Spec: slov1alpha1.NodeMetricSpec{CollectPolicy: &slov1alpha1.CollectPolicy{ReportIntervalSeconds: &in.number}},
			Status: slov1alpha1.NodeMetricStatus{NodeMetric: &slov1alpha1.NodeMetricInfo{
				NodeUsage: first, SystemUsage: second,
				AggregatedNodeUsages: []slov1alpha1.AggregatedUsage{{Usage: map[slov1alpha1.AggregationType]slov1alpha1.Usage{
					slov1alpha1.AggregationP95: first, slov1alpha1.AggregationType(in.text): second,
				}}},
			}},
		})
		for _, entry := range slices.Concat(pod.Load.Limits, metric.Usage, metric.System, metric.Windows[0].Usage) {
			fuzzExpectWithin(t, MaxAmount, Resources{entry.Name: entry.Amount})
		}
		for _, duration := range []*time.Duration{&node.Load.FilterWindow.Duration, &metric.Interval, pod.Load.AfterScheduled} {
			if duration != nil && *duration < 0 {
				t.Errorf("got the duration %s", duration)
			}
		}
	})
}

func FuzzGang(f *testing.F) {
	seeds := []string{
		" 4 ", "2147483648", "90S", "-1h", "nonstrict", "only-waiting", `["ns/a","ns/b","ns/a"]`, `["a,b/c"]`,
		`{"gatherStrategy":[{"layer":"rack","strategy":"MustGather"}]}`, `[{"topology":"rack","size":8}]`, "example.com/rack",
	}
	fuzzParser(f, seeds, func(t *testing.T, in fuzzInput) {
		settings := []string{
			keys.AnnotationGangWaitingTime, keys.AnnotationGangTotalNumber, keys.AnnotationGangMode, keys.AnnotationGangGroups,
			keys.AnnotationGangMatchPolicy, keys.AnnotationGangNetworkTopologySpec, keys.AnnotationBindGangGroupID, keys.AnnotationBindGangMemberCount,
			keys.AnnotationRequiredDomain, keys.AnnotationPreferredDomain, keys.AnnotationGangNetworkTopologyIndex,
			keys.AnnotationKueueSliceTopology, keys.AnnotationKueueSliceSize, keys.AnnotationKueueSliceConstraints,
		}
		expectSound := func(id GangID, spec *GangSpec) {
			if spec.Min < 0 || spec.Total < spec.Min || spec.WaitTime < 0 ||
				!slices.Contains(spec.Group, id) || !slices.IsSorted(spec.Group) || len(spec.Group) > MaxGangsPerGroup {
				t.Errorf("gang %q is %+v", id, spec)
			}
		}
		group := ParsePodGroup(&sigsv1alpha1.PodGroup{
			ObjectMeta: in.meta(settings...),
			Spec:       sigsv1alpha1.PodGroupSpec{MinMember: int32(in.number), ScheduleTimeoutSeconds: new(int32(in.number))},
		})
		expectSound(group.ID, group.Spec)

		for _, key := range []string{keys.AnnotationGangName, keys.AnnotationGangMinAvailable} {
			object := in.pod(settings...)
			object.Annotations[keys.AnnotationGangName], object.Annotations[keys.AnnotationGangMinAvailable] = "g", "2"
			object.Annotations[key] = in.text
			switch pod := ParsePod(object); {
			case pod.Gang.Spec != nil:
				expectSound(pod.Gang.ID, pod.Gang.Spec)
			case pod.Gang.ID != "" && pod.Gang.BadMin == nil:
				t.Error("the minimum is dropped without a fault")
			}
		}
	})
}

func FuzzOtherGangAPIs(f *testing.F) {
	fuzzParser(f, []string{"a,b", "a/b", "volcano:ns/a", "3"}, func(t *testing.T, in fuzzInput) {
		settings := DefaultSettings("berth")
		for _, names := range [][]string{
			{schedulerplugins.LabelPodGroup}, {volcano.AnnotationGroupName, volcano.KeyRole},
			{workloads.LabelJobSetName, workloads.LabelJobSetAttempt}, {workloads.LabelLWSName, workloads.LabelLWSGroupIndex, workloads.AnnotationLWSSize},
		} {
			object := in.pod(names...)
			object.Annotations[keys.AnnotationGang] = "true"
			pod := settings.ParsePod(object)
			if id := pod.Gang.ID; id == "" && len(pod.Faults.Blocking()) == 0 || id != "" && (id.API() == KoordinatorAPI || id.Object().Namespace != "ns") {
				t.Errorf("with %v it is in gang %q, with faults %v", names, id, pod.Faults)
			}
		}
		count := int32(in.number)
		group := ParseVolcanoPodGroup(&volcano.PodGroup{Spec: volcano.PodGroupSpec{
			MinMember: count, MinTaskMember: map[string]int32{in.text: count, "other": 1}, MinResources: in.first, Queue: in.text,
		}}, nil)
		if spec := group.Spec; spec.Min < 0 || spec.Roles[in.text] > spec.Min {
			t.Errorf("the gang is %+v", spec)
		}
		fuzzExpectWithin(t, MaxAmount, group.Spec.MinResources)
		quota := ParseNamespaceQuota(&schedulerplugins.ElasticQuota{Spec: schedulerplugins.ElasticQuotaSpec{Min: in.first, Max: in.second}})
		fuzzExpectWithin(t, math.MaxInt64, quota.Min, quota.Max, quota.Weight)
	})
}

func FuzzPlaceholder(f *testing.F) {
	seeds := []string{
		`[{"labelSelector":{}}]`, `[{}]`, `[null]`, `[{"object":{"namespace":"other"}}]`, `[{"controller":{"namespace":"other"}}]`,
		`[{"labelSelector":{"matchExpressions":[{"key":"a","operator":"Gt"}]}}]`,
	}
	settings := DefaultSettings("berth")
	stranger := ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "other", OwnerReferences: []metav1.OwnerReference{{}}}})
	fuzzParser(f, seeds, func(t *testing.T, in fuzzInput) {
		object := in.pod(keys.AnnotationReservationOwners, keys.AnnotationReservationCurrentOwner, keys.LabelReservationOrder)
		object.Labels[keys.LabelOperatingMode] = string(keys.OperatingModeReservation)
		pod := settings.ParsePod(object)
		if pod.Placeholder.Reservation.Owners.Match(stranger) {
			t.Errorf("%q lets another namespace in", in.text)
		}
		if blocking := pod.Faults.Blocking().String(); strings.Contains(blocking, keys.AnnotationReservationOwners) {
			t.Errorf("the pod cannot run: %s", blocking)
		}
	})
}

func FuzzReservation(f *testing.F) {
	seeds := []string{
		`{"resources":{"cpu":"8","pods":"3"}}`, `{"resources":{"cpu":"1e-999999999"}}`, `{"resources":{"cpu":"-1e30"}}`, `{"resources":["cpu"]}`,
		`{"reservedCPUs":"0-1"}`, `{"name":"r","uid":"u"}`, `{"resourceNames":["cpu"]}`, "Restricted", "In",
		`{"reservationSelector":{"a":"b"},"tolerations":[{"operator":"exists"}],` +
			`"requiredDuringSchedulingIgnoredDuringExecution":{"reservationSelectorTerms":[{"matchExpressions":[{"key":"a","operator":"Gt"}]}]}}`,
	}
	fuzzParser(f, seeds, func(t *testing.T, in fuzzInput) {
		pod := ParsePod(in.pod(keys.AnnotationReservationAffinity, keys.AnnotationReservationAllocated, keys.AnnotationExactMatchReservation))
		if use := pod.Reservations; !use.Required || use.Affinity == nil && len(pod.Faults.Blocking()) == 0 {
			t.Errorf("the affinity is lost: %+v", use)
		}

		for _, phase := range []schedulingv1alpha1.ReservationPhase{schedulingv1alpha1.ReservationPending, schedulingv1alpha1.ReservationAvailable} {
			standIn := ParseReservation(&schedulingv1alpha1.Reservation{
				ObjectMeta: in.meta(keys.AnnotationReservationResizeAllocatable, keys.AnnotationReservationRestrictedOptions,
					keys.AnnotationNodeReservation, keys.LabelReservationOrder, keys.LabelPriority, keys.AnnotationStartTime),
				Spec: schedulingv1alpha1.ReservationSpec{
					Template:       &corev1.PodTemplateSpec{Spec: in.pod().Spec},
					TTL:            &metav1.Duration{Duration: time.Duration(in.number)},
					AllocatePolicy: schedulingv1alpha1.AllocatePolicyRestricted,
					Taints:         []corev1.Taint{{Effect: corev1.TaintEffect(in.text)}},
					Owners: []schedulingv1alpha1.ReservationOwner{{LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
						{Key: "app", Operator: metav1.LabelSelectorOperator(in.text), Values: []string{in.text}},
					}}}},
				},
				Status: schedulingv1alpha1.ReservationStatus{Phase: phase, NodeName: "n", Allocatable: in.second},
			}, func(string) (int32, bool) { return 0, false })

			r := standIn.Reservation
			fuzzExpectWithin(t, MaxAmount, standIn.Requests, r.Allocatable, r.SetAside)
			for name, amount := range r.SetAside {
				if amount > r.Allocatable[name] {
					t.Errorf("%s is set aside of only %s", r.SetAside, r.Allocatable)
				}
			}
			// The pod has no label app, and only NotIn selects such pods.
			if r.Owners.Match(pod) && !strings.EqualFold(strings.TrimSpace(in.text), string(metav1.LabelSelectorOpNotIn)) {
				t.Errorf("the operator %q lets a stranger in", in.text)
			}
		}
	})
}
