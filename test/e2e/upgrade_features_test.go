//go:build unix

package e2e

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

const laneLabel = "example.com/lane"

// lane is a feature's own nodes, where one of its jobs runs and the next waits. Where it
// can be, the feature is all that is short, so a scheduler that forgot it would start both.
type lane struct {
	name string
	// nodes has the cpu of each. It is empty if setUp adds one, under the lane's name.
	nodes []string
	setUp func()
	// job returns the pods of a new job.
	job func(name string) []podBuilder

	turn             int
	running, waiting []string
}

func inLane(name string) nodeOption { return func(n *corev1.Node) { n.Labels[laneLabel] = name } }

// open starts a job in each lane, and leaves a second waiting.
func (c *cluster) open(lanes []*lane) {
	c.t.Helper()
	for _, l := range lanes {
		for i, cpu := range l.nodes {
			c.addNode(fmt.Sprint(l.name, "-", i), cpu, inLane(l.name))
		}
		if l.setUp != nil {
			l.setUp()
		}
		if len(l.nodes) == 0 {
			c.labelNode(l.name, laneLabel, l.name)
		}
	}
	// Each kind comes on a watch of its own, and a pod could overtake what limits it.
	c.catchUp()
	for _, l := range lanes {
		c.submit(l)
	}
	c.advance(lanes)
}

func (c *cluster) submit(l *lane) {
	c.t.Helper()
	l.turn++
	l.waiting = nil
	for _, pod := range l.job(fmt.Sprint(l.name, "-", l.turn)) {
		c.createOnceAdmitted(pod.selecting(laneLabel, l.name))
		l.waiting = append(l.waiting, pod.Name)
	}
}

// advance ends the running jobs, sees the waiting ones start, and adds the next.
func (c *cluster) advance(lanes []*lane) {
	c.t.Helper()
	for _, l := range lanes {
		c.remove(l.running...)
	}
	for _, l := range lanes {
		c.awaitBound(l.waiting...)
		l.running = l.waiting
		c.submit(l)
	}
	for _, l := range lanes {
		for _, name := range l.waiting {
			if pod := c.awaitPod(name, "decided", func(pod *corev1.Pod) bool { return isBound(pod) || whyWaiting(pod).Reason != "" }); isBound(pod) {
				c.t.Fatalf("pod %s is bound, though its lane is full", name)
			}
		}
	}
}

// members makes a job of count pods.
func members(count int, pod func(job, name string) podBuilder) func(string) []podBuilder {
	return func(job string) (pods []podBuilder) {
		for i := range count {
			pods = append(pods, pod(job, fmt.Sprint(job, "-", i)))
		}
		return pods
	}
}

// reserveInLane takes more fields of the metadata and of the spec, in YAML's flow style.
func (c *cluster) reserveInLane(name, cpu, metadata, spec string) {
	c.t.Helper()
	c.applyf(`{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: %[1]s, %[3]s}, spec: {
  owners: [{labelSelector: {matchLabels: {owns: %[1]s}}}],
  template: {spec: {schedulerName: berth, nodeSelector: {%[5]s: %[1]s}, containers: [{name: main, resources: {requests: {cpu: %[2]q}}}]}}, %[4]s}}`,
		name, cpu, metadata, spec, laneLabel)
}

