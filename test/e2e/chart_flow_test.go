package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/test/harness"
)

// The server has ten seats, and Berth's binds take all that its priority level can get.
func TestLeaseUnderFlowControl(t *testing.T) {
	const (
		// The accounts of kube-system have a FlowSchema of Kubernetes' own.
		namespace     = "berth-system"
		scheduling    = account(namespace + ":" + release)
		leaseDuration = 8 * time.Second
	)
	for name, flowSchema := range map[string]bool{"the FlowSchema keeps the Lease": true, "without it the Lease is lost": false} {
		t.Run(name, func(t *testing.T) {
			s := newServerWithoutCRDs(t, "--enable-priority-and-fairness=true", "--max-requests-inflight=5", "--max-mutating-requests-inflight=5")
			s.run(t, "binds hang", func(t *testing.T, c *cluster) {
				c.needs(sinceFlowControl)
				s.chartIn(t, namespace).install(t, "--set", fmt.Sprint("flowSchema.enabled=", flowSchema))
				s.awaitRight(t, scheduling, authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"})
				c.addNode("a", "64")
				scheduler := c.newScheduler(berth).as(scheduling).flags("--leader-elect=true", "--leader-elect-lease-duration="+leaseDuration.String(),
					"--leader-elect-renew-deadline=7s", "--leader-elect-retry-period=250ms").start()
				scheduler.awaitLog("and leading")

				c.hangBinds()
				// A gang's binds are all sent at once.
				const members = 40
				for i := range members {
					c.create(newPod(fmt.Sprint("train-", i), "1").inGang("train", members))
				}
				c.eventually("there are more binds than seats", func() bool { return scheduler.proxy.Count(harness.WritesTo("/binding")) > 10 })
				expiry := time.Now().Add(leaseDuration)
				c.eventually("the Lease outlasts its term, or the scheduler exits", func() bool {
					lease, err := c.client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(t.Context(), "berth", metav1.GetOptions{})
					check(t, err)
					return lease.Spec.RenewTime.After(expiry) || scheduler.Err() != nil
				})
				if lost := strings.Contains(scheduler.log(), "lost the leader's lease"); lost == flowSchema || (scheduler.Err() != nil) != lost {
					t.Errorf("the Lease is lost: %v; the scheduler's exit: %v", lost, scheduler.Err())
				}
			})
		})
	}
}

// hangBinds returns once every bind waits for a webhook that does not answer.
func (c *cluster) hangBinds() {
	c.t.Helper()
	called, call := context.WithCancel(c.t.Context())
	defer call()
	webhook := harness.ServeTLS(c.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		call()
		harness.NeverAnswer(w, r)
	}))
	c.applyf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hanging}
webhooks:
- name: binds.example.com
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods/binding], operations: [CREATE]}]
  timeoutSeconds: 30
  sideEffects: None
  admissionReviewVersions: [v1]`, webhook.URL, base64.StdEncoding.EncodeToString(harness.CertificateOf(webhook)))
	c.eventually("the webhook is called", func() bool {
		// The pod does not exist, so this fails either way.
		_ = c.pods().Bind(called, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Target: corev1.ObjectReference{Name: "a"}}, metav1.CreateOptions{})
		return called.Err() != nil
	})
}
