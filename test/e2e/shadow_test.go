package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/cli"
	"github.com/berth/berth/internal/shadow"
	"github.com/berth/berth/test/harness"
)

// watcher is berth shadow, running until its report is asked for.
type watcher struct {
	cluster *cluster
	proxy   *harness.Proxy
	metrics string
	report  func() *shadow.Report
}

// startShadow runs it with a pod's arguments and account, but on loopback.
func (c *cluster) startShadow(pod corev1.PodSpec) watcher {
	t := c.t
	t.Helper()
	w := watcher{cluster: c, proxy: harness.NewProxy(t, c.Config())}
	kubeconfig := w.proxy.Kubeconfig(t, t.TempDir(), c.token(t, account(pod.ServiceAccountName)))
	args := slices.Concat(pod.Containers[0].Command, pod.Containers[0].Args, []string{"--kubeconfig", kubeconfig, "--metrics-address=127.0.0.1:0", "-o=json"})

	ctx, stop := context.WithCancel(t.Context())
	logged, log := io.Pipe()
	var out strings.Builder
	ended := make(chan int, 1)
	go func() {
		ended <- cli.Run(ctx, args, cli.Streams{Out: &out, Err: log})
		_ = log.Close()
	}()
	lines := bufio.NewScanner(logged)
	for w.metrics == "" {
		if !lines.Scan() || strings.Contains(lines.Text(), "Warning") {
			t.Fatalf("the shadow has not started cleanly: %s", lines.Text())
		}
		t.Log(lines.Text())
		w.metrics = regexp.MustCompile(`http://\S+/metrics`).FindString(lines.Text())
	}
	remainder := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(logged)
		remainder <- text
	}()
	t.Cleanup(func() {
		stop()
		t.Logf("the shadow's log:\n%s", <-remainder)
	})
	w.report = func() *shadow.Report {
		t.Helper()
		if stop(); <-ended != 0 {
			t.Fatal("the shadow has failed")
		}
		var printed cli.Report[shadow.Report]
		check(t, json.Unmarshal([]byte(out.String()), &printed))
		return printed.Result
	}
	return w
}

func (w watcher) awaitMetrics(samples ...string) {
	t := w.cluster.t
	t.Helper()
	for i := range samples {
		samples[i] = "\nscheduler_shadow_" + samples[i] + "\n"
	}
	await(w.cluster, fmt.Sprintf("the metrics have %q", samples), func() string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, w.metrics, nil)
		check(t, err)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		check(t, err)
		return string(text)
	}, func(text string) bool { return containsAll(text, samples) })
}

