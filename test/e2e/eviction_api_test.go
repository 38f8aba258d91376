package e2e

import (
	"encoding/base64"
	"slices"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/test/harness"
)

func TestEvictionAPI(t *testing.T) {
	s := newServer(t)
	reclaim := func(c *cluster) {
		c.addQuotas(quota{name: "borrower", min: 0, max: 4}, quota{name: "lender", min: 4, max: 4})
		c.newScheduler(berth).plugin("ElasticQuota", "monitorAllQuotas: true, delayEvictTime: 1s").start().awaitSync()
		c.create(newPod("owed", "4").inQuota("lender"))
	}
	borrow := func(c *cluster) {
		c.addNode("node", "4")
		for _, name := range []string{"web-0", "web-1"} {
			c.create(newPod(name, "2").label("app", "web").inQuota("borrower").on("node"))
			c.setPhase(corev1.PodRunning, name)
		}
	}

	for name, budget := range map[string]struct{ policy, status string }{
		"pods that are not ready go if their budget always allows it": {"AlwaysAllow", `"currentHealthy": 0, "desiredHealthy": 1`},
		"or if it has the healthy pods that it needs":                 {"IfHealthyBudget", `"currentHealthy": 1, "desiredHealthy": 1`},
	} {
		s.run(t, name, func(t *testing.T, c *cluster) {
			c.needs(sinceUnhealthyEvictionPolicy)
			borrow(c)
			c.applyf(`
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, unhealthyPodEvictionPolicy: %s, selector: {matchLabels: {app: web}}}`, budget.policy)
			_, err := c.client.PolicyV1().PodDisruptionBudgets(c.namespace).Patch(t.Context(), "web", types.MergePatchType,
				[]byte(`{"status": {"observedGeneration": 1, "disruptionsAllowed": 0, `+budget.status+`}}`), metav1.PatchOptions{}, "status")
			check(t, err)
			reclaim(c)
			c.finishEviction("web-0", "web-1")
			c.awaitBound("owed")
		})
	}

	s.run(t, "a webhook can tell a dry run from an eviction", func(t *testing.T, c *cluster) {
		borrow(c)
		dryRuns := c.reviewEvictions("web-1")
		reclaim(c)
		c.finishEviction("web-0", "web-1")
		if got := dryRuns("web-0"); !slices.Equal(got, []bool{true, false}) {
			t.Errorf("the webhook saw dryRun as %v, want true and then false", got)
		}
	})
}

// reviewEvictions adds a webhook, and returns a call that says which of a pod's evictions were dry runs to it.
// It waits until a dry run on the pod probe reaches the webhook.
func (c *cluster) reviewEvictions(probe string) (dryRuns func(pod string) []bool) {
	c.t.Helper()
	var mu sync.Mutex
	seen := map[string][]bool{}
	webhook := harness.ServeTLS(c.t, verb(func(review admissionv1.AdmissionReview) admissionv1.AdmissionReview {
		mu.Lock()
		defer mu.Unlock()
		seen[review.Request.Name] = append(seen[review.Request.Name], *review.Request.DryRun)
		return admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}}
	}))
	c.applyf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: evictions}
webhooks:
- name: evictions.example.com
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  clientConfig: {url: %q, caBundle: %s}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods/eviction]}]`,
		webhook.URL, base64.StdEncoding.EncodeToString(harness.CertificateOf(webhook)))
	dryRuns = func(pod string) []bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen[pod])
	}
	c.eventually("the webhook is called", func() bool {
		_ = c.pods().EvictV1beta1(c.t.Context(), &policyv1beta1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: c.namespace, Name: probe},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
		return len(dryRuns(probe)) > 0
	})
	return dryRuns
}
