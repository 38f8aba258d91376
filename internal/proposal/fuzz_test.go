package proposal

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

func FuzzManifests(f *testing.F) {
	for _, seed := range []string{
		manifest("apps/v1", "Deployment", `spec: {replicas: 2, `+template+`}`),
		manifest("apps/v1", "StatefulSet", `spec: {volumeClaimTemplates: [{metadata: {name: data}}], `+template+`}`),
		manifest("batch/v1", "Job", `spec: {parallelism: 2, completions: 3, completionMode: Indexed, template: `+podTemplate+`}`),
		jobSetOf("replicatedJobs: [" + replicated("w", 2, 2, "") + "]"), leaderWorkerSetOf("replicas: 2", "size: 2"),
		pyTorchJobOf(2, ""), mpiJobOf("v2beta1", ""), rayClusterOf("replicas: 2, numOfHosts: 2", ""), rayJobOf(""),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := document.Reader{MaxBytes: MaxFileBytes}.Parse("f", strings.NewReader(text))
		if err != nil {
			return
		}
		p, err := New(documents, Namespace{Name: "team", Required: true}, &snapshot.Snapshot{}, types.NamespacedName{})
		if err != nil {
			return
		}
		seen := map[replica.Key]bool{}
		for _, workload := range p.Workloads {
			for _, member := range workload.Members {
				key := replica.KeyOf(member)
				if seen[key] || key.Name == "" || key.Namespace != "team" && key.Namespace != "" {
					t.Fatalf("%s makes %s, which is nameless, made twice or in another namespace", workload.Object, key)
				}
				seen[key] = true
			}
		}
	})
}
