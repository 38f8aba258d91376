package config

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/model"
)

// Gates is the value of --feature-gates: Kubernetes' gates and Koordinator's.
type Gates map[string]bool

// Kubernetes returns the gates that are for the Kubernetes libraries, which
// refuse names they do not know. Set them before loading a configuration,
// because the default plugins depend on them.
func (g Gates) Kubernetes() map[string]bool {
	own := gateSwitches(&model.Settings{})
	rest := maps.Clone(g)
	maps.DeleteFunc(rest, func(name string, _ bool) bool { return own[name] != nil || isUnimplementedGate(name) })
	return rest
}

// ApplyTo sets the gates that Berth reads itself.
func (g Gates) ApplyTo(c *Config) {
	own := gateSwitches(&c.Settings)
	for name, on := range g {
		if target := own[name]; target != nil {
			*target = on
		} else if isUnimplementedGate(name) {
			c.NoEffect = append(c.NoEffect, "feature gate "+name)
		}
	}
	slices.Sort(c.NoEffect)
}

func gateSwitches(s *model.Settings) map[string]*bool {
	return map[string]*bool{
		"CleanExpiredReservationAllocated":          &s.Reservations.CleanExpiredAllocated,
		"OmitNodeLabelsForReservation":              &s.Reservations.OmitNodeLabels,
		"DisableDefaultQuota":                       &s.Quotas.DisableDefault,
		"ElasticQuotaEnableUpdateResourceKey":       &s.Quotas.AllowMaxKeySubset,
		"ElasticQuotaGuaranteeUsage":                &s.Quotas.GuaranteeUsage,
		"ElasticQuotaIgnorePodOverhead":             &s.Quotas.IgnorePodOverhead,
		"ElasticQuotaIgnoreTerminatingPod":          &s.Quotas.IgnoreTerminatingPods,
		"ElasticQuotaImmediateIgnoreTerminatingPod": &s.Quotas.IgnoreTerminatingPodsAtOnce,
		"MultiQuotaTree":                            &s.Quotas.MultiTree,
	}
}

func isUnimplementedGate(name string) bool {
	return slices.Contains([]string{
		// Koordinator's.
		"CSIStorageCapacity", "CompatibleCSIStorageCapacity", "CompatiblePodDisruptionBudget",
		"CrossSchedulerNomination", "DevicePluginAdaption", "DisableCSIStorageCapacityInformer",
		"DisableDynamicResourceAllocationInformer", "DisablePodDisruptionBudgetInformer",
		"DynamicSchedulerCheck", "ElasticQuotaEvaluationTransformPod", "EnableBatchScheduleNodeSnapshot",
		"EnableInlineBatchSchedule", "GangPendingPodsConditionPatch", "GenericEphemeralVolume",
		"LazyReservationRestore", "PodDisruptionBudget", "PreemptionPolicyTransformer", "PriorityTransformer",
		"ReplaceResourcesTransformer", "ResizePod", "SkipFilterWithNominatedPods", "SkipReservationFitsNode",
		"SupportParentQuotaSubmitPod", "SyncBarrier",
		// Kubernetes' that need kube-scheduler's own loop.
		"CoordinatedLeaderElection", "GenericWorkload", "InPlacePodVerticalScalingSchedulerPreemption",
		"TopologyAwareWorkloadScheduling",
	}, name)
}
