package model

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// reservationFrom parses a valid Reservation of 2 CPUs, with each YAML overlay
// decoded on top of it.
func reservationFrom(t *testing.T, overlays ...string) *Pod {
	t.Helper()
	const base = `{metadata: {name: r, uid: u}, spec: {owners: [{labelSelector: {}}],
  template: {spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}}`
	object := &schedulingv1alpha1.Reservation{}
	for _, text := range append([]string{base}, overlays...) {
		if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
			t.Fatal(err)
		}
	}
	before := object.DeepCopy()
	standIn := ParseReservation(object, func(name string) (int32, bool) { return 700, name == "high" })
	if diff := cmp.Diff(before, object); diff != "" {
		t.Errorf("the object was modified:\n%s", diff)
	}
	return standIn
}

func reservationSpec(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }

func reservationAnnotation(key, value string) string {
	return "metadata: {annotations: {" + key + ": '" + value + "'}}"
}

func reservationLabel(key, value string) string {
	return "metadata: {labels: {" + key + ": '" + value + "'}}"
}

func TestReservationStandIn(t *testing.T) {
	standIn := reservationFrom(t, `
metadata:
  labels: {tier: own}
spec:
  allocatePolicy: " restricted "
  template:
    metadata:
      namespace: team
      labels: {tier: template, app: web, `+keys.LabelReservationIgnored+`: "true"}
      annotations: {`+keys.AnnotationReservationAffinity+`: "{"}
    spec:
      nodeName: wanted
      hostNetwork: true
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}, matchLabelKeys: [app]}]
      containers: [{ports: [{containerPort: 80}], resources: {limits: {cpu: 4, memory: 1Gi, pods: 3}}}]`)
	object, r := standIn.Object, standIn.Reservation
	type facts struct {
		Ref                                       Ref
		Namespace, Tier, Profile, Wanted, Spreads string
		Requests, Allocatable                     string
		Port                                      corev1.ContainerPort
		Use                                       ReservationUse
		Restricted                                []corev1.ResourceName
		Pending, Once                             bool
		Faults                                    Faults
	}
	got := facts{
		standIn.Ref, object.Namespace, object.Labels["tier"], standIn.Profile, object.Spec.NodeName,
		metav1.FormatLabelSelector(object.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector),
		standIn.Requests.String(), r.Allocatable.String(), object.Spec.Containers[0].Ports[0],
		standIn.Reservations, r.Restricted, standIn.Pending(), r.AllocateOnce, standIn.Faults,
	}
	want := facts{
		Ref: Ref{Kind: KindReservation, Name: "r", UID: "u"}, Namespace: "team", Tier: "own",
		Profile: "default-scheduler", Wanted: "wanted", Spreads: "app in (web)",
		Requests: "cpu:2,memory:1Gi", Allocatable: "cpu:2,memory:1Gi,pods:3",
		Port:       corev1.ContainerPort{ContainerPort: 80, HostPort: 80, Protocol: corev1.ProtocolTCP},
		Restricted: []corev1.ResourceName{"cpu", "memory"}, Pending: true, Once: true,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReservationRoom(t *testing.T) {
	const available = "status: {phase: Available, nodeName: n1, allocatable: {cpu: 3}}"
	resize := reservationAnnotation(keys.AnnotationReservationResizeAllocatable, `{"resources":{"memory":"1Gi"}}`)
	for name, test := range map[string]struct {
		overlays   []string
		room, node string
	}{
		"resized":            {[]string{resize}, "cpu:2,memory:1Gi", ""},
		"pod-level limits":   {[]string{reservationSpec("resources: {limits: {cpu: 8, memory: 4Gi}}")}, "cpu:2,memory:4Gi", ""},
		"fixed once placed":  {[]string{resize, available, reservationSpec("overhead: {cpu: 5}")}, "cpu:3", "n1"},
		"template then lost": {[]string{available, "spec: {template: null}"}, "cpu:3", "n1"},
		"ended":              {[]string{available, "status: {phase: Failed}"}, "cpu:2", ""},
	} {
		t.Run(name, func(t *testing.T) {
			standIn := reservationFrom(t, test.overlays...)
			if standIn.Reservation.Allocatable.String() != test.room || standIn.NodeName != test.node {
				t.Errorf("books %v on %q, want %s on %q", standIn.Reservation.Allocatable, standIn.NodeName, test.room, test.node)
			}
			if seen := ParsePod(standIn.Object).Requests; seen.String() != test.room {
				t.Errorf("placement rules see %v, want %s", seen, test.room)
			}
		})
	}
}

func TestReservationPriority(t *testing.T) {
	label := reservationLabel(keys.LabelPriority, " 50 ")
	for want, overlays := range map[int32][]string{
		9:             {label, reservationSpec("priority: 9, priorityClassName: high")},
		700:           {label, reservationSpec("priorityClassName: high")},
		50:            {label, reservationSpec("priorityClassName: missing")},
		math.MaxInt32: nil,
	} {
		if got := reservationFrom(t, overlays...).Priority; got != want {
			t.Errorf("%q: priority %d, want %d", overlays, got, want)
		}
	}
}

func reservationWantFault(t *testing.T, faults Faults, field string, blocking bool) {
	t.Helper()
	if len(faults) != 1 || faults[0].Field != field || faults[0].Blocking != blocking {
		t.Errorf("got %#v, want one fault at %s with blocking %t", faults, field, blocking)
	}
}

func TestReservationFaults(t *testing.T) {
	const spec, required = "spec.template.spec.", "requiredDuringSchedulingIgnoredDuringExecution"
	const resize, options = keys.AnnotationReservationResizeAllocatable, keys.AnnotationReservationRestrictedOptions
	for _, test := range []struct {
		overlay, field string
		blocking       bool
	}{
		{"spec: {template: null}", "spec.template", true},
		{"spec: {template: {metadata: {namespace: a/b}}}", "spec.template.metadata.namespace", true},
		{reservationSpec("containers: []"), spec + "containers", true},
		{reservationSpec("containers: [{resources: {requests: {cpu: -1}}}]"), spec + "containers[*].resources.requests[cpu]", true},
		{reservationSpec("resourceClaims: [{name: gpu}]"), spec + "resourceClaims", true},
		{reservationSpec("priorityClassName: missing"), spec + "priorityClassName", false},
		{
			reservationSpec("affinity: {nodeAffinity: {" + required + ": {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Is}]}]}}}"),
			spec + "affinity.nodeAffinity." + required, true,
		},
		{reservationSpec("affinity: {podAffinity: {" + required + ": [{}]}}"), spec + "affinity.podAffinity." + required + "[0].topologyKey", true},
		{
			reservationSpec("topologySpreadConstraints: [{topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]"),
			spec + "topologySpreadConstraints[0].maxSkew", true,
		},
		{"spec: {owners: []}", "spec.owners", true},
		{"spec: {owners: [{labelSelector: null}]}", "spec.owners[0]", true},
		{"spec: {owners: [{labelSelector: {matchLabels: {a: 'b c'}}}]}", "spec.owners[0].labelSelector", true},
		{"spec: {allocatePolicy: Loose}", "spec.allocatePolicy", true},
		{"spec: {preAllocation: true, allocateOnce: false}", "spec.allocatePolicy", true},
		{"spec: {ttl: -1h}", "spec.ttl", false},
		{"spec: {taints: [{key: a, effect: Never}]}", "spec.taints[0].effect", false},
		{"status: {phase: Available, nodeName: n1, allocatable: {cpu: -1}}", "status.allocatable", true},
		{reservationLabel(keys.LabelReservationOrder, "first"), LabelField(keys.LabelReservationOrder), false},
		{reservationLabel(keys.LabelPriority, "9999999999"), LabelField(keys.LabelPriority), false},
		{reservationLabel(keys.LabelReservationIgnored, "x"), LabelField(keys.LabelReservationIgnored), false},
		{"spec: {template: {" + reservationLabel(keys.LabelReservationIgnored, "x") + "}}", "spec.template." + LabelField(keys.LabelReservationIgnored), false},
		{reservationAnnotation(resize, "{"), AnnotationField(resize), true},
		{reservationAnnotation(resize, `{"resources":{"memory":"1e30"}}`), AnnotationField(resize), true},
		{reservationAnnotation(options, "[]") + "\nspec: {allocatePolicy: Restricted}", AnnotationField(options), true},
		{reservationAnnotation(keys.AnnotationNodeReservation, "{"), AnnotationField(keys.AnnotationNodeReservation), false},
	} {
		t.Run(test.field, func(t *testing.T) {
			reservationWantFault(t, reservationFrom(t, test.overlay).Faults, test.field, test.blocking)
		})
	}
}

func TestReservationUseFaults(t *testing.T) {
	const affinity = keys.AnnotationReservationAffinity
	for _, test := range []struct {
		key, value string
		blocking   bool
	}{
		{affinity, "{", true},
		{affinity, `{"reservationSelector":{"a b":"c"}}`, true},
		{affinity, `{"requiredDuringSchedulingIgnoredDuringExecution":{"reservationSelectorTerms":[{"matchExpressions":[{"key":"a","operator":"In"}]}]}}`, true},
		{affinity, `{"tolerations":[{"operator":"Is"}]}`, true},
		{affinity, `{"tolerations":[{"effect":"Never"}]}`, true},
		{keys.AnnotationExactMatchReservation, `{"resourceNames":"cpu"}`, true},
		{keys.AnnotationReservationAllocated, "r", false},
	} {
		pod := ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{test.key: test.value}}})
		reservationWantFault(t, pod.Faults, AnnotationField(test.key), test.blocking)
	}

	parse := func(key, value string, annotations map[string]string) Faults {
		return ParsePod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: value}, Annotations: annotations}}).Faults
	}
	reservationWantFault(t, parse(keys.LabelOperatingMode, "reservation", nil), AnnotationField(keys.AnnotationReservationOwners), false)
	reservationWantFault(t, parse(keys.LabelReservationIgnored, "yes", nil), LabelField(keys.LabelReservationIgnored), false)
	reservationWantFault(t, parse(keys.LabelReservationIgnored, "True", map[string]string{affinity: ""}), AnnotationField(affinity), true)
}

func TestReservationUseCostsOtherPodsNothing(t *testing.T) {
	other := map[string]string{"app": "web"}
	pod := &Pod{Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: other, Annotations: other}}}
	if allocations := testing.AllocsPerRun(10, pod.parseReservationUse); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
