package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/berth/berth/deploy"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

// helmEnv names a Helm to use in place of the one on the PATH.
const helmEnv = "BERTH_TEST_HELM"

// account is a service account, as namespace:name or as a name in kube-system.
type account string

const (
	// berthAccount is the chart's.
	berthAccount account = "berth"
	// stockAccount has kube-scheduler's roles.
	stockAccount account = "stock"
)

func (a account) split() (namespace, name string) {
	if namespace, name, qualified := strings.Cut(string(a), ":"); qualified {
		return namespace, name
	}
	return metav1.NamespaceSystem, string(a)
}

// holding returns the account and its bindings to ClusterRoles, as YAML documents.
func (a account) holding(roles ...string) string {
	namespace, name := a.split()
	documents := fmt.Sprintf("\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %s, name: %s}}", namespace, name)
	for _, role := range roles {
		documents += fmt.Sprintf(`
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "%[2]s-%[3]s"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[3]q}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[2]s}]`, namespace, name, role)
	}
	return documents
}

func clusterRole(name, rules string) string {
	return fmt.Sprintf("\n---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: %s}\nrules:\n%s", name, rules)
}

func (s *server) addAccounts(t *testing.T) {
	t.Helper()
	sandboxtest.Apply(t, s.Config(), chartAccount(t)+stockAccount.holding("system:kube-scheduler", "system:volume-scheduler"))
	s.awaitRight(t, berthAccount, authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"})
	s.awaitRight(t, berthAccount, authorizationv1.ResourceAttributes{Verb: "create", Group: "coordination.k8s.io", Resource: "leases", Namespace: metav1.NamespaceSystem})
	s.awaitRight(t, stockAccount, authorizationv1.ResourceAttributes{Verb: "update", Resource: "persistentvolumes"})
}

// chartAccount is the chart's account and roles as Helm renders them. Without
// Helm, it is made from the chart's lists of rules.
func chartAccount(t *testing.T) string {
	t.Helper()
	helm, err := exec.LookPath(cmp.Or(os.Getenv(helmEnv), "helm"))
	if err != nil && os.Getenv(helmEnv) == "" {
		const lease = "- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, update]}"
		return clusterRole("berth", deploy.ReadRules+deploy.WriteRules+lease) + berthAccount.holding("berth")
	}
	check(t, err)
	namespace, name := berthAccount.split()
	command := exec.CommandContext(t.Context(), helm, "template", name, chartDir,
		"--namespace", namespace, "--show-only", "templates/rbac.yaml")
	command.Stderr = t.Output()
	rendered, err := command.Output()
	check(t, err)
	return string(rendered)
}

// awaitRight waits for the authoriser, which learns of roles a moment after they are stored.
func (s *server) awaitRight(t *testing.T, of account, right authorizationv1.ResourceAttributes) {
	t.Helper()
	sandboxtest.Eventually(t, fmt.Sprintf("%s may %s %s", of, right.Verb, right.Resource), func(ctx context.Context) (bool, error) {
		review, err := s.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: serviceaccount.MakeUsername(of.split()), ResourceAttributes: &right},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
}

func (s *server) token(t *testing.T, of account) string {
	t.Helper()
	namespace, name := of.split()
	request, err := s.client.CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	check(t, err)
	return request.Status.Token
}
