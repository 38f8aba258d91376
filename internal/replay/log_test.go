package replay_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/replay"
)

const swf = `; Note: a machine, of four nodes
; MaxNodes: 4
; MaxProcs: 16
7 130 0 500 3 -1 -1  4 300 -1 1 1 1 -1 -1 -1 -1 -1

8 100 0  60 2 -1 -1 -1  -1 -1 1 1 1 -1 -1 -1 -1 -1
9 140 0  -1 2 -1 -1  2  60 -1 5 1 1 -1 -1 -1 -1 -1
`

func TestRead(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	must(zipper.Write([]byte(swf)))(t)
	if err := zipper.Close(); err != nil {
		t.Fatal(err)
	}
	fromSWF := &replay.Log{Resource: "cpu", Nodes: 4, PerNode: 4, Incomplete: 1, Jobs: []replay.Job{
		{ID: "8", RunTime: time.Minute, Size: 2},
		{ID: "7", Submitted: 30 * time.Second, RunTime: 5 * time.Minute, Limit: 5 * time.Minute, Size: 4},
	}}
	for name, tc := range map[string]struct {
		text string
		want *replay.Log
	}{
		"SWF":     {swf, fromSWF},
		"gzipped": {zipped.String(), fromSWF},
		"CSV with every column, in any order": {
			"\ufeffnum_gpu,colour, Duration,submission_time,job_id,time_limit,namespace,quota,priority,interruptible\r\n" +
				"8,red,1.5,2030-01-01T00:01:00Z,a,9.5,team,q,-5,true\r\n1,,60,2030-01-01T01:00:00+01:00,,,,,,\r\n0,,60,0,,,,,,\r\n1,,,0,,,,,,\r\n",
			&replay.Log{Resource: "nvidia.com/gpu", Incomplete: 2, Jobs: []replay.Job{
				{ID: "on line 3", RunTime: time.Minute, Size: 1},
				{
					ID: "a", Submitted: time.Minute, RunTime: 1500 * time.Millisecond, Limit: 10 * time.Second, Size: 8,
					Namespace: "team", Quota: "q", Priority: -5, Interruptible: true,
				},
			}},
		},
	} {
		if diff := cmp.Diff(tc.want, must(replay.Read(strings.NewReader(tc.text)))(t)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

const header = "submission_time,duration,num_gpu"

var badLogs = map[string]string{
	"":                               "no jobs",
	header + "\n":                    "no jobs",
	"apiVersion: v1":                 "line 1: it has 2 fields",
	"; x\n1 0 0 soon 1 -1 -1 1 60\n": `line 2: "soon" is not a number of seconds`,
	"submit,duration,num_gpu\n":      "no column submission_time",
	header + "\n0,1\n":               "line 2: wrong number of fields",
	header + "\n0,NaN,1\n":           "line 2: duration",
	header + "\n1e30,1,1\n":          "line 2: submission_time",
	header + "\n0,-1,1\n":            "negative",
	header + "\n0,1,-1\n":            "negative",
	header + "\n0,1,0.5\n":           "not a whole number",
	header + "\n0,1,2000000\n":       "size of at most",
	header + "\n0,1e9,1\n":           "at most ten years",
	header + ",namespace\n0,1,1,A\n": "line 2: namespace",
	"\x1f\x8bnot gzip at all":        "gzip",
}

func TestBadLogs(t *testing.T) {
	for text, want := range badLogs {
		if _, err := replay.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(swf)
	for text := range badLogs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		log, err := replay.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		var last time.Duration
		for _, job := range log.Jobs {
			if job.Submitted < last || job.RunTime < 0 || job.Size < 1 || job.Limit != 0 && job.Limit < job.RunTime {
				t.Fatalf("read %+v after a job of %v", job, last)
			}
			last = job.Submitted
		}
	})
}
