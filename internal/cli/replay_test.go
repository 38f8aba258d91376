package cli_test

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cli"
)

const (
	replayExample = "../../examples/replay/"
	twoJobs       = "submission_time,duration,num_gpu\n0,7200,8\n0,3600,8\n"
)

func TestReplay(t *testing.T) {
	for _, tc := range []struct {
		line, stdin string
		status      int
		want        []string
	}{
		{"- --nodes 1", twoJobs, 0, []string{
			"2 jobs on 1 nodes with 8 nvidia.com/gpu", "Berth, default 2.0 1.0 h 2.0 h 1.0 h 100.0% 0\n", "first come, first served 2.0 1.0 h 2.0 h 1.0 h 100.0% 0\n",
		}},
		{"- --nodes 4 --per-node 4 --resource amd.com/gpu", twoJobs, 0, []string{"with 16 amd.com/gpu, in pods of at most 4", "Berth, default 1.0 0 s 0 s 0 s 75.0% 0\n"}},
		{"- --nodes 1 --jobs 1", twoJobs, 0, []string{"1 jobs on"}},
		{"-", "; MaxProcs: 3\n1 0 0 60 2 -1 -1 2 60\n2 0 0 60 4 -1 -1 4 60\n3 0 0 -1 1 -1 -1 1 60\n", 0, []string{
			"1 job(s) are left out, because the log lacks", "1 job(s) are left out, because the cluster could never", "3 nodes with 3 cpu", "EASY backfilling",
		}},
		{"- --snapshot " + replayExample + "cluster.yaml", "submission_time,duration,num_gpu,quota\n0,60,1,absent\n", 0, []string{"1 job(s) never finished", "job on line 2", "absent", "(1 unfinished)"}},
		{"- --nodes 1", "submission_time,duration,num_gpu,quota\n0,60,8,absent\n", 0, []string{"Berth, default 1.0 0 s 0 s 0 s 100.0% 0\n"}},
		{replayExample + "jobs.csv --snapshot " + replayExample + "cluster.yaml --config default --config " + replayExample + "no-holds.yaml", "", 0, []string{
			"Berth, default ", "no-holds.yaml ", "EASY backfilling ", " speech ", " vision ",
		}},
		{"- --nodes 1 --per-node 4", twoJobs, 1, []string{"every job is larger than the cluster"}},
		{"- --nodes 1", twoJobs + "0,soon,1\n", 1, []string{"line 4: duration"}},
		{"- --nodes 1 --config absent.yaml", twoJobs, 1, []string{"absent.yaml"}},
		{"- --nodes 1 --resource memory", twoJobs, 1, []string{"must be cpu or an extended resource"}},
		{"- --nodes -1", twoJobs, 1, []string{"negative"}},
		{"- --nodes 1000000", twoJobs, 1, []string{"a cluster has 1 to"}},
		{"- --per-node 4", twoJobs, 1, []string{"needs --nodes"}},
		{"- --nodes 1 --snapshot cluster.yaml", twoJobs, 1, []string{"not both"}},
		{"- --resource amd.com/gpu --snapshot " + replayExample + "cluster.yaml", twoJobs, 1, []string{"has any amd.com/gpu free"}},
	} {
		output, status := run(t, tc.stdin, "berth replay "+tc.line)
		if status != tc.status || slices.ContainsFunc(tc.want, func(want string) bool { return !strings.Contains(output, want) }) {
			t.Errorf("%s: want status %d and %q, got %d and:\n%s", tc.line, tc.status, tc.want, status, output)
		}
	}
}

func TestReplayAsJSONWithAPlot(t *testing.T) {
	folder := t.TempDir()
	plot, file := filepath.Join(folder, "waits.svg"), filepath.Join(folder, "<b>&.yaml")
	if err := os.WriteFile(file, []byte("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}"), 0o600); err != nil {
		t.Fatal(err)
	}
	output, _ := run(t, twoJobs, "berth replay - --nodes 1 -o json --plot "+plot+" --config "+file)
	var report cli.Report[cli.Comparison]
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatalf("%v in:\n%s", err, output)
	}
	if policies := report.Result.Policies; len(policies) != 2 || policies[0].Baseline || policies[0].LongestWait != 7200 || !policies[1].Baseline {
		t.Errorf("got %s", output)
	}

	image, err := os.ReadFile(plot)
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(image, &svg); err != nil || !slices.Contains(svg.Texts, "Berth, "+file) {
		t.Errorf("the plot has the texts %q, and the error %v", svg.Texts, err)
	}
}
