package placement_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/yaml"

	. "github.com/berth/berth/internal/engine/enginetest"
)

const (
	zone   = "example.com/zone"
	driver = "example.com"
)

func parse[T any](t *testing.T, format string, args ...any) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), object); err != nil {
		t.Fatal(err)
	}
	return object
}

// twoZones has the best node, a, alone in its zone. With 3 CPUs each, it takes two pods, and the others one.
func twoZones() []Object {
	return []Object{Node("a", "cpu=8").Label(zone, "z1"), Node("b", "cpu=4").Label(zone, "z2"), Node("c", "cpu=4").Label(zone, "z2"), Node("d", "cpu=4").Label(zone, "z2")}
}

func gangOf(size int, requests string, edit func(*corev1.Pod)) (members []Object) {
	for i := range size {
		members = append(members, Pod(fmt.Sprint("w-", i), requests).Priority(100).InGang("g", size).With(edit))
	}
	return members
}

func mounting(claim string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: source})
	}
}

func claiming(claim string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: claim, ResourceClaimName: &claim})
	}
}

func selector(key, value string) string {
	return fmt.Sprintf("{nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}", key, value)
}

func storageClass(t *testing.T, provisioner, zones string) Object {
	t.Helper()
	class := parse[storagev1.StorageClass](t, "{metadata: {name: class}, provisioner: %s, volumeBindingMode: WaitForFirstConsumer}", provisioner)
	if zones != "" {
		class.AllowedTopologies = append(class.AllowedTopologies, *parse[corev1.TopologySelectorTerm](t, "matchLabelExpressions: [{key: %s, values: [%s]}]", zone, zones))
	}
	return class
}

func csiNodes(t *testing.T, keys string) (objects []Object) {
	t.Helper()
	for _, node := range twoZones() {
		objects = append(objects, parse[storagev1.CSINode](t, "{metadata: {name: %s}, spec: {drivers: [{name: %s, topologyKeys: [%s]}]}}", node.GetName(), driver, keys))
	}
	return objects
}

func volumeClaim(t *testing.T, name string, mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
	t.Helper()
	return parse[corev1.PersistentVolumeClaim](t, `
metadata: {name: %s, namespace: default}
spec: {storageClassName: class, accessModes: [%s], resources: {requests: {storage: 1Gi}}}`, name, mode)
}

func disk(t *testing.T, name, key, value string) *corev1.PersistentVolume {
	t.Helper()
	return parse[corev1.PersistentVolume](t, `
metadata: {name: %s}
spec: {storageClassName: class, accessModes: [ReadWriteOnce, ReadWriteMany], capacity: {storage: 1Gi}, nodeAffinity: {required: %s}}
status: {phase: Available}`, name, selector(key, value))
}

func boundDisk(t *testing.T, name, key, value string) []Object {
	t.Helper()
	claim, bound := volumeClaim(t, name, corev1.ReadWriteMany), disk(t, name, key, value)
	claim.Spec.VolumeName, claim.Annotations = name, map[string]string{volume.AnnBindCompleted: "yes"}
	bound.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: name}
	return []Object{claim, bound}
}

func deviceClass(t *testing.T, name string) Object {
	t.Helper()
	return parse[resourcev1.DeviceClass](t, `{metadata: {name: %[1]s}, spec: {selectors: [{cel: {expression: 'device.attributes["example.com"].kind == "%[1]s"'}}]}}`, name)
}

// resourceSlice is one of so many in its pool. spec is the rest of its spec, in flow style.
func resourceSlice(t *testing.T, name, pool string, count int, spec string) Object {
	t.Helper()
	return parse[resourcev1.ResourceSlice](t, "{metadata: {name: %s}, spec: {driver: %s, pool: {name: %s, resourceSliceCount: %d}, %s}}", name, driver, pool, count, spec)
}

func resourceClaim(t *testing.T, name, request string) *resourcev1.ResourceClaim {
	t.Helper()
	return parse[resourcev1.ResourceClaim](t, "{metadata: {name: %s, namespace: default}, spec: {devices: {requests: [{name: device, %s}]}}}", name, request)
}

func oneOf(class string) string {
	return fmt.Sprintf("deviceClassName: %s, allocationMode: ExactCount, count: 1", class)
}
