package placement

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/component-helpers/storage/volume"
)

// volumeSharing is the plugins' client. Pods that share an unbound volume claim each
// make the same write in PreBind, over the same version. With this client, those that
// come second succeed too.
type volumeSharing struct{ kubernetes.Interface }

func (c volumeSharing) CoreV1() corev1client.CoreV1Interface { return sharedCore{c.Interface.CoreV1()} }

type sharedCore struct{ corev1client.CoreV1Interface }

func (c sharedCore) PersistentVolumes() corev1client.PersistentVolumeInterface {
	return sharedVolumes{c.CoreV1Interface.PersistentVolumes()}
}

func (c sharedCore) PersistentVolumeClaims(namespace string) corev1client.PersistentVolumeClaimInterface {
	return sharedVolumeClaims{c.CoreV1Interface.PersistentVolumeClaims(namespace)}
}

type sharedVolumes struct {
	corev1client.PersistentVolumeInterface
}

// Update binds a volume to a claim.
func (c sharedVolumes) Update(ctx context.Context, wanted *corev1.PersistentVolume, options metav1.UpdateOptions) (*corev1.PersistentVolume, error) {
	written, err := c.PersistentVolumeInterface.Update(ctx, wanted, options)
	if apierrors.IsConflict(err) {
		stored, unread := c.Get(ctx, wanted.Name, metav1.GetOptions{})
		if unread == nil && stored.UID == wanted.UID && stored.Spec.ClaimRef != nil && stored.Spec.ClaimRef.UID == wanted.Spec.ClaimRef.UID {
			return stored, nil
		}
	}
	return written, err
}

type sharedVolumeClaims struct {
	corev1client.PersistentVolumeClaimInterface
}

// Update tells the provisioner which node a claim is for.
func (c sharedVolumeClaims) Update(ctx context.Context, wanted *corev1.PersistentVolumeClaim, options metav1.UpdateOptions) (*corev1.PersistentVolumeClaim, error) {
	written, err := c.PersistentVolumeClaimInterface.Update(ctx, wanted, options)
	if apierrors.IsConflict(err) {
		stored, unread := c.Get(ctx, wanted.Name, metav1.GetOptions{})
		if unread == nil && stored.UID == wanted.UID && stored.Annotations[volume.AnnSelectedNode] == wanted.Annotations[volume.AnnSelectedNode] {
			return stored, nil
		}
	}
	return written, err
}
