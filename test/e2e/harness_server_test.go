package e2e

import (
	"context"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/deploy"
	"github.com/berth/berth/internal/sandbox/controlplane"
	"github.com/berth/berth/internal/sandbox/manifest"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

// account is a service account in kube-system.
type account string

const (
	// stockAccount has kube-scheduler's roles.
	stockAccount account = "stock"
	// berthAccount also has what Berth's features need.
	berthAccount account = "berth"
)

const accounts = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: stock, namespace: kube-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: berth, namespace: kube-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth], verbs: [get, update]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
- {apiGroups: [scheduling.sigs.k8s.io], resources: [podgroups], verbs: [list, watch, patch]}
- {apiGroups: [scheduling.sigs.k8s.io], resources: [elasticquotas], verbs: [list, watch, create, patch]}
- {apiGroups: [scheduling.koordinator.sh], resources: [reservations], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [scheduling.koordinator.sh], resources: [reservations/status], verbs: [patch]}
- {apiGroups: [slo.koordinator.sh], resources: [nodemetrics], verbs: [list, watch]}
- {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [list]}
- {apiGroups: [""], resources: [pods], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: schedulers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: stock}
- {kind: ServiceAccount, namespace: kube-system, name: berth}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: volume-schedulers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: stock}
- {kind: ServiceAccount, namespace: kube-system, name: berth}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth}
subjects:
- {kind: ServiceAccount, namespace: kube-system, name: berth}
`

// server is a control plane, with an administrator's clients.
type server struct {
	*controlplane.ControlPlane
	client  kubernetes.Interface
	dynamic dynamic.Interface
}

// newServer starts a control plane with Berth's CRDs, and makes the test parallel.
func newServer(t *testing.T) *server {
	t.Helper()
	s := newServerWithoutCRDs(t)
	s.installCRDs(t)
	return s
}

func newServerWithoutCRDs(t *testing.T) *server {
	t.Helper()
	t.Parallel()
	cp := sandboxtest.ControlPlane(t)
	s := &server{ControlPlane: cp, client: kubernetes.NewForConfigOrDie(cp.Config()), dynamic: dynamic.NewForConfigOrDie(cp.Config())}
	sandboxtest.Apply(t, s.Config(), accounts)

	// The authoriser learns of bindings in order, so the last one stands for all.
	sandboxtest.Eventually(t, "the roles apply", func(ctx context.Context) (bool, error) {
		review, err := s.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:kube-system:" + string(berthAccount),
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: "slo.koordinator.sh", Resource: "nodemetrics"},
			},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
	return s
}

func (s *server) installCRDs(t *testing.T) {
	t.Helper()
	crds, err := manifest.LoadFS(deploy.CRDs, "deploy")
	check(t, err)
	check(t, manifest.Apply(t.Context(), s.Config(), crds))
}

func (s *server) token(t *testing.T, of account) string {
	t.Helper()
	request, err := s.client.CoreV1().ServiceAccounts(metav1.NamespaceSystem).
		CreateToken(t.Context(), string(of), &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	check(t, err)
	return request.Status.Token
}

// run runs one case, and empties the cluster after it.
func (s *server) run(t *testing.T, name string, test func(*testing.T, *cluster)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		namespace, err := s.client.CoreV1().Namespaces().Create(t.Context(),
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
		check(t, err)
		c := &cluster{server: s, t: t, namespace: namespace.Name}
		t.Cleanup(c.empty)
		test(t, c)
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
