package scenarios

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
)

// The Reservation fills q's min, or most of it. The borrower's priority is the higher,
// so only that min can take its room.
func TestOwnersReclaimOnTheMinThatTheirReservationHolds(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	node := func(name string) Object { return Node(name, "cpu=8,"+gpu+"=8") }
	cluster := func(reserved string, more ...Object) []Object {
		onN := Reservation(Pod("r", reserved).Selecting(corev1.LabelHostname+"=n").InQuota("q"), "app=web").Reusable(reservationAligned)
		return append(more, node("n"), Quota("a", gpu+"=2", gpu+"=16"), Quota("q", gpu+"=6", gpu+"=16"), onN)
	}
	borrower := func(name, requests, node string) PodBuilder {
		return Pod(name, requests).InQuota("a").Priority(9).On(node)
	}
	owner := func(requests string) PodBuilder { return reservationOwner("owner", requests).InQuota("q") }
	runEvictionCases(t, map[string]evictionCase{
		"for what the Reservation does not hold": {
			cluster: cluster(gpu + "=6"), running: []Object{borrower("hog", "cpu=8", "n")},
			arrives: []Object{owner("cpu=1," + gpu + "=6")}, evicted: "hog", started: "owner",
		},
		"for a pod that is larger than it": {
			cluster: cluster(gpu + "=4"), running: []Object{borrower("hog", gpu+"=4", "n")},
			arrives: []Object{owner(gpu + "=6")}, evicted: "hog", started: "owner",
		},
		"for a gang that is larger than it": {
			cluster: cluster(gpu + "=4"), running: []Object{borrower("hog", gpu+"=4", "n")},
			arrives: copiesOf(3, owner(gpu+"=2").InGang("g", 3)), evicted: "hog", started: "owner owner owner",
		},
		"on its node, though victims are cheaper elsewhere": {
			cluster: cluster(gpu+"=6", node("other")), running: []Object{borrower("hog", "cpu=8", "n"), borrower("cheap", gpu+"=4", "other").Priority(1)},
			arrives: []Object{owner("cpu=1," + gpu + "=6")}, evicted: "hog", started: "hog owner",
		},
		"not past the min": {
			cluster: cluster(gpu + "=4"), running: []Object{borrower("hog", gpu+"=4", "n")}, arrives: []Object{owner(gpu + "=7")},
		},
		"not for a pod that is no owner": {
			cluster: cluster(gpu + "=4"), running: []Object{borrower("hog", gpu+"=4", "n")}, arrives: []Object{teamPod("q", gpu+"=4")},
		},
		"not for an owner that shuns its node": {
			cluster: cluster(gpu+"=6", node("other")), running: []Object{borrower("hog", gpu+"=8", "other")},
			arrives: []Object{owner(gpu + "=6").Selecting(corev1.LabelHostname + "=other")},
		},
	}, recreateVictims)
}
