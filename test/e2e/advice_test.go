package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/cli"
	"github.com/berth/berth/test/harness"
)

// ask runs the berth command in the case's namespace.
func (c *cluster) ask(stdin string, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	args = append([]string{"berth", "--kubeconfig", c.Kubeconfig(), "-n", c.namespace}, args...)
	status = cli.Run(c.t.Context(), args, cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &errs})
	return out.String(), errs.String(), status
}

func TestAdvice(t *testing.T) {
	s := newServer(t)

	s.run(t, "what-if names the nodes and victims that the scheduler then picks", func(t *testing.T, c *cluster) {
		c.addPriorities(1, 2, 3, 9)
		for i, cpu := range []string{"4", "6", "5", "8"} {
			node := fmt.Sprint("node-", i)
			c.addNode(node, cpu)
			for n := range 3 {
				c.createOnceAdmitted(newPod(fmt.Sprintf("old-%d-%d", i, n), "1300m").priority(1 + (i+n)%3).on(node))
			}
		}
		scheduler := c.startBerth()
		var manifests string
		for i, cpu := range []string{"4", "3", "3"} {
			pod := newPod(fmt.Sprint("train-", i), cpu).priority(9).inGang("train", 3)
			pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
			text, err := yaml.Marshal(pod.Pod)
			check(t, err)
			manifests += "---\n" + string(text)
		}

		out, errs, status := c.ask(manifests, "what-if", "-f", "-", "-o", "json")
		var report cli.Report[advice.Forecast]
		if err := json.Unmarshal([]byte(out), &report); err != nil || status != 0 || len(report.Result.Evictions) == 0 {
			t.Fatalf("want a forecast with evictions, but got status %d:\n%s%s", status, out, errs)
		}
		const evicted = "evicted"
		want := c.fates(evicted)
		for _, eviction := range report.Result.Evictions {
			want[eviction.Object.Name] = evicted
		}
		for _, workload := range report.Result.Workloads {
			want[workload.Object.Name] = workload.Members[0].Node
		}

		c.applyf("%s", manifests)
		c.awaitNominated("train-0")
		scheduler.awaitDeletes(len(report.Result.Evictions))
		got := c.fates(evicted)
		for name, fate := range got {
			if fate == evicted {
				c.remove(name)
			}
		}
		c.awaitBound("train-0", "train-1", "train-2")
		for name, fate := range c.fates(evicted) {
			got[name] = fate
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("fates (-forecast +real):\n%s", diff)
		}

		// Only an event is left of a victim.
		victim := report.Result.Evictions[0].Object.Name
		c.eventually("explain tells who evicted "+victim, func() bool {
			out, _, _ := c.ask("", "explain", victim)
			return strings.Contains(out, "no longer exists") && strings.Contains(out, "Preempted by gang "+c.namespace+"/train")
		})
		copied, _, _ := c.ask("", "snapshot")
		if out, errs, _ := c.ask(copied, "explain", victim, "--snapshot", "-"); !strings.Contains(out, "Preempted by gang") {
			t.Errorf("from a snapshot:\n%s%s", out, errs)
		}
	})

	s.run(t, "a snapshot gives the live answer, and has no secrets", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		c.addQuotas(quota{name: "team", min: 0, max: 2})
		c.create(newPod("large", "3").inQuota("team").annotate("example.com/password", "hunter2").spec(func(spec *corev1.PodSpec) {
			spec.Containers[0].Env, spec.Containers[0].Command = []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}, []string{"hunter2"}
		}))
		const advised = "Raise the max cpu of quota team from 2 to 3."
		if out, errs, _ := c.ask("", "explain", "large"); !strings.Contains(out, advised) {
			t.Errorf("live:\n%s%s", out, errs)
		}
		for _, format := range []string{"json", "yaml"} {
			copied, _, _ := c.ask("", "snapshot", "-o", format)
			if out, errs, _ := c.ask(copied, "explain", "large", "--snapshot", "-"); !strings.Contains(out, advised) || strings.Contains(copied, "hunter2") {
				t.Errorf("from %s:\n%s%s\n%s", format, out, errs, copied)
			}
		}
	})

	s.run(t, "the configuration is that of the Lease's holder", func(t *testing.T, c *cluster) {
		for _, name := range []string{"bystander", "leader"} {
			c.create(newPod(name, "0").on("a").spec(func(spec *corev1.PodSpec) { spec.Containers[0].Image = "berth" }))
			c.setPhase(corev1.PodRunning, name)
		}
		const lease = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %s, name: batch}, spec: {holderIdentity: %s}}"
		c.applyf(lease, c.namespace, "bystander_1_"+c.namespace)
		if _, errs, _ := c.ask("", "queue"); !strings.Contains(errs, "Using Berth's default configuration") {
			t.Errorf("with a tenant's own Lease: %s", errs)
		}
		c.applyf(lease, metav1.NamespaceSystem, "leader_1_"+c.namespace)
		if _, errs, _ := c.ask("", "queue"); !strings.Contains(errs, "the scheduler in pod "+c.namespace+"/leader") {
			t.Errorf("with a Lease in kube-system: %s", errs)
		}
	})

	s.run(t, "a missing permission is named", func(t *testing.T, c *cluster) {
		c.applyf("%s", account("nobody").holding())
		if _, errs, status := c.ask("", "queue", "--token", c.token(t, "nobody")); status != 1 || !strings.Contains(errs, "cannot list resource") {
			t.Errorf("status %d: %s", status, errs)
		}
		if _, errs, status := c.ask("", "queue", "--token", c.token(t, stockAccount)); status != 0 || !strings.Contains(errs, "elasticquotas") {
			t.Errorf("status %d: %s", status, errs)
		}
	})
}

// fates maps each pod to its node, or to the word for one that is being deleted.
func (c *cluster) fates(leaving string) map[string]string {
	c.t.Helper()
	pods, err := c.pods().List(c.t.Context(), metav1.ListOptions{})
	check(c.t, err)
	fates := map[string]string{}
	for _, pod := range pods.Items {
		if fates[pod.Name] = pod.Spec.NodeName; pod.DeletionTimestamp != nil {
			fates[pod.Name] = leaving
		}
	}
	return fates
}

func (s *scheduler) awaitDeletes(pods int) {
	s.cluster.t.Helper()
	deleted := func(r harness.Request) bool { return r.Method == http.MethodDelete && r.Status == http.StatusOK }
	s.cluster.eventually(fmt.Sprint(pods, " pods are deleted"), func() bool { return s.proxy.Count(deleted) >= pods })
}
