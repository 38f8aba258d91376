package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/test/harness"
)

func TestQuotas(t *testing.T) {
	s := newServer(t)

	// One team has borrowed most of its parent's max when the other asks for its min.
	borrowed := func(c *cluster) {
		c.addNode("node", "100")
		c.addQuotas(
			quota{name: "org", min: 10, max: 10, isParent: true},
			quota{name: "a", parent: "org", min: 5, max: 10},
			quota{name: "b", parent: "org", min: 5, max: 10},
		)
		c.create(newPod("a-0", "6").inQuota("a").on("node"), newPod("a-1", "2").inQuota("a").on("node"), newPod("b-0", "4").inQuota("b"))
	}

	s.run(t, "without the parent check, a parent can pass its max", func(_ *testing.T, c *cluster) {
		borrowed(c)
		c.newScheduler(berth).plugin("ElasticQuota", "enableCheckParentQuota: false").start()
		c.awaitBound("b-0")
		c.awaitQuotaUsed("org", "12")
	})

	s.run(t, "with the parent check, a pod waits for the loan to return", func(_ *testing.T, c *cluster) {
		borrowed(c)
		c.newScheduler(berth).plugin("ElasticQuota", "enableCheckParentQuota: true").start()
		c.awaitWaiting("b-0", waitingForQuota, "quotaNameTopo: [org b]", "used: cpu:8", "pod's request: cpu:4")
		c.remove("a-1")
		c.awaitBound("b-0")
		c.awaitQuotaUsed("org", "10")
	})

	s.run(t, "figures are written back when they change, and only then", func(t *testing.T, c *cluster) {
		c.addNode("node", "8")
		c.addQuotas(quota{name: "team", min: 1, max: 3})
		scheduler := c.startBerth()
		c.create(newPod("first", "2").inQuota("team"), newPod("second", "2").inQuota("team"))
		c.awaitWaiting("second", waitingForQuota, "quotaName: team")
		c.awaitQuotaUsed("team", "2")
		c.awaitQuotaFigure("team", keys.AnnotationQuotaRequest, "4")
		c.awaitQuotaFigure("team", keys.AnnotationQuotaRuntime, "3")
		scheduler.requireQuiet(harness.WritesTo("/elasticquotas/team"))

		_, err := c.quotas().Patch(t.Context(), "team", types.MergePatchType, []byte(`{"spec": {"max": {"cpu": "4"}}}`), metav1.PatchOptions{})
		check(t, err)
		c.awaitBound("second")
		c.awaitQuotaUsed("team", "4")
		c.remove("first", "second")
		c.awaitQuotaUsed("team", "0")
	})

	s.run(t, "the built-in quotas are created", func(t *testing.T, c *cluster) {
		c.addNode("node", "8")
		c.create(newPod("web", "2"))
		c.newScheduler(berth).plugin("ElasticQuota", "quotaGroupNamespace: "+c.namespace).start()
		c.eventually("there are three quotas", func() bool {
			list, err := c.quotas().List(t.Context(), metav1.ListOptions{})
			check(t, err)
			return len(list.Items) == 3
		})
		c.awaitQuotaUsed(keys.DefaultQuota, "2")
	})

	s.run(t, "a webhook that fails every write to a quota stops no pod", func(t *testing.T, c *cluster) {
		c.addNode("node", "8")
		c.addQuotas(quota{name: "team", max: 8})
		removeWebhook := c.addFailingWebhook("team")
		scheduler := c.newScheduler(berth).plugin("ElasticQuota", "quotaGroupNamespace: "+c.namespace).serving().start().awaitSync()
		check(t, scheduler.probe("/readyz"))
		c.create(newPod("web", "2").inQuota("team"))
		c.awaitBound("web")
		c.eventually("the webhook has failed a write", func() bool {
			return scheduler.proxy.Count(func(r harness.Request) bool {
				return harness.WritesTo("/elasticquotas/team")(r) && r.Status == http.StatusInternalServerError
			}) > 0
		})

		removeWebhook()
		c.awaitQuotaUsed("team", "2")
	})
}

func (c *cluster) awaitQuotaFigure(name, annotation, cpu string) {
	c.t.Helper()
	awaitStored(c, c.quotas(), name, "annotated "+annotation+" "+cpu, func(q stored[sigsv1alpha1.ElasticQuotaStatus]) bool {
		var figure corev1.ResourceList
		return json.Unmarshal([]byte(q.Annotations[annotation]), &figure) == nil && figure.Cpu().Equal(resource.MustParse(cpu))
	})
}

// addFailingWebhook returns once writes to an existing quota fail.
func (c *cluster) addFailingWebhook(existing string) (remove func()) {
	c.t.Helper()
	webhook := harness.ServeTLS(c.t, http.HandlerFunc(harness.AnswerError))
	c.applyf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: failing}
webhooks:
- name: quotas.example.com
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [scheduling.sigs.k8s.io], apiVersions: ["*"], resources: [elasticquotas], operations: [CREATE, UPDATE]}]
  failurePolicy: Fail
  sideEffects: None
  admissionReviewVersions: [v1]`, webhook.URL, base64.StdEncoding.EncodeToString(harness.CertificateOf(webhook)))
	remove = func() {
		check(c.t, c.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().
			DeleteCollection(context.WithoutCancel(c.t.Context()), metav1.DeleteOptions{}, metav1.ListOptions{}))
	}
	c.t.Cleanup(remove)

	c.eventually("the webhook is called", func() bool {
		_, err := c.quotas().Patch(c.t.Context(), existing, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
	return remove
}
