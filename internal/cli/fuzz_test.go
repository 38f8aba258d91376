package cli_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/cli"
)

// FuzzArguments puts a text wherever Berth reads one from the command line.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{"large", "job.batch/train", "volcano:ml/train", "podgroup.scheduling.volcano.sh/a", "a/b/c", "30d", "2030-01-07", "rack=a,zone=b", "\x1b[2J"} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(1))
		f.Add(seed, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, place uint8) {
		lines := [][]string{
			{"explain", "--search-time=1ms", "--", text},
			{"usage", "--since=" + text},
			{"what-if", "--add-nodes=1", "--like=b", "--domain=" + text},
		}
		line := append([]string{"berth", "--snapshot=" + cluster}, lines[int(place)%len(lines)]...)
		var out strings.Builder
		cli.Run(t.Context(), line, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &out})
		if out.Len() == 0 || strings.ContainsAny(out.String(), "\x00\x1b\r") {
			t.Errorf("%q printed %q", line, &out)
		}
	})
}
