package e2e

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

const (
	chartDir = "../../deploy/chart"
	// release also names the chart's objects.
	release = "berth-chart"
)

// chart is a release of the chart on one server.
type chart struct {
	*server
	program, home, namespace string
}

func (s *server) chartIn(t *testing.T, namespace string) chart {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv(helmEnv), "helm"))
	if err != nil {
		t.Skipf("needs helm, on the PATH or in $%s: %v", helmEnv, err)
	}
	return chart{server: s, program: path, home: t.TempDir(), namespace: namespace}
}

func (c chart) helm(t *testing.T, args ...string) (string, error) {
	command := exec.CommandContext(t.Context(), c.program, append(args, "--kubeconfig", c.Kubeconfig(), "--namespace", c.namespace)...)
	command.Env = []string{"HOME=" + c.home}
	output, err := command.CombinedOutput()
	return string(output), err
}

// install returns the pod that the Deployment would run.
func (c chart) install(t *testing.T, args ...string) corev1.PodTemplateSpec {
	t.Helper()
	return c.deploy(t, append([]string{"upgrade", "--install", "--create-namespace", "--reset-values", release, chartDir}, args...)...)
}

// deploy runs Helm, and returns the scheduler's pod.
func (c chart) deploy(t *testing.T, args ...string) corev1.PodTemplateSpec {
	t.Helper()
	if output, err := c.helm(t, args...); err != nil {
		t.Fatalf("helm: %v\n%s", err, output)
	}
	return c.podOf(t, release)
}

func (c chart) podOf(t *testing.T, deploymentName string) corev1.PodTemplateSpec {
	t.Helper()
	deployment, err := c.client.AppsV1().Deployments(c.namespace).Get(t.Context(), deploymentName, metav1.GetOptions{})
	check(t, err)
	return deployment.Spec.Template
}