func TestShadow(t *testing.T) {
	s := newServer(t)
	chart := s.chartIn(t, metav1.NamespaceSystem)
	if output, err := chart.helm(t, "install", release, chartDir, "--skip-crds", "--set", "shadow.enabled=true,shadow.minDuration=3s"); err != nil {
		t.Fatalf("helm: %v\n%s", err, output)
	}
	deployments, err := s.client.AppsV1().Deployments(chart.namespace).List(t.Context(), metav1.ListOptions{})
	if check(t, err); len(deployments.Items) != 1 {
		t.Fatalf("the chart has made %d Deployments, want only the shadow's", len(deployments.Items))
	}
	pod := deployments.Items[0].Spec.Template.Spec
	own := account(pod.ServiceAccountName)
	s.awaitRight(t, own, authorizationv1.ResourceAttributes{Verb: "watch", Resource: "events"})

	t.Run("the chart changes nothing for others", func(t *testing.T) {
		manifest, err := chart.helm(t, "get", "manifest", release)
		check(t, err)
		for _, kind := range regexp.MustCompile(`(?m)^kind: (\w+)`).FindAllStringSubmatch(manifest, -1) {
			if !slices.Contains([]string{"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Deployment"}, kind[1]) {
				t.Errorf("it installs a %s", kind[1])
			}
		}
	})

	s.run(t, "its account may not write", func(t *testing.T, c *cluster) {
		config := rest.AnonymousClientConfig(c.Config())
		config.BearerToken = c.token(t, own)
		client, err := kubernetes.NewForConfig(config)
		check(t, err)
		review, err := client.AuthorizationV1().SelfSubjectRulesReviews().Create(t.Context(), &authorizationv1.SelfSubjectRulesReview{
			Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: chart.namespace},
		}, metav1.CreateOptions{})
		check(t, err)
		for _, rule := range review.Status.ResourceRules {
			// Anyone may ask who they are and what they may do.
			writes := slices.ContainsFunc(rule.Verbs, func(verb string) bool { return !slices.Contains([]string{"get", "list", "watch"}, verb) })
			if writes && !strings.HasPrefix(rule.Resources[0], "selfsubject") {
				t.Errorf("it may %v %v", rule.Verbs, rule.Resources)
			}
		}
		c.create(newPod("p", "1"))
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Target: corev1.ObjectReference{Kind: "Node", Name: "a"}}
		if err := client.CoreV1().Pods(c.namespace).Bind(t.Context(), binding, metav1.CreateOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("a bind gives %v, want it forbidden", err)
		}
	})

	s.run(t, "it reports what kube-scheduler does to gangs and quotas", func(t *testing.T, c *cluster) {
		c.needs(sinceDRA)
		c.addPriorities(9)
		const pool = "pool"
		for name, cpu := range map[string]string{"deadlock": "4", "preempt": "2", "agree": "1", "quota": "4"} {
			c.addNode(name, cpu, func(n *corev1.Node) { n.Labels[pool] = name })
		}
		c.addQuotas(quota{name: "team", min: 1, max: 1})
		on := func(node, name string) podBuilder {
			return newPod(name, "1").scheduler(corev1.DefaultSchedulerName).selecting(pool, node)
		}
		start := func(pods ...podBuilder) {
			for _, pod := range pods {
				c.createOnceAdmitted(pod)
				c.awaitBound(pod.Name)
			}
		}
		c.newScheduler(kubeScheduler).as(stockAccount).flags(fmt.Sprint("--emulated-version=1.", c.minor)).start()
		w := c.startShadow(pod)

		// Two gangs of three get two cores each.
		start(on("deadlock", "a-0").inGang("a", 3), on("deadlock", "a-1").inGang("a", 3), on("deadlock", "b-0").inGang("b", 3), on("deadlock", "b-1").inGang("b", 3))
		c.create(on("deadlock", "a-2").inGang("a", 3), on("deadlock", "b-2").inGang("b", 3))
		// A quota of one core runs two.
		start(on("quota", "within").inQuota("team"), on("quota", "zealous").inQuota("team"))
		// Two pods are evicted for a gang of three, and one for a pod that then runs. No kubelet ends them.
		start(on("preempt", "victim-0"), on("preempt", "victim-1"), on("agree", "fair-victim"))
		for i := range 3 {
			c.createOnceAdmitted(on("preempt", fmt.Sprint("big-", i)).inGang("big", 3).priority(9))
		}
		c.createOnceAdmitted(on("agree", "urgent").priority(9))
		for _, victim := range []string{"victim-0", "victim-1", "fair-victim"} {
			c.awaitPod(victim, "evicted", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
			c.remove(victim)
		}
		c.awaitBound("urgent")

		w.awaitMetrics("waiting_pods 1", "refused_pods 5", "bound_pods_total 12", `evictions_total{verdict="JobWouldWait"} 2`, `evictions_total{verdict="Agreed"} 1`)
		report := w.report()
		var got []string
		for _, job := range slices.Concat(report.Waited.Jobs, report.Refused.Jobs) {
			got = append(got, fmt.Sprint(job.Object.Name, " ", job.Pods, " ", job.Reason))
		}
		for _, e := range report.Evictions.Pods {
			got = append(got, e.Object.Name+" for "+e.For.Name)
		}
		slices.Sort(got)
		want := []string{"a 1 ", "b 2 Unschedulable", "big 2 Unschedulable", "victim-0 for big", "victim-1 for big", "zealous 1 WaitingForQuota"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the report differs (-want +got):\n%s", diff)
		}
		if sent := w.proxy.Seen(harness.IsWrite); len(sent) > 0 || w.proxy.Count(harness.WatchesOf("/pods")) == 0 {
			t.Errorf("it has sent %v, want only reads", sent)
		}
	})

	s.run(t, "it tells an eviction by its event, as on old servers", func(t *testing.T, c *cluster) {
		c.addPriorities(9)
		c.addNode("a", "1")
		c.create(newPod("victim", "1").scheduler(corev1.DefaultSchedulerName).on("a"))
		c.createOnceAdmitted(newPod("member", "1").scheduler(corev1.DefaultSchedulerName).inGang("g", 2).priority(9))
		w, victim := c.startShadow(pod), c.pod("victim")

		c.patchPod("member", `{"status": {"nominatedNodeName": "a"}}`, "status")
		_, err := c.client.CoreV1().Events(c.namespace).Create(t.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: "preempted"}, Reason: "Preempted",
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: c.namespace, Name: victim.Name, UID: victim.UID},
		}, metav1.CreateOptions{})
		check(t, err)
		c.remove("victim")
		w.awaitMetrics(`evictions_total{verdict="JobWouldWait"} 1`)
	})
}
