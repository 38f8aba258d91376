package e2e

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

func TestVolumesAndDevices(t *testing.T) {
	s := newServer(t)

	s.run(t, "a volume is bound when its first pod is placed", func(t *testing.T, c *cluster) {
		c.startControllers()
		c.addNode("roomy", "64")
		c.addNode("with-disk", "1")
		c.addDelayedClaim("data", "kubernetes.io/no-provisioner")
		c.startBerth()
		c.create(newPod("db", "1").volume("data"))
		c.awaitWaiting("db", unschedulable, "didn't find available persistent volumes to bind")

		c.applyf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  storageClassName: %s
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [with-disk]}]}]}}`, c.namespace)
		c.awaitBoundTo("with-disk", "db")
		claim, err := c.client.CoreV1().PersistentVolumeClaims(c.namespace).Get(t.Context(), "data", metav1.GetOptions{})
		check(t, err)
		if claim.Spec.VolumeName != "disk" {
			t.Errorf("the claim has volume %q, want disk", claim.Spec.VolumeName)
		}
	})

	s.run(t, "a gang whose volume never comes names it and is not scheduled", func(t *testing.T, c *cluster) {
		c.addNode("a", "8")
		c.addDelayedClaim("scratch", "example.com/absent")
		c.addPodGroup("train", 1)
		c.startBerth()
		c.create(newPod("worker", "1").inPodGroup("train").volume("scratch"))
		c.awaitWaiting("worker", "Preparing", "scratch")
		c.requireUnbound("worker")
		if status := c.awaitPodGroup("train", sigsv1alpha1.PodGroupScheduling); status.Scheduled != 0 {
			t.Errorf("the PodGroup counts %d scheduled members, want 0", status.Scheduled)
		}
	})

	s.run(t, "a device serves one claim at a time", func(_ *testing.T, c *cluster) {
		c.addOneDevice("with-gpu", "first", "second")
		c.startControllers()
		c.startBerth()
		c.create(newPod("first", "1").device("first"))
		c.awaitBoundTo("with-gpu", "first")
		c.requireAllocated("first", 1)

		c.create(newPod("second", "1").device("second"))
		c.awaitWaiting("second", unschedulable, "cannot allocate all claims")
		c.remove("first")
		c.awaitBoundTo("with-gpu", "second")
		c.requireAllocated("second", 1)
	})

	s.run(t, "a gang shares a claim that is not allocated yet", func(_ *testing.T, c *cluster) {
		c.addOneDevice("with-gpu", "shared")
		c.startBerth()
		c.create(newPod("worker-0", "1").inGang("train", 2).device("shared"), newPod("worker-1", "1").inGang("train", 2).device("shared"))
		c.awaitBoundTo("with-gpu", "worker-0", "worker-1")
		c.requireAllocated("shared", 2)
	})
}

// addDelayedClaim adds a claim that waits for its first pod. Its class is named after the namespace.
func (c *cluster) addDelayedClaim(name, provisioner string) {
	c.t.Helper()
	c.applyf(`
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: %[1]s}
provisioner: %[2]s
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %[3]s}
spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, c.namespace, provisioner, name)
}

// addOneDevice adds a node with one device, a roomier node with none, and claims for a device.
func (c *cluster) addOneDevice(node string, claims ...string) {
	c.t.Helper()
	c.needs(sinceDRA)
	c.addNode("roomy", "64")
	c.addNode(node, "4")
	c.applyf(`
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {selectors: [{cel: {expression: 'device.driver == "gpu.example.com"'}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: gpus}
spec:
  driver: gpu.example.com
  nodeName: %s
  pool: {name: %s, generation: 1, resourceSliceCount: 1}
  devices: [{name: gpu-0}]`, node, c.namespace)
	for _, claim := range claims {
		c.applyf(`
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: %s}
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}`, claim)
	}
}

func (c *cluster) requireAllocated(name string, users int) {
	c.t.Helper()
	claim, err := c.client.ResourceV1().ResourceClaims(c.namespace).Get(c.t.Context(), name, metav1.GetOptions{})
	check(c.t, err)
	var devices []resourcev1.DeviceRequestAllocationResult
	if claim.Status.Allocation != nil {
		devices = claim.Status.Allocation.Devices.Results
	}
	if len(devices) != 1 || len(claim.Status.ReservedFor) != users {
		c.t.Errorf("claim %s has devices %v and users %v, want 1 and %d", name, devices, claim.Status.ReservedFor, users)
	}
}
