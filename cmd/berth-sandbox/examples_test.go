package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

const examplesDir = "../../examples"

// example is what a guide says of one folder.
type example struct {
	// bundled is set for the one that the sandbox runs when it is given none.
	bundled bool
	// file, if set, is all of the folder that is for the sandbox.
	file string
	// want holds patterns that the output must all match.
	want []string
}

func examples() map[string]example {
	return map[string]example{
		"basic": {bundled: true, want: []string{
			`4 nodes, 9 pods: 8 running, 0 finished, 1 waiting\n`,
			`cpu-b-1 +web-\S+, web-\S+, web-\S+\n`,
			`gpu-b-1 +train-\w+, train-\w+\n`,
			`too-big\n.*Insufficient nvidia.com/gpu`,
		}},

		"fair-share": {file: "cluster.yaml", want: []string{`1 nodes?, 3 pods: 2 running, 0 finished, 1 waiting\n`}},

		"bookings": {want: []string{
			`(?s)stage 2.*2 nodes, 3 pods: 2 running, 0 finished, 1 waiting\n`,
			`open-ended\n.*is booked for Reservation \S+ from 2040-01-`,
			`train-0 +Waiting +gpu-\d`,
			`class +Waiting +gpu-\d`,
		}},

		"cpus": {want: []string{
			`node-1 +matcher-0, matcher-1\n`,
			`late\n.*no single NUMA zone that fits`,
		}},

		"gang-apis": {want: []string{
			`2 nodes, 14 pods: 6 running, 0 finished, 8 waiting\n`,
			`only \d of 8 required members of gang "job:default/too-big"|gang "job:default/too-big" needs 8 members, and none fits`,
			`mpi \(scheduling.x-k8s.io\) +Running +2 +2\n`,
			`torch \(scheduling.volcano.sh\) +Running +2 +2\n`,
			`default/quota +- +nvidia.com/gpu:8 +- +- +nvidia.com/gpu:12\n`,
		}},
		"gangs": {want: []string{
			`5 nodes, 8 pods: 2 running, 0 finished, 6 waiting\n`,
			`  too-big-\w+(, too-big-\w+){5}\n +only [1-5] of 6 .*nvidia.com/gpu`,
			`nightly-1 +Available`,
			`nightly-2 +Available`,
			`train +Running +2 +2\n`,
		}},

		"defragment": {want: []string{
			`(?s)gpu-1 +notebook\n +gpu-2 +embeddings-[\w-]+\n.*stage 2.*gpu-1 +embeddings-[\w-]+, notebook\n +gpu-2 +train\n`,
		}},

		"gpu-wiring": {want: []string{
			`2 nodes, 5 pods: 5 running, 0 finished, 0 waiting\n`,
			`ascend-1 +transcode\n`,
			`h800-1 +monitor, notebook, train-0, train-1\n`,
		}},
		"gpus": {want: []string{
			`gpu-1 +notebook-0, notebook-1, notebook-2, train\n`,
			`late\n.*Insufficient gpu devices.*the next has 10%`,
		}},

		"holds": {want: []string{
			`(?s)stage 3.*2 nodes, 5 pods: 2 running, 0 finished, 3 waiting\n`,
			`gpu-\d +quick(, running)?\n`,
			`Room is being held for it on node gpu-\d as running pods end\. Its start is promised by \d`,
			`open-ended\n.*is kept for default/train-`,
		}},

		"kueue": {want: []string{
			`(?s)2 nodes, 0 pods.*stage 2.*2 nodes, 2 pods: 0 running, 0 finished, 2 waiting\n.*only 1 of 2 .*stage 3`,
			`spot-1 +train-\w+\n +spot-2 +train-\w+\n`,
		}},

		"load": {want: []string{
			`quiet +web-\S+, web-\S+\n`,
			`tolerant +wants-tolerant\n`,
			`wants-busy\n.*1 node\(s\) cpu usage exceed threshold`,
			`(?s)stage 2.*\n  busy +wants-busy\n.*Waiting: nothing`,
		}},

		"packing": {want: []string{
			`gpu-1 +infer-\S+, infer-\S+, infer-\S+\n`,
			`gpu-2 +train\n`,
			`small +database\n`,
		}},

		"pools": {want: []string{
			`a100-1 +speech/train\n`,
			`h100-1 +vision/train\n`,
			`speech/more\n.*1 node\(s\) were not in pool a100`,
			`vision-h100 +h100( +\S+){3} +nvidia.com/gpu:4\n`,
		}},

		"pre-allocation": {want: []string{
			`db +Available +db-node +cpu:8 +cpu:6\n`,
			`web-node +placeholder, web\n`,
			`outsider\n.*Insufficient cpu`,
		}},
		"preemption": {want: []string{
			`(?s)stage 2.*2 nodes, 10 pods: 8 running, 0 finished, 2 waiting\n.*stage 3`,
			`(?s)stage 3.*2 nodes, 12 pods: 6 running, 0 finished, 6 waiting\n`,
			`Evicted:\n +batch-[^\n]+\n +Preempted by gang default/train on node gpu-\d\n`,
		}},

		"quotas": {want: []string{
			`2 nodes, 10 pods: 8 running, 0 finished, 2 waiting`,
			`  vision-\S+\n.*quota research > vision would be 2 cpu over its max of 10 cpu`,
			`  shop-\S+\n.*quota shop would be 1 cpu over its min of 2 cpu`,
			`research +- +cpu:8 +cpu:12 +cpu:12 +cpu:12\n`,
			`speech +research +cpu:4 +cpu:10 +cpu:2 +cpu:2\n`,
			`vision +research +cpu:4 +cpu:10 +cpu:10 +cpu:10\n`,
		}},

		"racks": {want: []string{
			`(?s)stage 2.*6 nodes, 4 pods: 4 running.*c-1 +first-\w+\n.*stage 3`,
			`Evicted:\n +small\n +Preempted by gang default/second on node b-\d\n`,
		}},

		"reclaim": {want: []string{
			`1 node, 8 pods: 8 running`,
			`speech-\S+\n.*PodDisruptionBudget default/serve`,
			`to return borrowed quota to Pod default/speech-`,
			`speech( +\S+){4} +nvidia.com/gpu:5\n`,
			`vision( +\S+){4} +nvidia.com/gpu:3\n`,
		}},

		"reservations": {want: []string{
			`3 nodes, 4 pods: 2 running, 0 finished, 2 waiting\n`,
			`cpu-1 +web-\S+, web-\S+\n`,
			`outsider\n.*nvidia.com/gpu`,
			`web-large\n.*cpu`,
			`train-0 +Available +gpu-\d`,
			`train-1 +Available +gpu-\d`,
			`web +Available +cpu-1 +cpu:6 +cpu:4\n`,
		}},

		"topology": {want: []string{
			`c-1 +tight-0-\w+\n +c-2 +tight-1-\w+\n +c-3 +tight-2-`,
			`only 4 of 5 .*the nearest, b, has room for 4`,
			`(?s)stage 3.*a-1 +loose-4-.*b-1 +loose-0-.*b-4 +loose-3-`,
		}},
		"sharing": {want: []string{
			`1 node, 4 pods: 2 running, 0 finished, 2 waiting\n`,
			`gpu-1 +speech/train, vision/small\n`,
			`vision/guest\n.*quota speech does not serve namespace vision`,
			`vision/typo\n.*quota "vison" does not exist`,
			`vision/large\n.*to return borrowed quota to Pod speech/train`,
		}},
	}
}

func TestExamples(t *testing.T) {
	entries, err := os.ReadDir(examplesDir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		// TestGuides runs these.
		if !entry.IsDir() || slices.Contains([]string{"operators", "replay", "shadow", "two-racks"}, entry.Name()) {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			t.Parallel()
			example := examples()[entry.Name()]
			var paths []string
			if !example.bundled {
				paths = []string{filepath.Join(examplesDir, entry.Name(), example.file)}
			}
			out := runOnce(t, paths...)
			t.Logf("output:\n%s", out)
			if len(example.want) == 0 {
				t.Error("add what this example should show to the table")
			}
			for _, want := range example.want {
				if !regexp.MustCompile(want).MatchString(out) {
					t.Errorf("the output does not match %s", want)
				}
			}
		})
	}
}
