package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/model"
)

// workloadGate asks for Kubernetes' own gangs. Berth reads them with those of the other APIs.
const workloadGate = "GenericWorkload"

// Gates is the value of --feature-gates: Kubernetes' gates and Koordinator's.
type Gates map[string]bool

// Kubernetes returns the gates that are for the Kubernetes libraries, which
// refuse names they do not know. Set them before loading a configuration,
// because the default plugins depend on them.
func (g Gates) Kubernetes() map[string]bool {
	own := gateSwitches(&model.Settings{}, &apiGates{})
	rest := g.unprefixed()
	maps.DeleteFunc(rest, func(name string, _ bool) bool { return own[name] != nil || slices.Contains(ignoredGates(), name) })
	return rest
}

// ApplyTo sets the gates that Berth reads itself.
func (g Gates) ApplyTo(c *Config) {
	apis := apiGates{budgets: apiGate{wanted: true}, capacities: apiGate{wanted: true}}
	own := gateSwitches(&c.Settings, &apis)
	for name, on := range g.unprefixed() {
		switch target := own[name]; {
		case target != nil:
			*target = on
		case name == workloadGate && on:
			c.Settings.Gangs.OtherAPIs = true
		case slices.Contains(ignoredGates(), name):
			c.AddNoEffect("feature gate " + name)
		}
	}
	c.Settings.APIs.Budgets, c.Settings.APIs.Capacities = apis.budgets.choice(), apis.capacities.choice()
}

// unprefixed drops the component name that kube-scheduler allows before a gate.
func (g Gates) unprefixed() map[string]bool {
	gates := make(map[string]bool, len(g))
	for _, name := range slices.Sorted(maps.Keys(g)) {
		gates[strings.TrimPrefix(name, "kube:")] = g[name]
	}
	return gates
}

type apiGates struct{ budgets, capacities apiGate }

// apiGate is the three gates that Koordinator has for one API.
type apiGate struct{ wanted, disabled, beta bool }

func (g apiGate) choice() model.APIChoice {
	switch {
	case g.disabled || !g.wanted:
		return model.APIAbsent
	case g.beta:
		return model.APIBeta
	}
	return model.APIDiscovered
}

func gateSwitches(s *model.Settings, apis *apiGates) map[string]*bool {
	return map[string]*bool{
		"CleanExpiredReservationAllocated": &s.Reservations.CleanExpiredAllocated,
		"OmitNodeLabelsForReservation":     &s.Reservations.OmitNodeLabels,
		"ResizePod":                        &s.Reservations.ReserveGrantedGPUs,
		"CrossSchedulerNomination":         &s.Preemption.OthersNominees,

		"DisableDefaultQuota":                       &s.Quotas.DisableDefault,
		"ElasticQuotaEnableUpdateResourceKey":       &s.Quotas.AllowMaxKeySubset,
		"ElasticQuotaGuaranteeUsage":                &s.Quotas.GuaranteeUsage,
		"ElasticQuotaIgnorePodOverhead":             &s.Quotas.IgnorePodOverhead,
		"ElasticQuotaIgnoreTerminatingPod":          &s.Quotas.IgnoreTerminatingPods,
		"ElasticQuotaImmediateIgnoreTerminatingPod": &s.Quotas.IgnoreTerminatingPodsAtOnce,
		"MultiQuotaTree":                            &s.Quotas.MultiTree,

		"DevicePluginAdaption": &s.ServeDevicePlugins,

		"PreemptionPolicyTransformer": &s.Rewrites.PreemptionPolicy,
		"PriorityTransformer":         &s.Rewrites.Priority,
		"ReplaceResourcesTransformer": &s.Rewrites.Resources,

		"PodDisruptionBudget":                      &apis.budgets.wanted,
		"DisablePodDisruptionBudgetInformer":       &apis.budgets.disabled,
		"CompatiblePodDisruptionBudget":            &apis.budgets.beta,
		"CSIStorageCapacity":                       &apis.capacities.wanted,
		"DisableCSIStorageCapacityInformer":        &apis.capacities.disabled,
		"CompatibleCSIStorageCapacity":             &apis.capacities.beta,
		"DisableDynamicResourceAllocationInformer": &s.APIs.NoDRA,
	}
}

func ignoredGates() []string {
	return []string{
		// Koordinator's, for what Berth always does.
		"DynamicSchedulerCheck", "GangPendingPodsConditionPatch", "GenericEphemeralVolume", "SyncBarrier",
		// Koordinator's that tune its own workings.
		"EnableBatchScheduleNodeSnapshot", "EnableInlineBatchSchedule", "LazyReservationRestore",
		"SkipFilterWithNominatedPods", "SkipReservationFitsNode",
		// Koordinator's, for what Berth does not do.
		"ElasticQuotaEvaluationTransformPod",
		"SupportParentQuotaSubmitPod",
		// Kubernetes' that need kube-scheduler's own loop.
		"CoordinatedLeaderElection", workloadGate, "InPlacePodVerticalScalingSchedulerPreemption",
		"TopologyAwareWorkloadScheduling",
		// Kubernetes' that older schedulers had.
		"CSIMigration", "DefaultPodTopologySpread", "GangScheduling", "LocalStorageCapacityIsolation",
		"MinDomainsInPodTopologySpread", "NonPreemptingPriority", "PodAffinityNamespaceSelector",
		"PodDisruptionConditions", "PodOverhead", "PreferNominatedNode", "ReadWriteOncePod",
		"SchedulerQueueingHints", "SidecarContainers", "VolumeCapacityPriority",
	}
}
