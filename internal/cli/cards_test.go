package cli_test

import (
	"strings"
	"testing"
)

func TestCommandsKnowHowCardsAreWired(t *testing.T) {
	const oneGPU = `{apiVersion: v1, kind: Pod, metadata: {name: new}, spec: {schedulerName: berth,
  containers: [{name: main, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]}}`
	// The tables, labels, virtual functions and templates must come through a snapshot whole.
	written, _ := run(t, "", "berth --snapshot ../../examples/gpu-wiring snapshot")
	for line, want := range map[string]string{
		"check":             "All are valid",
		"explain train-0":   "h800-1",
		"explain notebook":  "h800-1",
		"explain monitor":   "h800-1",
		"explain transcode": "ascend-1",
	} {
		if out, status := run(t, written, "berth --snapshot - "+line); status != 0 || !strings.Contains(out, want) || strings.Contains(out, "Insufficient") {
			t.Errorf("%s: want %q, but got status %d and:\n%s", line, want, status, out)
		}
	}
	if out, _ := run(t, oneGPU, "berth --snapshot ../../examples/gpu-wiring what-if -f -"); !strings.Contains(out, "would wait") {
		t.Errorf("one GPU is no partition, but got:\n%s", out)
	}
}
