package snapshot

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keptVolume keeps claims, images, and what identifies a disk that counts against a
// node's limit or that two pods cannot share. Any other volume is left with no source.
func keptVolume(v corev1.Volume) corev1.Volume {
	return corev1.Volume{Name: v.Name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: v.PersistentVolumeClaim,
		Ephemeral: ifSet(v.Ephemeral, func(e corev1.EphemeralVolumeSource) corev1.EphemeralVolumeSource {
			return corev1.EphemeralVolumeSource{VolumeClaimTemplate: ifSet(e.VolumeClaimTemplate, keptVolumeClaimTemplate)}
		}),
		Image: ifSet(v.Image, func(v corev1.ImageVolumeSource) corev1.ImageVolumeSource {
			return corev1.ImageVolumeSource{Reference: v.Reference}
		}),
		AWSElasticBlockStore: ifSet(v.AWSElasticBlockStore, keptAWSDisk),
		AzureDisk:            ifSet(v.AzureDisk, keptAzureDisk),
		GCEPersistentDisk:    ifSet(v.GCEPersistentDisk, keptGCEDisk),
		PortworxVolume:       ifSet(v.PortworxVolume, keptPortworxDisk),
		Cinder: ifSet(v.Cinder, func(v corev1.CinderVolumeSource) corev1.CinderVolumeSource {
			return corev1.CinderVolumeSource{VolumeID: v.VolumeID}
		}),
		ISCSI: ifSet(v.ISCSI, func(v corev1.ISCSIVolumeSource) corev1.ISCSIVolumeSource {
			return corev1.ISCSIVolumeSource{IQN: v.IQN, ReadOnly: v.ReadOnly}
		}),
		RBD: ifSet(v.RBD, func(v corev1.RBDVolumeSource) corev1.RBDVolumeSource {
			return corev1.RBDVolumeSource{CephMonitors: v.CephMonitors, RBDPool: v.RBDPool, RBDImage: v.RBDImage, ReadOnly: v.ReadOnly}
		}),
	}}
}

func keptAWSDisk(v corev1.AWSElasticBlockStoreVolumeSource) corev1.AWSElasticBlockStoreVolumeSource {
	return corev1.AWSElasticBlockStoreVolumeSource{VolumeID: v.VolumeID}
}

func keptAzureDisk(v corev1.AzureDiskVolumeSource) corev1.AzureDiskVolumeSource {
	return corev1.AzureDiskVolumeSource{DiskName: v.DiskName, DataDiskURI: v.DataDiskURI, Kind: v.Kind}
}

func keptGCEDisk(v corev1.GCEPersistentDiskVolumeSource) corev1.GCEPersistentDiskVolumeSource {
	return corev1.GCEPersistentDiskVolumeSource{PDName: v.PDName, ReadOnly: v.ReadOnly}
}

func keptPortworxDisk(v corev1.PortworxVolumeSource) corev1.PortworxVolumeSource {
	return corev1.PortworxVolumeSource{VolumeID: v.VolumeID}
}

func keptPersistentVolume(o *corev1.PersistentVolume) corev1.PersistentVolume {
	s := &o.Spec
	return corev1.PersistentVolume{
		ObjectMeta: selectableMeta(o.ObjectMeta),
		Spec: corev1.PersistentVolumeSpec{
			Capacity: s.Capacity, AccessModes: s.AccessModes, VolumeMode: s.VolumeMode, NodeAffinity: s.NodeAffinity,
			StorageClassName: s.StorageClassName, VolumeAttributesClassName: s.VolumeAttributesClassName,
			ClaimRef: ifSet(s.ClaimRef, func(v corev1.ObjectReference) corev1.ObjectReference {
				return corev1.ObjectReference{Namespace: v.Namespace, Name: v.Name, UID: v.UID}
			}),
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: ifSet(s.CSI, func(v corev1.CSIPersistentVolumeSource) corev1.CSIPersistentVolumeSource {
					return corev1.CSIPersistentVolumeSource{Driver: v.Driver, VolumeHandle: v.VolumeHandle}
				}),
				AWSElasticBlockStore: ifSet(s.AWSElasticBlockStore, keptAWSDisk),
				AzureDisk:            ifSet(s.AzureDisk, keptAzureDisk),
				GCEPersistentDisk:    ifSet(s.GCEPersistentDisk, keptGCEDisk),
				PortworxVolume:       ifSet(s.PortworxVolume, keptPortworxDisk),
				Cinder: ifSet(s.Cinder, func(v corev1.CinderPersistentVolumeSource) corev1.CinderPersistentVolumeSource {
					return corev1.CinderPersistentVolumeSource{VolumeID: v.VolumeID}
				}),
			},
		},
		Status: corev1.PersistentVolumeStatus{Phase: o.Status.Phase},
	}
}

func keptVolumeClaimTemplate(t corev1.PersistentVolumeClaimTemplate) corev1.PersistentVolumeClaimTemplate {
	return corev1.PersistentVolumeClaimTemplate{ObjectMeta: metav1.ObjectMeta{Annotations: keptKeys(t.Annotations)}, Spec: keptVolumeClaimSpec(&t.Spec)}
}

func keptVolumeClaimSpec(s *corev1.PersistentVolumeClaimSpec) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: s.AccessModes, Selector: s.Selector, Resources: s.Resources, VolumeName: s.VolumeName, VolumeMode: s.VolumeMode,
		StorageClassName: s.StorageClassName, VolumeAttributesClassName: s.VolumeAttributesClassName,
	}
}

func keptNodeDriver(d storagev1.CSINodeDriver) storagev1.CSINodeDriver {
	return storagev1.CSINodeDriver{Name: d.Name, TopologyKeys: d.TopologyKeys, Allocatable: d.Allocatable}
}

func keptAttachment(o *storagev1.VolumeAttachment) storagev1.VolumeAttachment {
	return storagev1.VolumeAttachment{ObjectMeta: keptMeta(o.ObjectMeta), Spec: storagev1.VolumeAttachmentSpec{
		Attacher: o.Spec.Attacher, NodeName: o.Spec.NodeName,
		Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: o.Spec.Source.PersistentVolumeName},
	}}
}

func keptResourceClaimSpec(s *resourcev1.ResourceClaimSpec) resourcev1.ResourceClaimSpec {
	return resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: s.Devices.Requests, Constraints: s.Devices.Constraints}}
}

func keptResourceClaim(o *resourcev1.ResourceClaim) resourcev1.ResourceClaim {
	return resourcev1.ResourceClaim{ObjectMeta: keptMeta(o.ObjectMeta), Spec: keptResourceClaimSpec(&o.Spec), Status: resourcev1.ResourceClaimStatus{
		ReservedFor: o.Status.ReservedFor,
		Allocation: ifSet(o.Status.Allocation, func(a resourcev1.AllocationResult) resourcev1.AllocationResult {
			return resourcev1.AllocationResult{
				Devices: resourcev1.DeviceAllocationResult{Results: a.Devices.Results}, NodeSelector: a.NodeSelector, AllocationTimestamp: a.AllocationTimestamp,
			}
		}),
		Devices: each(o.Status.Devices, func(d resourcev1.AllocatedDeviceStatus) resourcev1.AllocatedDeviceStatus {
			conditions := each(d.Conditions, func(c metav1.Condition) metav1.Condition { return metav1.Condition{Type: c.Type, Status: c.Status} })
			return resourcev1.AllocatedDeviceStatus{Driver: d.Driver, Pool: d.Pool, Device: d.Device, ShareID: d.ShareID, Conditions: conditions}
		}),
	}}
}
