package snapshot

import (
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/internal/otherapis/workloads"
)

// readKeys is the labels and annotations that are read by name. It is never modified.
var readKeys = sets.New(
	// Kubernetes' own.
	corev1.MirrorPodAnnotationKey, corev1.BetaStorageClassAnnotation, corev1.MigratedPluginsAnnotationKey,
	volume.AnnBindCompleted, volume.AnnBoundByController, volume.AnnSelectedNode, "storageclass.kubernetes.io/is-default-class",
	resourcev1.ExtendedResourceClaimAnnotation,

	keys.AnnotationDeviceAllocated, keys.AnnotationDeviceAllocateHint, keys.AnnotationDeviceJointAllocate,
	keys.AnnotationGPUPartitionSpec, keys.AnnotationGPUPartitions, keys.AnnotationBindTimestamp, keys.AnnotationGPUMinors,
	keys.AnnotationGangName, keys.AnnotationGangMinAvailable, keys.AnnotationGangWaitingTime, keys.AnnotationGangTimeout,
	keys.AnnotationGangTotalNumber, keys.AnnotationGangMode, keys.AnnotationGangGroups, keys.AnnotationGangMatchPolicy,
	keys.AnnotationPodGroupMatchPolicy, keys.AnnotationBindGangGroupID, keys.AnnotationBindGangMemberCount,
	keys.AnnotationLegacyBindGangGroupID, keys.AnnotationLegacyBindGangMemberCount, keys.AnnotationGangNetworkTopologySpec,
	keys.AnnotationGangNetworkTopologyIndex, keys.AnnotationNetworkTopologySelector,

	keys.AnnotationKueueRequiredTopology, keys.AnnotationKueuePreferredTopology, keys.AnnotationKueueUnconstrainedTopology,
	keys.AnnotationKueueSliceTopology, keys.AnnotationKueueSliceSize, keys.AnnotationKueueSliceConstraints,
	keys.AnnotationKueuePodSetGroup, keys.AnnotationKueueIndexLabel, keys.LabelKueueIndex, batchv1.JobCompletionIndexAnnotation,
	keys.AnnotationLoadScalingFactors, keys.AnnotationLoadSecondsAfterScheduled, keys.AnnotationLoadSecondsAfterInitialized,
	keys.AnnotationUsageThresholds,
	keys.AnnotationNodeReservation, keys.AnnotationNodeRawAllocatable,
	keys.AnnotationResourceSpec, keys.AnnotationNUMATopologySpec, keys.AnnotationResourceStatus,
	keys.AnnotationAmplificationRatio, keys.AnnotationCPUTopology, keys.AnnotationKubeletCPUManagerPolicy,
	keys.AnnotationPodCPUAllocs, keys.AnnotationSystemQoSResource,
	keys.AnnotationReplaceResources, keys.AnnotationSchedulingHint, keys.AnnotationLegacySchedulingHint,
	keys.AnnotationQuotaSharedWeight, keys.AnnotationQuotaTotalResource, keys.AnnotationQuotaUnschedulableResource,
	keys.AnnotationQuotaAdmission, keys.AnnotationQuotaNamespaces, keys.AnnotationQuotaMaxStrictCheckResourceKeys,
	keys.AnnotationQuotaResourceKeys, keys.AnnotationQuotaRuntime, keys.AnnotationQuotaRequest, keys.AnnotationQuotaChildRequest,
	keys.AnnotationQuotaNonPreemptibleRequest, keys.AnnotationQuotaNonPreemptibleUsed, keys.AnnotationQuotaGuaranteed,
	keys.AnnotationQuotaAllocated,
	keys.AnnotationReservationAllocated, keys.AnnotationReservationAffinity, keys.AnnotationExactMatchReservation,
	keys.AnnotationReservationRestrictedOptions, keys.AnnotationReservationResizeAllocatable,
	keys.AnnotationPreAllocatablePriority, keys.AnnotationReservationOwners, keys.AnnotationReservationCurrentOwner,

	schedulerplugins.LabelPodGroup, volcano.AnnotationGroupName, volcano.KeyRole,
	workloads.AnnotationJobSetExclusive, workloads.AnnotationJobSetByLabel, workloads.AnnotationLWSSize, workloads.AnnotationLWSExclusive,
	model.AnnotationYuniKornTaskGroups, model.AnnotationYuniKornTaskGroup, model.AnnotationKAIPodGroup,

	keys.LabelGPUIsolationProvider, keys.LabelGPUPartitionPolicy, keys.LabelGPUVendor, keys.LabelGPUModel,
	keys.LabelPodGroup, keys.LabelPodGroupName, keys.LabelPodGroupMinAvailable, keys.LabelDisablePreemptible,
	keys.LabelQuestionedObjectKey,
	keys.LabelPriorityClass, keys.LabelQoSClass, keys.LabelPriority,
	keys.LabelNodeCPUBindPolicy, keys.LabelNUMATopologyPolicy, keys.LabelNUMAAllocateStrategy,
	keys.LabelSchedulerName, keys.LabelPreemptionPolicy,
	keys.LabelQuotaName, keys.LabelQuotaPreemptible, keys.LabelQuotaParent, keys.LabelQuotaIsParent,
	keys.LabelQuotaAllowLentResource, keys.LabelQuotaTreeID, keys.LabelQuotaProfile, keys.LabelQuotaIsRoot,
	keys.LabelQuotaIgnoreDefaultTree, keys.LabelQuotaAllowForceUpdate,
	keys.LabelReservationIgnored, keys.LabelReservationOrder, keys.LabelPreAllocationRequired, keys.LabelIsPreAllocatable,
	keys.LabelOperatingMode,
)

// keptKeys edits values in place.
func keptKeys(values map[string]string) map[string]string {
	maps.DeleteFunc(values, func(key, _ string) bool { return !readKeys.Has(key) && !strings.HasPrefix(key, keys.OwnPrefix) })
	return values
}

// selectableMeta keeps all labels, since a selector may name any of them.
func selectableMeta(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, ResourceVersion: m.ResourceVersion, Generation: m.Generation,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp, DeletionGracePeriodSeconds: m.DeletionGracePeriodSeconds,
		Labels: m.Labels, Annotations: keptKeys(m.Annotations),
		OwnerReferences: each(m.OwnerReferences, func(o metav1.OwnerReference) metav1.OwnerReference {
			return metav1.OwnerReference{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, UID: o.UID, Controller: o.Controller}
		}),
	}
}

// keptMeta is for the kinds that scheduling never selects by label.
func keptMeta(m metav1.ObjectMeta) metav1.ObjectMeta {
	m.Labels = keptKeys(m.Labels)
	return selectableMeta(m)
}
