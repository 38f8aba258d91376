package replay_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/replay"
	"github.com/berth/berth/internal/snapshot"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// configured returns the defaults, with the given args of the plugin Berth.
func configured(t testing.TB, args string) *config.Config {
	return must(config.Parse([]byte(`{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
  profiles: [{schedulerName: berth, pluginConfig: [{name: Berth, args: {` + args + `}}]}]}`)))(t)
}

// logOf takes rows of submission time, run time, GPUs and the further columns.
func logOf(t testing.TB, further string, rows ...string) *replay.Log {
	return must(replay.Read(strings.NewReader(header + further + "\n" + strings.Join(rows, "\n"))))(t)
}

func gpuNodes(t testing.TB, nodes, each int) *replay.Cluster {
	return must(replay.Describe(nodes, each, "nvidia.com/gpu"))(t)
}

// runsOf prints each job's runs in seconds.
func runsOf(outcomes []replay.Outcome) (all []string) {
	for _, outcome := range outcomes {
		var runs []string
		for _, run := range outcome.Runs {
			runs = append(runs, fmt.Sprintf("%v-%v", run.From.Seconds(), run.To.Seconds()))
		}
		all = append(all, strings.Join(runs, ","))
	}
	return all
}

func wantRuns(t *testing.T, outcomes []replay.Outcome, want ...string) {
	t.Helper()
	if got := runsOf(outcomes); !slices.Equal(got, want) {
		t.Errorf("the jobs ran %q, want %q", got, want)
	}
}

func TestBaselines(t *testing.T) {
	// The second job is promised 100. The third would delay it, the fourth ends in time, and the fifth uses what it leaves.
	log, cluster := logOf(t, ",time_limit", "0,100,3,100", "1,50,5,50", "2,10,2,500", "3,90,2,90", "4,900,1,900"), gpuNodes(t, 6, 1)
	wantRuns(t, must(replay.EASY.Run(t.Context(), log, cluster))(t), "0-100", "100-150", "150-160", "3-93", "4-904")
	wantRuns(t, must(replay.FirstCome.Run(t.Context(), log, cluster))(t), "0-100", "100-150", "150-160", "150-240", "150-1050")
}

func TestBaselinesKeepAPodOnOneNode(t *testing.T) {
	log := logOf(t, "", "0,100,5", "0,200,5", "0,10,6")
	wantRuns(t, must(replay.FirstCome.Run(t.Context(), log, gpuNodes(t, 2, 8)))(t), "0-100", "0-200", "100-110")
}

func TestBaselinesOnPublicLogs(t *testing.T) {
	for _, tc := range []struct {
		file                 string
		jobs, nodes, perNode int
		baseline             replay.Baseline
		// want is the slowdown and the three waits in hours, as far as another model has given them.
		want []float64
	}{
		{"KTH-SP2.swf", math.MaxInt, 100, 1, replay.EASY, []float64{92.7}},
		{"KTH-SP2.swf", 3000, 100, 1, replay.EASY, []float64{112, 2.2, 68, 13}},
		{"itp-cluster06.csv", math.MaxInt, 16, 8, replay.FirstCome, []float64{19, 16, 120, 25}},
	} {
		log := publicLog(t, tc.file)
		log.KeepFirst(tc.jobs)
		cluster := must(replay.Describe(tc.nodes, tc.perNode, log.Resource))(t)
		f := replay.Measure(log, cluster, must(tc.baseline.Run(t.Context(), log, cluster))(t))
		got := []float64{f.Slowdown, f.MeanWait.Hours(), f.LongestWait.Hours(), f.LargeMeanWait.Hours()}
		t.Logf("%s, %d jobs of %s: %.2f", tc.baseline, len(log.Jobs), tc.file, got)
		if !slices.EqualFunc(got[:len(tc.want)], tc.want, func(a, b float64) bool { return math.Abs(a/b-1) < 0.04 }) {
			t.Errorf("want about %v", tc.want)
		}
	}
}

