package e2e

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/cli"
	"github.com/berth/berth/internal/snapshot"
	"github.com/berth/berth/test/harness"
)

// page is a dashboard that runs until its case ends.
type page struct {
	cluster *cluster
	url     string
	client  *http.Client
}

func (c *cluster) startDashboard(args ...string) page {
	c.t.Helper()
	ctx, stop := context.WithCancel(c.t.Context())
	printed, out := io.Pipe()
	var errs strings.Builder
	ended := make(chan int, 1)
	go func() {
		ended <- cli.Run(ctx, append([]string{"berth", "--kubeconfig", c.Kubeconfig()}, args...), cli.Streams{In: strings.NewReader(""), Out: out, Err: &errs})
		_ = out.Close()
	}()
	c.t.Cleanup(func() {
		if stop(); <-ended != 0 || strings.Contains(errs.String(), "you may not") {
			c.t.Errorf("the dashboard said: %s", &errs)
		}
	})
	line, err := bufio.NewReader(printed).ReadString('\n')
	check(c.t, err)
	// It signs its own certificate.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	c.t.Cleanup(transport.CloseIdleConnections)
	return page{c, regexp.MustCompile(`https://\S+`).FindString(line), &http.Client{Transport: transport}}
}

func (p page) get(token, route string) (status int, body string) {
	t := p.cluster.t
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.url+"api/"+route, nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := p.client.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(text)
}

// await polls as a page does, until a route's answer has every part.
func (p page) await(token, route string, parts ...string) {
	p.cluster.t.Helper()
	await(p.cluster, route+" has "+strings.Join(parts, ", "), func() string {
		p.get(token, "status")
		_, body := p.get(token, route)
		return body
	}, func(body string) bool { return containsAll(body, parts) })
}

