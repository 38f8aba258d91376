package keys

const quotaPrefix = "quota.scheduling.koordinator.sh/"

// The names of the built-in quotas.
const (
	// RootQuota is the parent of every quota that names none.
	RootQuota = "koordinator-root-quota"
	// SystemQuota is for system pods, which join it by label.
	SystemQuota = "koordinator-system-quota"
	// DefaultQuota takes the pods that belong to no other quota.
	DefaultQuota = "koordinator-default-quota"
)

// Keys on pods.
const (
	// LabelQuotaName names the pod's quota.
	LabelQuotaName = quotaPrefix + "name"
	// LabelQuotaPreemptible set to "false" protects a pod from eviction, and
	// confines it to its quota's min.
	LabelQuotaPreemptible = quotaPrefix + "preemptible"
)

// Labels on ElasticQuotas.
const (
	// LabelQuotaParent names the parent. Empty means RootQuota.
	LabelQuotaParent = quotaPrefix + "parent"
	// LabelQuotaIsParent set to "true" lets a quota have children.
	LabelQuotaIsParent = quotaPrefix + "is-parent"
	// LabelQuotaAllowLentResource set to "false" keeps an idle min from others.
	LabelQuotaAllowLentResource = quotaPrefix + "allow-lent-resource"
	// LabelQuotaTreeID names the separate tree that the quota is in.
	LabelQuotaTreeID = quotaPrefix + "tree-id"
	// LabelQuotaProfile names the ElasticQuotaProfile that made the quota.
	LabelQuotaProfile = quotaPrefix + "profile"
	// LabelQuotaIsRoot set to "true" marks the top of a separate tree.
	LabelQuotaIsRoot = quotaPrefix + "is-root"
	// LabelQuotaIgnoreDefaultTree set to "true" leaves a separate tree's total to the main tree too.
	LabelQuotaIgnoreDefaultTree = quotaPrefix + "ignore-default-tree"
	// LabelQuotaAllowForceUpdate set to "true" lets mins add up to more than the parent's.
	LabelQuotaAllowForceUpdate = quotaPrefix + "allow-force-update"
)

// Annotations on ElasticQuotas whose value is a corev1.ResourceList.
const (
	// AnnotationQuotaSharedWeight is the quota's weight when borrowing. It defaults to max.
	AnnotationQuotaSharedWeight = quotaPrefix + "shared-weight"
	// AnnotationQuotaTotalResource is what a separate tree shares.
	AnnotationQuotaTotalResource = quotaPrefix + "total-resource"
	// AnnotationQuotaUnschedulableResource is the part of that on cordoned or unready nodes.
	AnnotationQuotaUnschedulableResource = quotaPrefix + "unschedulable-resource"
	// AnnotationQuotaAdmission is the demand above which admission refuses new pods.
	AnnotationQuotaAdmission = quotaPrefix + "admission"
)

// Annotations whose value is a list of names.
const (
	// AnnotationQuotaNamespaces is a QuotaNamespaces, on an ElasticQuota.
	AnnotationQuotaNamespaces = quotaPrefix + "namespaces"
	// AnnotationQuotaMaxStrictCheckResourceKeys lists, on an ElasticQuota, the
	// ResourceNames whose max must not be set below their use.
	AnnotationQuotaMaxStrictCheckResourceKeys = quotaPrefix + "max-strict-check-resource-keys"
	// AnnotationQuotaResourceKeys lists, on an ElasticQuotaProfile, the ResourceNames of its quota.
	AnnotationQuotaResourceKeys = quotaPrefix + "resource-keys"
)

// Annotations that the scheduler writes on ElasticQuotas, each a corev1.ResourceList.
const (
	// AnnotationQuotaRuntime is the quota's share at present.
	AnnotationQuotaRuntime = quotaPrefix + "runtime"
	// AnnotationQuotaRequest is its demand, raised to min if it does not lend.
	AnnotationQuotaRequest = quotaPrefix + "request"
	// AnnotationQuotaChildRequest is the demand of its pods and its children.
	AnnotationQuotaChildRequest = quotaPrefix + "child-request"
	// AnnotationQuotaNonPreemptibleRequest is the demand of its protected pods.
	AnnotationQuotaNonPreemptibleRequest = quotaPrefix + "non-preemptible-request"
	// AnnotationQuotaNonPreemptibleUsed is the use of its protected pods.
	AnnotationQuotaNonPreemptibleUsed = quotaPrefix + "non-preemptible-used"
	// AnnotationQuotaGuaranteed is the larger of min and AnnotationQuotaAllocated.
	AnnotationQuotaGuaranteed = quotaPrefix + "guaranteed"
	// AnnotationQuotaAllocated is a leaf's use, or what a parent's children are guaranteed.
	AnnotationQuotaAllocated = quotaPrefix + "allocated"
)

// QuotaNamespaces lists the namespaces whose unlabelled pods belong to a quota.
type QuotaNamespaces []string

// AnnotationQuotaUsage is the record of what an ElasticQuota has used. The scheduler writes
// it, and reads it back after a restart.
const AnnotationQuotaUsage = "berth.dev/usage"
