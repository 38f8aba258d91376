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
		if d.Spec.Strategy.RollingUpdate != nil {
			return nil, errors.New("rollingUpdate may not be given with the type Recreate")
		}
		return nil, nil
	case appsv1.RollingUpdateDeploymentStrategyType, "":
	default:
		return nil, fmt.Errorf("type %q is neither RollingUpdate nor Recreate", d.Spec.Strategy.Type)
	}
	given, replicas := ptr.Deref(d.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), int(ptr.Deref(d.Spec.Replicas, 1))
	byDefault := intstr.FromString("25%")
	maxSurge, maxUnavailable := cmp.Or(given.MaxSurge, &byDefault), cmp.Or(given.MaxUnavailable, &byDefault)
	if err := checkRollingUpdate(maxSurge, maxUnavailable); err != nil {
		return nil, err
	}
	// As in the controller, the surge is rounded up and the unavailable pods down, but not both to zero.
	surge, surgeErr := intstr.GetScaledValueFromIntOrPercent(maxSurge, replicas, true)
	unavailable, unavailableErr := intstr.GetScaledValueFromIntOrPercent(maxUnavailable, replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return &Rollout{MaxSurge: surge, MaxUnavailable: min(unavailable, replicas)}, errors.Join(surgeErr, unavailableErr)
}

// checkRollingUpdate refuses what the API server does. That goes by the figures as written, whatever the number of pods.
func checkRollingUpdate(maxSurge, maxUnavailable *intstr.IntOrString) error {
	const whole = 100
	surge, surgeErr := intstr.GetScaledValueFromIntOrPercent(maxSurge, whole, true)
	unavailable, unavailableErr := intstr.GetScaledValueFromIntOrPercent(maxUnavailable, whole, false)
	switch {
	case surgeErr != nil || unavailableErr != nil || surge < 0 || unavailable < 0:
		return errors.New("maxSurge and maxUnavailable must each be a number of pods, or a percentage such as 25%")
	case surge == 0 && unavailable == 0:
		return errors.New("maxSurge and maxUnavailable may not both be 0")
	case maxUnavailable.Type == intstr.String && unavailable > whole:
		return errors.New("maxUnavailable may not be more than 100%")
	}
	return nil
}
