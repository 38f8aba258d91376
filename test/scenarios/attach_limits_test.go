package scenarios

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

const tooManyVolumes = "exceed max volume count"

func mounting(name string, source corev1.VolumeSource) PodBuilder {
	return Pod(name, "cpu=1").With(func(pod *corev1.Pod) { pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}} })
}

func ebsVolume(id string) corev1.VolumeSource {
	return corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: id}}
}

func TestANodeTakesNoMoreInTreeDisksThanItCanAttach(t *testing.T) {
	for limit, disk := range map[string]func(id string) corev1.VolumeSource{
		"aws-ebs": ebsVolume,
		"gce-pd": func(id string) corev1.VolumeSource {
			return corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: id}}
		},
		"azure-disk": func(id string) corev1.VolumeSource {
			return corev1.VolumeSource{AzureDisk: &corev1.AzureDiskVolumeSource{DiskName: id}}
		},
		"cinder": func(id string) corev1.VolumeSource {
			return corev1.VolumeSource{Cinder: &corev1.CinderVolumeSource{VolumeID: id}}
		},
	} {
		t.Run(limit, func(t *testing.T) {
			first := mounting("first", disk("vol-1")).On("n")
			c := New(t, Options{}, Node("n", "cpu=8,attachable-volumes-"+limit+"=1"), first, mounting("second", disk("vol-2")))
			c.ExpectWaiting("second", model.Unschedulable, tooManyVolumes)
			c.Delete(first)
			c.ExpectPlaced("second")
		})
	}
}

func TestClaimedDisksCountOnceEach(t *testing.T) {
	claim := func(name string) *corev1.PersistentVolumeClaim {
		return &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: new("gp2")},
		}
	}
	claiming := func(pod, name string) PodBuilder {
		return mounting(pod, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}).On("n")
	}
	bound := claim("bound")
	bound.Spec.VolumeName = "disk"
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}}
	volume.Spec.AWSElasticBlockStore = ebsVolume("vol-1").AWSElasticBlockStore
	c := New(t, Options{}, Node("n", "cpu=8,attachable-volumes-aws-ebs=3"), bound, volume, claim("new"),
		&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "gp2"}, Provisioner: "kubernetes.io/aws-ebs"},
		claiming("a", "bound"), claiming("b", "bound"), claiming("c", "new"), mounting("third", ebsVolume("vol-3")), mounting("fourth", ebsVolume("vol-4")))
	c.ExpectPlaced("a", "b", "c", "third")
	c.ExpectWaiting("fourth", model.Unschedulable, tooManyVolumes)
}

func TestACSIDriversLimitReplacesTheInTreeOne(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=8,attachable-volumes-aws-ebs=1"),
		&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: "ebs.csi.aws.com", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(2))}},
		}}},
		mounting("a", ebsVolume("vol-1")), mounting("b", ebsVolume("vol-2")), mounting("c", ebsVolume("vol-3")))
	c.ExpectPlaced("a", "b")
	c.ExpectWaiting("c", model.Unschedulable, tooManyVolumes)
}
