package kube

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const wholePod = `
metadata:
  annotations: {kept: "yes", kubectl.kubernetes.io/last-applied-configuration: "{}"}
  ownerReferences: [{kind: Job, name: train}]
spec:
  nodeName: a
  imagePullSecrets: [{name: registry}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  initContainers:
  - {name: sidecar, restartPolicy: Always, args: [serve], volumeMounts: [{name: data, bindMountOptions: [noexec]}]}
  containers:
  - name: main
    image: app
    command: [run]
    env: [{name: TOKEN, value: secret}]
    readinessProbe: {tcpSocket: {port: 80}}
    volumeMounts: [{name: data}]
    ports: [{hostPort: 80}]
    restartPolicyRules: [{action: RestartAllContainers}]
    resources: {requests: {cpu: "1"}}
status:
  phase: Running
  podIP: 10.0.0.1
  startTime: "2000-01-01T00:00:00Z"
  conditions: [{type: PodScheduled, status: "True", message: kept}]
  containerStatuses:
  - name: main
    imageID: sha
    allocatedResources: {cpu: "2"}
    resources: {requests: {cpu: "3"}}
    state: {terminated: {message: long, finishedAt: "2000-01-02T00:00:00Z"}}`

const trimmedPod = `
metadata:
  annotations: {kept: "yes"}
  ownerReferences: [{kind: Job, name: train}]
spec:
  nodeName: a
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  initContainers:
  - {name: sidecar, restartPolicy: Always, volumeMounts: [{name: data, bindMountOptions: [noexec]}]}
  containers:
  - name: main
    image: app
    ports: [{hostPort: 80}]
    restartPolicyRules: [{action: RestartAllContainers}]
    resources: {requests: {cpu: "1"}}
status:
  phase: Running
  startTime: "2000-01-01T00:00:00Z"
  conditions: [{type: PodScheduled, status: "True", message: kept}]
  containerStatuses:
  - name: main
    allocatedResources: {cpu: "2"}
    resources: {requests: {cpu: "3"}}
    state: {terminated: {finishedAt: "2000-01-02T00:00:00Z"}}`

func fromYAML[Object any](t *testing.T, document string) *Object {
	t.Helper()
	object := new(Object)
	if err := yaml.UnmarshalStrict([]byte(document), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestPodsAreTrimmedUnlessExtendersReadThem(t *testing.T) {
	for keepWhole, want := range map[bool]string{false: trimmedPod, true: wholePod} {
		pod := fromYAML[corev1.Pod](t, wholePod)
		trimCached(pod, keepWhole)
		if diff := cmp.Diff(fromYAML[corev1.Pod](t, want), pod); diff != "" {
			t.Errorf("keepWhole %t (-want +got):\n%s", keepWhole, diff)
		}
	}
}

func TestTrimNode(t *testing.T) {
	const kept = `allocatable: {cpu: "1"}, images: [{names: [app], sizeBytes: 1}], declaredFeatures: [Feature]`
	node := fromYAML[corev1.Node](t, `status: {`+kept+`, addresses: [{address: a}], conditions: [{type: Ready, status: "True", message: long}]}`)
	TrimNode(node)
	if diff := cmp.Diff(fromYAML[corev1.Node](t, `status: {`+kept+`, conditions: [{type: Ready, status: "True"}]}`), node); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