// releasedLanes use the features of the last release.
func (c *cluster) releasedLanes() []*lane {
	priority := 0
	return []*lane{
		{name: "plain", nodes: []string{"2"}, job: members(1, func(_, name string) podBuilder { return newPod(name, "2") })},
		{name: "gang", nodes: []string{"2", "1"}, job: members(2, func(job, name string) podBuilder { return newPod(name, "1").inGang(job, 2) })},
		{name: "podgroup", nodes: []string{"3"}, job: members(2, func(job, name string) podBuilder {
			c.addPodGroup(job, 2)
			return newPod(name, "1").inPodGroup(job)
		})},
		{name: "linked", nodes: []string{"3"}, job: members(2, func(job, name string) podBuilder {
			return newPod(name, "1").inGang(name, 1).annotate(keys.AnnotationGangGroups, fmt.Sprintf(`["%[1]s/%[2]s-0", "%[1]s/%[2]s-1"]`, c.namespace, job))
		})},
		{name: "slots", nodes: []string{"1", "1"},
			setUp: func() {
				for _, name := range []string{"slot-0", "slot-1"} {
					c.applyf(`{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: %s, annotations: {%s: slots, %s: "2"}}, spec: {
  allocateOnce: false, owners: [{labelSelector: {matchLabels: {owns: slots}}}],
  template: {spec: {schedulerName: berth, nodeSelector: {%s: slots}, containers: [{name: main, resources: {requests: {cpu: "1"}}}]}}}}`,
						name, keys.AnnotationGangName, keys.AnnotationGangMinAvailable, laneLabel)
				}
				c.awaitReservation("slot-0", schedulingv1alpha1.ReservationAvailable)
				c.awaitReservation("slot-1", schedulingv1alpha1.ReservationAvailable)
			},
			job: members(2, func(_, name string) podBuilder { return newPod(name, "1").owning("slots") })},
		{name: "hold", nodes: []string{"3"}, job: members(2, func(job, name string) podBuilder {
			return newPod(name, "1").inGang(job, 2).annotate(keys.AnnotationGangMode, string(keys.GangModeNonStrict)).
				spec(func(spec *corev1.PodSpec) { spec.ActiveDeadlineSeconds = new(int64(3600)) })
		})},
		// Its running job is a victim that has yet to go, and its waiting job is nominated.
		{name: "preemption", nodes: []string{"2"}, setUp: func() { c.addPriorities(1, 2, 3, 4, 5) },
			job: members(1, func(_, name string) podBuilder {
				priority++
				return newPod(name, "2").priority(priority)
			})},
		{name: "quota", nodes: []string{"8"},
			setUp: func() {
				c.addQuotas(quota{name: "department", min: 1, max: 3, isParent: true}, quota{name: "team", parent: "department", min: 1, max: 8})
			},
			job: members(1, func(_, name string) podBuilder { return newPod(name, "2").inQuota("team") })},
		{name: "reserved", nodes: []string{"3"},
			setUp: func() {
				c.reserveInLane("reserved", "3", "", "allocateOnce: false, allocatePolicy: Restricted")
				c.awaitReservation("reserved", schedulingv1alpha1.ReservationAvailable)
				c.create(newPod("outsider", "1").selecting(laneLabel, "reserved"))
			},
			job: members(1, func(_, name string) podBuilder { return newPod(name, "2").owning("reserved") })},
		{name: "load", setUp: func() { c.addReportedNode("load", "{cpu: 100m, memory: 1Gi}", "{cpu: 100m, memory: 1Gi}") },
			job: members(1, func(_, name string) podBuilder { return newPod(name, "4") })},
		// The node's total would take a third pod, and its cards would not.
		{name: "gpus", setUp: func() { c.addNodeWith(enginetest.GPUs("gpus", 4, "16Gi")) },
			job: members(4, func(_, name string) podBuilder { return podNeeding(name, "koordinator.sh/gpu=60") })},
		{name: "cpus",
			setUp: func() {
				topology := enginetest.Topology("cpus", "cpu=8", "cpu=8")
				topology.SetGroupVersionKind(topologyv1alpha1.GroupVersion.WithKind("NodeResourceTopology"))
				c.applyObjects(topology.NodeResourceTopology)
				c.addNode("cpus", "64")
			},
			job: members(2, func(_, name string) podBuilder { return podNeeding(name, "cpu=6").label(keys.LabelQoSClass, "LSR") })},
		{name: "claim", setUp: func() { c.addOneDevice("claim", "claim-1", "claim-2", "claim-3", "claim-4", "claim-5") },
			job: members(1, func(job, name string) podBuilder { return newPod(name, "1").device(job) })},
		{name: "volume", nodes: []string{"8"},
			setUp: func() {
				c.applyf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOncePod], csi: {driver: disk.example.com, volumeHandle: disk}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {volumeName: disk, storageClassName: "", accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}`)
			},
			job: members(1, func(_, name string) podBuilder { return newPod(name, "1").volume("data") })},
	}
}

// newLanes use features that the last release lacks.
func (c *cluster) newLanes() []*lane {
	return []*lane{
		{name: "volcano", nodes: []string{"2"}, job: members(2, func(job, name string) podBuilder {
			c.addVolcanoPodGroup(job, "minMember: 2")
			return newPod(name, "1").inVolcanoPodGroup(job)
		})},
		{name: "plugins", nodes: []string{"2"}, job: members(2, func(job, name string) podBuilder {
			c.addPluginsPodGroup(job, "minMember: 2")
			return newPod(name, "1").inPluginsPodGroup(job)
		})},
		{name: "block", nodes: []string{"1", "1", "1", "1"},
			setUp: func() {
				c.addTwoSpines()
				for i, block := range []string{"wide", "wide", "left", "right"} {
					c.labelNode(fmt.Sprint("block-", i), spineLabel, "s3")
					c.labelNode(fmt.Sprint("block-", i), blockLabel, block)
				}
			},
			job: members(2, func(job, name string) podBuilder {
				return newPod(name, "1").inGang(job, 2).
					annotate(keys.AnnotationGangNetworkTopologySpec, `{"gatherStrategy":[{"layer":"BlockLayer","strategy":"MustGather"}]}`)
			})},
		{name: "pool", nodes: []string{"2"},
			setUp: func() {
				c.applyf(`{apiVersion: quota.koordinator.sh/v1alpha1, kind: ElasticQuotaProfile, metadata: {name: pool},
  spec: {quotaName: pool, nodeSelector: {matchLabels: {%s: pool}}}}`, laneLabel)
				c.addQuotas(quota{name: "pooled", parent: "pool", min: 2, max: 8})
			},
			job: members(1, func(_, name string) podBuilder { return newPod(name, "2").inQuota("pooled") })},
		// Half of the GPUs stay free, but no virtual function does.
		{name: "wired", setUp: func() { c.addNodeWith(enginetest.WiredGPUs("wired").Functions(1)) },
			job: members(4, func(_, name string) podBuilder {
				return podNeeding(name, "koordinator.sh/rdma=1,nvidia.com/gpu=1").
					annotate(keys.AnnotationDeviceJointAllocate, `{"deviceTypes":["gpu","rdma"],"requiredScope":"SamePCIe"}`).
					annotate(keys.AnnotationDeviceAllocateHint, `{"rdma":{"vfSelector":{}}}`)
			})},
		{name: "timed", nodes: []string{"2"}, job: members(1, func(_, name string) podBuilder {
			return newPod(name, "2").annotate(keys.AnnotationRunTime, "1h").label(keys.LabelInterruptible, "true")
		})},
	}
}

// addNewFixtures uses the new features in which jobs do not take turns.
func (c *cluster) addNewFixtures() {
	c.t.Helper()
	inHours := func(hours time.Duration) string { return model.FormatTime(time.Now().Add(hours * time.Hour)) }
	for _, name := range []string{"booked", "adopting", "placeholder"} {
		c.addNode(name, "4", inLane(name))
	}
	c.addNode("serviced", "4", inLane("serviced"), func(node *corev1.Node) {
		node.Annotations = map[string]string{keys.AnnotationMaintenance: inHours(12) + "/" + inHours(14)}
	})
	c.addNode("job", "24", inLane("job"))

	c.reserveInLane("booked", "4", fmt.Sprintf("annotations: {%s: %q}", keys.AnnotationStartTime, inHours(24)), "ttl: 8h")
	c.awaitReservation("booked", schedulingv1alpha1.ReservationWaiting)
	c.create(newPod("short", "1").selecting(laneLabel, "booked").annotate(keys.AnnotationRunTime, "1h"),
		newPod("endless", "1").selecting(laneLabel, "booked"), newPod("unserviced", "1").selecting(laneLabel, "serviced"))

	c.create(newPod("adopted", "3").owning("adopting").on("adopting"))
	c.reserveInLane("adopting", "4", "", "preAllocation: true, allocateOnce: false, allocatePolicy: Restricted")
	c.awaitOnlyOwner("adopting", "adopted")
	c.create(newPod("unadopted", "1").selecting(laneLabel, "adopting"))

	c.create(newPod("placeholder", "3").selecting(laneLabel, "placeholder").label(keys.LabelOperatingMode, "Reservation").
		annotate(keys.AnnotationReservationOwners, `[{"labelSelector": {"matchLabels": {"owns": "placeholder"}}}]`))
	c.awaitBound("short", "placeholder")
	c.patchPod("placeholder", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`, "status")
	c.create(newPod("successor", "3").selecting(laneLabel, "placeholder").owning("placeholder"))

	c.applyf(gangJob+"\n      nodeSelector: {%s: job}", "job", "", keys.AnnotationGang+`: "true"`, laneLabel)
	c.awaitBound(append(c.awaitMadePods(3), "successor")...)
	c.awaitWaiting("endless", unschedulable, "is booked for Reservation booked")
	c.awaitWaiting("unserviced", unschedulable, "maintenance")
	c.awaitWaiting("unadopted", unschedulable)
}
