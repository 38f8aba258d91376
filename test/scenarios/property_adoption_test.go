package scenarios

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestRandomClustersWithAdoptionAndPlaceholders(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runRandomCluster(&dice{T: t, features: true, adoption: true, hardware: rapid.Bool().Draw(t, "hardware")})
	})
}

// adoptionChange adds a Reservation that adopts, a pod on offer or a placeholder, or makes the placeholders ready.
func (d *dice) adoptionChange(c *Cluster) func(*Cluster) {
	var object Object
	switch pick(d, "adopter", "offer", "placeholder", "ready") {
	case "adopter":
		r := d.reservation().Adopting(pick(d, amongOwners, amongOffers), d.oneIn(2))
		object = r.Label(keys.LabelPreAllocationRequired, pick(d, "true", "false"))
	case "offer":
		object = d.template(d.name("offer")).Label(keys.LabelIsPreAllocatable, "true")
	case "placeholder":
		object = d.template(d.name("placeholder")).KeepingPlaceFor("app", d.app())
	default:
		starting := slices.DeleteFunc(All[*corev1.Pod](c), func(pod *corev1.Pod) bool {
			return pod.Labels[keys.LabelOperatingMode] == "" || pod.Spec.NodeName == "" || pod.Status.Phase != ""
		})
		return func(c *Cluster) {
			for _, pod := range starting {
				Edit(c, NameOf(pod), MakeReady)
			}
		}
	}
	return func(c *Cluster) { c.Apply(object) }
}
