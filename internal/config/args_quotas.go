package config

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/internal/model"
)

type quotaArgs struct {
	metav1.TypeMeta `json:",inline"`

	QuotaGroupNamespace    string              `json:"quotaGroupNamespace"`
	DefaultQuotaGroupMax   corev1.ResourceList `json:"defaultQuotaGroupMax"`
	SystemQuotaGroupMax    corev1.ResourceList `json:"systemQuotaGroupMax"`
	EnableCheckParentQuota bool                `json:"enableCheckParentQuota"`
	EnableRuntimeQuota     bool                `json:"enableRuntimeQuota"`
	EnableMinQuotaScale    bool                `json:"enableMinQuotaScale"`
	MonitorAllQuotas       bool                `json:"monitorAllQuotas"`

	DelayEvictTime                duration `json:"delayEvictTime"`
	RevokePodInterval             duration `json:"revokePodInterval"`
	DisableDefaultQuotaPreemption bool     `json:"disableDefaultQuotaPreemption"`
	EnableQueueHint               bool     `json:"enableQueueHint"`
	QuotaSnapshotUpdateInterval   duration `json:"quotaSnapshotUpdateInterval"`
	HookPlugins                   []struct {
		Key         string `json:"key"`
		FactoryKey  string `json:"factoryKey"`
		FactoryArgs string `json:"factoryArgs"`
	} `json:"hookPlugins"`
}

func newQuotaArgs(defaults model.Settings) *quotaArgs {
	return &quotaArgs{
		EnableCheckParentQuota:        defaults.Quotas.CheckParents,
		MonitorAllQuotas:              defaults.Quotas.Reclaim,
		EnableRuntimeQuota:            defaults.Quotas.RuntimeQuota,
		EnableMinQuotaScale:           defaults.Quotas.ScaleMin,
		DelayEvictTime:                duration{metav1.Duration{Duration: defaults.Preemption.ReclaimAfter}},
		DisableDefaultQuotaPreemption: defaults.Preemption.SpareDefaultQuota,
	}
}

func (a *quotaArgs) validate(path *field.Path) field.ErrorList {
	errs := slices.Concat(
		checkQuantities(path.Child("defaultQuotaGroupMax"), a.DefaultQuotaGroupMax),
		checkQuantities(path.Child("systemQuotaGroupMax"), a.SystemQuotaGroupMax),
		checkDuration(path.Child("delayEvictTime"), a.DelayEvictTime),
		checkDuration(path.Child("revokePodInterval"), a.RevokePodInterval),
	)
	if a.QuotaGroupNamespace != "" {
		errs = append(errs, checkName(path.Child("quotaGroupNamespace"), a.QuotaGroupNamespace, apivalidation.ValidateNamespaceName)...)
	}
	return errs
}

func (a *quotaArgs) apply(s *model.Settings) {
	q := &s.Quotas
	q.Namespace = cmp.Or(a.QuotaGroupNamespace, q.Namespace)
	if len(a.DefaultQuotaGroupMax) > 0 {
		q.DefaultMax = a.DefaultQuotaGroupMax
	}
	if len(a.SystemQuotaGroupMax) > 0 {
		q.SystemMax = a.SystemQuotaGroupMax
	}
	q.CheckParents = a.EnableCheckParentQuota
	q.RuntimeQuota = a.EnableRuntimeQuota
	q.ScaleMin = a.EnableMinQuotaScale
	q.Reclaim = a.MonitorAllQuotas
	s.Preemption.ReclaimAfter = a.DelayEvictTime.value()
	s.Preemption.SpareDefaultQuota = a.DisableDefaultQuotaPreemption
}

func (*quotaArgs) unimplemented() []string {
	return []string{"revokePodInterval", "enableQueueHint", "quotaSnapshotUpdateInterval", "hookPlugins"}
}
