package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/sandbox/manifest"
)

func TestCRDsInstalledLater(t *testing.T) {
	newServerWithoutCRDs(t).run(t, "they are picked up without a restart", func(t *testing.T, c *cluster) {
		c.addNode("a", "8")
		scheduler := c.startBerth()
		c.create(newPod("plain", "1"), newPod("member", "1").inPodGroup("train"))
		c.awaitBound("plain")
		c.awaitWaiting("member", waitingForGang, "does not exist")
		scheduler.requireQuiet(isRefused)
		scheduler.requireNoRepeatedRefusal()

		c.installCRDs(t)
		c.addPodGroup("train", 1)
		c.reserve(reservation{name: "web", cpu: "1"})
		c.addQuotas(quota{name: "team", max: 4})
		c.create(newPod("charged", "2").inQuota("team").on("a"))
		c.awaitBound("member")
		c.awaitReservation("web", schedulingv1alpha1.ReservationAvailable)
		c.awaitQuotaUsed("team", "2")
	})
}

func TestKoordinatorCRDs(t *testing.T) {
	dir := koordinatorFiles(t, "crds")
	newServerWithoutCRDs(t).run(t, "objects work and keep the fields of a later release", func(t *testing.T, c *cluster) {
		for _, file := range []string{"scheduling.sigs.k8s.io_podgroups.yaml", "scheduling.sigs.k8s.io_elasticquotas.yaml", "scheduling.koordinator.sh_reservations.yaml"} {
			crds, err := manifest.Load(filepath.Join(dir, file))
			check(t, err)
			addFutureFields(t, crds[0].Unstructured)
			check(t, manifest.Apply(t.Context(), c.Config(), crds))
		}
		c.addNode("a", "8")
		c.applyf(`
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: PodGroup
metadata: {name: train}
spec: {minMember: 2, future: kept}
status: {future: kept}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata: {name: team}
spec: {max: {cpu: "8"}, future: kept}
status: {future: kept}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata: {name: web}
spec:
  future: kept
  owners: [{labelSelector: {matchLabels: {owns: web}}}]
  template: {spec: {future: kept, schedulerName: berth, containers: [{name: main, resources: {requests: {cpu: "4"}}}]}}
status: {future: kept}`)
		c.startBerth()

		c.awaitReservation("web", schedulingv1alpha1.ReservationAvailable)
		c.create(newPod("owner", "2").owning("web"))
		c.awaitReservation("web", schedulingv1alpha1.ReservationSucceeded)
		c.awaitOnlyOwner("web", "owner")
		c.create(newPod("worker-0", "3").inPodGroup("train").inQuota("team"), newPod("worker-1", "3").inPodGroup("train").inQuota("team"))
		c.awaitPodGroup("train", sigsv1alpha1.PodGroupScheduled)
		c.awaitQuotaUsed("team", "6")

		c.requireKept(c.podGroups(), "train", "spec.future", "status.future")
		c.requireKept(c.quotas(), "team", "spec.future", "status.future")
		c.requireKept(c.reservations(), "web", "spec.future", "status.future", "spec.template.spec.future")
	})
}

// addFutureFields lets a CRD's objects have spec.future and status.future.
func addFutureFields(t *testing.T, crd *unstructured.Unstructured) {
	t.Helper()
	versions, _, err := unstructured.NestedSlice(crd.Object, "spec", "versions")
	check(t, err)
	for _, part := range []string{"spec", "status"} {
		check(t, unstructured.SetNestedField(versions[0].(map[string]any), "string",
			"schema", "openAPIV3Schema", "properties", part, "properties", "future", "type"))
	}
	check(t, unstructured.SetNestedSlice(crd.Object, versions, "spec", "versions"))
}

func (c *cluster) requireKept(from dynamic.ResourceInterface, name string, fields ...string) {
	c.t.Helper()
	object := c.get(from, name)
	for _, field := range fields {
		if value, _, _ := unstructured.NestedString(object.Object, strings.Split(field, ".")...); value != "kept" {
			c.t.Errorf("%s %s has lost %s", object.GetKind(), name, field)
		}
	}
}
