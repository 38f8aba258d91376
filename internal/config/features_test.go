package config

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/internal/model"
)

func TestFeatureSwitches(t *testing.T) {
	const multi = "multiPoint: {enabled: [{name: Reservation, weight: 7}, {name: LoadAwareScheduling}]}"
	for plugins, want := range map[string]model.ProfileSettings{
		"preBind: {enabled: [{name: DefaultPreBind}]}":                          {},
		"reserve: {enabled: [{name: ElasticQuota}]}":                            {Quotas: true},
		"filter: {enabled: [{name: LoadAwareScheduling}]}":                      {Load: true},
		"queueSort: {disabled: [{name: '*'}], enabled: [{name: Coscheduling}]}": {Gangs: true},
		multi: {Reservations: true, Load: true, ReservationWeight: 7, LoadWeight: 1},
		multi + ", score: {enabled: [{name: Reservation, weight: 9}]}": {Reservations: true, Load: true, ReservationWeight: 9, LoadWeight: 1},
		multi + ", score: {disabled: [{name: Reservation}]}":           {Reservations: true, Load: true, LoadWeight: 1},
		multi + ", score: {disabled: [{name: '*'}]}":                   {Reservations: true, Load: true},
	} {
		want.Preempts = true
		if diff := cmp.Diff(want, mustParse(t, withPlugins(plugins)).Settings.Profiles["p"]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", plugins, diff)
		}
	}
}

func TestPreemptionSwitch(t *testing.T) {
	for plugins, want := range map[string]bool{
		"postFilter: {disabled: [{name: '*'}]}":                                                               false,
		"multiPoint: {disabled: [{name: DefaultPreemption}]}":                                                 false,
		"postFilter: {disabled: [{name: '*'}], enabled: [{name: DefaultPreemption}]}":                         true,
		"postFilter: {disabled: [{name: '*'}], enabled: [{name: CompatibleDefaultPreemption}]}":               true,
		"postFilter: {disabled: [{name: CompatibleDefaultPreemption}]}":                                       true,
		"postFilter: {disabled: [{name: '*'}]}, multiPoint: {enabled: [{name: CompatibleDefaultPreemption}]}": false,
	} {
		if got := mustParse(t, withPlugins(plugins)).Settings.Profiles["p"].Preempts; got != want {
			t.Errorf("%s: Preempts is %v", plugins, got)
		}
	}
}

