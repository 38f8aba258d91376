package scenarios

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/config"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replay"
	"github.com/berth/berth/internal/snapshot"
)

var (
	jobLog      = flag.String("job-log", "../../../shared/jobs/itp-cluster04.csv", "a log of GPU jobs, as berth replay reads it")
	replayNodes = flag.Int("replay-nodes", 80, "how many nodes the log is replayed on")
)

const gpusPerNode, nodesPerRack = 8, 4

// jobLogOnRacks returns the log, a cluster for it, and the rack of each node.
func jobLogOnRacks(b *testing.B) (*replay.Log, *replay.Cluster, map[string]string) {
	file, err := os.Open(*jobLog)
	if err != nil {
		b.Skipf("the log is not here: %v", err)
	}
	defer file.Close()
	log, err := replay.Read(file)
	if err != nil {
		b.Fatal(err)
	}
	var nodes []Object
	racks := map[string]string{}
	for i := range *replayNodes {
		// As on a cloud, a node's name says nothing of its rack.
		name := fmt.Sprintf("node-%08x", uint32(i)*2654435761)
		racks[name] = fmt.Sprint("rack-", i/nodesPerRack)
		nodes = append(nodes, Node(name, fmt.Sprint("cpu=64,memory=512Gi,nvidia.com/gpu=", gpusPerNode)).Label("rack", racks[name]).Node)
	}
	copied, err := snapshot.Of(Start(), nodes...)
	if err != nil {
		b.Fatal(err)
	}
	cluster, err := replay.ClusterOf(copied, log.Resource)
	if err != nil {
		b.Fatal(err)
	}
	return log, cluster, racks
}

// BenchmarkJobLogOnRacks reports how many of the jobs of several nodes get the fewest racks
// that could hold them, and the mean wait of all jobs and of those. They ask nothing of the network.
func BenchmarkJobLogOnRacks(b *testing.B) {
	for _, gathers := range []bool{false, true} {
		b.Run(fmt.Sprint("gathers=", gathers), func(b *testing.B) {
			log, cluster, rackOf := jobLogOnRacks(b)
			scheduler, err := config.Default([]string{config.DefaultSchedulerName})
			if err != nil {
				b.Fatal(err)
			}
			scheduler.Settings.Network = model.NetworkSettings{Levels: []string{"rack"}, GatherGPUGangs: gathers}
			var outcomes []replay.Outcome
			for b.Loop() {
				if outcomes, err = replay.Run(b.Context(), log, cluster, replay.Options{Scheduler: scheduler}); err != nil {
					b.Fatal(err)
				}
			}
			var gangs, tight, gangsWaited float64
			for i, outcome := range outcomes {
				if !outcome.Finished {
					b.Fatalf("job %s never finishes: %s", log.Jobs[i].ID, outcome.Reason)
				}
				if len(outcome.Nodes) == 1 {
					continue
				}
				racks := sets.New[string]()
				for _, node := range outcome.Nodes {
					racks.Insert(rackOf[node])
				}
				if gangs, gangsWaited = gangs+1, gangsWaited+outcome.Wait(&log.Jobs[i]).Minutes(); len(racks) == (len(outcome.Nodes)+nodesPerRack-1)/nodesPerRack {
					tight++
				}
			}
			b.ReportMetric(100*tight/gangs, "%fewest-racks")
			b.ReportMetric(60*replay.Measure(log, cluster, outcomes).MeanWait.Hours(), "wait-min")
			b.ReportMetric(gangsWaited/gangs, "gang-wait-min")
			b.ReportMetric(gangs, "gangs")
		})
	}
}
