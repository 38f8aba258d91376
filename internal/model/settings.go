package model

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Settings is the validated configuration of Berth's own features. Only
// Profiles varies by scheduler name: all profiles share one ledger, and so one
// set of rules for keeping it.
type Settings struct {
	// Profiles is keyed by scheduler name.
	Profiles     map[string]ProfileSettings
	Gangs        GangSettings
	Network      NetworkSettings
	Reservations ReservationSettings
	Quotas       QuotaSettings
	Load         LoadSettings
	Preemption   PreemptionSettings
	APIs         APISettings
	Rewrites     Rewrites
	// DrainBefore is how long before its maintenance a node is closed to pods with no declared end.
	DrainBefore time.Duration
	// ServeDevicePlugins writes what vendors' own device plugins need to find a pod's cards.
	ServeDevicePlugins bool
}

// ProfileSettings says which features apply to the pods of one scheduler name.
type ProfileSettings struct {
	Gangs        bool
	Reservations bool
	Quotas       bool
	Load         bool

	// ReservationWeight and LoadWeight multiply the feature's score (0 to 100)
	// before it is added to the other plugins'. Zero means it does not score.
	ReservationWeight int64
	LoadWeight        int64

	// Preempts lets its pods evict others of lower priority.
	Preempts bool
	// PreemptsInQuota, without Preempts, lets them evict only those of their own quota.
	PreemptsInQuota bool
	// MaxHintNodes is how many of a hint's preferred nodes are tried. Zero ignores hints.
	MaxHintNodes int

	FitPlus FitPlusSettings
	Scarce  ScarceSettings
	Devices DeviceSettings
	CPUs    CPUSettings
}

// PreemptionSettings says how room is made for a job that does not fit.
type PreemptionSettings struct {
	// OthersNominees keeps room for the pods that other schedulers have nominated.
	OthersNominees bool

	// Gangs makes a victim gang go whole once it would fall below its minimum.
	// Either it or Reservations lets a Reservation evict.
	Gangs        bool
	Reservations bool
	// ReclaimAfter is how long a job waits before it takes back what its quota has lent.
	ReclaimAfter time.Duration
	// SpareDefaultQuota keeps the default quota's pods from evicting for quota room.
	SpareDefaultQuota bool
	// HoldAfter is how long a job waits before room is held for it. Zero means never.
	HoldAfter time.Duration
	// Defragment lets a waiting job move interruptible pods out of its way.
	Defragment bool
	// BrokenGangTimeout is how long a broken gang waits for room before others may evict it. Zero means for ever.
	BrokenGangTimeout time.Duration
	// MinRunTime protects the pods that have run for less.
	MinRunTime time.Duration
	// MaxEvictionsPerMinute is nil for no limit.
	MaxEvictionsPerMinute *int
}

// MatchPolicy says which members count towards a gang's minimum.
type MatchPolicy string

const (
	// MatchOnceSatisfied treats members as plain pods once the gang has started.
	MatchOnceSatisfied MatchPolicy = "once-satisfied"
	// MatchOnlyWaiting never counts bound members.
	MatchOnlyWaiting MatchPolicy = "only-waiting"
	// MatchWaitingAndRunning counts bound members and those placed with them.
	MatchWaitingAndRunning MatchPolicy = "waiting-and-running"
)

// GangSettings holds what a gang gets when it does not say otherwise.
type GangSettings struct {
	DefaultTimeout     time.Duration
	DefaultMatchPolicy MatchPolicy
	// OtherAPIs reads the gangs and quotas that are not declared in Koordinator's way.
	OtherAPIs bool
}

