package controllers_test

import (
	"context"
	"errors"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/internal/sandbox/controllers"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

const cluster = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: i}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  template:
    metadata: {labels: {app: train}}
    spec:
      restartPolicy: Never
      containers: [{name: c, image: i}]
      resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
spec: {resources: {requests: {storage: 1Gi}}, accessModes: [ReadWriteOnce]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: doomed}}
`

func TestControllers(t *testing.T) {
	const ns = metav1.NamespaceDefault
	config := sandboxtest.ControlPlane(t).Config()
	client := kubernetes.NewForConfigOrDie(config)
	stop, err := controllers.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	sandboxtest.Apply(t, config, cluster)

	hasPods := func(app string, want int) func(context.Context) (bool, error) {
		return func(ctx context.Context) (bool, error) {
			pods, err := client.CoreV1().Pods(ns).List(ctx, metav1.ListOptions{LabelSelector: "app=" + app})
			return len(pods.Items) == want, err
		}
	}
	sandboxtest.Eventually(t, "the Deployment has pods", hasPods("web", 2))
	sandboxtest.Eventually(t, "the StatefulSet has a pod", hasPods("db", 1))
	sandboxtest.Eventually(t, "the Job has a pod", hasPods("train", 1))
	sandboxtest.Eventually(t, "the template yields a claim", func(ctx context.Context) (bool, error) {
		claims, err := client.ResourceV1().ResourceClaims(ns).List(ctx, metav1.ListOptions{})
		return len(claims.Items) == 1, err
	})
	sandboxtest.Eventually(t, "the budget counts pods", func(ctx context.Context) (bool, error) {
		budget, err := client.PolicyV1().PodDisruptionBudgets(ns).Get(ctx, "web", metav1.GetOptions{})
		return budget.Status.ExpectedPods == 2, err
	})
	sandboxtest.Eventually(t, "the volume is bound", func(ctx context.Context) (bool, error) {
		claim, err := client.CoreV1().PersistentVolumeClaims(ns).Get(ctx, "disk", metav1.GetOptions{})
		return claim.Status.Phase == v1.ClaimBound, err
	})

	if err := errors.Join(
		client.AppsV1().Deployments(ns).Delete(t.Context(), "web", metav1.DeleteOptions{}),
		client.CoreV1().Namespaces().Delete(t.Context(), "doomed", metav1.DeleteOptions{}),
	); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, "the Deployment's pods are collected", hasPods("web", 0))
	sandboxtest.Eventually(t, "the namespace is gone", func(ctx context.Context) (bool, error) {
		_, err := client.CoreV1().Namespaces().Get(ctx, "doomed", metav1.GetOptions{})
		return apierrors.IsNotFound(err), nil
	})
}