func TestMeasure(t *testing.T) {
	seconds := func(from, to time.Duration) replay.Span {
		return replay.Span{From: from * time.Second, To: to * time.Second}
	}
	log := logOf(t, ",quota", "0,100,8,a", "0,2,4,a", "0,2,1,b", "0,100,1,", "0,100,2,b")
	got := replay.Measure(log, gpuNodes(t, 1, 10), []replay.Outcome{
		{Finished: true, Runs: []replay.Span{seconds(0, 100)}},
		{Finished: true, Runs: []replay.Span{seconds(198, 200)}},
		{Finished: true, Runs: []replay.Span{seconds(2, 4)}},
		{Finished: true, Runs: []replay.Span{seconds(0, 50), seconds(100, 200)}},
		{Runs: []replay.Span{seconds(0, 20)}},
	})
	want := replay.Figures{
		Slowdown: (1 + 20 + 1 + 2) / 4, MeanWait: 75, LongestWait: 198, LargeMeanWait: 99, Use: 0.5, Evictions: 2, Unfinished: 1,
		Quotas: []replay.QuotaFigures{{Name: "a", Jobs: 2, MeanWait: 99, LongestWait: 198}, {Name: "b", Jobs: 1, MeanWait: 2, LongestWait: 2}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAJobOfSeveralNodesIsAGangThatEndsAtItsLimit(t *testing.T) {
	log := logOf(t, ",time_limit", "0,100,8,", "0,100,6,", "10,900,12,60")
	outcomes := must(replay.Run(t.Context(), log, gpuNodes(t, 2, 8), replay.Options{Scheduler: configured(t, "")}))(t)
	wantRuns(t, outcomes, "0-100", "0-100", "100-160")
	if nodes := outcomes[2].Nodes; len(nodes) != 2 || nodes[0] == nodes[1] {
		t.Errorf("the gang ran on %v", nodes)
	}
}

func TestAnEvictedJobComesBackWithWhatItSaved(t *testing.T) {
	log := logOf(t, ",priority", "0,1000,16,0", "250,100,8,10")
	for checkpoint, want := range map[time.Duration]string{0: "0-250,350-1100", 100 * time.Second: "0-250,350-1150", time.Hour: "0-250,350-1350"} {
		outcomes := must(replay.Run(t.Context(), log, gpuNodes(t, 2, 8), replay.Options{Scheduler: configured(t, ""), Checkpoint: checkpoint}))(t)
		wantRuns(t, outcomes, want, "250-350")
	}
}

const busyCluster = `
{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {nvidia.com/gpu: 8}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b}, spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}, status: {capacity: {nvidia.com/gpu: 8}}}
---
{apiVersion: v1, kind: Node, metadata: {name: c}, spec: {taints: [{key: broken, effect: NoSchedule}]}, status: {capacity: {nvidia.com/gpu: 8}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: service}, spec: {nodeName: a, containers: [{name: main, resources: {limits: {nvidia.com/gpu: 2}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: job}, spec: {nodeName: b, restartPolicy: Never, containers: [{name: main, resources: {limits: {nvidia.com/gpu: 8}}}]}}
---
{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: small, namespace: default}, spec: {max: {nvidia.com/gpu: 1}}}
`

func TestOnASnapshot(t *testing.T) {
	cluster := must(replay.ClusterOf(must(snapshot.Read("-", strings.NewReader(busyCluster)))(t), "nvidia.com/gpu"))(t)
	if !slices.Equal(cluster.Free, []int{6, 8}) || cluster.PodSize != 8 {
		t.Errorf("the nodes offer %v, to pods of %d", cluster.Free, cluster.PodSize)
	}
	log := logOf(t, ",quota", "0,100,14,", "0,100,15,", "0,100,2,small")
	if dropped := log.KeepFitting(cluster); dropped != 1 {
		t.Errorf("%d jobs are too large, want 1", dropped)
	}
	outcomes := must(replay.Run(t.Context(), log, cluster, replay.Options{Scheduler: configured(t, "")}))(t)
	wantRuns(t, outcomes, "0-100", "")
	if stuck := outcomes[1]; stuck.Finished || !strings.Contains(stuck.Reason, "small") {
		t.Errorf("the job beyond its quota's max ended as %+v", stuck)
	}
}

// Each job needs the whole cluster, so shares decide nothing, and holds would serve the oldest.
func TestFairShareLetsATeamPassAnothersBacklog(t *testing.T) {
	file := must(snapshot.Read("../../examples/replay/cluster.yaml", nil))(t)
	cluster := must(replay.ClusterOf(file, "nvidia.com/gpu"))(t)
	for _, limit := range []string{"", "7200"} {
		rows := slices.Concat(slices.Repeat([]string{"0,3600,32,vision," + limit}, 40), slices.Repeat([]string{"72060,3600,32,speech," + limit}, 5))
		log := logOf(t, ",quota,time_limit", rows...)
		speechWaits := func(args string) float64 {
			outcomes := must(replay.Run(t.Context(), log, cluster, replay.Options{Scheduler: configured(t, args)}))(t)
			return replay.Measure(log, cluster, outcomes).Quotas[0].MeanWait.Hours()
		}
		// Its jobs wait two hours for each other, and for the starts that were promised before they came.
		if plain, fair := speechWaits(""), speechWaits("fairShareHalfLife: 24h"); plain < 20 || fair > 7 {
			t.Errorf("with the limit %q, speech waits %.1f hours, and %.1f with fair share", limit, plain, fair)
		}
	}
}

// Without holds, a job that is tried again for no cause must fare as it did before.
func TestRenewingReasonsChangesNoStart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var rows []string
	for i := range 60 {
		rows = append(rows, fmt.Sprintf("%d,%d,%d", 50*i, 1+random.IntN(600), 1<<random.IntN(6)))
	}
	log, cluster := logOf(t, "", rows...), gpuNodes(t, 4, 8)
	run := func(observed bool) ([]replay.Outcome, int) {
		work := &decisions{}
		options := replay.Options{Scheduler: configured(t, "holdRoomAfter: 0s"), Observed: observed, Monitor: work}
		return must(replay.Run(t.Context(), log, cluster, options))(t), work.made
	}
	observed, many := run(true)
	unobserved, few := run(false)
	wantRuns(t, unobserved, runsOf(observed)...)
	if few >= many {
		t.Errorf("it took %d decisions, and %d with reasons renewed", few, many)
	}
}
