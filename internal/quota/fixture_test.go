package quota

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// list reads "cpu=2 gpu=1". A bare quantity is cpu.
func list(text string) corev1.ResourceList {
	result := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(text) {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			name, value = "cpu", pair
		}
		result[corev1.ResourceName(name)] = resource.MustParse(value)
	}
	return result
}

func amounts(text string) model.Resources { return model.ResourcesOf(list(text)) }

type quotaOption func(*sigsv1alpha1.ElasticQuota)

func label(key, value string) quotaOption {
	return func(q *sigsv1alpha1.ElasticQuota) { q.Labels[key] = value }
}

func annotation(key, value string) quotaOption {
	return func(q *sigsv1alpha1.ElasticQuota) { q.Annotations[key] = value }
}

func under(parent string) quotaOption { return label(keys.LabelQuotaParent, parent) }

func asParent() quotaOption { return label(keys.LabelQuotaIsParent, "true") }

func notLending() quotaOption { return label(keys.LabelQuotaAllowLentResource, "false") }

func in(namespace string) quotaOption {
	return func(q *sigsv1alpha1.ElasticQuota) { q.Namespace = namespace }
}

func createdAt(second int64) quotaOption {
	return func(q *sigsv1alpha1.ElasticQuota) { q.CreationTimestamp = metav1.Unix(second, 0) }
}

func newQuota(name, lower, upper string, options ...quotaOption) *model.ElasticQuota {
	object := &sigsv1alpha1.ElasticQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: "quotas", Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       sigsv1alpha1.ElasticQuotaSpec{Min: list(lower), Max: list(upper)},
	}
	for _, option := range options {
		option(object)
	}
	object.UID = types.UID(object.Namespace + "/" + name)
	return model.ParseElasticQuota(object)
}

func newPod(uid, quota string, requests model.Resources) *model.Pod {
	return &model.Pod{
		Ref:      model.Ref{UID: types.UID(uid)},
		Object:   &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default"}},
		Requests: requests,
		Quota:    model.QuotaMembership{Name: quota},
	}
}

func nonPreemptible(pod *model.Pod) *model.Pod {
	pod.Quota.NonPreemptible = true
	return pod
}

func standIn(pod *model.Pod) *model.Pod {
	pod.Reservation = &model.Reservation{}
	return pod
}

func defaults() model.QuotaSettings { return model.DefaultSettings().Quotas }

// koordinator is what a configuration file without args gives.
func koordinator() model.QuotaSettings {
	settings := defaults()
	settings.CheckParents, settings.Reclaim, settings.ChargeReservations = false, false, false
	settings.IsolateTenants = false
	return settings
}

// cluster drives the books as the engine does.
type cluster struct {
	*Books
	t    *testing.T
	pods int
}

func newCluster(t *testing.T, settings model.QuotaSettings, capacity string, quotas ...*model.ElasticQuota) *cluster {
	c := &cluster{Books: NewBooks(settings), t: t}
	c.AddCapacity(amounts(capacity))
	for _, q := range quotas {
		c.SetQuota(q)
	}
	return c
}

func (c *cluster) pod(quota, requests string) *model.Pod {
	c.pods++
	return newPod(fmt.Sprint("pod-", c.pods), quota, amounts(requests))
}

// running adds a pod that is already on a node.
func (c *cluster) running(pod *model.Pod) *model.Pod {
	c.Charge(pod, pod.Requests)
	return pod
}

// submit places all of the pods, or leaves them all waiting.
func (c *cluster) submit(pods ...*model.Pod) *Refusal {
	for _, pod := range pods {
		c.SetDemand(pod)
	}
	for i, pod := range pods {
		if refusal := c.Admit(pod, nil); refusal != nil {
			c.Suppose(refusal, slices.Values(pods[:i]))
			for _, placed := range pods[:i] {
				c.Release(placed.UID)
			}
			return refusal
		}
		c.Charge(pod, pod.Requests)
	}
	for _, pod := range pods {
		c.RemoveDemand(pod.UID)
	}
	return nil
}

func (c *cluster) admitted(refusal *Refusal) {
	c.t.Helper()
	if refusal != nil {
		c.t.Fatalf("refused: %s", refusal)
	}
}

func (c *cluster) refused(refusal *Refusal, code model.ReasonCode, text string) *Refusal {
	c.t.Helper()
	if refusal == nil {
		c.t.Fatalf("admitted, want %q", text)
	}
	if refusal.Code() != code || !strings.Contains(refusal.String(), text) {
		c.t.Fatalf("got %s: %s\nwant %s: %s", refusal.Code(), refusal, code, text)
	}
	return refusal
}

func (c *cluster) wantRelieved(refusal *Refusal, want bool) {
	c.t.Helper()
	if got := c.Relieved(refusal); got != want {
		c.t.Fatalf("Relieved = %t, want %t", got, want)
	}
}

func (c *cluster) wantUsed(quota, want string) {
	c.t.Helper()
	if got := c.Snapshot()[quota].Used.String(); got != want {
		c.t.Fatalf("%s uses %s, want %s", quota, got, want)
	}
}

func (c *cluster) wantRuntimes(want map[string]string) {
	c.t.Helper()
	snapshot := c.Snapshot()
	for quota, share := range want {
		if got := snapshot[quota].Runtime.String(); got != share {
			c.t.Errorf("runtime of %s = %s, want %s", quota, got, share)
		}
	}
}