// ReservationSettings configures Reservations.
type ReservationSettings struct {
	// CollectGarbage deletes, every GCInterval, the Reservations that ended
	// more than GCAfter ago.
	CollectGarbage bool
	GCAfter        time.Duration
	GCInterval     time.Duration

	// IgnoredResources, and all resources whose name starts with one of
	// IgnoredResourceGroups and a slash, are skipped when an owner is fitted
	// into a Reservation.
	IgnoredResources      []corev1.ResourceName
	IgnoredResourceGroups []string

	// OmitNodeLabels matches reservation affinity against the Reservation's own
	// labels alone.
	OmitNodeLabels bool
	// CleanExpiredAllocated removes the allocation annotation from the owners
	// of a deleted Reservation.
	CleanExpiredAllocated bool
	// ReserveGrantedGPUs adds the compute and memory of a Reservation's GPUs to what it holds.
	ReserveGrantedGPUs bool

	Adoption AdoptionSettings
}

// QuotaSettings configures elastic quotas.
type QuotaSettings struct {
	// Namespace holds the built-in root, system and default quotas.
	Namespace string
	// DefaultMax and SystemMax apply where no object of that quota exists.
	DefaultMax corev1.ResourceList
	SystemMax  corev1.ResourceList

	// CheckParents checks a pod against every ancestor's limit too.
	CheckParents bool
	// RuntimeQuota limits a quota to its current share instead of its max.
	RuntimeQuota bool
	// ScaleMin shrinks siblings' mins in proportion when they exceed what there is.
	ScaleMin bool
	// Reclaim is monitorAllQuotas. With it, the max of the built-in quotas
	// always binds.
	Reclaim bool
	// ChargeReservations counts the unused part of an Available Reservation as
	// used in its quota.
	ChargeReservations bool
	// IsolateTenants keeps a namespace from taking what is another's by editing its own pods.
	IsolateTenants bool
	// SystemNamespaces may use the system quota and ignore Reservations, under IsolateTenants.
	SystemNamespaces []string
	// FairShareHalfLife is how fast past use fades for borrowing. With zero it does not count.
	FairShareHalfLife time.Duration

	// Pools gives the nodes of each ElasticQuotaProfile a tree of their own.
	Pools bool
	// MultiTree computes each tree id apart, and implies Pools.
	MultiTree bool
	// DisableDefault leaves pods without a quota label unlimited.
	DisableDefault bool
	// IgnorePodOverhead leaves a pod's overhead out of its charge.
	IgnorePodOverhead bool
	// IgnoreTerminatingPods releases a pod's charge when its grace period ends.
	IgnoreTerminatingPods bool
	// IgnoreTerminatingPodsAtOnce releases it as soon as deletion begins.
	IgnoreTerminatingPodsAtOnce bool
	// GuaranteeUsage stops lending, and guarantees each quota what it uses.
	GuaranteeUsage bool
	// AllowMaxKeySubset lets a child's max name only some of its parent's
	// resources.
	AllowMaxKeySubset bool
}

// Aggregation names a statistic of a node's usage over time.
type Aggregation string

// The statistics that a NodeMetric reports.
const (
	AggregationAvg Aggregation = "avg"
	AggregationP50 Aggregation = "p50"
	AggregationP90 Aggregation = "p90"
	AggregationP95 Aggregation = "p95"
	AggregationP99 Aggregation = "p99"
)

// UsageWindow picks one aggregated figure from a report. An empty Aggregation
// picks none; a zero Duration picks the longest that is reported.
type UsageWindow struct {
	Aggregation Aggregation
	Duration    time.Duration
}

