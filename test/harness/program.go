// Package harness runs schedulers for end-to-end tests: each as a child process,
// behind a proxy that records and fails its requests.
package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/component-base/cli"

	"github.com/berth/berth/internal/sandbox/child"
)

// programEnv turns the test binary into a scheduler, so that none has to be built.
const programEnv = "BERTH_TEST_PROGRAM"

// Program names a scheduler that the test binary can become.
type Program string

// Main is for TestMain. It runs the tests or, in a child, one of the programs.
func Main(m *testing.M, programs map[Program]func() *cobra.Command) {
	if newCommand, isChild := programs[Program(os.Getenv(programEnv))]; isChild {
		os.Exit(cli.Run(newCommand()))
	}
	m.Run()
}

// Launch is how a scheduler is started.
type Launch struct {
	Program Program
	// Executable is a built scheduler, to run in place of the test binary.
	Executable string
	Args       []string
	Proxy      *Proxy
	Token      string
	// Dir gets the files "kubeconfig" and "log".
	Dir string
}

// Start starts the scheduler, which is killed when the test ends.
func (l Launch) Start(t testing.TB) *child.Process {
	t.Helper()
	kubeconfig := l.Proxy.Kubeconfig(t, l.Dir, l.Token)
	self, err := os.Executable()
	check(t, err)
	process, err := child.Start(child.Command{
		Name: string(l.Program), Path: cmp.Or(l.Executable, self), LogFile: filepath.Join(l.Dir, "log"),
		Args: append([]string{"--kubeconfig=" + kubeconfig}, l.Args...),
		// Tests that run in a pod must not make the scheduler look for that pod's cluster.
		Env: []string{programEnv + "=" + string(l.Program), "KUBERNETES_SERVICE_HOST="},
	})
	check(t, err)
	t.Cleanup(process.Kill)
	return process
}

// Kubeconfig writes a file into dir that leads through the proxy, and returns its path.
func (p *Proxy) Kubeconfig(t testing.TB, dir, token string) string {
	t.Helper()
	const name = "test"
	path := filepath.Join(dir, "kubeconfig")
	check(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.URL, CertificateAuthorityData: CertificateOf(p.Server)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
