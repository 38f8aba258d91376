package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/berth/berth/api/keys"
)

func testAdmissionPolicy(t *testing.T, c *cluster) {
	c.needs(sinceAdmissionPolicies)
	makeTenant(c, "tenant")
	tenant, dryRun := podsAs(t, c, "tenant"), []string{metav1.DryRunAll}
	create := func(pod podBuilder) error {
		_, err := tenant.Create(t.Context(), pod.Pod, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	patch := func(pod, key, value string, subresource ...string) error {
		body := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, key, value)
		_, err := tenant.Patch(t.Context(), pod, types.MergePatchType, body, metav1.PatchOptions{DryRun: dryRun}, subresource...)
		return err
	}
	bind := func(by corev1client.PodInterface, key string) error {
		return by.Bind(t.Context(), &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: "bare", Annotations: map[string]string{key: "1"}}, Target: corev1.ObjectReference{Name: "a"},
		}, metav1.CreateOptions{DryRun: dryRun})
	}
	refused := func(err error, key string) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "only the scheduler may set, change or remove the annotation "+key)
	}
	c.create(newPod("bare", "1"))
	c.eventually("the policy is in force", func() bool {
		return refused(patch("bare", keys.AnnotationDeviceAllocated, `"1"`), keys.AnnotationDeviceAllocated)
	})

	for i, key := range []string{
		keys.AnnotationReservationAllocated, keys.AnnotationDeviceAllocated, keys.AnnotationResourceStatus,
		keys.AnnotationBindGangGroupID, keys.AnnotationBindGangMemberCount,
		keys.AnnotationLegacyBindGangGroupID, keys.AnnotationLegacyBindGangMemberCount,
	} {
		placed := fmt.Sprint("placed-", i)
		c.create(newPod(placed, "1").annotate(key, "1"))
		for way, err := range map[string]error{
			"create":          create(newPod("new", "1").annotate(key, "1")),
			"add":             patch("bare", key, `"1"`),
			"change":          patch(placed, key, `"2"`),
			"remove":          patch(placed, key, "null"),
			"add with status": patch("bare", key, `"1"`, "status"),
			"bind with":       bind(tenant, key),
		} {
			if !refused(err, key) {
				t.Errorf("%s %s: got %v", way, key, err)
			}
		}
		check(t, patch(placed, "example.com/note", `"1"`))
		check(t, bind(podsAs(t, c, stockAccount), key))
	}
	gated := newPod("gated", "1")
	gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/wait"}}
	c.create(newPod("running", "1").on("a"), gated)
	for i, key := range []string{keys.AnnotationDeviceAllocateHint, keys.AnnotationDeviceJointAllocate} {
		hinted := fmt.Sprint("hinted-", i)
		c.create(newPod(hinted, "1").annotate(key, "{}"))
		for way, err := range map[string]error{
			"add to a bound pod":        patch("running", key, `"{}"`),
			"add to a waiting pod":      patch("bare", key, `"{}"`),
			"remove from a waiting pod": patch(hinted, key, "null"),
			"bind with":                 bind(tenant, key),
		} {
			if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "device hints") {
				t.Errorf("%s %s: got %v", way, key, err)
			}
		}
		check(t, create(newPod("new", "1").annotate(key, "{}")))
		check(t, patch("gated", key, `"{}"`))
	}
	check(t, patch("running", "example.com/note", `"1"`))
	check(t, create(newPod("new", "1")))
	check(t, create(newPod("new", "1").inGang("train", 2)))
}

func testPolicyForDevicePlugins(t *testing.T, c *cluster) {
	c.needs(sinceAdmissionPolicies)
	makeTenant(c, "card-tenant")
	c.applyf("%s", clusterRole("pod-editor", `- {apiGroups: [""], resources: [pods], verbs: [create, update]}`)+account("card-plugin").holding("pod-editor"))
	tenant, plugin, dryRun := podsAs(t, c, "card-tenant"), podsAs(t, c, "card-plugin"), []string{metav1.DryRunAll}
	c.create(newPod("served", "1").on("a"))
	update := func(by corev1client.PodInterface, annotations, labels map[string]string) error {
		pod := c.pod("served").DeepCopy()
		pod.Annotations, pod.Labels = annotations, labels
		_, err := by.Update(t.Context(), pod, metav1.UpdateOptions{DryRun: dryRun})
		return err
	}
	refused := func(err error, key string) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "device plugins may set, change or remove "+key)
	}
	const label = "hami.io/vgpu-node"
	c.eventually("the plugin has its rights", func() bool { return update(plugin, nil, nil) == nil })
	c.eventually("the policy guards the label", func() bool { return refused(update(tenant, nil, map[string]string{label: "a"}), label) })

	for _, key := range []string{
		keys.AnnotationBindTimestamp, keys.AnnotationGPUMinors, "predicate-time", "huawei.com/npu-core", "huawei.com/Ascend310P",
		"CAMBRICON_DSMLU_ASSIGHED", "CAMBRICON_DSMLU_PROFILE", "metax-tech.com/gpu-devices-allocated",
	} {
		if err := update(tenant, map[string]string{key: "1"}, nil); !refused(err, key) {
			t.Errorf("a tenant adds %s: got %v", key, err)
		}
		// A controller has the same rights, and copies what a tenant's template says.
		if _, err := plugin.Create(t.Context(), newPod("new", "1").annotate(key, "1").Pod, metav1.CreateOptions{DryRun: dryRun}); !refused(err, key) {
			t.Errorf("a pod is created with %s: got %v", key, err)
		}
		check(t, update(plugin, map[string]string{key: "1"}, nil))
	}
	check(t, update(tenant, map[string]string{"example.com/note": "1"}, map[string]string{"app": "a"}))
}

// makeTenant creates an account that may do anything in the cluster's namespace.
func makeTenant(c *cluster, name account) {
	c.applyf(`%s
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: all}, rules: [{apiGroups: [""], resources: ["*"], verbs: ["*"]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: all}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: all}
subjects: [{kind: ServiceAccount, namespace: kube-system, name: %s}]`, name.holding(), name)
}

func podsAs(t *testing.T, c *cluster, a account) corev1client.PodInterface {
	config := c.Config()
	config.BearerToken = c.token(t, a)
	return kubernetes.NewForConfigOrDie(config).CoreV1().Pods(c.namespace)
}
