package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	loopback = "127.0.0.1"

	servingCertFile       = "serving.crt"
	servingKeyFile        = "serving.key"
	proxyCertFile         = "front-proxy.crt"
	proxyKeyFile          = "front-proxy.key"
	serviceAccountKeyFile = "service-account.key"
	tokenFile             = "tokens.csv"
)

// credentials are what an administrator needs to reach the API server. A token
// is cheaper than a client certificate, which is verified on every request.
type credentials struct {
	servingCert []byte
	token       string
}

// writeCredentials creates the API server's keys and token file in dir.
func writeCredentials(dir string) (credentials, error) {
	servingCert, servingKey, err := selfSigned("kube-apiserver", x509.ExtKeyUsageServerAuth)
	if err != nil {
		return credentials{}, err
	}
	proxyCert, proxyKey, err := selfSigned("front-proxy", x509.ExtKeyUsageClientAuth)
	if err != nil {
		return credentials{}, err
	}
	serviceAccountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return credentials{}, err
	}
	token := rand.Text()
	for name, data := range map[string][]byte{
		servingCertFile:       servingCert,
		servingKeyFile:        servingKey,
		proxyCertFile:         proxyCert,
		proxyKeyFile:          proxyKey,
		serviceAccountKeyFile: serviceAccountKey,
		tokenFile:             []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return credentials{}, err
		}
	}
	return credentials{servingCert: servingCert, token: token}, nil
}

// selfSigned returns a certificate for loopback that is its own authority, and its key.
func selfSigned(name string, usage x509.ExtKeyUsage) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	now := time.Now()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IPAddresses:           []net.IP{net.ParseIP(loopback)},
		NotBefore:             now.Add(-time.Hour),
		NotAfter:              now.AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{usage},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), keyPEM, err
}

// publish points Config and Kubeconfig at the API server's port.
func (cp *ControlPlane) publish(port int) error {
	const name = "berth-sandbox"
	cp.config = &rest.Config{
		Host:            fmt.Sprintf("https://%s:%d", loopback, port),
		BearerToken:     cp.credentials.token,
		TLSClientConfig: rest.TLSClientConfig{CAData: cp.credentials.servingCert},
		QPS:             -1,
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: cp.config.Host, CertificateAuthorityData: cp.config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: cp.config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, cp.Kubeconfig())
}