func TestChart(t *testing.T) {
	s := newServerWithoutCRDs(t)
	chart := s.chartIn(t, metav1.NamespaceSystem)
	helm, install := chart.helm, chart.install
	pod := install(t)

	s.run(t, "its arguments and account run every feature", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.addQuotas(quota{name: "team", min: 2, max: 2})
		c.addPodGroup("train", 2)
		c.reserve(reservation{name: "spot", cpu: "2"})
		scheduler := c.startAsPod(pod)
		c.create(newPod("train-0", "1").inPodGroup("train").inQuota("team"), newPod("train-1", "1").inPodGroup("train").inQuota("team"))
		c.awaitBound("train-0", "train-1")
		c.awaitQuotaUsed("team", "2")
		c.awaitReservation("spot", "Available")
		c.create(newPod("owner", "2").owning("spot"))
		c.awaitOnlyOwner("spot", "owner")

		container := pod.Spec.Containers[0]
		check(t, scheduler.probe(container.LivenessProbe.HTTPGet.Path))
		check(t, scheduler.probe(container.ReadinessProbe.HTTPGet.Path))
		c.applyf("%s", account("watcher").holding(release+"-monitor"))
		c.eventually("the monitor role opens the routes", func() bool {
			_, err := scheduler.fetch("/apis/v1/nodes/a", c.token(t, "watcher"))
			return err == nil
		})
		if log := scheduler.log(); strings.Contains(log, "may not list") || strings.Contains(log, "is forbidden") {
			t.Error("a permission is missing")
		}
		check(t, scheduler.Stop())
	})

	t.Run("its viewer role reads all that the berth command does", func(t *testing.T) {
		const viewer account = "viewer"
		sandboxtest.Apply(t, s.Config(), viewer.holding(release+"-viewer"))
		for _, kind := range kinds.All() {
			right := authorizationv1.ResourceAttributes{Verb: "list", Group: kind.Group, Resource: kind.Resource}
			if kind.Has(kinds.Sole) {
				right.Verb, right.Name = "get", "gpu-shared-resource-templates"
			}
			s.awaitRight(t, viewer, right)
		}
	})

	s.run(t, "its pod meets the restricted security standard", func(t *testing.T, c *cluster) {
		_, err := c.client.CoreV1().Namespaces().Patch(t.Context(), c.namespace, types.MergePatchType,
			[]byte(`{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`), metav1.PatchOptions{})
		check(t, err)
		_, err = c.pods().Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "berth"}, Spec: pod.Spec}, metav1.CreateOptions{})
		check(t, err)
	})

	s.run(t, "tenants cannot write the scheduler's annotations", testAdmissionPolicy)
	s.run(t, "tenants cannot write what device plugins read", func(t *testing.T, c *cluster) {
		install(t, "--set", "devicePluginAdaption=true")
		defer install(t)
		testPolicyForDevicePlugins(t, c)
	})

	t.Run("only the given peers reach the open port", func(t *testing.T) {
		// peers counts them by port. None means anyone.
		peers := func() map[int32]int {
			policy, err := s.client.NetworkingV1().NetworkPolicies(chart.namespace).Get(t.Context(), release, metav1.GetOptions{})
			check(t, err)
			if selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector); err != nil || selector.Empty() || !selector.Matches(labels.Set(pod.Labels)) {
				t.Errorf("the policy selects %q: %v", selector, err)
			}
			found := map[int32]int{}
			for _, rule := range policy.Spec.Ingress {
				found[rule.Ports[0].Port.IntVal] = len(rule.From)
			}
			return found
		}
		if got := peers(); !maps.Equal(got, map[int32]int{10259: 0, 10251: 2}) {
			t.Errorf("by default: %v", got)
		}
		install(t, "--set-json", "networkPolicy.openPortFrom=[]")
		if got := peers(); !maps.Equal(got, map[int32]int{10259: 0}) {
			t.Errorf("without peers: %v", got)
		}
	})

	s.run(t, "the values for tenants reach the scheduler, and switch nothing else off", func(t *testing.T, c *cluster) {
		scheduler := c.startAsPod(install(t, "--set", "isolateTenants=false,systemNamespaces={ops},fairShareHalfLife=1h,schedulerNames={berth,batch}"))
		text, err := scheduler.fetch("/configz", c.Config().BearerToken)
		check(t, err)
		var report struct{ Berth model.Settings }
		check(t, json.Unmarshal([]byte(text), &report))
		if got := report.Berth; got.Quotas.IsolateTenants || !slices.Equal(got.Quotas.SystemNamespaces, []string{"ops"}) || !got.Quotas.Reclaim ||
			got.Quotas.FairShareHalfLife.Hours() != 1 || !got.Profiles["batch"].Gangs {
			t.Errorf("the settings are %+v", got)
		}
		scheduler.awaitLog(`args=["BerthArgs.isolateTenants"]`)
		check(t, scheduler.Stop())
	})

	s.run(t, "it answers to the names that operators force, on one ledger", func(t *testing.T, c *cluster) {
		c.addNode("a", "3")
		scheduler := c.startAsPod(install(t, "--set", "schedulerNames={berth,volcano,scheduler-plugins-scheduler}"))
		c.create(newPod("head", "1").scheduler("volcano").inGang("g", 2), newPod("worker", "1").scheduler("scheduler-plugins-scheduler").inGang("g", 2))
		c.awaitBound("head", "worker")
		c.create(newPod("large", "2"), newPod("foreign", "1").scheduler("yunikorn"))
		c.awaitWaiting("large", unschedulable, "Insufficient cpu")
		c.requireUnbound("foreign")
		check(t, scheduler.Stop())
	})

	s.run(t, "an upgrade brings a configuration file and another lease", func(t *testing.T, c *cluster) {
		file := filepath.Join(t.TempDir(), "berth.yaml")
		const text = "\uFEFFapiVersion: kubescheduler.config.k8s.io/v1\r\nkind: KubeSchedulerConfiguration\r\nprofiles:\r\n- schedulerName: batch # {{ .Not.A.Template }}\r\n"
		check(t, os.WriteFile(file, []byte(text), 0o600))
		configured := install(t, "--set-file", "config="+file, "--set", "lease.name=batch,lease.namespace="+c.namespace)

		c.addNode("a", "1")
		scheduler := c.startAsPod(configured)
		c.create(newPod("web", "1").scheduler("batch"))
		c.awaitBound("web")
		_, err := c.client.CoordinationV1().Leases(c.namespace).Get(t.Context(), "batch", metav1.GetOptions{})
		check(t, err)
		check(t, scheduler.Stop())
	})

	t.Run("wrong values are named", func(t *testing.T) {
		for values, want := range map[string]string{
			"replicaCount=3":                                                "replicaCount",
			"schedulerNames={volcano,volcano}":                              "schedulerNames",
			`schedulerNames={berth\,volcano}`:                               "schedulerNames",
			"config.kind=KubeSchedulerConfiguration,schedulerNames={batch}": "schedulerNames cannot be used with config",
			"config.kind=KubeSchedulerConfiguration,isolateTenants=false":   "isolateTenants cannot be used with config",
			"serviceMonitor.enabled=true,ports.open=0":                      "ports.open must not be 0",
		} {
			if output, err := helm(t, "template", chartDir, "--set", values); err == nil || !strings.Contains(output, want) {
				t.Errorf("--set %s: want an error with %q, got:\n%s", values, want, output)
			}
		}
	})

	if output, err := helm(t, "uninstall", release); err != nil {
		t.Errorf("helm uninstall: %v\n%s", err, output)
	}
}

// startAsPod runs Berth with a pod's arguments, account and ConfigMap, but on loopback.
func (c *cluster) startAsPod(pod corev1.PodTemplateSpec) *scheduler {
	c.t.Helper()
	return c.newSchedulerAsPod(pod).start().awaitSync()
}

func (c *cluster) newSchedulerAsPod(pod corev1.PodTemplateSpec) *scheduler {
	c.t.Helper()
	s, container := c.newScheduler(berth).as(account(pod.Spec.ServiceAccountName)), pod.Spec.Containers[0]
	args := strings.Join(container.Args, "\n")
	for i, mount := range container.VolumeMounts {
		configMap, err := c.client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(c.t.Context(), pod.Spec.Volumes[i].ConfigMap.Name, metav1.GetOptions{})
		check(c.t, err)
		for name, text := range configMap.Data {
			check(c.t, os.WriteFile(s.path(name), []byte(text), 0o600))
		}
		args = strings.ReplaceAll(args, mount.MountPath, s.dir)
	}
	return s.flags(strings.Split(args, "\n")...).flags("--port=0").serving()
}
