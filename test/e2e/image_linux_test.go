package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// TestImage runs what is in the image, with no argument, file or right that its pod would lack.
func TestImage(t *testing.T) {
	built := unpackImage(t)
	s := newServerWithoutCRDs(t)
	chart := s.chartIn(t, "berth-system")
	schedulerPod := chart.install(t, "--set", "dashboard.enabled=true").Spec
	s.awaitRight(t, account(chart.namespace+":"+schedulerPod.ServiceAccountName),
		authorizationv1.ResourceAttributes{Verb: "create", Group: "coordination.k8s.io", Resource: "leases", Namespace: metav1.NamespaceSystem})

	s.run(t, "the chart's scheduler leads, passes its probes and binds a gang", func(_ *testing.T, c *cluster) {
		c.requireScheduling(c.runPod(built, chart.namespace, schedulerPod), "berth", metav1.NamespaceSystem)
	})

	s.run(t, "so it does with a configuration file", func(t *testing.T, c *cluster) {
		pod := chart.install(t, "--set", "dashboard.enabled=true,fairShareHalfLife=1h,schedulerNames={batch},lease.name=batch").Spec
		s.awaitRight(t, account(chart.namespace+":"+pod.ServiceAccountName),
			authorizationv1.ResourceAttributes{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: metav1.NamespaceSystem, Name: "batch"})
		c.requireScheduling(c.runPod(built, chart.namespace, pod), "batch", metav1.NamespaceSystem)
	})

	s.run(t, "so does the command in koord-scheduler's Deployment, as the image's own user", func(t *testing.T, c *cluster) {
		namespace, name := koordAccount.split()
		c.applyf(`{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: koord-scheduler-config, namespace: %[1]s}
data:
  koord-scheduler.config: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection: {leaderElect: true, resourceLock: leases, resourceNamespace: %[1]s, resourceName: %[2]s}
    profiles: [{schedulerName: %[2]s, plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}}]%[3]s`,
			namespace, name, clusterRole(name, koordRules)+koordAccount.holding("system:kube-scheduler", "system:volume-scheduler", name))
		s.awaitRight(t, koordAccount, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "nodes"})
		c.requireScheduling(c.runPod(built, namespace, corev1.PodSpec{
			ServiceAccountName: name,
			Containers: []corev1.Container{{
				Command:        []string{"/koord-scheduler"},
				Args:           []string{"--port=10251", "--authentication-skip-lookup=true", "--v=4", "--feature-gates=", "--config=/config/koord-scheduler.config"},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(10251)}}},
				VolumeMounts:   []corev1.VolumeMount{{Name: "config", MountPath: "/config"}},
			}},
			Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "koord-scheduler-config"}},
			}}},
		}), name, namespace)
	})

	s.run(t, "the chart's dashboard passes its probe and shows a waiting job", func(t *testing.T, c *cluster) {
		c.create(newPod("homeless", "1"))
		dashboard := c.runPod(built, chart.namespace, chart.podOf(t, release+"-dashboard").Spec)
		dashboard.awaitProbes()
		url := fmt.Sprintf("https://127.0.0.1:%d/", dashboard.spec.Ports[0].ContainerPort)
		page{c, url, dashboard.client}.await(c.Config().BearerToken, "jobs", "homeless")
		dashboard.stop()
	})

	s.run(t, "the chart's shadow passes its probe", func(t *testing.T, c *cluster) {
		if output, err := chart.helm(t, "install", "berth-pilot", chartDir, "--set", "shadow.enabled=true,fairShareHalfLife=1h"); err != nil {
			t.Fatalf("helm: %v\n%s", err, output)
		}
		pod := chart.podOf(t, "berth-pilot-shadow").Spec
		s.awaitRight(t, account(chart.namespace+":"+pod.ServiceAccountName), authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"})
		shadow := c.runPod(built, chart.namespace, pod)
		shadow.awaitProbes()
		shadow.stop()
	})

	s.run(t, "the entry point, and the command by its bare name, report the image's version", func(t *testing.T, c *cluster) {
		for _, spec := range []corev1.Container{{Args: []string{"--version"}}, {Command: []string{"berth", "--version"}}} {
			program := c.runPod(built, chart.namespace, corev1.PodSpec{ServiceAccountName: release, Containers: []corev1.Container{spec}})
			program.awaitSuccess()
			if want := built.Config.Labels["org.opencontainers.image.version"]; want == "" || !strings.Contains(program.log(), want) {
				t.Errorf("%v says %q, want the version %q", program.command.Args, program.log(), want)
			}
		}
	})

	t.Run("it has Berth's licence, and those of its libraries", func(t *testing.T) {
		for _, module := range []string{"github.com/berth/berth", "k8s.io/kubernetes"} {
			_, err := os.Stat(filepath.Join(built.root, "licenses", module, "LICENSE"))
			check(t, err)
		}
	})
}

// requireScheduling is for a scheduler whose Lease has the name that it answers to.
func (c *cluster) requireScheduling(scheduler *podContainer, name, leaseNamespace string) {
	c.t.Helper()
	scheduler.awaitProbes()
	c.addNode("a", "1")
	c.create(newPod("train-0", "1").scheduler(name).inGang("train", 2), newPod("train-1", "1").scheduler(name).inGang("train", 2))
	c.awaitWaiting("train-0", unschedulable)
	c.awaitWaiting("train-1", unschedulable)
	c.addNode("b", "1")
	c.awaitBound("train-0", "train-1")

	lease, err := c.client.CoordinationV1().Leases(leaseNamespace).Get(c.t.Context(), name, metav1.GetOptions{})
	check(c.t, err)
	if ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
		c.t.Error("the Lease has no holder")
	}
	scheduler.stop()
}
