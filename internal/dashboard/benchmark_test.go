package dashboard_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/dashboard"
	. "github.com/berth/berth/internal/engine/enginetest"
)

// BenchmarkRefresh is one reading of 2,000 nodes, with 10,000 pods that run and 300 that
// wait, and the answers to one page. Half of the pods that run have a declared end.
func BenchmarkRefresh(b *testing.B) {
	const nodes = 2000
	var objects []Object
	for i := range nodes {
		objects = append(objects, Node(fmt.Sprint("node-", i), "cpu=96,memory=768Gi,"+gpu+"=8").Label(corev1.LabelTopologyZone, fmt.Sprint("zone-", i%4)))
	}
	for i := range 5 * nodes {
		pod := Pod(fmt.Sprint("run-", i), "cpu=8,memory=32Gi,"+gpu+"=1").With(ofJob(fmt.Sprint("job-", i/8))).On(fmt.Sprint("node-", i%nodes))
		if i/8%2 == 1 {
			pod.With(lasting(time.Hour + time.Duration(i/8)*20*time.Second))
		}
		objects = append(objects, pod)
	}
	for i := range 300 {
		objects = append(objects, Pod(fmt.Sprint("wait-", i), "cpu=8,memory=32Gi,"+gpu+"=8"))
	}
	board := newBoard(b, objects...)
	reading, err := board.read(b.Context())
	check(b, err)
	source := dashboard.Source{Read: func(context.Context) (dashboard.Reading, error) { return reading, nil }}
	for b.Loop() {
		board.Dashboard = dashboard.New(b.Context(), source, nil, board.clock)
		check(b, board.Load())
		for _, route := range []string{"overview", "jobs", "timeline"} {
			if answer := board.get("http://localhost/api/"+route, http.Header{"Accept-Encoding": {"gzip"}}); answer.Code != http.StatusOK {
				b.Fatalf("%s: %s", route, answer.Body)
			}
		}
	}
}
