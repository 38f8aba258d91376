package replay_test

import (
	"flag"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/replay"
)

var (
	firstJobs = flag.Int("jobs", 0, "replay only the first so many jobs of each log")
	observed  = flag.Bool("observed", false, "have the engine renew the reasons of waiting jobs, as it does in a cluster")
)

// publicLog skips the test if the log is not here.
func publicLog(t testing.TB, name string) *replay.Log {
	file, err := os.Open("../../../shared/jobs/" + name)
	if err != nil {
		t.Skipf("the log is not here: %v", err)
	}
	defer file.Close()
	return must(replay.Read(file))(t)
}

// BenchmarkJobLogs replays real logs with the default configuration. It reports the
// figures, and each as a multiple of the baseline's.
func BenchmarkJobLogs(b *testing.B) {
	for _, bc := range []struct {
		name, file     string
		nodes, perNode int
		baseline       replay.Baseline
		unit           string
		interruptible  bool
	}{
		{"kth", "KTH-SP2.swf", 100, 1, replay.EASY, "/easy", false},
		{"itp-cluster06", "itp-cluster06.csv", 16, 8, replay.FirstCome, "/first-come", false},
		{"itp-cluster06-interruptible", "itp-cluster06.csv", 16, 8, replay.FirstCome, "/first-come", true},
	} {
		b.Run(bc.name, func(b *testing.B) {
			log := publicLog(b, bc.file)
			cluster := must(replay.Describe(bc.nodes, bc.perNode, log.Resource))(b)
			if *firstJobs > 0 {
				log.KeepFirst(*firstJobs)
			}
			if bc.interruptible {
				log.MarkInterruptible(cluster.PodSize)
			}
			var outcomes []replay.Outcome
			work, before := &decisions{}, cpuTime(b)
			for b.Loop() {
				outcomes = must(replay.Run(b.Context(), log, cluster, replay.Options{Scheduler: configured(b, ""), Observed: *observed, Monitor: work}))(b)
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s")
			b.ReportMetric(float64(work.made)/float64(b.N*len(log.Jobs)), "decisions/job")

			got := replay.Measure(log, cluster, outcomes)
			if got.Unfinished > 0 || work.panics > 0 {
				b.Fatalf("%d jobs never finished, and %d decisions panicked", got.Unfinished, work.panics)
			}
			base := replay.Measure(log, cluster, must(bc.baseline.Run(b.Context(), log, cluster))(b))
			report := func(name, unit string, value, baseline float64) {
				b.ReportMetric(value, name+unit)
				b.ReportMetric(value/baseline, name+bc.unit)
			}
			report("slowdown", "", got.Slowdown, base.Slowdown)
			report("mean", "-h", got.MeanWait.Hours(), base.MeanWait.Hours())
			report("longest", "-h", got.LongestWait.Hours(), base.LongestWait.Hours())
			report("large", "-h", got.LargeMeanWait.Hours(), base.LargeMeanWait.Hours())
			b.ReportMetric(100*got.Use, "%use")
			b.ReportMetric(float64(got.Evictions), "evictions")
		})
	}
}

func cpuTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// decisions is a monitor that counts them.
type decisions struct{ made, panics int }

func (d *decisions) Decided(engine.Attempt)     { d.made++ }
func (d *decisions) Panicked()                  { d.panics++ }
func (*decisions) Searched(bool, time.Duration) {}
func (*decisions) Waiting(engine.Backlog)       {}
func (*decisions) Bound(time.Duration, int)     {}
func (*decisions) BindFailed()                  {}
func (*decisions) Evicted(policy.Cause)         {}
