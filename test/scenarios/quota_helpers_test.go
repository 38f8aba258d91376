package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

type quotaObject = sigsv1alpha1.ElasticQuota

// quotaArgs is a configuration file that switches quotas on, with the given args.
func quotaArgs(args string) Options {
	return Options{Config: `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    plugins: {multiPoint: {enabled: [{name: ElasticQuota}, {name: Coscheduling}, {name: Reservation}]}}
    pluginConfig: [{name: ElasticQuota, args: {` + args + `}}]
`}
}

// quotaBothWays runs a test whose outcome must not depend on loans and reclaim.
func quotaBothWays(t *testing.T, test func(*testing.T, Options)) {
	t.Helper()
	t.Run("defaults", func(t *testing.T) { test(t, Options{}) })
	t.Run("file", func(t *testing.T) { test(t, quotaArgs("")) })
}

// quotaPods returns the pods name-0, name-1 and so on of the quota of that name.
func quotaPods(name string, count int, requests string) []Object {
	pods := make([]Object, count)
	for i := range pods {
		pods[i] = Pod(fmt.Sprintf("%s-%d", name, i), requests).InQuota(name)
	}
	return pods
}

func quotaProtected(pod PodBuilder) PodBuilder { return pod.Label(keys.LabelQuotaPreemptible, "false") }

func quotaAnnotated(quota QuotaBuilder, key, value string) QuotaBuilder {
	quota.Annotations[key] = value
	return quota
}

func quotaSetMax(c *Cluster, name, maximum string) {
	Edit(c, name, func(q *quotaObject) { q.Spec.Max = Amounts(maximum) })
}

// quotaExpectUsed takes the cpu in each quota's status as "a=4,b=500m".
func quotaExpectUsed(t *testing.T, c *Cluster, want string) {
	t.Helper()
	quotaExpectFigure(t, c, "used", want, func(q *model.ElasticQuota) model.Resources { return q.PublishedUsed })
}

// quotaExpectAnnotated is quotaExpectUsed for a figure that is written as an annotation.
func quotaExpectAnnotated(t *testing.T, c *Cluster, key, want string) {
	t.Helper()
	quotaExpectFigure(t, c, key, want, func(q *model.ElasticQuota) model.Resources { return q.Published[key] })
}

func quotaExpectFigure(t *testing.T, c *Cluster, what, want string, figure func(*model.ElasticQuota) model.Resources) {
	t.Helper()
	c.Settle()
	got := map[string]string{}
	for name := range Pairs(want) {
		cpu := model.Quantity(corev1.ResourceCPU, figure(model.ParseElasticQuota(Get[*quotaObject](c, name)))[corev1.ResourceCPU])
		got[name] = cpu.String()
	}
	if diff := cmp.Diff(Pairs(want), got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s\nwaiting: %v", what, diff, c.Waits())
	}
}

// quotaExpectWaiters fails unless just so many objects wait, all with that reason and phrase.
func quotaExpectWaiters(t *testing.T, c *Cluster, count int, code model.ReasonCode, phrase string) {
	t.Helper()
	c.Settle()
	waits := c.Waits()
	for name, wait := range waits {
		if wait.Code != code || !strings.Contains(wait.Message, phrase) {
			t.Fatalf("%s: got %s %q, want %s with %q", name, wait.Code, wait.Message, code, phrase)
		}
	}
	if len(waits) != count {
		t.Fatalf("got %v, want %d that wait", waits, count)
	}
}
