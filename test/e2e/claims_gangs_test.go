package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
)

func TestGangsWithVolumesAndDevices(t *testing.T) {
	s := newServer(t)
	const members = 40

	s.run(t, "a large gang that shares a claim starts at the first try", func(t *testing.T, c *cluster) {
		c.addOneDevice("with-gpu", "shared")
		c.addLinks("with-gpu", members)
		for i := range members {
			c.create(newPod(fmt.Sprint("worker-", i), "0").inGang("train", members).device("shared").device(fmt.Sprint("link-", i)))
		}
		c.startBerth()
		c.requireFirstTry()
		c.requireAllocated("shared", members)
		var links []string
		for i := range members {
			device := c.claim(fmt.Sprint("link-", i)).Status.Allocation.Devices.Results[0]
			if device.Driver != "link.example.com" || slices.Contains(links, device.Device) {
				t.Errorf("claim link-%d has device %s of %s, want a link of its own", i, device.Device, device.Driver)
			}
			links = append(links, device.Device)
		}
	})

	s.run(t, "a large gang that shares a volume starts at the first try", func(_ *testing.T, c *cluster) {
		c.startControllers()
		c.addNode("a", "8")
		c.addDelayedClaim("data", "kubernetes.io/no-provisioner")
		c.addVolume("null")
		for i := range members {
			c.create(newPod(fmt.Sprint("worker-", i), "0").inGang("train", members).volume("data"))
		}
		c.startBerth()
		c.requireFirstTry()
	})

	s.run(t, "so does one whose shared volume has to be provisioned", func(_ *testing.T, c *cluster) {
		c.startControllers()
		c.addNode("a", "8")
		c.addDelayedClaim("scratch", "example.com/absent")
		for i := range members {
			c.create(newPod(fmt.Sprint("worker-", i), "0").inGang("train", members).volume("scratch"))
		}
		c.startBerth()
		c.awaitWaiting("worker-0", "Preparing", "scratch")
		c.addVolume("{name: scratch, namespace: " + c.namespace + "}")
		c.requireFirstTry()
	})

	for name, reached := range map[string]string{"members on two nodes share a new volume": "a, b", "and none is bound if it misses one of them": "a"} {
		s.run(t, name, func(t *testing.T, c *cluster) {
			c.startControllers()
			c.addNode("a", "1")
			c.addNode("b", "1")
			c.applyf(`
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: %[1]s}
provisioner: example.com/absent
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {storageClassName: %[1]s, accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}`, c.namespace)
			c.create(newPod("first", "1").inGang("train", 2).volume("data"), newPod("second", "1").inGang("train", 2).volume("data"))
			c.startBerth()
			c.eventually("the claim has a selected node", func() bool {
				claim, err := c.client.CoreV1().PersistentVolumeClaims(c.namespace).Get(t.Context(), "data", metav1.GetOptions{})
				return err == nil && claim.Annotations["volume.kubernetes.io/selected-node"] == "a"
			})
			c.requireUnbound("first", "second")
			c.applyf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  storageClassName: %[1]s
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  hostPath: {path: /mnt/disk}
  claimRef: {name: data, namespace: %[1]s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[2]s]}]}]}}`, c.namespace, reached)
			if reached != "a" {
				c.requireFirstTry()
				return
			}
			c.awaitWaiting("second", unschedulable, "PersistentVolume's node affinity")
			c.requireUnbound("first", "second")
		})
	}

	for name, crash := range map[string]bool{"a gang that fails frees its devices": false, "even if a crash comes between": true} {
		s.run(t, name, func(_ *testing.T, c *cluster) {
			c.addOneDevice("with-gpu", "gang", "rival")
			c.addDelayedClaim("scratch", "example.com/absent")
			scheduler := c.startBerth()
			c.create(newPod("worker", "1").inGang("train", 2).device("gang"), newPod("store", "1").inGang("train", 2).volume("scratch"))
			c.eventually("the gang has the device", func() bool { return c.claim("gang").Status.Allocation != nil })
			c.create(newPod("rival", "1").device("rival"))
			c.awaitWaiting("rival", unschedulable, "cannot allocate all claims")

			if crash {
				scheduler.Kill()
			}
			c.remove("store")
			if crash {
				c.startBerth()
			}
			c.awaitBoundTo("with-gpu", "rival")
		})
	}

	s.run(t, "a member that is preparing is nominated until its room is given up", func(_ *testing.T, c *cluster) {
		c.addNode("a", "8")
		c.addDelayedClaim("scratch", "example.com/absent")
		c.startBerth()
		c.create(newPod("worker", "1").inGang("train", 2), newPod("store", "1").inGang("train", 2).volume("scratch"))
		c.awaitNominatedFor("a", "worker", "store")
		c.remove("store")
		c.awaitNominatedFor("", "worker")
	})

	s.run(t, "a member beyond the minimum holds nobody up", func(_ *testing.T, c *cluster) {
		c.startControllers()
		c.addNode("a", "8")
		c.addDelayedClaim("scratch", "example.com/absent")
		c.create(newPod("a-slow", "1").inGang("train", 2).volume("scratch"), newPod("b", "1").inGang("train", 2), newPod("c", "1").inGang("train", 2))
		c.startBerth()
		c.awaitBound("b", "c")
		c.create(newPod("late", "1").inGang("train", 2))
		c.awaitBound("late")
		c.awaitWaiting("a-slow", "Preparing", "scratch")
		c.addVolume("{name: scratch, namespace: " + c.namespace + "}")
		c.awaitBound("a-slow")
	})

	s.run(t, "nor does its deletion fail the others", func(t *testing.T, c *cluster) {
		c.startControllers()
		c.addNode("a", "8")
		c.addDelayedClaim("scratch", "example.com/absent")
		c.addDelayedClaim("never", "example.com/absent")
		c.create(newPod("extra", "1").inGang("train", 2).volume("never"), newPod("store", "1").inGang("train", 2).volume("scratch"), newPod("worker", "1").inGang("train", 2))
		c.startBerth()
		c.awaitWaiting("worker", "Preparing")
		c.remove("extra")
		c.requireUnbound("store", "worker")
		c.addVolume("{name: scratch, namespace: " + c.namespace + "}")
		c.requireFirstTry()
		// The count is that of the first plan.
		if released := c.pod("worker").Annotations[keys.AnnotationBindGangMemberCount]; released != "3" {
			t.Errorf("the worker was bound by a plan of %s members, want 3", released)
		}
	})
}

// addLinks adds devices of a second class to a node, and the claims link-0, link-1 and so on for one each.
func (c *cluster) addLinks(node string, count int) {
	c.t.Helper()
	var devices, claims string
	for i := range count {
		devices += fmt.Sprintf("{name: link-%d},", i)
		claims += fmt.Sprintf(`
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: link-%d}
spec: {devices: {requests: [{name: link, exactly: {deviceClassName: link}}]}}`, i)
	}
	c.applyf(`
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: link}
spec: {selectors: [{cel: {expression: 'device.driver == "link.example.com"'}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: links}
spec: {driver: link.example.com, nodeName: %s, pool: {name: links, generation: 1, resourceSliceCount: 1}, devices: [%s]}%s`, node, devices, claims)
}

// addVolume adds a volume of the class of [cluster.addDelayedClaim]. claimRef is in YAML's flow style.
func (c *cluster) addVolume(claimRef string) {
	c.t.Helper()
	c.applyf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec: {storageClassName: %[1]s, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /mnt/disk}, claimRef: %[2]s}`, c.namespace, claimRef)
}

func (c *cluster) claim(name string) *resourcev1.ResourceClaim {
	c.t.Helper()
	claim, err := c.client.ResourceV1().ResourceClaims(c.namespace).Get(c.t.Context(), name, metav1.GetOptions{})
	check(c.t, err)
	return claim
}

// requireFirstTry waits until every pod is bound, and checks that no attempt has failed.
func (c *cluster) requireFirstTry() {
	c.t.Helper()
	pods, err := c.pods().List(c.t.Context(), metav1.ListOptions{})
	check(c.t, err)
	for _, pod := range pods.Items {
		c.awaitEvent(pod.UID, "Normal Scheduled")
		for _, event := range c.events(pod.UID) {
			if event.Type == corev1.EventTypeWarning {
				c.t.Fatalf("pod %s: %s", pod.Name, event.Message)
			}
		}
	}
}

func (c *cluster) awaitNominatedFor(node string, names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.awaitPod(name, fmt.Sprintf("nominated for %q", node), func(pod *corev1.Pod) bool { return pod.Status.NominatedNodeName == node })
	}
}
