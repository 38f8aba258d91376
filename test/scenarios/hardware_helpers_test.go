package scenarios

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// grants has the cards and CPUs of each pod and Reservation that has any, as [Grant.String] prints them.
type grants map[string]string

func grantsIn(t T, c *Cluster) grants {
	found := grants{}
	for _, object := range All[Object](c) {
		switch object.(type) {
		case *corev1.Pod, *schedulingv1alpha1.Reservation:
			if grant := GrantOf(t, object.GetAnnotations()).String(); grant != "" {
				found[NameOf(object)] = grant
			}
		}
	}
	return found
}

func expectGrants(t *testing.T, c *Cluster, want grants) {
	t.Helper()
	c.Settle()
	if diff := cmp.Diff(want, grantsIn(t, c)); diff != "" {
		t.Fatalf("grants (-want +got):\n%s\nwaiting: %v", diff, c.Waits())
	}
	checkNothingOverfull(t, c)
}

// gpuNode returns a roomy node and its Device.
func gpuNode(cards DeviceBuilder) []Object {
	return []Object{Node(cards.Name, "cpu=64,memory=256Gi").Offering(cards), cards}
}

func cardStrategy(strategy model.StrategyType) Options {
	return Options{Tune: func(settings *model.Settings) {
		for name, profile := range settings.Profiles {
			profile.Devices.Strategy.Type = strategy
			settings.Profiles[name] = profile
		}
	}}
}
