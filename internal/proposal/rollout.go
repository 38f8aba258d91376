package proposal

import (
	"cmp"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Rollout is a Deployment's rolling update, in whole pods.
type Rollout struct{ MaxSurge, MaxUnavailable int }

// rolloutOf returns nil for the strategy Recreate.
func rolloutOf(d *appsv1.Deployment) (*Rollout, error) {
	switch d.Spec.Strategy.Type {
	case appsv1.RecreateDeploymentStrategyType:
		return nil, nil
	case appsv1.RollingUpdateDeploymentStrategyType, "":
	default:
		return nil, fmt.Errorf("type %q is neither RollingUpdate nor Recreate", d.Spec.Strategy.Type)
	}
	given, replicas := ptr.Deref(d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), int(ptr.Deref(d.Spec.Replicas, 1))
	byDefault := intstr.FromString("25%")
	// As in the controller, the surge is rounded up and the unavailable pods down.
	surge, surgeErr := intstr.GetScaledValueFromIntOrPercent(cmp.Or(given.MaxSurge, &byDefault), replicas, true)
	unavailable, unavailableErr := intstr.GetScaledValueFromIntOrPercent(cmp.Or(given.MaxUnavailable, &byDefault), replicas, false)
	switch {
	case surgeErr != nil || unavailableErr != nil || surge < 0 || unavailable < 0:
		return nil, errors.New("maxSurge and maxUnavailable must each be a number of pods, or a percentage such as 25%")
	case surge == 0 && unavailable == 0:
		unavailable = 1
	}
	return &Rollout{MaxSurge: surge, MaxUnavailable: min(unavailable, replicas)}, nil
}