func TestDashboard(t *testing.T) {
	s := newServer(t)

	s.run(t, "the chart's dashboard shows each reader what their rights allow", func(t *testing.T, c *cluster) {
		chart := s.chartIn(t, metav1.NamespaceSystem)
		if output, err := chart.helm(t, "template", chartDir); err != nil || strings.Contains(output, "berth-dashboard") {
			t.Errorf("it is on by default, or: %v", err)
		}
		chart.install(t, "--skip-crds", "--set", "dashboard.enabled=true")
		deployment, err := c.client.AppsV1().Deployments(chart.namespace).Get(t.Context(), release+"-dashboard", metav1.GetOptions{})
		check(t, err)
		pod := deployment.Spec.Template.Spec
		own := account(pod.ServiceAccountName)
		s.awaitRight(t, own, authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"})
		s.awaitRight(t, own, authorizationv1.ResourceAttributes{Verb: "create", Group: "authentication.k8s.io", Resource: "tokenreviews"})

		// The tenant may list pods in its namespace, and the operator nodes as well.
		tenant, operator := account(c.namespace+":tenant"), account(c.namespace+":operator")
		c.applyf("%s", clusterRole("list-nodes", "- {apiGroups: [''], resources: [nodes], verbs: [list]}")+tenant.holding()+operator.holding("list-nodes")+`
---
{apiVersion: v1, kind: Namespace, metadata: {name: secret}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: Group, name: "system:serviceaccounts:`+c.namespace+`"}]`)
		s.awaitRight(t, operator, authorizationv1.ResourceAttributes{Verb: "list", Resource: "nodes"})

		others := &cluster{server: s, t: t, namespace: "secret"}
		t.Cleanup(others.empty)
		c.addPriorities(9)
		c.addNode("node-a", "4", inZone("a"))
		c.addNode("node-b", "4", inZone("b"))
		others.addQuotas(quota{name: "secret-quota", min: 0, max: 8})
		others.create(
			newPod("secret-victim", "4").on("node-a"),
			newPod("secret-finite", "3").on("node-b").spec(func(spec *corev1.PodSpec) { spec.ActiveDeadlineSeconds = new(int64(3600)) }),
			newPod("secret-holder", "4").selecting(corev1.LabelTopologyZone, "b").inGang("secret-gang", 1).annotate(keys.AnnotationGangMode, string(keys.GangModeNonStrict)))
		c.createOnceAdmitted(newPod("evicts", "4").priority(9).selecting(corev1.LabelTopologyZone, "a"))

		p := c.startDashboard(slices.Concat(pod.Containers[0].Args, []string{"--address=127.0.0.1", "--port=0", "--token", c.token(t, own)})...)
		admin := c.Config().BearerToken
		c.create(newPod("behind", "2").selecting(corev1.LabelTopologyZone, "b"))
		p.await(admin, "jobs", "behind", "evicts", "secret-gang")

		const explain = "explanation?kind=Pod&namespace="
		routes := map[string]string{
			"overview": "secret-quota", "jobs": "secret-gang", "jobs?q=e": "secret-victim", "timeline": "secret-finite", "node?name=node-b": "secret-holder",
			explain + c.namespace + "&name=evicts": "secret-victim", explain + c.namespace + "&name=behind": "secret-holder",
			explain + c.namespace + "&name=secret-victim": "namespace secret",
		}
		for route, secret := range routes {
			if _, body := p.get(admin, route); !strings.Contains(body, secret) {
				t.Errorf("%s does not tell an administrator of %s: %s", route, secret, body)
			}
			if status, _ := p.get("forged", route); status != http.StatusUnauthorized {
				t.Errorf("%s with a forged token: %d", route, status)
			}
		}
		for _, reader := range []account{tenant, operator} {
			token := c.token(t, reader)
			p.await(token, "jobs", `"total":2`, "behind", "evicts")
			p.await(token, explain+c.namespace+"&name=behind", `"kind":"Nodes"`, "cpu free")
			for route := range routes {
				_, body := p.get(token, route)
				// An error repeats the name that was asked for.
				body = strings.TrimPrefix(strings.TrimPrefix(body, "Pod "+c.namespace+"/secret-victim"), "Node node-b")
				if strings.Contains(body, "secret") || reader == tenant && strings.Contains(body, "node-") {
					t.Errorf("%s as %s: %s", route, reader, body)
				}
			}
		}
		p.await(c.token(t, operator), "node?name=node-b", `"hidden":2`)
	})

	s.run(t, "a mirror follows by watch, and knows when the server has stopped", func(t *testing.T, c *cluster) {
		c.addNode("a", "4")
		proxy := harness.NewProxy(t, c.Config())
		client, err := snapshot.NewClient(&rest.Config{
			Host: proxy.URL, BearerToken: c.Config().BearerToken, TLSClientConfig: rest.TLSClientConfig{CAData: harness.CertificateOf(proxy.Server)},
		})
		check(t, err)
		mirror := client.Follow(t.Context())
		awaitNames := func(want ...string) {
			t.Helper()
			await(c, "the mirror has the objects", func() (names []string) {
				copied, _, err := mirror.Snapshot(t.Context())
				check(t, err)
				for _, object := range copied.Objects {
					if object.GetNamespace() == c.namespace {
						names = append(names, object.GetName())
					}
				}
				return names
			}, func(names []string) bool { return slices.Equal(names, want) })
		}
		awaitNames()
		c.create(newPod("first", "1"), newPod("second", "1"))
		c.addQuotas(quota{name: "team", min: 1, max: 2})
		c.remove("first")
		awaitNames("team", "second")
		if lists := proxy.Count(harness.ReadsOf("/api/v1/pods")) - proxy.Count(harness.WatchesOf("/api/v1/pods")); lists != 1 {
			t.Errorf("pods were listed %d times", lists)
		}

		lift := proxy.Intercept(harness.AnyRequest, harness.NeverAnswer)
		stopped := await(c, "the silence is noticed", mirror.Freshness, func(f snapshot.Freshness) bool { return f.Err != nil })
		lift()
		proxy.Cut(harness.AnyRequest)
		c.remove("second")
		awaitNames("team")
		await(c, "it is fresh again", mirror.Freshness, func(f snapshot.Freshness) bool { return f.Err == nil && f.AsOf.After(stopped.AsOf) })
	})
}
