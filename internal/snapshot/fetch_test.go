package snapshot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/replica"
)

func TestFetchReadsAllPagesAndOldVersions(t *testing.T) {
	const nodes = `{"apiVersion": "v1", "kind": "NodeList", `
	pages := map[string]string{
		"/api/v1/nodes":      nodes + `"metadata": {"continue": "/more"}, "items": [{"metadata": {"name": "a"}}]}`,
		"/api/v1/nodes/more": nodes + `"items": [{"metadata": {"name": "b"}}]}`,
		"/api/v1/pods":       `{"apiVersion": "v1", "kind": "PodList"}`,
		"/apis/policy/v1beta1/poddisruptionbudgets":       `{"items": [{"metadata": {"name": "old"}, "spec": {"selector": {}}}]}`,
		"/apis/scheduling.sigs.k8s.io/v1alpha1/podgroups": `{"items": [{"metadata": {"name": "bad"}, "spec": {"minMember": "many"}}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[r.URL.Path+r.FormValue("continue")]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = fmt.Fprint(w, page)
	}))
	defer server.Close()
	client, err := NewClient(&rest.Config{Host: server.URL})
	check(t, err)
	s, err := client.Fetch(t.Context(), nil)
	check(t, err)

	var keys []string
	for _, object := range s.Objects {
		keys = append(keys, replica.KeyOf(object).String())
	}
	if want := []string{"Node a", "Node b", "PodDisruptionBudget old", "PodGroup bad"}; !slices.Equal(keys, want) {
		t.Fatalf("got %q, want %q", keys, want)
	}
	if selector := s.Objects[2].(*policyv1.PodDisruptionBudget).Spec.Selector; selector != nil {
		t.Errorf("the beta budget has the selector %v, which would match all pods", selector)
	}
	if unread := s.Unread[replica.KeyOf(s.Objects[3])]; len(unread) != 1 || unread[0].Field != "spec.minMember" {
		t.Errorf("unread: %v, want spec.minMember", unread)
	}
}
