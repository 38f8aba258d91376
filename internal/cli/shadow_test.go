package cli_test

import (
	"strings"
	"testing"
)

func TestShadowNamesAFlagThatCannotWork(t *testing.T) {
	for flags, want := range map[string]string{
		"--snapshot -":         "cannot use --snapshot",
		"--scheduler-names a,": "--scheduler-names needs names",
		"--min-duration 0":     "must be positive",
		"--for 40s":            "at least twice --min-duration, which is 30s",
		"--for -1h":            "at least twice",
		"-n ml":                "all namespaces",
	} {
		if output, status := run(t, "", "berth shadow "+flags); status == 0 || !strings.Contains(output, want) {
			t.Errorf("%s: want an error with %q, got status %d: %s", flags, want, status, output)
		}
	}
}
