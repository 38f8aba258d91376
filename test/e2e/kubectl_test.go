package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// kubectlEnv names a kubectl to use in place of the one on the PATH.
const kubectlEnv = "BERTH_TEST_KUBECTL"

func TestKubectl(t *testing.T) {
	path, err := exec.LookPath(cmp.Or(os.Getenv(kubectlEnv), "kubectl"))
	if err != nil {
		t.Skipf("needs kubectl, on the PATH or in $%s: %v", kubectlEnv, err)
	}

	newServer(t).run(t, "a Deployment is scaled and its pods run", func(t *testing.T, c *cluster) {
		cacheDir := t.TempDir()
		kubectl := func(args ...string) string {
			t.Helper()
			common := []string{"--kubeconfig", c.Kubeconfig(), "--cache-dir", cacheDir, "--namespace", c.namespace}
			command := exec.CommandContext(t.Context(), path, append(common, args...)...)
			command.Env = append(os.Environ(), "KUBE_FEATURE_WatchListClient=false") // A streamed list never ends on Kubernetes 1.18.
			output, err := command.CombinedOutput()
			if err != nil {
				t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, output)
			}
			return string(output)
		}
		c.addNode("a", "4")
		c.addNode("b", "4")
		c.startControllers()
		c.startKubelets()
		c.newScheduler(berth).flags("--scheduler-names=default-scheduler").start()

		kubectl("create", "deployment", "web", "--image=app")
		kubectl("scale", "deployment", "web", "--replicas=6")
		kubectl("wait", "deployment/web", "--for=jsonpath={.status.readyReplicas}=6", "--timeout="+patience.String())
		pods := kubectl("get", "pods", `--output=jsonpath={range .items[*]}{.status.phase} on {.spec.nodeName}{"\n"}{end}`)
		if strings.Count(pods, "Running on") != 6 || !containsAll(pods, []string{"on a", "on b"}) {
			t.Errorf("want 6 running pods, spread over both nodes, but have:\n%s", pods)
		}
	})
}
