package dashboard

import (
	"crypto/tls"
	"net"
	"net/netip"

	"k8s.io/client-go/util/cert"
)

// Listen opens a port on loopback, or any free one for zero, and returns the page's address.
func Listen(port uint16) (_ net.Listener, url string, _ error) {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), port).String())
	if err != nil {
		return nil, "", err
	}
	return listener, "http://" + listener.Addr().String() + "/", nil
}

// ListenTLS is [Listen] for a team, whose tokens must not travel in the clear. The files are read for each
// connection, so a renewed certificate needs no restart. Without them, it signs a certificate of its own.
func ListenTLS(address netip.AddrPort, certFile, keyFile string) (_ net.Listener, url string, _ error) {
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		return &pair, err
	}
	if certFile == "" {
		certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
		if err != nil {
			return nil, "", err
		}
		pair, err := tls.X509KeyPair(certPEM, keyPEM)
		load = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &pair, err }
	}
	if _, err := load(nil); err != nil {
		return nil, "", err
	}
	listener, err := tls.Listen("tcp", address.String(), &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS12})
	if err != nil {
		return nil, "", err
	}
	return listener, "https://" + listener.Addr().String() + "/", nil
}
