package cli_test

import (
	"strings"
	"testing"
)

func TestDashboardRefusesToServeUnguarded(t *testing.T) {
	for flags, want := range map[string]string{
		"--address 192.0.2.1":                            "need --authenticate",
		"--tls-cert-file a --tls-private-key-file b":     "need --authenticate",
		"--address everywhere":                           "--address",
		"--authenticate":                                 "cannot be used with --snapshot",
		"--authenticate --tls-cert-file certificate.pem": "tls-private-key-file",
	} {
		if output, status := run(t, "", "berth dashboard --snapshot - "+flags); status == 0 || !strings.Contains(output, want) {
			t.Errorf("%s: want an error with %q, got status %d: %s", flags, want, status, output)
		}
	}
}
