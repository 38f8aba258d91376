package dashboard_test

import (
	"crypto/tls"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/berth/berth/internal/dashboard"
)

func TestARenewedCertificateIsServed(t *testing.T) {
	address := netip.MustParseAddrPort("127.0.0.1:0")
	certFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	if _, _, err := dashboard.ListenTLS(address, certFile, keyFile); err == nil {
		t.Error("it listens without its certificate")
	}
	issue := func() *tls.Config {
		certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		check(t, err)
		check(t, os.WriteFile(certFile, certPEM, 0o600))
		check(t, os.WriteFile(keyFile, keyPEM, 0o600))
		roots, err := cert.NewPoolFromBytes(certPEM)
		check(t, err)
		return &tls.Config{RootCAs: roots}
	}
	issue()
	listener, _, err := dashboard.ListenTLS(address, certFile, keyFile)
	check(t, err)
	b := newBoard(t, longQueue(0)...)
	go func() { _ = b.Serve(listener) }()

	connection, err := tls.Dial("tcp", listener.Addr().String(), issue())
	check(t, err)
	check(t, connection.Close())
}
