package config

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/berth/berth/internal/model"
)

// everyPlugin gives each plugin that has args of its own per profile other
// values than its defaults, and names every version in nested args.
const everyPlugin = `
profiles:
- schedulerName: tuned
  plugins:
    multiPoint:
      enabled: [{name: SchedulingHint}, {name: DeviceShare, weight: 2}, {name: DefaultPreBind}, {name: BatchResourceFit}]
    postFilter: {disabled: [{name: "*"}], enabled: [{name: CompatibleDefaultPreemption}]}
    score:
      enabled: [{name: NodeResourcesFitPlus, weight: 3}, {name: ScarceResourceAvoidance, weight: 4}, {name: NodeNUMAResource}]
  pluginConfig:
  - name: SchedulingHint
    args: {apiVersion: kubescheduler.config.k8s.io/v1, kind: SchedulingHintArgs, maxHintNodes: 5}
  - name: NodeResourcesFitPlus
    args:
      apiVersion: kubescheduler.config.k8s.io/v1beta3
      resources: {nvidia.com/gpu: {type: MostAllocated, weight: 2}, cpu: {type: LeastAllocated, weight: 1}}
  - name: ScarceResourceAvoidance
    args: {resources: [nvidia.com/gpu]}
  - name: DeviceShare
    args:
      scoringStrategy: {type: LeastStranded, resources: [{name: koordinator.sh/gpu-core, weight: 7}]}
      disableDeviceNUMATopologyAlignment: true
  - name: NodeNUMAResource
    args:
      defaultCPUBindPolicy: SpreadByPCPUs
      scoringStrategy: {type: MostAllocated}
      numaScoringStrategy: {resources: [{name: cpu, weight: 9}]}
  - name: CompatibleDefaultPreemption
    args: {apiVersion: kubescheduler.config.k8s.io/v1beta2, kind: DefaultPreemptionArgs}
  - name: InterPodAffinity
    args: {apiVersion: kubescheduler.config.k8s.io/v1beta2, kind: InterPodAffinityArgs, hardPodAffinityWeight: 6}
- schedulerName: plain
  plugins:
    filter: {enabled: [{name: SchedulingHint}, {name: DeviceShare}, {name: NodeNUMAResource}]}
`

func expectOnlyInTreePlugins(t *testing.T, cfg *Config) {
	t.Helper()
	for _, profile := range cfg.Upstream.Profiles {
		names := profile.Plugins.Names()
		for _, entry := range profile.PluginConfig {
			names = append(names, entry.Name)
		}
		for _, name := range names {
			if inTreePlugins()[name] == nil {
				t.Errorf("%s was left for upstream's framework", name)
			}
		}
	}
}

func inTreeArgs[Args any](t *testing.T, cfg *Config) *Args {
	t.Helper()
	for _, entry := range cfg.Upstream.Profiles[0].PluginConfig {
		if args, found := any(entry.Args).(*Args); found {
			return args
		}
	}
	t.Fatalf("there are no %T", new(Args))
	return nil
}

func TestEachProfileHasItsOwnArgsInEveryVersion(t *testing.T) {
	cpuAndMemory := []model.WeightedResource{{Name: "cpu", Weight: 1}, {Name: "memory", Weight: 1}}
	emptiest := model.Strategy{Type: model.LeastAllocated, Resources: cpuAndMemory}
	want := map[string]model.ProfileSettings{
		"tuned": {
			Preempts: true, MaxHintNodes: 5,
			FitPlus: model.FitPlusSettings{Weight: 3, Resources: []model.FitPlusResource{
				{WeightedResource: model.WeightedResource{Name: "cpu", Weight: 1}, Type: model.LeastAllocated},
				{WeightedResource: model.WeightedResource{Name: "nvidia.com/gpu", Weight: 2}, Type: model.MostAllocated},
			}},
			Scarce: model.ScarceSettings{Weight: 4, Resources: []corev1.ResourceName{"nvidia.com/gpu"}},
			Devices: model.DeviceSettings{Enabled: true, Weight: 2, Strategy: model.Strategy{
				Type: model.LeastStranded, Resources: []model.WeightedResource{{Name: "koordinator.sh/gpu-core", Weight: 7}},
			}},
			CPUs: model.CPUSettings{
				Enabled: true, Weight: 1, DefaultBindPolicy: model.SpreadByPCPUs,
				Strategy:     model.Strategy{Type: model.MostAllocated, Resources: cpuAndMemory},
				ZoneStrategy: model.Strategy{Type: model.LeastAllocated, Resources: []model.WeightedResource{{Name: "cpu", Weight: 9}}},
			},
		},
		"plain": {
			Preempts: true, MaxHintNodes: 100,
			Devices: model.DeviceSettings{Enabled: true, AlignWithNUMA: true, Strategy: model.Strategy{
				Type: model.LeastAllocated, Resources: defaultProfile().Devices.Strategy.Resources,
			}},
			CPUs: model.CPUSettings{Enabled: true, DefaultBindPolicy: model.FullPCPUs, Strategy: emptiest, ZoneStrategy: emptiest},
		},
	}
	for _, version := range []string{v1beta2, v1beta3, v1} {
		t.Run(version, func(t *testing.T) {
			cfg := mustParseVersion(t, version, everyPlugin)
			if diff := cmp.Diff(want, cfg.Settings.Profiles); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if got := inTreeArgs[schedulerconfig.InterPodAffinityArgs](t, cfg).HardPodAffinityWeight; got != 6 {
				t.Errorf("hardPodAffinityWeight is %d, want 6", got)
			}
			if len(cfg.NoEffect) > 0 {
				t.Errorf("named as without effect: %q", cfg.NoEffect)
			}
			expectOnlyInTreePlugins(t, cfg)
		})
	}
}