// LoadSettings configures load-aware placement. Thresholds are percentages of
// a node's capacity, and 0 switches one off.
type LoadSettings struct {
	// Expiry is the age at which a report is stale. With FilterExpired, such a
	// node is refused, or passes unchecked if ScheduleWhenExpired.
	Expiry              time.Duration
	FilterExpired       bool
	ScheduleWhenExpired bool
	// FromMetricsAPI reads metrics.k8s.io for nodes without a NodeMetric.
	FromMetricsAPI bool

	// ThresholdsByHand is set unless UsageThresholds are the built-in ones.
	ThresholdsByHand    bool
	UsageThresholds     map[corev1.ResourceName]int64
	ProdUsageThresholds map[corev1.ResourceName]int64
	// ProdIncludesSystem adds system usage to prod usage.
	ProdIncludesSystem bool
	// AggregatedThresholds apply to FilterWindow. Both are set, or neither.
	AggregatedThresholds map[corev1.ResourceName]int64
	FilterWindow         UsageWindow

	// ScoreByProdUsage scores prod pods by prod usage alone.
	ScoreByProdUsage bool
	ScoreWindow      UsageWindow
	ResourceWeights  map[corev1.ResourceName]int64
	// DominantWeight weighs the score of a node's fullest resource.
	DominantWeight int64

	// ScalingFactors is the percentage of its request that a pod is expected to
	// use until a report covers it.
	ScalingFactors map[corev1.ResourceName]int64
	// EstimateAfterScheduled and EstimateAfterInitialized keep a pod on its
	// estimate for longer. Zero is off.
	EstimateAfterScheduled   time.Duration
	EstimateAfterInitialized time.Duration
	// AllowPodEstimates lets a pod's annotations override the three above.
	AllowPodEstimates bool

	// Resources is sorted and lists all that is tracked: cpu, memory, every key
	// of the maps above, and the configured supportedResources.
	Resources []corev1.ResourceName
}

// DefaultSettings returns what Berth uses without a configuration file: every
// feature is on for each of the given scheduler names.
func DefaultSettings(names ...string) Settings {
	profiles := make(map[string]ProfileSettings, len(names))
	for _, name := range names {
		profiles[name] = ProfileSettings{
			Gangs: true, Reservations: true, Quotas: true, Load: true,
			ReservationWeight: 5000, LoadWeight: 1,
			Preempts: true, MaxHintNodes: 100,
			Devices: defaultDeviceSettings(), CPUs: defaultCPUSettings(),
		}
	}
	return Settings{
		Profiles: profiles,
		Gangs:    GangSettings{DefaultTimeout: 10 * time.Minute, DefaultMatchPolicy: MatchOnceSatisfied, OtherAPIs: true},
		Network:  NetworkSettings{GatherGPUGangs: true},
		Reservations: ReservationSettings{
			CollectGarbage: true,
			GCAfter:        24 * time.Hour,
			GCInterval:     time.Minute,
		},
		Quotas: QuotaSettings{
			Namespace:          "koordinator-system",
			DefaultMax:         boundlessQuota(),
			SystemMax:          boundlessQuota(),
			CheckParents:       true,
			RuntimeQuota:       true,
			ScaleMin:           true,
			Reclaim:            true,
			ChargeReservations: true,
			IsolateTenants:     true,
			Pools:              true,
			SystemNamespaces:   []string{"kube-system", "koordinator-system"},
		},
		Load: LoadSettings{
			Expiry:              3 * time.Minute,
			FilterExpired:       true,
			ScheduleWhenExpired: true,
			FromMetricsAPI:      true,
			UsageThresholds:     map[corev1.ResourceName]int64{corev1.ResourceCPU: 65, corev1.ResourceMemory: 95},
			ResourceWeights:     map[corev1.ResourceName]int64{corev1.ResourceCPU: 1, corev1.ResourceMemory: 1},
			ScalingFactors:      map[corev1.ResourceName]int64{corev1.ResourceCPU: 85, corev1.ResourceMemory: 70},
			Resources:           []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory},
		},
		DrainBefore: 24 * time.Hour,
		Preemption: PreemptionSettings{
			Gangs: true, ReclaimAfter: 10 * time.Second, SpareDefaultQuota: true, HoldAfter: 5 * time.Minute,
			Defragment: true, BrokenGangTimeout: 15 * time.Minute,
		},
	}
}

// boundlessQuota is the max that Koordinator gives its built-in quotas. In
// millicores it does not fit an int64, so readers must saturate.
func boundlessQuota() corev1.ResourceList {
	const amount = 1844674407370955161
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(amount, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(amount, resource.DecimalSI),
	}
}