func TestFeatureArgs(t *testing.T) {
	unchanged := func(*model.Settings) {}
	for _, tc := range []struct {
		plugin, args string
		want         func(*model.Settings)
	}{
		{"Coscheduling", "defaultTimeout: null", unchanged},
		{"Reservation", "gcDurationSeconds: 0", unchanged},
		{"ElasticQuota", "", unchanged},
		{"LoadAwareScheduling", "usageThresholds: {}, aggregated: {usageAggregationType: p95}", unchanged},
		{"Berth", "kind: BerthArgs", unchanged},
		{"Berth", "chargeReservations: true, loadFromMetricsAPI: true", func(s *model.Settings) {
			s.Quotas.ChargeReservations, s.Load.FromMetricsAPI = true, true
		}},
		{"Berth", "isolateTenants: true, systemNamespaces: [ops]", func(s *model.Settings) {
			s.Quotas.IsolateTenants, s.Quotas.SystemNamespaces = true, []string{"ops"}
		}},
		{"Berth", "fairShareHalfLife: 168h", func(s *model.Settings) { s.Quotas.FairShareHalfLife = 168 * time.Hour }},
		{"Berth", "systemNamespaces: []", func(s *model.Settings) { s.Quotas.SystemNamespaces = []string{} }},
		{"Berth", "holdRoomAfter: 1m, minRunTime: 30s, maxEvictionsPerMinute: 0", func(s *model.Settings) {
			s.Preemption.HoldAfter, s.Preemption.MinRunTime, s.Preemption.MaxEvictionsPerMinute = time.Minute, 30*time.Second, new(0)
		}},
		{"Coscheduling", "enablePreemption: true", func(s *model.Settings) { s.Preemption.Gangs = true }},
		{"Reservation", "enablePreemption: true", func(s *model.Settings) { s.Preemption.Reservations = true }},
		{"ElasticQuota", "delayEvictTime: 0s, disableDefaultQuotaPreemption: false", func(s *model.Settings) {
			s.Preemption.ReclaimAfter, s.Preemption.SpareDefaultQuota = 0, false
		}},
		{"Coscheduling", "defaultTimeout: 30s, defaultMatchPolicy: only-waiting", func(s *model.Settings) {
			s.Gangs = model.GangSettings{DefaultTimeout: 30 * time.Second, DefaultMatchPolicy: model.MatchOnlyWaiting}
		}},
		{
			"Reservation",
			"gcDurationSeconds: 120, gcIntervalSeconds: 5, disableGarbageCollection: true, ignoredResources: [a.io/b], ignoredResourceGroups: [c.io]",
			func(s *model.Settings) {
				s.Reservations = model.ReservationSettings{
					GCAfter: 2 * time.Minute, GCInterval: 5 * time.Second,
					IgnoredResources: []corev1.ResourceName{"a.io/b"}, IgnoredResourceGroups: []string{"c.io"},
				}
			},
		},
		{
			"ElasticQuota",
			"quotaGroupNamespace: q, defaultQuotaGroupMax: {cpu: 4}, enableCheckParentQuota: true, enableRuntimeQuota: false, monitorAllQuotas: true",
			func(s *model.Settings) {
				s.Quotas.Namespace = "q"
				s.Quotas.DefaultMax = corev1.ResourceList{"cpu": resource.MustParse("4")}
				s.Quotas.CheckParents, s.Quotas.RuntimeQuota, s.Quotas.Reclaim = true, false, true
			},
		},
		{"LoadAwareScheduling", "usageThresholds: {cpu: 0}, filterExpiredNodeMetrics: false, nodeMetricExpirationSeconds: 300", func(s *model.Settings) {
			s.Load.UsageThresholds, s.Load.FilterExpired, s.Load.Expiry = percentages{"cpu": 0}, false, 5*time.Minute
			s.Load.ThresholdsByHand = true
		}},
		{"LoadAwareScheduling", "dominantResourceWeight: 2, scoreAccordingProdUsage: true", func(s *model.Settings) {
			s.Load.ResourceWeights, s.Load.DominantWeight, s.Load.ScoreByProdUsage = nil, 2, true
		}},
		{"LoadAwareScheduling", "estimatedScalingFactors: {cpu: 50, a.io/b: 10}, supportedResources: [z.io/b]", func(s *model.Settings) {
			s.Load.ScalingFactors = percentages{"cpu": 50, "memory": 70, "a.io/b": 10}
			s.Load.Resources = []corev1.ResourceName{"a.io/b", "cpu", "memory", "z.io/b"}
		}},
		{"LoadAwareScheduling", "estimatedSecondsAfterPodScheduled: -1, estimatedSecondsAfterInitialized: 60", func(s *model.Settings) {
			s.Load.EstimateAfterInitialized = time.Minute
		}},
		{
			"LoadAwareScheduling",
			"aggregated: {usageThresholds: {cpu: 60}, usageAggregationType: p95, usageAggregatedDuration: 5m, scoreAggregationType: avg}",
			func(s *model.Settings) {
				s.Load.AggregatedThresholds = percentages{"cpu": 60}
				s.Load.FilterWindow = model.UsageWindow{Aggregation: model.AggregationP95, Duration: 5 * time.Minute}
				s.Load.ScoreWindow = model.UsageWindow{Aggregation: model.AggregationAvg}
			},
		},
	} {
		t.Run(tc.plugin+" "+tc.args, func(t *testing.T) {
			want := koordinatorFile.defaults()
			want.Profiles["p"] = model.ProfileSettings{Preempts: true}
			tc.want(&want)
			if diff := cmp.Diff(want, mustParse(t, koordinatorWithArgs(tc.plugin, tc.args)).Settings); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestBadFeatureArgs(t *testing.T) {
	for _, tc := range []struct{ plugin, args, field string }{
		{"Berth", "holdRoomAfter: -1s", "holdRoomAfter"},
		{"Berth", "topologyLevels: [a/b/c]", "topologyLevels[0]"},
		{"Berth", "topologyLevels: [rack, rack]", "topologyLevels[1]"},
		{"Berth", "systemNamespaces: [ops, A.B]", "systemNamespaces[1]"},
		{"Berth", "fairShareHalfLife: -1h", "fairShareHalfLife"},
		{"Berth", "holdRoom: 1s", "holdRoom"},
		{"Berth", "apiVersion: kubescheduler.config.k8s.io/v1beta1", "apiVersion"},
		{"Berth", "maxEvictionsPerMinute: -1", "maxEvictionsPerMinute"},
		{"DefaultPreemption", "minCandidateNodesPercentage: 101", "minCandidateNodesPercentage"},
		{"CompatibleDefaultPreemption", "kind: ReservationArgs", "kind"},
		{"SchedulingHint", "maxHintNodes: 0", "maxHintNodes"},
		{"NodeResourcesFitPlus", "resources: {cpu: {weight: 1}}", "resources[cpu].type"},
		{"NodeResourcesFitPlus", "resources: {cpu: {type: LeastStranded, weight: 1}}", "resources[cpu].type"},
		{"NodeResourcesFitPlus", "resources: {cpu: {type: MostAllocated, weight: -1}}", "resources[cpu].weight"},
		{"NodeResourcesFitPlus", "resources: {a b: {type: MostAllocated}}", "resources[a b]"},
		{"ScarceResourceAvoidance", "resources: [a.io/b, '']", "resources[1]"},
		{"DeviceShare", "scoringStrategy: {type: RequestedToCapacityRatio}", "scoringStrategy.type"},
		{"DeviceShare", "scoringStrategy: {resources: [{name: a.io/b}]}", "scoringStrategy.resources[0].weight"},
		{"DeviceShare", "scoringStrategy: {resources: [{weight: 1}]}", "scoringStrategy.resources[0].name"},
		{"NodeNUMAResource", "defaultCPUBindPolicy: Default", "defaultCPUBindPolicy"},
		{"NodeNUMAResource", "scoringStrategy: {type: LeastStranded}", "scoringStrategy.type"},
		{"NodeNUMAResource", "numaScoringStrategy: {resources: [{name: cpu, weight: 101}]}", "numaScoringStrategy.resources[0].weight"},
		{"NodeNUMAResource", "scoringStrategy: {resources: [{name: cpu, weight: 1}, {name: cpu, weight: 2}]}", "scoringStrategy.resources[1].name"},
		{"Coscheduling", "defaultTimeout: -1s", "defaultTimeout"},
		{"Coscheduling", "defaultTimeout: 600", "defaultTimeout"},
		{"Coscheduling", "controllerWorkers: 0", "controllerWorkers"},
		{"Coscheduling", "defaultMatchPolicy: sometimes", "defaultMatchPolicy"},
		{"Reservation", "gcDurationSeconds: -1", "gcDurationSeconds"},
		{"Reservation", "gcIntervalSeconds: 9223372036854775807", "gcIntervalSeconds"},
		{"Reservation", "minCandidateNodesPercentage: 101", "minCandidateNodesPercentage"},
		{"Reservation", "ignoredResources: [a.io/b, cpu]", "ignoredResources[1]"},
		{"Reservation", "ignoredResourceGroups: [kubernetes.io]", "ignoredResourceGroups[0]"},
		{"Reservation", "ignoredResourceGroups: [a.io/b]", "ignoredResourceGroups[0]"},
		{"ElasticQuota", "systemQuotaGroupMax: {cpu: -1}", "systemQuotaGroupMax[cpu]"},
		{"ElasticQuota", "defaultQuotaGroupMax: {memory: lots}", "defaultQuotaGroupMax.memory"},
		{"ElasticQuota", "quotaGroupNamespace: A.B", "quotaGroupNamespace"},
		{"ElasticQuota", "delayEvictTime: -1s", "delayEvictTime"},
		{"LoadAwareScheduling", "nodeMetricExpirationSeconds: 0", "nodeMetricExpirationSeconds"},
		{"LoadAwareScheduling", "usageThresholds: {cpu: 101}", "usageThresholds[cpu]"},
		{"LoadAwareScheduling", "prodUsageThresholds: {cpu: -1}", "prodUsageThresholds[cpu]"},
		{"LoadAwareScheduling", "resourceWeights: {cpu: 0}", "resourceWeights[cpu]"},
		{"LoadAwareScheduling", "resourceWeights: {a.io/b: 1}", "estimatedScalingFactors[a.io/b]"},
		{"LoadAwareScheduling", "aggregated: {scoreAggregationType: p42}", "aggregated.scoreAggregationType"},
	} {
		t.Run(tc.plugin+" "+tc.args, func(t *testing.T) {
			_, err := Parse([]byte(header + withArgs(tc.plugin, tc.args)))
			wantError(t, err, "profiles[0].pluginConfig[0].args."+tc.field+": ")
		})
	}
}

func TestProfilesShareArgs(t *testing.T) {
	profiles := func(second string) string {
		return "profiles:\n- {schedulerName: a, pluginConfig: [{name: Coscheduling, args: {defaultTimeout: 1m}}]}\n" +
			"- {schedulerName: b, pluginConfig: [" + second + "]}"
	}
	for _, second := range []string{"", "{name: Coscheduling, args: {defaultTimeout: 60s, defaultMatchPolicy: once-satisfied}}"} {
		if got := mustParse(t, profiles(second)).Settings.Gangs.DefaultTimeout; got != time.Minute {
			t.Errorf("with %q the timeout is %v, want 1m", second, got)
		}
	}
	_, err := Parse([]byte(header + profiles("{name: Coscheduling, args: {defaultTimeout: 2m}}")))
	wantError(t, err, "profiles[1].pluginConfig[0].args: Invalid value: differs from profiles[0].pluginConfig[0].args")
}
