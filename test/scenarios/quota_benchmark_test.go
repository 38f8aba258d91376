package scenarios

import (
	"fmt"
	"testing"

	. "github.com/berth/berth/internal/engine/enginetest"
)

// BenchmarkQuotaContention is BenchmarkQuotaCount with room for only three pods in
// four, so that shares refuse pods and loans are tried.
func BenchmarkQuotaContention(b *testing.B) {
	const nodes, coresEach, pods = 750, 10, 10000
	for _, quotas := range []int{500, 5000} {
		b.Run(fmt.Sprint("quotas=", quotas), func(b *testing.B) {
			measure(b, func() *Cluster {
				c := New(b, Options{})
				for i := range nodes {
					c.Apply(Node(fmt.Sprint("node-", i), fmt.Sprint("memory=64Gi,cpu=", coresEach)))
				}
				for i := range quotas {
					c.Apply(Quota(fmt.Sprint("team-", i), "cpu=1", "cpu=100"))
				}
				for i := range pods {
					c.Apply(Pod(fmt.Sprint("pod-", i), "cpu=1,memory=2Gi").InQuota(fmt.Sprint("team-", i%quotas)))
				}
				return c
			}, expectPlaced(b, nodes*coresEach))
		})
	}
}
