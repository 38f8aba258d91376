package scenarios

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
)

// The tuned path keeps what a match set of Reservations offers from one owner to the next.
func TestOwnersOfAMatchSetGoWhereThePlainPathPutsThem(t *testing.T) {
	placements := func(plainOnly bool) Placements {
		c := New(t, Options{PlainOnly: plainOnly})
		for wave := range 6 {
			node := fmt.Sprint("n", 9-wave)
			c.Apply(Node(node, fmt.Sprintf("cpu=%d,memory=64Gi", 12+wave)),
				reservationOn(node, fmt.Sprint("aligned-", wave), fmt.Sprint("cpu=", 2+wave)).Reusable(reservationAligned),
				reservationOn(node, fmt.Sprint("restricted-", wave), "cpu=3").Reusable(reservationRestricted),
				reservationOn(node, fmt.Sprint("once-", wave), "cpu=2"))
			c.Settle()
			for i := range 6 {
				pod := reservationOwner(fmt.Sprint("owner-", wave, "-", i), fmt.Sprint("cpu=", 1+i%2))
				if i >= 4 {
					pod = pod.Annotate(keys.AnnotationReservationAffinity, "{}")
				}
				c.Apply(pod)
			}
			c.Settle()
			c.Delete(reservationOwner(fmt.Sprint("owner-", wave/2, "-", wave), "cpu=1"))
			c.Apply(Node(node, "cpu=20,memory=64Gi").With(func(n *corev1.Node) { n.Spec.Unschedulable = wave%3 == 1 }))
		}
		return c.Placements()
	}
	if tuned, plain := placements(false), placements(true); !maps.Equal(tuned, plain) {
		t.Errorf("the tuned path gives\n%v\nand the plain path\n%v", tuned, plain)
	}
}
