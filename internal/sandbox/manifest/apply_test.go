package manifest_test

import (
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/internal/sandbox/manifest"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

// backwards lists every object before the ones that it needs.
const backwards = `
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: team, uid: old, resourceVersion: "7"}
spec: {priorityClassName: high, containers: [{name: c, image: i}]}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: team}, status: {load: 3}}
---
{apiVersion: v1, kind: Node, metadata: {name: node}, status: {capacity: {cpu: 4}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {was: there}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, properties: {load: {type: integer}}}
`

func TestApply(t *testing.T) {
	config := sandboxtest.ControlPlane(t).Config()
	wantStored := func(path, want string) {
		t.Helper()
		body, err := kubernetes.NewForConfigOrDie(config).RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(t.Context())
		if err != nil || !strings.Contains(string(body), want) {
			t.Errorf("%s: got %s, %v; want it to contain %s", path, body, err, want)
		}
	}
	apply := func(text string) error {
		objects, err := manifest.Parse("f", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return manifest.Apply(t.Context(), config, objects)
	}

	sandboxtest.Apply(t, config, backwards)
	wantStored("/api/v1/namespaces/team/pods/p", `"priority":100`)
	wantStored("/apis/example.com/v1/namespaces/team/widgets/w", `"load":3`)
	wantStored("/api/v1/nodes/node", `"allocatable":{"cpu":"4"}`)
	wantStored("/api/v1/namespaces/default", `"was":"there"`)

	wantError(t, apply(`{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: typo}, sepc: {}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: good}}`),
		`f: document 1 (line 1): unknown kind "Gadget"`, "f: document 2 (line 3): ", `unknown field "sepc"`)
	wantStored("/api/v1/namespaces/default/configmaps/good", `"name":"good"`)

	wantError(t, apply(yamlB+"---\n"+yamlB+"data: {a: b}"), `f: document 2 (line 5): ConfigMap "b" is defined differently in f: document 1`)
}