func TestDefaultWeightsFollowTheVersion(t *testing.T) {
	for _, tc := range []struct {
		version, plugins string
		// want is for TaintToleration, NodeAffinity and InterPodAffinity. Zero is off.
		want [3]int32
	}{
		{v1, "", [3]int32{3, 2, 2}},
		{v1beta3, "", [3]int32{3, 2, 2}},
		{v1beta2, "", [3]int32{1, 1, 1}},
		{v1beta2, "multiPoint: {enabled: [{name: NodeAffinity, weight: 5}], disabled: [{name: InterPodAffinity}]}", [3]int32{1, 5, 0}},
	} {
		var got [3]int32
		for _, plugin := range mustParseVersion(t, tc.version, withPlugins(tc.plugins)).Upstream.Profiles[0].Plugins.MultiPoint.Enabled {
			if i := slices.Index([]string{"TaintToleration", "NodeAffinity", "InterPodAffinity"}, plugin.Name); i >= 0 {
				got[i] += plugin.Weight
			}
		}
		if got != tc.want {
			t.Errorf("%s with %q: got weights %v, want %v", tc.version, tc.plugins, got, tc.want)
		}
	}
}

func TestSettingsWithoutEffectAreNamed(t *testing.T) {
	cfg := mustParseVersion(t, v1beta2, `
percentageOfNodesToScore: 10
healthzBindAddress: 0.0.0.0:10251
metricsBindAddress: ""
profiles:
- plugins:
    filter: {enabled: [{name: DeviceShare}, {name: Coscheduling}], disabled: [{name: EBSLimits}]}
    score: {enabled: [{name: SelectorSpread}]}
  pluginConfig:
  - {name: Berth, args: {holdRoomAfter: 1m}}
  - {name: Coscheduling, args: {enablePreemption: true, awareNetworkTopology: true}}
  - {name: DefaultPreemption, args: {minCandidateNodesAbsolute: 5}}
  - {name: DeviceShare, args: {allocator: a, gpuShareUnsupportedModels: [{vendor: a, model: b}], scoringStrategy: {type: MostAllocated}}}
  - {name: ElasticQuota, args: {monitorAllQuotas: true}}
  - {name: SchedulingHint, args: {maxHintNodes: 1}}`)
	want := []string{
		"DefaultPreemptionArgs.minCandidateNodesAbsolute",
		"DeviceShareArgs.allocator", "ElasticQuotaArgs (the plugin is not enabled)",
		"SchedulingHintArgs (the plugin is not enabled)", "healthzBindAddress", "percentageOfNodesToScore", "plugin SelectorSpread",
	}
	if diff := cmp.Diff(want, cfg.NoEffect); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestKoordinatorStockFiles(t *testing.T) {
	for release, tc := range map[string]struct {
		deviceWeight int64
		maxHintNodes int
	}{"v1.1.1": {0, 0}, "v1.3.0": {0, 0}, "v1.5.0": {1, 0}, "v1.8.0": {1, 100}} {
		t.Run(release, func(t *testing.T) {
			cfg, err := Load("../../../shared/koordinator/configs/" + release + ".yaml")
			if errors.Is(err, fs.ErrNotExist) {
				t.Skip("Koordinator's stock files are not in ../shared")
			}
			if err != nil {
				t.Fatal(err)
			}
			want := defaultProfile()
			want.MaxHintNodes, want.CPUs.Weight = tc.maxHintNodes, 1
			want.Devices.Weight, want.Devices.Strategy.Type = tc.deviceWeight, model.LeastAllocated
			if diff := cmp.Diff(map[string]model.ProfileSettings{"koord-scheduler": want}, cfg.Settings.Profiles); diff != "" {
				t.Errorf("features (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(koordinatorFile.defaults().Preemption, cfg.Settings.Preemption); diff != "" {
				t.Errorf("preemption (-want +got):\n%s", diff)
			}
			if election := cfg.Upstream.LeaderElection; election.ResourceNamespace+"/"+election.ResourceName != "koordinator-system/koord-scheduler" {
				t.Errorf("leader election is %+v", election)
			}
			if len(cfg.NoEffect) > 0 {
				t.Errorf("named as without effect: %q", cfg.NoEffect)
			}
			if got := inTreeArgs[schedulerconfig.NodeResourcesFitArgs](t, cfg).ScoringStrategy.Resources; len(got) != 4 {
				t.Errorf("NodeResourcesFit scores %v, want four resources", got)
			}
			expectOnlyInTreePlugins(t, cfg)
		})
	}
}

func TestTheGateOfKubernetesGangsSwitchesThemOn(t *testing.T) {
	for _, on := range []bool{false, true} {
		cfg := mustParse(t, "")
		cfg.Settings.Gangs.OtherAPIs = false
		if (Gates{"GenericWorkload": on}).ApplyTo(cfg); cfg.Settings.Gangs.OtherAPIs != on {
			t.Errorf("with the gate set to %t, they are read: %t", on, !on)
		}
	}
}

func TestGates(t *testing.T) {
	for name, tc := range map[string]struct {
		gates    Gates
		want     func(*model.Settings)
		noEffect []string
	}{
		"own and others": {
			Gates{"kube:MultiQuotaTree": true, "DisableDefaultQuota": false, "SyncBarrier": true, "WatchListClient": false},
			func(s *model.Settings) { s.Quotas.MultiTree = true },
			[]string{"feature gate SyncBarrier"},
		},
		"Reservations and other schedulers": {
			gates: Gates{"ResizePod": true, "CrossSchedulerNomination": true},
			want:  func(s *model.Settings) { s.Reservations.ReserveGrantedGPUs, s.Preemption.OthersNominees = true, true },
		},
		"rewrites": {
			gates: Gates{"PriorityTransformer": true, "PreemptionPolicyTransformer": true, "ReplaceResourcesTransformer": true},
			want: func(s *model.Settings) {
				s.Rewrites = model.Rewrites{Priority: true, PreemptionPolicy: true, Resources: true}
			},
		},
		"beta APIs": {
			gates: Gates{"CompatiblePodDisruptionBudget": true, "CompatibleCSIStorageCapacity": true},
			want:  func(s *model.Settings) { s.APIs = model.APISettings{Budgets: model.APIBeta, Capacities: model.APIBeta} },
		},
		"absent beats beta": {
			gates: Gates{
				"CompatiblePodDisruptionBudget": true, "DisablePodDisruptionBudgetInformer": true,
				"CompatibleCSIStorageCapacity": true, "CSIStorageCapacity": false, "DisableDynamicResourceAllocationInformer": true,
			},
			want: func(s *model.Settings) {
				s.APIs = model.APISettings{Budgets: model.APIAbsent, Capacities: model.APIAbsent, NoDRA: true}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, want := mustParse(t, ""), mustParse(t, "").Settings
			tc.want(&want)
			tc.gates.ApplyTo(cfg)
			if diff := cmp.Diff(want, cfg.Settings) + cmp.Diff(tc.noEffect, cfg.NoEffect, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestKubernetesGetsNoneOfKoordinatorsGates(t *testing.T) {
	gates := Gates{"kube:WatchListClient": true, "Misspelt": true}
	for name := range strings.FieldsSeq(`
		DynamicSchedulerCheck GangPendingPodsConditionPatch EnableBatchScheduleNodeSnapshot CSIStorageCapacity
		GenericEphemeralVolume PodDisruptionBudget PriorityTransformer PreemptionPolicyTransformer ReplaceResourcesTransformer
		SyncBarrier CompatiblePodDisruptionBudget DisablePodDisruptionBudgetInformer CompatibleCSIStorageCapacity
		DisableCSIStorageCapacityInformer DisableDynamicResourceAllocationInformer ResizePod MultiQuotaTree
		ElasticQuotaIgnorePodOverhead ElasticQuotaIgnoreTerminatingPod ElasticQuotaImmediateIgnoreTerminatingPod
		ElasticQuotaGuaranteeUsage DisableDefaultQuota SupportParentQuotaSubmitPod LazyReservationRestore
		OmitNodeLabelsForReservation SkipReservationFitsNode DevicePluginAdaption CleanExpiredReservationAllocated
		SkipFilterWithNominatedPods CrossSchedulerNomination EnableInlineBatchSchedule`) {
		gates[name] = true
	}
	if diff := cmp.Diff(map[string]bool{"WatchListClient": true, "Misspelt": true}, gates.Kubernetes()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
