package crowd

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/audit"
)

const (
	// dataset names a volume that only one rack reaches, and its claim.
	dataset     = "dataset"
	datasetRack = "rack-0"
	// driver has one device on each node, and a class of its own name.
	driver = "fpga.example.com"
)

func (c *Crowd) furnishVolume() {
	modes, size := []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}, Amounts("storage=1Gi")
	c.create(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: dataset}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: modes, Capacity: size, ClaimRef: &corev1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: dataset},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: rackLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{datasetRack}}},
		}}}},
	}}, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: dataset, Annotations: map[string]string{volume.AnnBindCompleted: "yes"}},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}, VolumeName: dataset},
	})
}

func mountDataset(pod *corev1.Pod) {
	pod.Spec.Volumes = []corev1.Volume{{Name: dataset, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: dataset},
	}}}
}

func (c *Crowd) furnishDevices() {
	c.create(&resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: driver}})
	for i := range poolsOfNodes {
		node := fmt.Sprint("node-", i)
		c.create(&resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: resourcev1.ResourceSliceSpec{
			Driver: driver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1}, Devices: []resourcev1.Device{{Name: "fpga"}},
		}})
	}
}

// claimDevice gives the pod a claim of its own name.
func claimDevice(pod PodBuilder) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "fpga", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: driver}}}
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "fpga", ResourceClaimName: &claim.Name}}
	return claim
}

func (c *Crowd) awayFromVolume(state *audit.Cluster) error {
	for _, pod := range state.Pods {
		if node := c.nodeOf(pod); node != nil && len(pod.Spec.Volumes) > 0 && node.Labels[rackLabel] != datasetRack {
			return fmt.Errorf("pod %s is on node %s, which does not reach its volume", pod.Name, node.Name)
		}
	}
	return nil
}

// wrongDevices finds a device that two claims have, or a bound pod without that of its node.
func (c *Crowd) wrongDevices(state *audit.Cluster) error {
	if !c.Claims {
		return nil
	}
	claimants := map[string]string{}
	for _, claim := range list[resourcev1.ResourceClaim](c) {
		if claim.Status.Allocation == nil {
			continue
		}
		node := claim.Status.Allocation.Devices.Results[0].Pool
		if other := claimants[node]; other != "" {
			return fmt.Errorf("the claims %s and %s both have the device of %s", other, claim.Name, node)
		}
		claimants[node] = claim.Name
	}
	for _, pod := range state.Pods {
		if node := pod.Spec.NodeName; node != "" && len(pod.Spec.ResourceClaims) > 0 && claimants[node] != pod.Name {
			return fmt.Errorf("pod %s is on node %s, whose device its claim does not have", pod.Name, node)
		}
	}
	return nil
}
