package scenarios

import (
	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

const criticalPriority = 2_000_000_000

// trusting is Berth's defaults, for tenants that are not isolated.
func trusting() Options {
	return Options{Tune: func(s *model.Settings) { s.Quotas.IsolateTenants = false }}
}

// tenantQuota returns the quota of the namespace of that name.
func tenantQuota(namespace, minimum, maximum string) QuotaBuilder {
	return Quota(namespace+"/"+namespace, minimum, maximum)
}

func disablingPreemption(pod PodBuilder) PodBuilder {
	return pod.Label(keys.LabelDisablePreemptible, "true")
}
