package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/api/keys"
)

// quotaEdits tries edits of the quotas in a test's namespace, and stores none. They are in YAML's flow style.
type quotaEdits struct{ *cluster }

var onlyTry = []string{metav1.DryRunAll}

func (q quotaEdits) create(metadata, spec string) error {
	var object unstructured.Unstructured
	text := fmt.Sprintf("{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: new, %s}, spec: {%s}}", metadata, spec)
	check(q.t, yaml.Unmarshal([]byte(text), &object))
	_, err := q.quotas().Create(q.t.Context(), &object, metav1.CreateOptions{DryRun: onlyTry})
	return err
}

func (q quotaEdits) patch(name, patch string) error {
	body, err := yaml.YAMLToJSON([]byte("{" + patch + "}"))
	check(q.t, err)
	_, err = q.quotas().Patch(q.t.Context(), name, types.MergePatchType, body, metav1.PatchOptions{DryRun: onlyTry})
	return err
}

func (q quotaEdits) remove(name string) error {
	return q.quotas().Delete(q.t.Context(), name, metav1.DeleteOptions{DryRun: onlyTry})
}

func TestChartRefusesWhatTheQuotaWebhooksWould(t *testing.T) {
	s := newServer(t)
	chart := s.chartIn(t, metav1.NamespaceSystem)
	s.run(t, "and leaves stored quotas writable", func(t *testing.T, c *cluster) {
		c.needs(sinceAdmissionPolicies)
		c.applyf(`
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata: {name: faulty, annotations: {%q: bad}}
spec: {min: {cpu: 8, memory: -1}, max: {cpu: 4}}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata: {name: strict, labels: {%q: a}, annotations: {%q: '["cpu"]'}}
spec: {max: {cpu: 8, memory: 8Gi}}
status: {used: {cpu: 6500m, memory: 6Gi}}`, keys.AnnotationQuotaSharedWeight, keys.LabelQuotaTreeID, keys.AnnotationQuotaMaxStrictCheckResourceKeys)
		c.addQuotas(quota{name: "parent", min: 1, max: 8, isParent: true},
			quota{name: keys.RootQuota, isParent: true}, quota{name: keys.SystemQuota}, quota{name: keys.DefaultQuota})
		c.create(newPod("plain", "1"), newPod("protected", "1").label(keys.LabelQuotaPreemptible, "false"))

		chart.install(t, "--set-json", fmt.Sprintf(`config={"profiles": [{"pluginConfig": [{"name": "Berth"}, {"name": "ElasticQuota", "args": {"quotaGroupNamespace": %q}}]}]}`, c.namespace))
		// The harness must be able to delete the built-in quotas.
		defer func() {
			chart.install(t)
			c.eventually("they are no longer built-in ones", func() bool { return quotaEdits{c}.remove(keys.RootQuota) == nil })
		}()
		q := quotaEdits{c}
		label := func(key, value string) string { return fmt.Sprintf("labels: {%q: %s}", key, value) }
		weight := func(value string) string {
			return fmt.Sprintf("annotations: {%q: %q}", keys.AnnotationQuotaSharedWeight, value)
		}
		relabel := func(pod, key, value string, subresource ...string) error {
			body := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %s}}}`, key, value)
			_, err := c.pods().Patch(t.Context(), pod, types.MergePatchType, body, metav1.PatchOptions{DryRun: onlyTry}, subresource...)
			return err
		}
		c.eventually("the policies are in force", func() bool {
			return q.create("", "min: {cpu: 1}") != nil && q.remove(keys.RootQuota) != nil && relabel("plain", keys.LabelQuotaPreemptible, `"false"`) != nil
		})

		const frozen, badWeight, pinned = "root and system quotas cannot be changed", "shared-weight must be JSON", "once the pod exists"
		for name, test := range map[string]struct {
			err error
			// refusal is empty if the edit is admitted.
			refusal string
		}{
			"min above max":                   {q.create("", `min: {cpu: 8}, max: {cpu: "4"}`), "spec.max must list cpu, with no less than spec.min"},
			"min above max in other units":    {q.create("", "min: {memory: 1Gi}, max: {memory: 1G}"), "spec.max must list memory"},
			"min that max lacks":              {q.create("", "min: {memory: 1}, max: {cpu: 1}"), "spec.max must list memory"},
			"negative min":                    {q.create("", "min: {cpu: -1}, max: {cpu: 1}"), "spec.min[cpu] must not be negative"},
			"negative max":                    {q.create("", "max: {cpu: -100m}"), "spec.max[cpu] must not be negative"},
			"min equal to max":                {q.create("", "min: {cpu: 1000m}, max: {cpu: 1, memory: '1e30'}"), ""},
			"no limits":                       {q.create("", ""), ""},
			"more than the parent's min":      {q.create(label(keys.LabelQuotaParent, "parent"), "min: {cpu: 4}, max: {cpu: 4}"), ""},
			"weights":                         {q.create(weight(` {"cpu": "500m", "memory":"4Gi", "a/b": 1.5} `), ""), ""},
			"no weights":                      {q.create(weight("{}"), ""), ""},
			"negative weight":                 {q.create(weight(`{"cpu": "-1"}`), ""), badWeight},
			"weight that is no quantity":      {q.create(weight(`{"cpu": "much"}`), ""), badWeight},
			"weight that is no JSON":          {q.patch("strict", "metadata: {"+weight(`{"cpu": 1,}`)+"}"), badWeight},
			"strict max below use":            {q.patch("strict", "spec: {max: {cpu: 6}}"), "no less than status.used"},
			"strict max removed":              {q.patch("strict", "spec: {max: {cpu: null}}"), "no less than status.used"},
			"other max below use":             {q.patch("strict", "spec: {max: {cpu: 7, memory: 1Gi}}"), ""},
			"use above a strict max":          {q.patch("strict", "status: {used: {cpu: 9}}"), ""},
			"another tree":                    {q.patch("strict", "metadata: {"+label(keys.LabelQuotaTreeID, "b")+"}"), "tree-id cannot be changed"},
			"no tree":                         {q.patch("strict", "metadata: {"+label(keys.LabelQuotaTreeID, "null")+"}"), "tree-id cannot be changed"},
			"status of a faulty quota":        {q.patch("faulty", "metadata: {annotations: {note: a}}, status: {used: {cpu: 1}}"), ""},
			"repair of a faulty quota":        {q.patch("faulty", "spec: {min: {cpu: 4, memory: null}}"), ""},
			"deletion of a faulty quota":      {q.remove("faulty"), ""},
			"spec of the system quota":        {q.patch(keys.SystemQuota, "spec: {max: {cpu: 9}}"), frozen},
			"parent of the root":              {q.patch(keys.RootQuota, "metadata: {"+label(keys.LabelQuotaParent, "parent")+"}"), frozen},
			"namespaces of the system quota":  {q.patch(keys.SystemQuota, fmt.Sprintf(`metadata: {annotations: {%q: '["a"]'}}`, keys.AnnotationQuotaNamespaces)), frozen},
			"status of the system quota":      {q.patch(keys.SystemQuota, "metadata: {annotations: {note: a}}, status: {used: {cpu: 1}}"), ""},
			"spec of the default quota":       {q.patch(keys.DefaultQuota, "spec: {max: {cpu: 9}}"), ""},
			"deletion of the default quota":   {q.remove(keys.DefaultQuota), "cannot be deleted"},
			"protecting a pod":                {relabel("plain", keys.LabelQuotaPreemptible, `"false"`), pinned},
			"protecting a pod through status": {relabel("plain", keys.LabelQuotaPreemptible, `"false"`, "status"), pinned},
			"unprotecting a pod":              {relabel("protected", keys.LabelQuotaPreemptible, "null"), pinned},
			"another label of a pod":          {relabel("protected", "app", `"web"`), ""},
		} {
			if (test.err == nil) != (test.refusal == "") || test.err != nil && !strings.Contains(test.err.Error(), test.refusal) {
				t.Errorf("%s: got %v, want the refusal %q", name, test.err, test.refusal)
			}
		}
	})

	s.run(t, "but not the deletion of the built-in quotas' namespace", func(t *testing.T, c *cluster) {
		c.needs(sinceAdmissionPolicies)
		chart.install(t)
		home := *c
		home.namespace = "koordinator-system"
		c.applyf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", home.namespace)
		c.applyf("{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {name: %s, namespace: %s}}", keys.DefaultQuota, home.namespace)
		c.eventually("the quota is protected", func() bool { return quotaEdits{&home}.remove(keys.DefaultQuota) != nil })
		check(t, c.client.CoreV1().Namespaces().Delete(t.Context(), home.namespace, metav1.DeleteOptions{}))
		c.eventually("it can go with its namespace", func() bool { return quotaEdits{&home}.remove(keys.DefaultQuota) == nil })
	})
}
